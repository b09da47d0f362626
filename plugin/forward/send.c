#include "state.h"

/* Sends in one step, so that answers are read in between. */
#define MOST_AT_ONCE 1024
/* A paced replay wakes this often at most, and sends what has come due since. */
#define PACE_GRAIN_MS 10

/* Kept free for urgent messages: this part of the places in the window, and these bytes over it. */
#define SPARE_PART 10
#define SPARE_BYTES 2048

/* Under live_first, so many live messages, waiting so long, have become a backlog themselves. */
#define MOST_LIVE_WAITING 100
#define MOST_LIVE_AGE_MS 500

bool hf_is_unsent(const struct hf_lane_state *lane, uint64_t position)
{
    return position >= lane->cursor || hf_ranges_contain(&lane->behind, position) ||
           hf_ranges_contain(&lane->redo, position);
}

static void pass_backlog(struct hf_lane_state *lane, uint64_t end)
{
    if (hf_ranges_add(&lane->behind, (struct hf_range){lane->cursor, end}, NULL))
        lane->cursor = HF_MAX(lane->cursor, end);
}

void hf_send_begin_replay(struct hf_forward *forward)
{
    const struct hf_connection_config *config = forward->config;
    const struct hf_forward_source *source = &forward->source;

    forward->link.replay_ms = forward->now.boot_ms;
    hf_window_reset(&forward->window, hf_has_urgent(config), forward->now.boot_ms);
    hf_pacer_reset(&forward->pacer, config->replay_rate, source->arrivals(source->context),
                   forward->now.boot_ms);
    for (enum hf_lane lane = 0; config->live_first && lane < HF_SENT_LANES; lane++)
        pass_backlog(&forward->lanes[lane], source->tail(source->context, lane));
}

static enum hf_limit window_limit(const struct hf_forward *forward, bool urgent)
{
    const struct hf_flights *flying = &forward->flying;
    const struct hf_uplink_info *link = &forward->status.link;
    const uint32_t usual = link->groups ? HF_MOST_GROUPED : HF_MOST_FLIGHTS;
    const uint32_t ours = forward->config->max_inflight > 0 ? forward->config->max_inflight : usual;
    uint32_t most = HF_MIN(ours, link->max_inflight);
    uint64_t most_bytes = link->groups ? HF_MOST_GROUPED_BYTES : forward->window.limit;

    if (flying->first == NULL)
        return HF_LIMIT_NONE;
    if (flying->first->alone)
        return HF_LIMIT_REFUSALS;
    if (hf_has_urgent(forward->config) && urgent)
        most_bytes += SPARE_BYTES;
    else if (hf_has_urgent(forward->config))
        most -= (most + SPARE_PART / 2) / SPARE_PART;
    if (flying->count >= most)
        return link->max_inflight <= ours ? HF_LIMIT_RECEIVE_MAXIMUM : HF_LIMIT_MAX_INFLIGHT;
    /* The oldest does not count, so that one large or unanswered message never shuts the window. */
    return flying->bytes - flying->first->size >= most_bytes ? HF_LIMIT_LINK : HF_LIMIT_NONE;
}

