#include "state.h"

/* Sends in one step, so that answers are read in between. */
#define MOST_AT_ONCE 1024
/* A paced replay wakes this often at most, and sends what has come due since. */
#define PACE_GRAIN_MS 10

uint64_t hf_send_arrivals(const struct hf_forward *forward)
{
    uint64_t arrived = 0;

    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++)
        arrived += forward->source.tail(forward->source.context, lane);
    return arrived;
}

static enum hf_limit window_limit(const struct hf_forward *forward)
{
    const struct hf_flights *flying = &forward->flying;
    const uint32_t configured = forward->config->max_inflight;

    if (flying->first == NULL)
        return HF_LIMIT_NONE;
    if (flying->first->alone)
        return HF_LIMIT_REFUSALS;
    if (flying->count >= forward->status.link.max_inflight)
        return HF_LIMIT_RECEIVE_MAXIMUM;
    if (flying->count >= (configured > 0 ? configured : HF_MOST_FLIGHTS))
        return HF_LIMIT_MAX_INFLIGHT;
    /* The oldest does not count, so that one large or unanswered message never shuts the window. */
    if (flying->bytes - flying->first->size >= forward->window.limit)
        return HF_LIMIT_LINK;
    return HF_LIMIT_NONE;
}

static enum hf_limit record_limit(struct hf_forward *forward, const struct hf_flight *flight,
                                  const struct hf_record *record)
{
    const int64_t paced_ms = hf_pacer_due_ms(&forward->pacer);

    if (hf_judge_wants_alone(forward, flight)) {
        forward->clearing = true;
        if (forward->flying.count > 0 || !hf_is_due(forward, hf_judge_quiet_ms(forward, flight)))
            return HF_LIMIT_REFUSALS;
    }
    if (paced_ms > forward->now_ms) {
        hf_is_due(forward, HF_MAX(paced_ms, forward->now_ms + PACE_GRAIN_MS));
        return HF_LIMIT_REPLAY_RATE;
    }
    return forward->uplink->ops->can_send(forward->uplink, record) ? HF_LIMIT_NONE : HF_LIMIT_LINK;
}

enum hf_limit hf_send_again(struct hf_forward *forward, struct hf_flights *list,
                            struct hf_flight *flight)
{
    struct hf_record record;
    const enum hf_status status = hf_flight_load(forward, list, flight, &record);

    if (status != HF_OK)
        return status == HF_ENOTFOUND ? HF_LIMIT_NONE : HF_LIMIT_JOURNAL;
    const enum hf_limit limit = record_limit(forward, flight, &record);
    if (limit == HF_LIMIT_NONE) {
        hf_flights_remove(list, flight);
        hf_flight_launch(forward, flight, &record);
    }
    return limit;
}

static enum hf_limit send_new(struct hf_forward *forward, enum hf_lane lane,
                              const struct hf_record *record)
{
    uint64_t *cursor = &forward->lanes[lane].cursor;

    if (forward->aside.count + forward->doomed.count >= HF_MOST_FLIGHTS)
        return HF_LIMIT_REFUSALS;
    struct hf_flight *flight = hf_flight_new(lane, *cursor, record);
    if (flight == NULL)
        return HF_LIMIT_JOURNAL;

    const enum hf_limit limit = record_limit(forward, flight, record);
    if (limit != HF_LIMIT_NONE) {
        hf_flight_free(flight);
        return limit;
    }
    ++*cursor;
    hf_flight_launch(forward, flight, record);
    return HF_LIMIT_NONE;
}

/* Sends one message. Sets *idle if there is none to send. */
static enum hf_limit send_next(struct hf_forward *forward, bool *idle)
{
    struct hf_flight *aside = forward->aside.first;

    /* The rest flow while a suspect waits for the link to prove steady. */
    if (aside != NULL && hf_is_due(forward, aside->due_ms)) {
        forward->clearing = hf_judge_wants_alone(forward, aside);
        if (hf_is_due(forward, hf_judge_quiet_ms(forward, aside)))
            return hf_send_again(forward, &forward->aside, aside);
    }
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++) {
        struct hf_lane_state *state = &forward->lanes[lane];
        struct hf_record record;

        if (state->waiting.first != NULL)
            return hf_send_again(forward, &state->waiting, state->waiting.first);
        const uint64_t tail = forward->source.tail(forward->source.context, lane);
        if (state->cursor >= tail)
            continue;
        const enum hf_status status = hf_read(forward, lane, &state->cursor, &record);
        if (status == HF_OK)
            return send_new(forward, lane, &record);
        if (status != HF_ENOTFOUND)
            return HF_LIMIT_JOURNAL;
        state->cursor = tail;
    }
    *idle = true;
    hf_pacer_caught_up(&forward->pacer);
    return aside != NULL ? HF_LIMIT_REFUSALS : HF_LIMIT_NONE;
}

enum hf_limit hf_send(struct hf_forward *forward)
{
    for (unsigned sent = 0; sent < MOST_AT_ONCE; sent++) {
        bool idle = false;
        enum hf_limit limit = window_limit(forward);

        if (limit == HF_LIMIT_NONE)
            limit = send_next(forward, &idle);
        if (limit != HF_LIMIT_NONE || idle)
            return limit;
    }
    forward->wake_ms = forward->now_ms;
    return HF_LIMIT_LINK;
}
