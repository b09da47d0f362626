/* A pack of a few bytes can stand for megabytes, which the broker's thread has to unpack and
 * journal. So a pack pays for some of that work with its own size, and the rest comes out of two
 * allowances: its sender's, and one that all share, since a client may go by many ids. */
#ifndef HOLDFAST_PACK_ALLOWANCE_H
#define HOLDFAST_PACK_ALLOWANCE_H

#include "holdfast/bucket.h"
#include "holdfast/pack.h"

/* Sensor readings take 10 to 60. */
#define HF_FREE_WORK_PER_BYTE 200
/* These are a second's worth. */
#define HF_OWN_ALLOWANCE (UINT64_C(16) << 20)
#define HF_SHARED_ALLOWANCE (UINT64_C(32) << 20)

struct hf_pack_claim {
    struct hf_bucket *own;
    struct hf_bucket *shared;
    size_t pack_size;
    int64_t now_ms;
};

/* The work that may be done for the pack. */
struct hf_pack_work hf_allowance_grant(const struct hf_pack_claim *claim);
/* Call it whatever has become of the pack. */
void hf_allowance_charge(const struct hf_pack_claim *claim, struct hf_pack_work work);

#endif