static enum hf_limit record_limit(struct hf_forward *forward, const struct hf_flight *flight,
                                  const struct hf_record *record)
{
    /* The backlog may have used up the send that a live message's arrival earned. */
    const uint32_t lead = flight->urgent ? MOST_LIVE_WAITING : 0;
    const int64_t paced_ms = flight->unpaced ? 0 : hf_pacer_due_ms(&forward->pacer, lead);
    const uint32_t crowd = hf_judge_crowd(forward, flight);
    const enum hf_limit by_window = window_limit(forward, flight->urgent);

    forward->clearing |= crowd > 0;
    if (!hf_group_admits(forward, crowd) ||
        (crowd == 1 && !hf_is_due(forward, hf_judge_quiet_ms(forward, flight))))
        return HF_LIMIT_REFUSALS;
    if (by_window != HF_LIMIT_NONE)
        return by_window;
    if (paced_ms > forward->now.boot_ms) {
        hf_is_due(forward, HF_MAX(paced_ms, forward->now.boot_ms + PACE_GRAIN_MS));
        return HF_LIMIT_REPLAY_RATE;
    }
    if (!hf_is_due(forward, hf_bucket_due_ms(&forward->max_rate)))
        return HF_LIMIT_MAX_RATE;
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

/* Takes a flight that has just been made, and frees it unless it goes. */
static enum hf_limit launch_new(struct hf_forward *forward, struct hf_flight *flight,
                                const struct hf_record *record)
{
    const enum hf_limit limit = record_limit(forward, flight, record);

    if (limit == HF_LIMIT_NONE)
        hf_flight_launch(forward, flight, record);
    else
        hf_flight_free(flight);
    return limit;
}

enum hf_limit hf_send_convoyed(struct hf_forward *forward, enum hf_lane lane, uint64_t position,
                               const struct hf_record *record)
{
    struct hf_flight *flight = hf_flight_new(forward, lane, position, record);

    if (flight == NULL)
        return HF_LIMIT_JOURNAL;
    flight->ahead = flight->convoyed = true;
    return launch_new(forward, flight, record);
}

enum origin {
    FROM_CURSOR,
    FROM_BEHIND,
    FROM_REDO
};

static enum hf_limit send_new(struct hf_forward *forward, enum hf_lane lane, uint64_t *position,
                              const struct hf_record *record, enum origin origin)
{
    if (forward->aside.count + forward->doomed.count >= HF_MOST_FLIGHTS)
        return HF_LIMIT_REFUSALS;
    struct hf_flight *flight = hf_flight_new(forward, lane, *position, record);
    if (flight == NULL)
        return HF_LIMIT_JOURNAL;
    flight->urgent =
        origin == FROM_CURSOR && (forward->config->live_first ||
                                  (lane == HF_LANE_HIGH && !hf_is_historical(forward, record)));
    flight->second = origin == FROM_REDO;

    const enum hf_limit limit = launch_new(forward, flight, record);
    *position += limit == HF_LIMIT_NONE;
    return limit;
}

/* Each of the offers below returns false if it has nothing. Otherwise it sets *limit, to
 * HF_LIMIT_NONE if it has got on. */

/* Every pass leaves a hole that the journal must remember, so they come ever more rarely. */
static bool is_live_no_more(const struct hf_forward *forward, const struct hf_lane_state *lane,
                            uint64_t tail, const struct hf_record *record)
{
    const int64_t holes = (int64_t)lane->behind.count;

    return forward->config->live_first && tail - lane->cursor > MOST_LIVE_WAITING &&
           hf_moment_age_ms(record->accepted, forward->now) > MOST_LIVE_AGE_MS + holes * holes / 16;
}

static bool offer_cursor(struct hf_forward *forward, enum hf_lane lane, enum hf_limit *limit)
{
    struct hf_lane_state *state = &forward->lanes[lane];
    const uint64_t tail = forward->source.tail(forward->source.context, lane);
    struct hf_record record;
    const enum hf_status status = hf_read(forward, lane, &state->cursor, tail, &record);

    if (status == HF_ENOTFOUND) {
        state->cursor = HF_MAX(state->cursor, tail);
        return false;
    }
    if (status != HF_OK)
        *limit = HF_LIMIT_JOURNAL;
    else if (is_live_no_more(forward, state, tail, &record))
        pass_backlog(state, tail - 1);
    else
        *limit = send_new(forward, lane, &state->cursor, &record, FROM_CURSOR);
    return true;
}

static bool offer_ranges(struct hf_forward *forward, enum hf_lane lane, enum origin origin,
                         enum hf_limit *limit)
{
    struct hf_lane_state *state = &forward->lanes[lane];
    struct hf_ranges *ranges = origin == FROM_REDO ? &state->redo : &state->behind;
    struct hf_record record;

    if (ranges->count == 0)
        return false;
    struct hf_range first = ranges->items[0];
    const enum hf_status status = hf_read(forward, lane, &first.begin, first.end, &record);
    if (status == HF_OK)
        *limit = send_new(forward, lane, &first.begin, &record, origin);
    else if (status != HF_ENOTFOUND)
        *limit = HF_LIMIT_JOURNAL;
    hf_ranges_drop_below(ranges, status == HF_ENOTFOUND ? first.end : first.begin);
    return true;
}

/* What the cursor has left behind it, oldest first. */
static bool offer_older(struct hf_forward *forward, enum hf_lane lane, enum hf_limit *limit)
{
    struct hf_lane_state *state = &forward->lanes[lane];
    struct hf_flight *waiting = state->waiting.first;
    const uint64_t redo = state->redo.count > 0 ? state->redo.items[0].begin : UINT64_MAX;
    const uint64_t behind = state->behind.count > 0 ? state->behind.items[0].begin : UINT64_MAX;

    /* Under live_first an interrupted message does not queue behind the backlog again. */
    if (waiting != NULL && waiting->position < redo) {
        *limit = hf_send_again(forward, &state->waiting, waiting);
        return true;
    }
    return offer_ranges(forward, lane, redo < behind || waiting != NULL ? FROM_REDO : FROM_BEHIND,
                        limit);
}

static bool offer_aside(struct hf_forward *forward, enum hf_limit *limit)
{
    struct hf_flight *aside = forward->aside.first;

    if (aside == NULL || !hf_is_due(forward, aside->due_ms))
        return false;
    /* The rest flow while a suspect waits for the link to prove steady. */
    forward->clearing = hf_judge_crowd(forward, aside) == 1;
    if (!hf_is_due(forward, hf_judge_quiet_ms(forward, aside)))
        return false;
    /* It stands before all else, and so must not keep them waiting. */
    aside->urgent = aside->unpaced = true;
    *limit = hf_send_again(forward, &forward->aside, aside);
    forward->aside_went |= *limit == HF_LIMIT_NONE;
    return true;
}

static bool offer_lanes(struct hf_forward *forward, enum hf_limit *limit)
{
    const bool live_first = forward->config->live_first;

    /* A message that must go alone would never find the link clear of live traffic. */
    for (enum hf_lane lane = 0; live_first && lane < HF_SENT_LANES; lane++) {
        const struct hf_flight *waiting = forward->lanes[lane].waiting.first;
        if (waiting != NULL && hf_judge_crowd(forward, waiting) > 0)
            break;
        if (offer_cursor(forward, lane, limit))
            return true;
    }
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++) {
        if (offer_older(forward, lane, limit) ||
            (!live_first && offer_cursor(forward, lane, limit)))
            return true;
    }
    return false;
}

