#include "pacer.h"

#include "holdfast/error.h"

#define PERIOD_MS 2000

void hf_pacer_reset(struct hf_pacer *pacer, uint32_t rate, uint64_t arrived, int64_t now_ms)
{
    *pacer = (struct hf_pacer){
        .bucket = {.rate = rate},
        .arrived = arrived,
        .period_began_ms = now_ms,
    };
}

void hf_pacer_update(struct hf_pacer *pacer, uint64_t arrived, int64_t now_ms)
{
    const int64_t elapsed_ms = now_ms - pacer->period_began_ms;

    if (elapsed_ms >= PERIOD_MS) {
        /* What piled up behind a stalled link is backlog, and must not leave in one burst. */
        if (pacer->period_sent < pacer->bucket.rate * (uint64_t)elapsed_ms / 1000)
            pacer->credit = HF_MIN(pacer->credit, pacer->period_arrived);
        pacer->period_began_ms = now_ms;
        pacer->period_arrived = 0;
        pacer->period_sent = 0;
    }
    pacer->credit += arrived - pacer->arrived;
    pacer->period_arrived += arrived - pacer->arrived;
    pacer->arrived = arrived;
}

int64_t hf_pacer_due_ms(const struct hf_pacer *pacer, uint32_t lead)
{
    const struct hf_bucket *bucket = &pacer->bucket;

    if (pacer->credit > 0 || bucket->rate == 0)
        return 0;
    return hf_bucket_due_ms(bucket) - (int64_t)(lead * UINT64_C(1000) / bucket->rate);
}

void hf_pacer_spend(struct hf_pacer *pacer, int64_t now_ms)
{
    pacer->period_sent++;
    if (pacer->credit > 0)
        pacer->credit--;
    else
        hf_bucket_spend(&pacer->bucket, 1, now_ms);
}

void hf_pacer_caught_up(struct hf_pacer *pacer)
{
    /* One arrival may have been counted, and still be on its way to the disk. */
    pacer->credit = HF_MIN(pacer->credit, 1);
}
