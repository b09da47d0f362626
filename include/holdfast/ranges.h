/* A set of queue positions, kept as sorted, disjoint ranges that do not touch. All zeroes is the
 * empty set. Not thread-safe. */
#ifndef HOLDFAST_RANGES_H
#define HOLDFAST_RANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hf_range {
    uint64_t begin;
    uint64_t end; /* One past the last. */
};

struct hf_ranges {
    struct hf_range *items;
    size_t count;
    size_t capacity;
};

/* Adds range, and stores in *added (if not NULL) how many of its positions were new. Returns false,
 * with the set unchanged, when memory runs out. */
bool hf_ranges_add(struct hf_ranges *set, struct hf_range range, uint64_t *added);

/* The first run of positions at or after `from` that the set lacks. The last ends at UINT64_MAX. */
struct hf_range hf_ranges_gap(const struct hf_ranges *set, uint64_t from);

/* Takes out every position below `end`. */
void hf_ranges_drop_below(struct hf_ranges *set, uint64_t end);

bool hf_ranges_contain(const struct hf_ranges *set, uint64_t position);
void hf_ranges_free(struct hf_ranges *set);

#endif
