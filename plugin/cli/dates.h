/* Moments as text, in milliseconds since 1970. */
#ifndef HOLDFAST_CLI_DATES_H
#define HOLDFAST_CLI_DATES_H

#include "holdfast/buffer.h"

/* Appends it as 2027-01-02T11:47:29.123Z. */
void hf_date_put(struct hf_buffer *out, int64_t ms);

struct hf_date {
    int64_t begin_ms;
    int64_t end_ms; /* The next midnight for a day without a time; otherwise begin_ms + 1. */
};

/* Reads a date with or without a time and a zone, "today", "yesterday", "now", "2h ago", or
 * seconds or milliseconds since 1970. With no zone it is local time.
 *
 * Errors: HF_EINVAL, also for one that can be read in two ways. */
enum hf_status hf_date_read(const char *text, int64_t now_ms, struct hf_date *date,
                            struct hf_error *err);

#endif
