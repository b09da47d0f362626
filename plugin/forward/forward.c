#include <stdlib.h>

#include "state.h"

#define PARK_RETRY_MS 5000
#define MOST_PARKS_AT_ONCE 256

struct hf_forward *hf_forward_new(const struct hf_connection_config *config,
                                  const struct hf_forward_source *source, const struct hf_log *log,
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
    forward->max_rate.rate = config->max_rate;
    forward->sweeps = calloc(config->expiry_count * HF_SENT_LANES + 1, sizeof *forward->sweeps);
    if (forward->sweeps == NULL) {
        free(forward);
        return NULL;
    }
    return forward;
}

void hf_forward_free(struct hf_forward *forward)
{
    if (forward == NULL)
        return;
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++) {
        hf_flights_free(&forward->lanes[lane].waiting);
        hf_ranges_free(&forward->lanes[lane].behind);
        hf_ranges_free(&forward->lanes[lane].redo);
    }
    hf_newest_clear(&forward->newest);
    hf_buffer_free(&forward->primary.runs);
    hf_buffer_free(&forward->properties);
    free(forward->sweeps);
    hf_flights_free(&forward->flying);
    hf_flights_free(&forward->aside);
    hf_flights_free(&forward->doomed);
    hf_flights_free(&forward->spent);
    free(forward);
}

static bool on_inbound(void *context, const struct hf_message *message)
{
    struct hf_forward *forward = context;

    forward->link.active_ms = forward->now.boot_ms;
    hf_primary_hear(forward, message);
    return forward->source.inbound(forward->source.context, message);
}

struct hf_uplink_events hf_forward_events(struct hf_forward *forward)
{
    return (struct hf_uplink_events){
        .up = hf_link_up,
        .down = hf_link_down,
        .verdict = hf_judge_verdict,
        .inbound = on_inbound,
        .context = forward,
    };
}

void hf_forward_attach(struct hf_forward *forward, struct hf_uplink *uplink)
{
    forward->uplink = uplink;
}

struct hf_error hf_describe_parked(const struct hf_record *record)
{
    const struct hf_bytes topic = record->message.topic;
    struct hf_error text;

    hf_error_set(&text, "%.*s: %.*s", (int)HF_MIN(topic.size, 200), (const char *)topic.data,
                 HF_BYTES_ARG(record->reason));
    return text;
}

/* False if it has to be tried again later. */
static bool park(struct hf_forward *forward, struct hf_flight *flight)
{
    struct hf_record record;
    const enum hf_status status = hf_flight_load(forward, &forward->doomed, flight, &record);

    if (status != HF_OK)
        return status == HF_ENOTFOUND;
    record.reason = hf_bytes_of(flight->reason != NULL ? flight->reason : "refused");

    const struct hf_error note = hf_describe_parked(&record);
    if (!forward->source.park(forward->source.context, flight->lane, flight->position, &record))
        return false;
    hf_log_rationed(forward->log, &forward->refusal_lines, forward->now.boot_ms, HF_LOG_WARNING,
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
            forward->wake_ms = forward->now.boot_ms;
            return;
        }
        if (!park(forward, forward->doomed.first))
            forward->park_ms = forward->now.boot_ms + PARK_RETRY_MS;
    }
}

static void forget_spent(struct hf_forward *forward)
{
    for (const struct hf_flight *flight = forward->spent.first; flight != NULL;
         flight = flight->next) {
        if (forward->uplink->ops->forget != NULL)
            forward->uplink->ops->forget(forward->uplink, hf_flight_token(flight));
    }
    hf_flights_free(&forward->spent);
}

static enum hf_limit reason_not_to_send(const struct hf_forward *forward)
{
    if (forward->paused)
        return HF_LIMIT_PAUSED;
    if (forward->config->primary_host != NULL && !forward->primary.online)
        return HF_LIMIT_PRIMARY_HOST;
    return HF_LIMIT_NONE;
}

static bool is_by_window(enum hf_limit limit)
{
    return limit == HF_LIMIT_LINK || limit == HF_LIMIT_RECEIVE_MAXIMUM ||
           limit == HF_LIMIT_MAX_INFLIGHT || limit == HF_LIMIT_BANDWIDTH;
}

static enum hf_limit send_stored(struct hf_forward *forward)
{
    const struct hf_forward_source *source = &forward->source;
    enum hf_limit limit = reason_not_to_send(forward);

