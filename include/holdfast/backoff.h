/* Waits that grow with each failure. */
#ifndef HOLDFAST_BACKOFF_H
#define HOLDFAST_BACKOFF_H

#include <stdint.h>

#include "holdfast/error.h"

/* first_ms, doubled for each failure, up to most_ms. */
static inline int64_t hf_backoff_ms(int64_t first_ms, unsigned failures, int64_t most_ms)
{
    int64_t wait_ms = first_ms;

    for (; failures > 0 && wait_ms > 0 && wait_ms < most_ms; failures--)
        wait_ms *= 2;
    return HF_MIN(wait_ms, most_ms);
}

#endif
