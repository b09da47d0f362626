#include <stdlib.h>

#include "state.h"

#define PARK_RETRY_MS 5000
#define MOST_PARKS_AT_ONCE 256

struct hf_forward *hf_forward_new(const struct hf_connection_config *config,
                                  const struct hf_source *source, const struct hf_log *log,
                                  uint64_t seed)
{
    struct hf_forward *forward = calloc(1, sizeof *forward);

    if (forward == NULL)
        return NULL;
    forward->config = config;
    forward->source = *source;
    forward->log = log;
    forward->random = seed;
    forward->link.relayed_ms = -1;
    forward->status.limit = HF_LIMIT_DOWN;
    return forward;
}

void hf_forward_free(struct hf_forward *forward)
{
    if (forward == NULL)
        return;
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++)
        hf_flights_free(&forward->lanes[lane].waiting);
    hf_flights_free(&forward->flying);
    hf_flights_free(&forward->aside);
    hf_flights_free(&forward->doomed);
    hf_flights_free(&forward->spent);
    free(forward);
}

struct hf_uplink_events hf_forward_events(struct hf_forward *forward)
{
    return (struct hf_uplink_events){
        .up = hf_link_up,
        .down = hf_link_down,
        .verdict = hf_judge_verdict,
        .context = forward,
    };
}

void hf_forward_attach(struct hf_forward *forward, struct hf_uplink *uplink)
{
    forward->uplink = uplink;
}

/* False if it has to be tried again later. */
static bool park(struct hf_forward *forward, struct hf_flight *flight)
{
    struct hf_record record;
    const enum hf_status status = hf_flight_load(forward, &forward->doomed, flight, &record);

    if (status != HF_OK)
        return status == HF_ENOTFOUND;
    record.reason = hf_bytes_of(flight->reason != NULL ? flight->reason : "refused");

    const struct hf_bytes topic = {record.message.topic.data,
                                   HF_MIN(record.message.topic.size, 200)};
    struct hf_error note;
    hf_error_set(&note, "%.*s: %.*s", HF_BYTES_ARG(topic), HF_BYTES_ARG(record.reason));
    if (!forward->source.park(forward->source.context, flight->lane, flight->position, &record))
        return false;
    forward->status.last_parked = note;
    hf_log_rationed(forward->log, &forward->refusal_lines, forward->now_ms, HF_LOG_WARNING,
                    "connection %s parked a message on %s", forward->config->name, note.text);
    hf_flights_remove(&forward->doomed, flight);
    hf_flights_append(&forward->spent, flight);
    return true;
}

static void park_doomed(struct hf_forward *forward)
{
    for (unsigned parked = 0; forward->doomed.first != NULL && hf_is_due(forward, forward->park_ms);
         parked++) {
        if (parked == MOST_PARKS_AT_ONCE) {
            forward->wake_ms = forward->now_ms;
            return;
        }
        if (!park(forward, forward->doomed.first))
            forward->park_ms = forward->now_ms + PARK_RETRY_MS;
    }
}

static void forget_spent(struct hf_forward *forward)
{
    for (const struct hf_flight *flight = forward->spent.first; flight != NULL;
         flight = flight->next)
        forward->uplink->ops->forget(forward->uplink, hf_flight_token(flight));
    hf_flights_free(&forward->spent);
}

int64_t hf_forward_step(struct hf_forward *forward, short revents, int64_t now_ms)
{
    struct hf_forward_status *status = &forward->status;

    forward->now_ms = now_ms;
    forward->wake_ms = HF_NEVER;
    forward->clearing = false;
    forward->uplink->ops->step(forward->uplink, revents, now_ms);
    park_doomed(forward);
    forget_spent(forward);
    if (forward->link.phase == HF_LINK_UP) {
        hf_pacer_update(&forward->pacer, hf_send_arrivals(forward), now_ms);
        status->limit = forward->hold.on ? hf_hold_probe(forward) : hf_send(forward);
    }
    hf_link_tend(forward);

    status->up = forward->link.phase == HF_LINK_UP;
    status->inflight = forward->flying.count;
    if (!status->up)
        status->limit = HF_LIMIT_DOWN;
    return forward->wake_ms;
}

bool hf_forward_wants_records(const struct hf_forward *forward)
{
    const enum hf_limit limit = forward->status.limit;

    return limit == HF_LIMIT_NONE || limit == HF_LIMIT_REPLAY_RATE || limit == HF_LIMIT_REFUSALS;
}

enum hf_status hf_forward_relay(struct hf_forward *forward, const struct hf_record *record)
{
    const struct hf_flight *oldest = forward->flying.first;

    if (forward->link.phase != HF_LINK_UP)
        return HF_EIO;
    if (forward->clearing || (oldest != NULL && oldest->alone) ||
        !forward->uplink->ops->can_send(forward->uplink, record))
        return HF_EBUSY;
    forward->link.relayed_ms = forward->now_ms;
    forward->uplink->ops->send(forward->uplink, 0, record);
    return HF_OK;
}

const struct hf_forward_status *hf_forward_status(const struct hf_forward *forward)
{
    return &forward->status;
}
