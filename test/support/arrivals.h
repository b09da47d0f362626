/* Counts the arrivals of one publisher's numbered messages. All zeroes is an empty count. */
#ifndef HOLDFAST_TEST_ARRIVALS_H
#define HOLDFAST_TEST_ARRIVALS_H

#include "holdfast/buffer.h"

struct hf_arrival_tally {
    uint64_t total;    /* With a number or without. */
    uint64_t distinct; /* Numbers that have come. */
    uint64_t repeats;
    uint64_t late; /* Numbers that first came behind a higher one. */
};

struct hf_arrivals {
    struct hf_arrival_tally tally;
    uint32_t *times; /* For each number. */
    size_t capacity;
    int64_t highest;
};

void hf_arrivals_add(struct hf_arrivals *arrivals, struct hf_bytes payload);
uint32_t hf_arrivals_times(const struct hf_arrivals *arrivals, uint64_t number);
void hf_arrivals_free(struct hf_arrivals *arrivals);

#endif
