#include "bench/drain.h"

#include <inttypes.h>
#include <stdlib.h>

#include "bench/load.h"
#include "bench/sides.h"
#include "support/setup.h"
#include "support/subscriber.h"
#include "support/wait.h"

#define LOOK_EVERY_MS 2

struct rig {
    struct hf_broker *upstream;
    struct hf_subscriber *subscriber;
    struct hf_relay *relay;
    struct hf_broker *gateway;
    uint64_t arrived;
    int64_t link_up_ms;
    int64_t progress_ms;
};

static void set_up(struct rig *rig, const struct hf_drain *drain)
{
    rig->upstream = hf_broker_new();
    hf_broker_mosquitto(rig->upstream, "%s", drain->upstream_lines);
    if (drain->upstream_holdfast != NULL)
        hf_broker_holdfast(rig->upstream, "%s", drain->upstream_holdfast);
    hf_broker_start(rig->upstream);
    rig->subscriber = hf_subscriber_new((struct hf_subscriber_options){
        .client.port = rig->upstream->port, .pattern = "sensor_data/#", .count_only = true});
    rig->relay = hf_relay_new(rig->upstream->port);
    hf_relay_shape(rig->relay, drain->link);
    hf_relay_set(rig->relay, HF_RELAY_CUT);
    rig->gateway = drain->gateway(hf_relay_port(rig->relay));
    if (drain->put != NULL)
        hf_load_rate(rig->gateway->port, drain->backlog, 1, drain->put);
    else
        hf_load_fill(rig->gateway->port, drain->backlog);
}

/* Returns whether more is to come. */
static bool follow(struct rig *rig, uint64_t backlog)
{
    if (rig->arrived >= backlog)
        return false;

    const int64_t now_ms = hf_clock_ms();
    const uint64_t arrived = hf_subscriber_tally(rig->subscriber).total;

    if (hf_relay_tally(rig->relay).connections == 0)
        rig->link_up_ms = now_ms;
    if (arrived > rig->arrived)
        rig->progress_ms = now_ms;
    if (now_ms - rig->progress_ms > HF_PATIENCE_MS) {
        hf_broker_print_log(rig->gateway);
        hf_die("replay stopped at %" PRIu64 " of %" PRIu64 " readings", arrived, backlog);
    }
    rig->arrived = arrived;
    return true;
}

static void finish(struct rig *rig, struct hf_drain *drain)
{
    const struct hf_relay_tally link = hf_relay_tally(rig->relay);
    const double backlog = (double)drain->backlog;

    /* The readings carry no numbers, so a repeat would count as an arrival. */
    if (link.connections != 1 || rig->arrived != drain->backlog)
        hf_die("the gateway connected again or repeated readings, which spoils the count");
    drain->readings_per_s.value = backlog * 1000 / (double)(rig->progress_ms - rig->link_up_ms);
    drain->bytes_per_reading.value = (double)link.bytes_up / backlog;
    drain->both_ways_per_reading.value = (double)(link.bytes_up + link.bytes_down) / backlog;
    hf_side_free(rig->gateway);
    hf_relay_free(rig->relay);
    hf_subscriber_free(rig->subscriber);
    hf_side_free(rig->upstream);
}

void hf_drain_run(struct hf_drain *drains, size_t count)
{
    struct rig *rigs = hf_must_alloc(count * sizeof *rigs);

    for (size_t i = 0; i < count; i++)
        set_up(&rigs[i], &drains[i]);
    for (size_t i = 0; i < count; i++) {
        rigs[i].link_up_ms = rigs[i].progress_ms = hf_clock_ms();
        hf_relay_set(rigs[i].relay, HF_RELAY_OPEN);
    }
    for (bool more = true; more; hf_sleep_ms(LOOK_EVERY_MS)) {
        more = false;
        for (size_t i = 0; i < count; i++)
            more |= follow(&rigs[i], drains[i].backlog);
    }
    for (size_t i = 0; i < count; i++)
        finish(&rigs[i], &drains[i]);
    free(rigs);
}
