/* When a message is refused and nothing has passed since, the fault may be everyone's, so the queue
 * is held. The hold goes in rounds, with backoff, one message at a time. Each round tries the head
 * first: if the fault has been mended, all resumes in order. If the head is refused again, scouts
 * look for a message that does pass. The first is simply the next in line. The others jump ahead to
 * kinds not yet refused, so that a million messages on a forbidden topic do not bury the rest.
 *
 * A server that takes groups judges what they hold, so a long run of one kind may be bad and the
 * next good. It gets more of the next in line for a few rounds, and then a scout that leaps. */
#include <string.h>

#include "holdfast/backoff.h"
#include "state.h"

#define ROUND_MS 125
#define MOST_ROUND_MS 30000
#define MOST_ROUND_MS_PER_BYTE 10 /* A large head costs money each time that it is tried. */
#define MOST_EARLY_MS 4000
#define ROUNDS_BEFORE_PASSING_A_QUOTA 4
#define ROUNDS_BETWEEN_FRESH_LOOKS 32
#define MOST_SCOUTS 256
#define ROUNDS_BEFORE_LEAPING 5
#define LONGEST_LEAP (1 << 20)
#define MOST_READS_AT_ONCE 4096

static struct hf_flight *head_of(const struct hf_forward *forward)
{
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++) {
        if (forward->lanes[lane].waiting.first != NULL)
            return forward->lanes[lane].waiting.first;
    }
    return NULL;
}

bool hf_hold_is_long(const struct hf_forward *forward)
{
    return forward->hold.on && forward->hold.rounds >= ROUNDS_BEFORE_PASSING_A_QUOTA;
}

static void look_afresh(struct hf_hold *hold)
{
    memset(hold->refused_kinds, 0, sizeof hold->refused_kinds);
    memset(hold->cursors[HF_SCOUT_KIND], 0, sizeof hold->cursors[HF_SCOUT_KIND]);
}

static void plan_for_a_run(struct hf_forward *forward)
{
    struct hf_hold *hold = &forward->hold;
    const unsigned reach = (unsigned)hf_backoff_ms(1, hold->rounds, LONGEST_LEAP);

    if (hold->rounds <= ROUNDS_BEFORE_LEAPING) {
        hold->scouts[HF_SCOUT_NEXT] = reach;
        return;
    }
    hold->scouts[HF_SCOUT_LEAP] = 1;
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++) {
        const uint64_t tail = forward->source.tail(forward->source.context, lane);
        uint64_t *cursor = &hold->cursors[HF_SCOUT_LEAP][lane];

        *cursor = HF_MAX(*cursor, hold->cursors[HF_SCOUT_NEXT][lane]);
        if (*cursor < tail)
            *cursor = HF_MIN(*cursor + reach, tail - 1);
    }
}

static void begin_round(struct hf_forward *forward, const struct hf_flight *head, bool deferred)
{
    struct hf_hold *hold = &forward->hold;
    const struct hf_setbacks *history = &head->history;
    unsigned scouts;

    if (++hold->rounds % ROUNDS_BETWEEN_FRESH_LOOKS == 0)
        look_afresh(hold);
    /* A scout that passes overtakes the head. A quota or a flaky link is no good reason for that.
     */
    if (deferred)
        scouts = hold->rounds > ROUNDS_BEFORE_PASSING_A_QUOTA;
    else if (history->hangs_up)
        scouts = history->strikes >= 3 + hf_judge_doubt(forward) ? 2 : 0;
    else
        scouts = (unsigned)hf_backoff_ms(1, hold->rounds, MOST_SCOUTS);
    hold->may_jump = !deferred && scouts > 0;
    hold->scouts[HF_SCOUT_NEXT] = scouts > 0;
    hold->scouts[HF_SCOUT_KIND] = hold->may_jump ? scouts - 1 : 0;
    if (forward->status.link.groups && !deferred && !history->hangs_up)
        plan_for_a_run(forward);
    hold->round_ms = forward->now.boot_ms;
    hold->wait_ms = hf_backoff_ms(ROUND_MS, hold->rounds,
                                  MOST_ROUND_MS + (int64_t)head->size * MOST_ROUND_MS_PER_BYTE);
}

void hf_hold_refused(struct hf_forward *forward, const struct hf_flight *flight, bool deferred)
{
    struct hf_hold *hold = &forward->hold;

    if (!hold->on) {
        *hold = (struct hf_hold){.on = true, .round_ms = forward->now.boot_ms};
        hold->wait_ms = deferred ? 2 * ROUND_MS : 0;
    }
    hold->serial = HF_MAX(hold->serial, flight->serial);
    if (flight->alone && !hold->scouting) {
        begin_round(forward, flight, deferred);
        if (hold->rounds == ROUNDS_BEFORE_PASSING_A_QUOTA)
            hf_log_rationed(forward->log, &forward->refusal_lines, forward->now.boot_ms,
                            HF_LOG_ERROR,
                            "connection %s holds its queue, as the upstream takes nothing: %s",
                            forward->config->name, forward->status.last_error.text);
    }
    hold->refused_kinds[flight->kind / 8] |= (uint8_t)(1U << flight->kind % 8);
}

