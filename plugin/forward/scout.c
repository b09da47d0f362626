/* A scout is a message sent alone while the queue is held. If it passes, it is the witness that the
 * fault was not everyone's. It is the next in line, or the first of a kind not yet refused, so that
 * a million messages on a forbidden topic do not bury the rest, or one ever further down the line,
 * since a long run of one kind may be bad and the next good.
 *
 * A scout may overtake only what has been tried, so the way to it is paved first. The first few of
 * a hold go as scouts themselves, which keeps the good ones behind a short run in their exact
 * order. The rest go together, as a convoy. A convoy's message is forgotten unless it passes. */
#include <string.h>

#include "holdfast/backoff.h"
#include "state.h"

#define MOST_PAVED_ALONE 64
#define LONGEST_LEAP (1 << 20)
/* A server that takes no groups seldom judges by the payload, so leaps may cost only this much. */
#define MOST_CONVOYED_FOR_LEAPS 4096
#define MOST_READS_AT_ONCE 4096

struct scout {
    enum hf_scouting way;
    enum hf_lane lane;
    uint64_t position;
    struct hf_record record; /* Valid until the next read. */
};

static bool may_scout(const struct hf_forward *forward, const struct scout *scout)
{
    const struct hf_lane_state *lane = &forward->lanes[scout->lane];
    const uint16_t kind = hf_record_kind(&scout->record);

    if (scout->way == HF_SCOUT_KIND && (forward->hold.refused_kinds[kind / 8] >> kind % 8 & 1U))
        return false;
    if (hf_is_unsent(lane, scout->position))
        return true;
    const struct hf_flight *flight = hf_flights_find(&lane->waiting, scout->lane, scout->position);
    return flight != NULL && flight != hf_hold_head(forward);
}

/* Each leap is twice the last, within what was queued when the round began. */
static enum hf_status leap(struct hf_forward *forward, struct scout *scout)
{
    const struct hf_hold *hold = &forward->hold;
    const uint64_t tail = hold->tails[scout->lane];
    const uint64_t reach = (uint64_t)hf_backoff_ms(2, hold->leaps, LONGEST_LEAP);

    if (!forward->status.link.groups && hold->convoyed >= MOST_CONVOYED_FOR_LEAPS)
        return HF_ENOTFOUND;
    const enum hf_status status =
        hf_read_any(forward, scout->lane, &scout->position, tail, &scout->record);
    if (status == HF_OK)
        scout->position = HF_MIN(scout->position + reach, tail - 1);
    return status;
}

/* HF_ENOTFOUND: there is none. After any other failure the search goes on in a later step. */
static enum hf_status find_in_lane(struct hf_forward *forward, struct scout *scout)
{
    uint64_t *cursor = &forward->hold.cursors[scout->way][scout->lane];
    enum hf_status status;

    scout->position = *cursor;
    if (scout->way == HF_SCOUT_LEAP && (status = leap(forward, scout)) != HF_OK)
        return status;
    for (unsigned reads = 0; reads < MOST_READS_AT_ONCE; reads++) {
        status = hf_read(forward, scout->lane, &scout->position, UINT64_MAX, &scout->record);
        if (status != HF_OK || may_scout(forward, scout))
            return status;
        *cursor = ++scout->position;
    }
    forward->wake_ms = forward->now.boot_ms;
    return HF_EBUSY;
}

static enum hf_status find(struct hf_forward *forward, struct scout *scout)
{
    for (scout->lane = 0; scout->lane < HF_SENT_LANES; scout->lane++) {
        const enum hf_status status = find_in_lane(forward, scout);
        if (status != HF_ENOTFOUND)
            return status;
    }
    return HF_ENOTFOUND;
}

bool hf_scout_sees_new_kind(struct hf_forward *forward)
{
    return find(forward, &(struct scout){.way = HF_SCOUT_KIND}) == HF_OK;
}

