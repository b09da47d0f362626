/* replay_rate: a backlog shrinks by so many messages a second. Each message that arrives while the
 * link is up earns one more send, so live traffic is never throttled. */
#ifndef HOLDFAST_FORWARD_PACER_H
#define HOLDFAST_FORWARD_PACER_H

#include <stdint.h>

#include "holdfast/bucket.h"

struct hf_pacer {
    struct hf_bucket bucket;
    uint64_t credit;  /* Sends earned by live messages. */
    uint64_t arrived; /* The count of arrivals that credit reflects. */
    int64_t period_began_ms;
    uint64_t period_arrived;
    uint64_t period_sent;
};

/* `arrived` counts live messages. A rate of 0 means unlimited. */
void hf_pacer_reset(struct hf_pacer *pacer, uint32_t rate, uint64_t arrived, int64_t now_ms);
void hf_pacer_update(struct hf_pacer *pacer, uint64_t arrived, int64_t now_ms);
/* When the next message may go, if it may run so many messages ahead of the pace. */
int64_t hf_pacer_due_ms(const struct hf_pacer *pacer, uint32_t lead);
void hf_pacer_spend(struct hf_pacer *pacer, int64_t now_ms);
/* The queue is empty, so no credit is owed. */
void hf_pacer_caught_up(struct hf_pacer *pacer);

#endif
