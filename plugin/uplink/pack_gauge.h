/* How large packs should be, and how many bytes of them may be under way, by what the link and the
 * server have shown. Sizes are those of packs as they are sent. */
#ifndef HOLDFAST_UPLINK_PACK_GAUGE_H
#define HOLDFAST_UPLINK_PACK_GAUGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hf_pack_gauge {
    size_t window;
    size_t parts; /* The packs that it is cut into. */
    int64_t least_rtt_ms;
    bool starting; /* No delay has shown yet. */
    size_t ratio;  /* Of messages' bytes to a pack's. */
    /* These outlast a link. A server may have a limit that it does not announce. */
    size_t cap; /* 0 for none. */
    int64_t cap_ends_ms;
    size_t lost_size; /* Of a pack that was lost, until one as large gets through; else 0. */
};

void hf_gauge_begin_link(struct hf_pack_gauge *gauge, uint32_t max_inflight);

/* The size to aim at, the most that will do, and the bytes of messages that should give the aim. */
size_t hf_gauge_aim(const struct hf_pack_gauge *gauge);
size_t hf_gauge_most(const struct hf_pack_gauge *gauge);
size_t hf_gauge_fill(const struct hf_pack_gauge *gauge);

void hf_gauge_packed(struct hf_pack_gauge *gauge, size_t message_bytes, size_t size);
/* A receipt has come. `full` says that the pack could hold no more. */
void hf_gauge_answered(struct hf_pack_gauge *gauge, size_t size, bool full, int64_t sent_ms,
                       int64_t now_ms);
void hf_gauge_too_large(struct hf_pack_gauge *gauge, size_t size, int64_t now_ms);
/* A pack was lost with no reason given. Returns whether its size is likely to be why. */
bool hf_gauge_lost(struct hf_pack_gauge *gauge, size_t size);

#endif
