/* A pause that doubles for as long as something fails. */
#ifndef HOLDFAST_NCD_RETRY_H
#define HOLDFAST_NCD_RETRY_H

#include "holdfast/backoff.h"
#include "trouble.h"

struct hf_ncd_retry {
    int64_t first_ms, longest_ms;
    unsigned failures;
    int64_t due_ms;
    struct hf_ncd_trouble trouble;
};

/* Some brokers hang up on a topic that their ACL denies. So all else pauses for longer than the
 * link and the readings do, and cannot keep the readings from getting through. */
#define HF_NCD_EAGER ((struct hf_ncd_retry){.first_ms = 100, .longest_ms = 2000})
#define HF_NCD_PATIENT ((struct hf_ncd_retry){.first_ms = 1000, .longest_ms = 60000})

static inline void hf_ncd_put_off(struct hf_ncd_retry *retry)
{
    retry->due_ms =
        hf_clock_ms() + hf_backoff_ms(retry->first_ms, retry->failures++, retry->longest_ms);
}

/* Returns whether the log should be told. */
static inline bool hf_ncd_recover(struct hf_ncd_retry *retry)
{
    retry->failures = 0;
    return hf_ncd_trouble_ends(&retry->trouble);
}

#endif
