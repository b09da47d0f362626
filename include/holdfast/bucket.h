/* Holds spending to a rate. Spending is paid for afterwards, so one large item never sticks. */
#ifndef HOLDFAST_BUCKET_H
#define HOLDFAST_BUCKET_H

#include <stdint.h>

#include "holdfast/error.h"

/* Time that may be made up for after a late wake-up. */
#define HF_BUCKET_SLACK_MS 50

struct hf_bucket {
    uint64_t rate; /* Units a second; 0 means unlimited. */
    int64_t paid_ms;
    uint64_t remainder; /* Less than a millisecond's worth, in thousandths of a unit. */
};

static inline int64_t hf_bucket_due_ms(const struct hf_bucket *bucket)
{
    return bucket->paid_ms;
}

static inline void hf_bucket_spend(struct hf_bucket *bucket, uint64_t units, int64_t now_ms)
{
    if (bucket->rate == 0)
        return;
    const uint64_t owed = units * 1000 + bucket->remainder;
    bucket->paid_ms =
        HF_MAX(bucket->paid_ms, now_ms - HF_BUCKET_SLACK_MS) + (int64_t)(owed / bucket->rate);
    bucket->remainder = owed % bucket->rate;
}

#endif