    if (limit != HF_LIMIT_NONE)
        return limit;
    if (!hf_link_is_welcome(forward))
        return HF_LIMIT_REFUSALS;
    if (forward->status.limit == HF_LIMIT_PAUSED || forward->status.limit == HF_LIMIT_PRIMARY_HOST)
        hf_send_begin_replay(forward);
    hf_pacer_update(&forward->pacer, source->arrivals(source->context), forward->now.boot_ms);
    limit = forward->hold.on ? hf_hold_probe(forward) : hf_send(forward);
    hf_group_flush(forward, limit);
    return is_by_window(limit) && forward->uplink->throttled ? HF_LIMIT_BANDWIDTH : limit;
}

static void tell_situation(const struct hf_forward *forward)
{
    const struct hf_primary *primary = &forward->primary;
    const enum hf_host_state heard = primary->online ? HF_HOST_ONLINE : HF_HOST_OFFLINE;
    const struct hf_situation situation = {
        .paused = forward->paused,
        .caught_up = forward->caught_up,
        .host = primary->unbroken ? heard : HF_HOST_UNHEARD,
        .host_visit = primary->visit,
    };

    if (forward->uplink->ops->heed != NULL)
        forward->uplink->ops->heed(forward->uplink, &situation);
}

int64_t hf_forward_step(struct hf_forward *forward, short revents, struct hf_moment now)
{
    struct hf_forward_status *status = &forward->status;

    forward->now = now;
    forward->wake_ms = HF_NEVER;
    if (!forward->newest.loaded)
        hf_newest_load(forward);
    hf_link_step(forward, revents);
    hf_group_split_accused(forward);
    hf_primary_tend(forward);
    hf_shed(forward);
    park_doomed(forward);
    forget_spent(forward);

    const uint64_t serial = forward->serial;
    if (forward->relays_first)
        forward->source.offer_relays(forward->source.context);
    forward->clearing = forward->caught_up = false;
    status->limit = forward->link.phase == HF_LINK_UP ? send_stored(forward) : HF_LIMIT_DOWN;
    forward->source.offer_relays(forward->source.context);
    forward->relays_first |= forward->serial != serial;
    hf_newest_save(forward);
    hf_link_tend(forward);
    tell_situation(forward);

    status->up = forward->link.phase == HF_LINK_UP;
    status->paused = forward->paused;
    status->held = hf_hold_is_long(forward);
    status->inflight = forward->flying.count;
    status->bytes_sent = forward->uplink->bytes_sent;
    return forward->wake_ms;
}

void hf_forward_pause(struct hf_forward *forward, bool paused)
{
    forward->paused = paused;
}

bool hf_forward_wants_records(const struct hf_forward *forward)
{
    const enum hf_limit limit = forward->status.limit;

    if (is_by_window(limit) && hf_has_urgent(forward->config))
        return true;
    return limit == HF_LIMIT_NONE || limit == HF_LIMIT_LINGER || limit == HF_LIMIT_REPLAY_RATE ||
           limit == HF_LIMIT_REFUSALS || limit == HF_LIMIT_LAZY || forward->config->max_size > 0;
}

enum hf_status hf_forward_relay(struct hf_forward *forward, const struct hf_message *message,
                                bool about_gateway)
{
    const struct hf_flight *oldest = forward->flying.first;
    const struct hf_record record = {.message = *message};

    if (forward->link.phase != HF_LINK_UP ||
        (!about_gateway && reason_not_to_send(forward) != HF_LIMIT_NONE))
        return HF_EIO;
    if (forward->clearing || (oldest != NULL && oldest->alone) ||
        !hf_is_due(forward, hf_bucket_due_ms(&forward->max_rate)) ||
        !forward->uplink->ops->can_send(forward->uplink, &record))
        return HF_EBUSY;
    hf_bucket_spend(&forward->max_rate, 1, forward->now.boot_ms);
    forward->relays_first = false;
    forward->link.relayed_ms = forward->now.boot_ms;
    if (!about_gateway)
        forward->link.active_ms = forward->now.boot_ms;
    forward->uplink->ops->send(forward->uplink, 0, &record);
    return HF_OK;
}

const struct hf_forward_status *hf_forward_status(const struct hf_forward *forward)
{
    return &forward->status;
}