/* Those set aside take turns with the rest, or enough of them would have a slow link for good. */
static bool offer_next(struct hf_forward *forward, enum hf_limit *limit)
{
    if (!forward->aside_went)
        return offer_aside(forward, limit) || offer_lanes(forward, limit);

    const bool offered = offer_lanes(forward, limit);
    if (offered && *limit != HF_LIMIT_REFUSALS) {
        forward->aside_went = *limit != HF_LIMIT_NONE;
        return true;
    }
    /* The rest may be waiting for the link to clear, which an answer will see to. */
    return (offered && forward->clearing) || offer_aside(forward, limit) || offered;
}

static enum hf_limit catch_up(struct hf_forward *forward)
{
    hf_pacer_caught_up(&forward->pacer);
    forward->caught_up = true;
    if (forward->aside.count > 0)
        return HF_LIMIT_REFUSALS;
    if (forward->primary.runs.size > 0)
        return HF_LIMIT_LINGER;
    if (forward->flying.count + forward->doomed.count == 0)
        hf_newest_clear(&forward->newest);
    return HF_LIMIT_NONE;
}

enum hf_limit hf_send(struct hf_forward *forward)
{
    /* What is left of a convoy counts as unsent, and would be in flight twice. */
    if (forward->flying.first != NULL && forward->flying.first->convoyed)
        return HF_LIMIT_REFUSALS;
    for (unsigned sent = 0; sent < MOST_AT_ONCE; sent++) {
        enum hf_limit limit = window_limit(forward, true);

        if (limit == HF_LIMIT_NONE && !offer_next(forward, &limit))
            return catch_up(forward);
        if (limit != HF_LIMIT_NONE)
            return limit;
    }
    forward->wake_ms = forward->now.boot_ms;
    return HF_LIMIT_LINK;
}
