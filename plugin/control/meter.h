/* A connection's recent rates, from a sample of its counters each second. All zeroes is fresh. */
#ifndef HOLDFAST_CONTROL_METER_H
#define HOLDFAST_CONTROL_METER_H

#include "holdfast/journal.h"

#define HF_METER_SAMPLES 11

struct hf_meter {
    struct hf_meter_sample {
        int64_t ms;
        uint64_t accepted;
        uint64_t delivered;
        uint64_t queued;
    } samples[HF_METER_SAMPLES];
    uint64_t count;
    int64_t tell_ms; /* When status_topic is next due. */
};

/* Messages a second. */
struct hf_rates {
    double accepted;
    double delivered;
    double growth; /* Of the backlog; negative while it drains. */
};

void hf_meter_sample(struct hf_meter *meter, const struct hf_tally *tally, int64_t now_ms);
struct hf_rates hf_meter_rates(const struct hf_meter *meter);

#endif
