/* What packing makes of a thin link, and what a reading then costs. */
#include "bench/bench.h"
#include "bench/drain.h"
#include "bench/load.h"
#include "bench/sides.h"
#include "support/setup.h"
#include "support/shapes.h"
#include "support/subscriber.h"
#include "support/wait.h"

#define RECEIVER "unpack sensor_data/#\nunpack_rate unlimited"
#define OTHER_BACKLOG 20000
#define LIVE_PER_S 10
#define LIVE_COUNT 150

static struct hf_broker *holdfast(uint16_t upstream)
{
    /* Intake is no part of these figures, and a sync for each reading would take minutes. */
    return hf_side_holdfast(upstream, "journal_sync 1s", "pack true\nreplay_rate unlimited");
}

/* Each backlog is ten to thirty seconds' worth. Returns the bytes a reading on the thin link. */
static struct hf_figure replay(void)
{
    static const char *const measures[] = {"Readings a second at 64 kbit/s and 800 ms",
                                           "Readings a second at 2 Mbit/s and 600 ms"};
    const struct hf_relay_shape thin = {.bits_per_s = 64000, .round_trip_ms = 800};
    const struct hf_relay_shape wide = {.bits_per_s = 2000000, .round_trip_ms = 600};
    struct hf_drain drains[] = {
        {holdfast, "", thin, .backlog = 30000, .upstream_holdfast = RECEIVER},
        {hf_side_tuned_bridge, "", thin, .backlog = 600},
        {holdfast, "", wide, .backlog = 400000, .upstream_holdfast = RECEIVER},
        {hf_side_tuned_bridge, "", wide, .backlog = 16000},
    };

    hf_drain_run(drains, HF_COUNT(drains));
    for (size_t i = 0; i < HF_COUNT(measures); i++)
        hf_table_row((struct hf_row){measures[i], NULL, drains[2 * i].readings_per_s,
                                     HF_BRIDGE_NAME, .peer = drains[2 * i + 1].readings_per_s,
                                     .least_ratio = 12});
    return drains[0].both_ways_per_reading;
}

/* From the first connection on, so the handshakes and the first of each kind count too. */
static struct hf_figure live_bytes(void)
{
    struct hf_broker *upstream = hf_broker_new();

    hf_broker_holdfast(upstream, RECEIVER);
    hf_broker_start(upstream);

    struct hf_subscriber *subscriber = hf_subscriber_new((struct hf_subscriber_options){
        .client.port = upstream->port, .pattern = "sensor_data/#", .count_only = true});
    struct hf_relay *relay = hf_relay_new(upstream->port);
    struct hf_broker *gateway = hf_side_holdfast(hf_relay_port(relay), "", "pack true");
    struct hf_publisher *publisher = hf_publisher_new((struct hf_publisher_options){
        .client.port = gateway->port, .rate = LIVE_PER_S, .bare = true});

    hf_publisher_send(publisher, LIVE_COUNT);
    HF_WAIT_UNTIL(arrived, INT64_C(2) * HF_PATIENCE_MS,
                  hf_subscriber_tally(subscriber).total == LIVE_COUNT);
    if (!arrived)
        hf_die("the live readings did not all arrive");

    const struct hf_relay_tally link = hf_relay_tally(relay);
    hf_publisher_free(publisher);
    hf_side_free(gateway);
    hf_relay_free(relay);
    hf_subscriber_free(subscriber);
    hf_side_free(upstream);
    return (struct hf_figure){.value = (double)(link.bytes_up + link.bytes_down) / LIVE_COUNT};
}

static enum hf_shape shape;

static void put_shape(struct hf_buffer *out, uint64_t number)
{
    struct hf_sample_reading sample;

    hf_sample_shape(shape, number, &sample);
    hf_load_message(out, number, sample.topic, sample.payload);
}

static void other_shapes(void)
{
    static const char *const measures[HF_SHAPE_COUNT] = {
        [HF_SHAPE_METER] = "The same for energy meters' nested JSON",
        [HF_SHAPE_TRACKER] = "For positions of 500 trackers, with keys that come and go",
        [HF_SHAPE_EVENT] = "For events with a random UUID and free text",
    };

    for (shape = 0; shape < HF_SHAPE_COUNT; shape++) {
        struct hf_drain drains[] = {
            {holdfast, "", .backlog = OTHER_BACKLOG, .upstream_holdfast = RECEIVER,
             .put = put_shape},
            {hf_side_tuned_bridge, "", .backlog = OTHER_BACKLOG, .put = put_shape},
        };

        hf_drain_run(drains, HF_COUNT(drains));
        hf_table_row((struct hf_row){measures[shape], "bytes", drains[0].both_ways_per_reading,
                                     HF_BRIDGE_NAME, .peer = drains[1].both_ways_per_reading});
    }
}

void hf_bench_pack(void)
{
    const struct hf_figure bytes = replay();

    hf_table_row((struct hf_row){"A reading live at 10 a second, both ways", "bytes", live_bytes(),
                                 .most = 60});
    hf_table_row((struct hf_row){"A reading replayed, both ways", "bytes", bytes, .most = 25});
    other_shapes();
}
