/* How much of a satellite link a backlog uses. */
#include "bench/bench.h"
#include "bench/drain.h"
#include "bench/load.h"
#include "bench/sides.h"

#define BITS_PER_S 2000000
/* Each is about half a minute's worth. */
#define BACKLOG 24000
#define NARROW_BACKLOG 1000

static struct hf_broker *holdfast(uint16_t upstream)
{
    return hf_side_holdfast(upstream, "", "");
}

/* Readings a second, were the link to carry nothing but their PUBLISH packets. */
static struct hf_figure link_limit(void)
{
    struct hf_buffer packets = {0};

    for (uint64_t number = 0; number < BACKLOG; number++)
        hf_load_packet(&packets, number);

    const double bits_each = (double)packets.size * 8 / BACKLOG;
    hf_buffer_free(&packets);
    return (struct hf_figure){.value = BITS_PER_S / bits_each};
}

void hf_bench_replay(void)
{
    const struct hf_relay_shape link = {.bits_per_s = BITS_PER_S, .round_trip_ms = 600};
    struct hf_drain drains[] = {
        {holdfast, "max_inflight_messages 1000", link, .backlog = BACKLOG},
        {holdfast, "", link, .backlog = NARROW_BACKLOG},
        {hf_side_tuned_bridge, "", link, .backlog = BACKLOG},
    };
    const struct hf_drain *wide = &drains[0];
    const struct hf_drain *narrow = &drains[1];
    const struct hf_drain *bridge = &drains[2];

    hf_drain_run(drains, HF_COUNT(drains));
    hf_table_row((struct hf_row){"Readings a second, upstream allows 1,000 in flight", NULL,
                                 wide->readings_per_s, "the link", link_limit(),
                                 .least_ratio = 0.9});
    hf_table_row((struct hf_row){"The same", NULL, wide->readings_per_s, HF_BRIDGE_NAME,
                                 .peer = bridge->readings_per_s});
    hf_table_row((struct hf_row){"Readings a second, upstream allows 20 (Mosquitto's default)",
                                 NULL, narrow->readings_per_s, HF_BRIDGE_NAME,
                                 .peer = bridge->readings_per_s});
    hf_table_row((struct hf_row){"Sent a reading", "bytes", wide->bytes_per_reading, HF_BRIDGE_NAME,
                                 .peer = bridge->bytes_per_reading});
}
