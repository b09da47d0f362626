/* When a message is refused and nothing has passed since, the fault may be everyone's, so the queue
 * is held. The hold goes in rounds, with backoff. Each round tries the head first, alone: if the
 * fault has been mended, all resumes in order. If the head is refused again, the round's scouts
 * look for a message that does pass. */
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
#define LEAPS_A_ROUND 2

struct hf_flight *hf_hold_head(const struct hf_forward *forward)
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

/* A scout that passes overtakes the head. A quota or a flaky link is no good reason for that. */
static unsigned scouts_for(const struct hf_forward *forward, const struct hf_flight *head,
                           bool deferred)
{
    if (deferred)
        return forward->hold.rounds > ROUNDS_BEFORE_PASSING_A_QUOTA;
    if (head->history.hangs_up)
        return head->history.strikes >= 3 + hf_judge_doubt(forward) ? 2 : 0;
    return (unsigned)hf_backoff_ms(1, forward->hold.rounds, MOST_SCOUTS);
}

static void begin_round(struct hf_forward *forward, const struct hf_flight *head, bool deferred)
{
    struct hf_hold *hold = &forward->hold;

    if (++hold->rounds % ROUNDS_BETWEEN_FRESH_LOOKS == 0)
        look_afresh(hold);

    const unsigned scouts = scouts_for(forward, head, deferred);
    hold->may_jump = !deferred && scouts > 0;
    hold->scouts[HF_SCOUT_NEXT] = scouts > 0;
    hold->scouts[HF_SCOUT_KIND] = hold->may_jump ? scouts - 1 : 0;
    hold->scouts[HF_SCOUT_LEAP] = hold->may_jump && !head->history.hangs_up ? LEAPS_A_ROUND : 0;
    hold->has_paved = false;
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++)
        hold->tails[lane] = forward->source.tail(forward->source.context, lane);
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
    if (flight->alone || flight->convoyed)
        hf_send_begin_replay(forward);
    hold->on = hold->scouting = false;
}

/* A message of a new kind should not wait out a long backoff. */
static bool is_round_due(struct hf_forward *forward)
{
    const struct hf_hold *hold = &forward->hold;

    return hf_is_due(forward, hold->round_ms + hold->wait_ms) ||
           (hold->may_jump &&
            hf_is_due(forward, hold->round_ms + HF_MIN(hold->wait_ms / 8, MOST_EARLY_MS)) &&
            hf_scout_sees_new_kind(forward));
}

enum hf_limit hf_hold_probe(struct hf_forward *forward)
{
    struct hf_hold *hold = &forward->hold;
    struct hf_flight *head = hf_hold_head(forward);
    enum hf_limit limit = HF_LIMIT_REFUSALS;

    if (forward->flying.first != NULL)
        return forward->flying.first->convoyed ? hf_scout_convoy(forward) : limit;
    hold->scouting = false;
    if (head == NULL) {
        hold->on = false;
        return hf_send(forward);
    }
    if (!hf_scout(forward, &limit) && is_round_due(forward) &&
        hf_send_again(forward, &forward->lanes[head->lane].waiting, head) == HF_LIMIT_NONE)
        forward->wake_ms = forward->now.boot_ms; /* It may have left the queue instead. */
    return limit;
}