void hf_hold_passed(struct hf_forward *forward, const struct hf_flight *flight)
{
    struct hf_hold *hold = &forward->hold;

    if (!hold->on || flight->serial <= hold->serial)
        return;
    if (hf_hold_is_long(forward))
        hf_log_rationed(forward->log, &forward->refusal_lines, forward->now.boot_ms, HF_LOG_NOTICE,
                        "connection %s delivers again", forward->config->name);
    if (flight->alone)
        hf_send_begin_replay(forward);
    hold->on = hold->scouting = false;
}

struct scout {
    enum hf_scouting way;
    enum hf_lane lane;
    struct hf_record record;
    uint64_t *cursor; /* Stands at its position. */
};

static bool may_scout(const struct hf_forward *forward, const struct scout *scout)
{
    const struct hf_flight *head = head_of(forward);
    const uint16_t kind = hf_record_kind(&scout->record);

    if (scout->way == HF_SCOUT_KIND && (forward->hold.refused_kinds[kind / 8] >> kind % 8 & 1U))
        return false;
    if (hf_is_unsent(&forward->lanes[scout->lane], *scout->cursor))
        return true;
    const struct hf_flight *flight =
        hf_flights_find(&forward->lanes[scout->lane].waiting, scout->lane, *scout->cursor);
    return flight != NULL && flight != head;
}

/* HF_ENOTFOUND: there is none. HF_EBUSY: the search goes on in the next step. */
static enum hf_status find_scout(struct hf_forward *forward, struct scout *scout)
{
    unsigned reads = 0;

    for (scout->lane = 0; scout->lane < HF_SENT_LANES; scout->lane++) {
        enum hf_status status;

        scout->cursor = &forward->hold.cursors[scout->way][scout->lane];
        while ((status = hf_read(forward, scout->lane, scout->cursor, UINT64_MAX,
                                 &scout->record)) == HF_OK) {
            if (may_scout(forward, scout))
                return HF_OK;
            ++*scout->cursor;
            if (++reads == MOST_READS_AT_ONCE) {
                forward->wake_ms = forward->now.boot_ms;
                return HF_EBUSY;
            }
        }
        if (status != HF_ENOTFOUND)
            return HF_EBUSY;
    }
    return HF_ENOTFOUND;
}

static void count_scout(struct hf_forward *forward, enum hf_scouting way)
{
    struct hf_hold *hold = &forward->hold;

    hold->scouts[way]--;
    /* On a slow link, more of the next in line must not keep the head waiting. */
    if (way == HF_SCOUT_NEXT && forward->now.boot_ms >= hold->round_ms + hold->wait_ms)
        hold->scouts[way] = 0;
    /* A leap passes only kinds that have been refused. */
    if (way == HF_SCOUT_KIND && hold->scouts[way] == 0)
        hold->scouts[HF_SCOUT_LEAP] = 0;
}

static void send_scout(struct hf_forward *forward, const struct scout *scout)
{
    struct hf_flights *waiting = &forward->lanes[scout->lane].waiting;
    struct hf_flight *flight = hf_flights_find(waiting, scout->lane, *scout->cursor);

    if (!hf_is_due(forward, hf_bucket_due_ms(&forward->max_rate)) ||
        !forward->uplink->ops->can_send(forward->uplink, &scout->record))
        return;
    if (flight != NULL)
        hf_flights_remove(waiting, flight);
    else if ((flight = hf_flight_new(forward, scout->lane, *scout->cursor, &scout->record)) != NULL)
        flight->ahead = true;
    count_scout(forward, scout->way);
    ++*scout->cursor;
    if (flight != NULL) {
        forward->hold.scouting = true;
        hf_flight_launch(forward, flight, &scout->record);
    }
}

/* A message of a new kind should not wait out a long backoff. */
static bool is_round_due(struct hf_forward *forward)
{
    const struct hf_hold *hold = &forward->hold;
    struct scout scout = {.way = HF_SCOUT_KIND};

    return hf_is_due(forward, hold->round_ms + hold->wait_ms) ||
           (hold->may_jump &&
            hf_is_due(forward, hold->round_ms + HF_MIN(hold->wait_ms / 8, MOST_EARLY_MS)) &&
            find_scout(forward, &scout) == HF_OK);
}

enum hf_limit hf_hold_probe(struct hf_forward *forward)
{
    struct hf_hold *hold = &forward->hold;
    struct hf_flight *head = head_of(forward);

    if (forward->flying.count > 0)
        return HF_LIMIT_REFUSALS;
    hold->scouting = false;
    if (head == NULL) {
        hold->on = false;
        return hf_send(forward);
    }
    for (struct scout scout = {0}; scout.way < HF_SCOUT_WAYS; scout.way++) {
        const enum hf_status status =
            hold->scouts[scout.way] > 0 ? find_scout(forward, &scout) : HF_ENOTFOUND;
        if (status == HF_OK)
            send_scout(forward, &scout);
        if (status != HF_ENOTFOUND)
            return HF_LIMIT_REFUSALS;
        hold->scouts[scout.way] = 0;
    }
    if (is_round_due(forward) &&
        hf_send_again(forward, &forward->lanes[head->lane].waiting, head) == HF_LIMIT_NONE)
        forward->wake_ms = forward->now.boot_ms; /* It may have left the queue instead. */
    return HF_LIMIT_REFUSALS;
}
