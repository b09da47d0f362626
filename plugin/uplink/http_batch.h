/* The rows of one request. */
#ifndef HOLDFAST_UPLINK_HTTP_BATCH_H
#define HOLDFAST_UPLINK_HTTP_BATCH_H

#include "http_format.h"

#define HF_BATCH_BUCKETS 1024

/* All zeroes is an empty one. */
struct hf_http_batch {
    uint32_t rows;
    size_t size;             /* Of the body, less its opening. */
    struct hf_buffer tokens; /* uint64_t, in order; a row that is never stored has none. */
    struct hf_buffer texts;
    struct hf_buffer pieces;
    uint32_t heads[HF_BATCH_BUCKETS];
};

/* Adds the row if the batch stays within `limit` bytes, or is empty. token may be NULL.
 *
 * Errors: HF_EFULL, HF_ENOMEM. Both leave the batch as it was. */
enum hf_status hf_http_batch_add(struct hf_http_batch *batch, const struct hf_http_row *row,
                                 const uint64_t *token, size_t limit);

/* Replaces what body held, and sets its `failed` for lack of memory. */
void hf_http_batch_write(const struct hf_http_batch *batch, const char *opening, bool gzip,
                         struct hf_buffer *body);

void hf_http_batch_clear(struct hf_http_batch *batch);
void hf_http_batch_free(struct hf_http_batch *batch);

#endif