/* False if it has to wait. */
static bool launch(struct hf_forward *forward, const struct scout *scout)
{
    struct hf_hold *hold = &forward->hold;
    struct hf_lane_state *lane = &forward->lanes[scout->lane];
    struct hf_flight *flight = hf_flights_find(&lane->waiting, scout->lane, scout->position);

    if (!hf_is_due(forward, hf_bucket_due_ms(&forward->max_rate)) ||
        !forward->uplink->ops->can_send(forward->uplink, &scout->record))
        return false;
    if (flight != NULL)
        hf_flights_remove(&lane->waiting, flight);
    else if ((flight = hf_flight_new(forward, scout->lane, scout->position, &scout->record)) !=
             NULL)
        flight->ahead = true;
    else
        return false;
    hold->cursors[scout->way][scout->lane] = scout->position + 1;
    hold->scouting = true;
    lane->tried = HF_MAX(lane->tried, scout->position + 1);
    hf_flight_launch(forward, flight, &scout->record);
    return true;
}

enum hf_limit hf_scout_convoy(struct hf_forward *forward)
{
    struct hf_hold *hold = &forward->hold;
    struct hf_lane_state *lane = &forward->lanes[hold->convoy_lane];

    for (unsigned reads = 0; reads < MOST_READS_AT_ONCE; reads++, lane->tried++) {
        struct hf_record record;
        const enum hf_status status =
            hf_read(forward, hold->convoy_lane, &lane->tried, hold->convoy_end, &record);

        if (status == HF_ENOTFOUND) {
            lane->tried = HF_MAX(lane->tried, hold->convoy_end);
            if (forward->flying.count > 0)
                return HF_LIMIT_REFUSALS;
            break;
        }
        if (status != HF_OK)
            return HF_LIMIT_JOURNAL;
        if (!hf_is_unsent(lane, lane->tried))
            continue;
        const enum hf_limit limit =
            hf_send_convoyed(forward, hold->convoy_lane, lane->tried, &record);
        if (limit != HF_LIMIT_NONE)
            return limit;
        hold->scouting = hold->has_paved = true;
        hold->convoyed++;
    }
    forward->wake_ms = forward->now.boot_ms;
    return HF_LIMIT_LINK;
}

void hf_scout_call_off(struct hf_hold *hold)
{
    memset(hold->scouts, 0, sizeof hold->scouts);
    hold->convoy_end = 0;
}

/* Sends the scout, or else the next of what lies before it. */
static enum hf_limit advance(struct hf_forward *forward, struct scout *scout)
{
    struct hf_hold *hold = &forward->hold;
    struct scout next = {.way = HF_SCOUT_NEXT, .lane = scout->lane};
    uint64_t *walked = &hold->cursors[HF_SCOUT_NEXT][scout->lane];
    const bool is_next = scout->way == HF_SCOUT_NEXT || *walked == scout->position;
    const bool walks = !is_next && *walked < scout->position && hold->paved < MOST_PAVED_ALONE;

    if (!walks && (is_next || forward->lanes[scout->lane].tried >= scout->position)) {
        if (launch(forward, scout)) {
            hold->scouts[scout->way]--;
            hold->leaps += scout->way == HF_SCOUT_LEAP;
            *walked = is_next ? scout->position + 1 : *walked;
        }
        return HF_LIMIT_REFUSALS;
    }
    /* A server that hangs up on each refusal must not make a long way take weeks. */
    forward->link.useful |= scout->way == HF_SCOUT_KIND;
    if (!walks) {
        hold->convoy_lane = scout->lane;
        hold->convoy_end = scout->position;
        return hf_scout_convoy(forward);
    }
    const enum hf_status status = find_in_lane(forward, &next);
    if (status == HF_ENOTFOUND || (status == HF_OK && next.position >= scout->position)) {
        *walked = scout->position;
        forward->wake_ms = forward->now.boot_ms;
    } else if (status == HF_OK && launch(forward, &next)) {
        hold->has_paved = true;
        hold->paved++;
    }
    return HF_LIMIT_REFUSALS;
}

bool hf_scout(struct hf_forward *forward, enum hf_limit *limit)
{
    struct hf_hold *hold = &forward->hold;

    /* A long way must not keep the head from its next try. */
    if (hold->has_paved && forward->now.boot_ms >= hold->round_ms + hold->wait_ms)
        hf_scout_call_off(hold);
    for (struct scout scout = {0}; scout.way < HF_SCOUT_WAYS; scout.way++) {
        const enum hf_status status =
            hold->scouts[scout.way] > 0 ? find(forward, &scout) : HF_ENOTFOUND;

        if (status == HF_OK)
            *limit = advance(forward, &scout);
        if (status != HF_ENOTFOUND)
            return true;
        hold->scouts[scout.way] = 0;
    }
    return false;
}
