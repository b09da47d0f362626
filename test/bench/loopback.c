/* A gateway whose link is no limit: replay, latency, and doing nothing. */
#include <sys/socket.h>
#include <unistd.h>

#include "bench/bench.h"
#include "bench/load.h"
#include "bench/rounds.h"
#include "bench/sides.h"
#include "bench/sink.h"
#include "support/port.h"
#include "support/setup.h"
#include "support/status.h"
#include "support/wait.h"

#define BACKLOG 100000
#define WARM_UP 50
#define SAMPLES 1000
#define SETTLE_MS 1000
#define IDLE_MS 4000

static double replay(struct hf_broker *gateway, uint16_t upstream)
{
    hf_load_fill(gateway->port, BACKLOG);

    const double rate = hf_sink_drain(upstream, BACKLOG);
    hf_side_free(gateway);
    return rate;
}

static double holdfast_replay(const void *context)
{
    const uint16_t upstream = hf_port_reserve();

    return replay(hf_side_holdfast(upstream, context, "replay_rate unlimited"), upstream);
}

static double bridge_replay(const void *context)
{
    const uint16_t upstream = hf_port_reserve();

    (void)context;
    return replay(hf_side_tuned_bridge(upstream), upstream);
}

/* The 99th percentile, in ms. The pause lets every thread fall asleep, as between real readings. */
static double latency(struct hf_broker *gateway, struct hf_sink sink)
{
    const int publisher = hf_load_join(gateway->port, 0);
    struct hf_buffer packet = {0};
    double taken_ms[WARM_UP + SAMPLES];

    for (uint64_t number = 0; number < HF_COUNT(taken_ms); number++, hf_sleep_ms(1)) {
        hf_buffer_clear(&packet);
        hf_load_packet(&packet, number);

        const double began = hf_seconds();
        if (send(publisher, packet.data, packet.size, MSG_NOSIGNAL) < 0)
            hf_die("the gateway hung up on the publisher");
        hf_sink_await(&sink, number + 1);
        taken_ms[number] = (sink.arrived_s - began) * 1000;
    }
    hf_side_free(gateway);
    hf_buffer_free(&packet);
    close(publisher);
    hf_sink_close(&sink);
    hf_sort(taken_ms + WARM_UP, SAMPLES);
    return taken_ms[WARM_UP + SAMPLES * 99 / 100 - 1];
}

static double holdfast_latency(const void *context)
{
    const uint16_t upstream = hf_port_reserve();
    const struct hf_sink sink = hf_sink_open(upstream);

    return latency(hf_side_holdfast(upstream, context, ""), sink);
}

static double bridge_latency(const void *context)
{
    const uint16_t upstream = hf_port_reserve();
    const struct hf_sink sink = hf_sink_open(upstream);

    (void)context;
    return latency(hf_side_tuned_bridge(upstream), sink);
}

/* Both at once, in percent of a core. */
static void idle(const void *context, double *values)
{
    struct hf_broker *upstream = hf_broker_new();

    (void)context;
    hf_broker_start(upstream);

    struct hf_broker *sides[] = {hf_side_holdfast(upstream->port, "", ""),
                                 hf_side_tuned_bridge(upstream->port)};
    HF_WAIT_UNTIL(connected, HF_PATIENCE_MS,
                  hf_state_is(sides[0], "up", "up") &&
                      hf_broker_logged(upstream, "New bridge connected") > 0);
    if (!connected)
        hf_die("the idle gateways are not connected");
    hf_sleep_ms(SETTLE_MS);
    for (size_t i = 0; i < HF_COUNT(sides); i++)
        values[i] = hf_processor_seconds(sides[i]->process.pid);
    hf_sleep_ms(IDLE_MS);
    for (size_t i = 0; i < HF_COUNT(sides); i++)
        values[i] = (hf_processor_seconds(sides[i]->process.pid) - values[i]) * 1e5 / IDLE_MS;
}

void hf_bench_loopback(void)
{
    struct hf_figure percent[2];

    hf_compare((struct hf_row){"Replay with `replay_rate unlimited`, readings a second",
                               .peer_name = HF_BRIDGE_NAME ", from memory", .least_ratio = 2},
               holdfast_replay, bridge_replay, "journal_sync 100ms");

    struct hf_row row =
        hf_measure((struct hf_row){"Publish to upstream, 99th percentile, `journal_sync 100ms`",
                                   "ms", .peer_name = HF_BRIDGE_NAME},
                   holdfast_latency, bridge_latency, "journal_sync 100ms");
    const double added_ms = row.holdfast.value - row.peer.value;
    hf_table_row(row);
    hf_table_row((struct hf_row){"Latency that this adds to the bridge's", "ms",
                                 .holdfast.value = added_ms < 0 ? 0 : added_ms, .most = 0.3});
    row.measure = "Publish to upstream, 99th percentile, default settings";
    hf_compare(row, holdfast_latency, NULL, "");

    hf_survey_once(idle, NULL, HF_PATIENCE_MS / 1000, percent, HF_COUNT(percent));
    hf_table_row((struct hf_row){"Idle and connected, the whole broker", "% of a core", percent[0],
                                 HF_BRIDGE_NAME, percent[1], .most = 0.2});
}
