/* The messages that a receiver has had from one sender: ranges of positions, by series. It is
 * bounded by forgetting, so it errs only towards taking a message twice. All zeroes is empty. */
#ifndef HOLDFAST_PACK_SEEN_H
#define HOLDFAST_PACK_SEEN_H

#include "holdfast/buffer.h"
#include "holdfast/ranges.h"

#define HF_SEEN_SERIES 32
#define HF_SEEN_RANGES 512 /* In all. One series may have half of what the later ones leave. */

struct hf_seen {
    struct hf_seen_series {
        uint64_t series;
        struct hf_ranges positions;
    } latest[HF_SEEN_SERIES]; /* The one last used is first. */
    size_t count;
};

/* Adds the message, and returns whether it is new. Without memory it stays new. */
bool hf_seen_add(struct hf_seen *seen, uint64_t series, uint64_t position);

/* The stored form, which is where ranges are forgotten: the lowest first. Reading needs an empty
 * set, and stops at a fault. */
void hf_seen_write(const struct hf_seen *seen, struct hf_buffer *out);
void hf_seen_read(struct hf_seen *seen, struct hf_bytes stored);

/* Leaves it empty. */
void hf_seen_free(struct hf_seen *seen);

#endif
