#include "allowance.h"

/* How far ahead an allowance may be spent. A gateway waits less after a refusal, so none of the
 * allowance goes unused meanwhile. */
#define BURST_MS 4000

static uint64_t free_work(const struct hf_pack_claim *claim)
{
    return (uint64_t)claim->pack_size * HF_FREE_WORK_PER_BYTE;
}

/* Any allowance that is left covers a whole pack, so that no message is too large ever to pass. */
struct hf_pack_work hf_allowance_grant(const struct hf_pack_claim *claim)
{
    const int64_t due_ms = HF_MAX(hf_bucket_due_ms(claim->own), hf_bucket_due_ms(claim->shared));

    return (struct hf_pack_work){.most = due_ms - claim->now_ms < BURST_MS ? UINT64_MAX
                                                                           : free_work(claim)};
}

void hf_allowance_charge(const struct hf_pack_claim *claim, struct hf_pack_work work)
{
    const uint64_t excess = work.done - HF_MIN(work.done, free_work(claim));

    hf_bucket_spend(claim->own, excess, claim->now_ms);
    hf_bucket_spend(claim->shared, excess, claim->now_ms);
}
