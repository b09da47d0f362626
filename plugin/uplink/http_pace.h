/* How large a batch may be, and how long its answer may take. Batches grow while they are answered
 * briskly and shrink when they are not, so that on a thin link one neither runs into the timeout
 * nor keeps an urgent row waiting for long. */
#ifndef HOLDFAST_UPLINK_HTTP_PACE_H
#define HOLDFAST_UPLINK_HTTP_PACE_H

#include "holdfast/config.h"

struct hf_http_pace {
    size_t limit; /* Bytes before compression, as are all sizes here. */
    size_t ceiling;
    unsigned doublings; /* Of the timeout, for a large row that no smaller batch can help. */
};

struct hf_http_pace hf_http_pace_of(const struct hf_connection_config *config);

/* Each tells what became of a batch of this size. */
void hf_http_pace_answered(struct hf_http_pace *pace, size_t size, int64_t took_ms);
void hf_http_pace_too_large(struct hf_http_pace *pace, size_t size);
void hf_http_pace_timed_out(struct hf_http_pace *pace, size_t size);

#endif
