/* Parking needs proof that the fault is the message's own:
 *
 * - It failed, another message then passed (a witness), and it failed again. A fault that hits
 *   everything, such as a wrong ACL, never produces a witness.
 * - It failed several times. A hang-up counts only when nothing else was in flight, on a link that
 *   had just stayed up for several times as long as the message was exposed.
 * - Each failure that turns out innocent adds doubt, and doubt asks for more strikes. So a flaky
 *   link raises the bar faster than any message can clear it. Hang-ups ask for more still until
 *   enough messages have passed to show that the link does not drop them at random.
 *
 * Until then a witnessed suspect is only set aside, which is safe, and lets the rest flow. */
#include <string.h>

#include "holdfast/backoff.h"
#include "state.h"

#define REFUSAL_STRIKES 3
#define HANG_UP_STRIKES 5
#define PROOFS 2
#define CLEAN_PASSES 32
#define CLOSES_TO_SUSPECT 2
#define TIMEOUTS_TO_SUSPECT 3
#define MOST_NEVERS 100 /* A longer run is more likely a fault of the set-up. */
#define DOUBT_MS INT64_C(60000)
#define MOST_DOUBT 10
#define ASIDE_MS 50
#define MOST_ASIDE_MS 60000
#define QUIET_MS INT64_C(250)
#define QUIET_EXPOSURES 4

unsigned hf_judge_doubt(const struct hf_forward *forward)
{
    const int64_t left_ms = HF_MAX(forward->judge.doubt_until_ms - forward->now.boot_ms, 0);

    return (unsigned)((left_ms + DOUBT_MS - 1) / DOUBT_MS);
}

static void add_doubt(struct hf_forward *forward)
{
    struct hf_judge *judge = &forward->judge;
    const int64_t until_ms = HF_MAX(judge->doubt_until_ms, forward->now.boot_ms) + DOUBT_MS;

    judge->doubt_until_ms = HF_MIN(until_ms, forward->now.boot_ms + MOST_DOUBT * DOUBT_MS);
    judge->clean_passes = 0;
    memset(judge->overtaken, 0, sizeof judge->overtaken);
}

static enum hf_fault fault_of(const struct hf_flight *flight)
{
    return flight->history.hangs_up ? HF_FAULT_ENDS_LINK : HF_FAULT_REFUSED;
}

uint32_t hf_judge_crowd(const struct hf_forward *forward, const struct hf_flight *flight)
{
    const bool known =
        flight->history.closes > 0 && forward->judge.faults[flight->kind] == HF_FAULT_ENDS_LINK;

    return known ? 1 : flight->history.crowd;
}

bool hf_judge_is_witnessed(const struct hf_forward *forward, const struct hf_flight *flight)
{
    const struct hf_setbacks *history = &flight->history;

    return (history->strikes > 0 && forward->judge.passed_serial > history->first_strike) ||
           flight->position < forward->judge.overtaken[flight->lane];
}

int64_t hf_judge_quiet_ms(const struct hf_forward *forward, const struct hf_flight *flight)
{
    const struct hf_setbacks *history = &flight->history;

    if (!history->hangs_up)
        return 0;
    return HF_MAX(forward->link.up_ms, forward->link.relayed_ms) +
           QUIET_MS * HF_MIN(history->strikes, 4) + QUIET_EXPOSURES * history->exposure_ms;
}

static void clear_strikes(const struct hf_flights *list, bool hang_ups_only)
{
    for (struct hf_flight *flight = list->first; flight != NULL; flight = flight->next) {
        if (flight->history.hangs_up || !hang_ups_only) {
            flight->history.strikes = flight->history.proofs = 0;
            flight->history.hangs_up = false;
        }
    }
}

static void clear_waiting_strikes(const struct hf_forward *forward, bool hang_ups_only)
{
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++)
        clear_strikes(&forward->lanes[lane].waiting, hang_ups_only);
}

/* The head, and the scouts that were refused before one passed. */
static void mark_passed_over(const struct hf_forward *forward)
{
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++) {
        for (struct hf_flight *flight = forward->lanes[lane].waiting.first; flight != NULL;
             flight = flight->next)
            flight->history.passed_over |= flight->alone;
    }
}

static void pass(struct hf_forward *forward, struct hf_flight *flight)
{
    struct hf_judge *judge = &forward->judge;

    hf_newest_note(forward, flight, true);
    hf_newest_save(forward);
    hf_primary_deliver(forward, flight);
    forward->link.useful = true;
    judge->passed_serial = HF_MAX(judge->passed_serial, flight->serial);
    judge->nevers = 0;
    judge->clean_passes++;
    if (forward->hold.on && forward->hold.scouting) {
        mark_passed_over(forward);
        memcpy(judge->overtaken, forward->hold.cursors[HF_SCOUT_KIND], sizeof judge->overtaken);
        judge->overtaken[flight->lane] = HF_MAX(judge->overtaken[flight->lane], flight->position);
    } else if (forward->hold.on && flight->alone) {
        /* The head passed, so the fault was everyone's, and says nothing of those behind it. */
        clear_waiting_strikes(forward, false);
    }
    /* A close was nobody's fault if all that it interrupted has since passed. */
    const bool explained = flight->history.closes > 0 &&
                           flight->history.last_close == judge->closes && --judge->unexplained == 0;
    if (flight->history.strikes > 0 || explained)
        add_doubt(forward);
    judge->faults[flight->kind] = HF_FAULT_NONE;
    hf_hold_passed(forward, flight);
    hf_flight_free(flight);
}

static void doom(struct hf_forward *forward, struct hf_flight *flight, const char *reason)
{
    flight->reason = strdup(reason);
    forward->link.useful = true;
    hf_flights_append(&forward->doomed, flight);
}

static void set_aside(struct hf_forward *forward, struct hf_flight *flight, unsigned failures)
{
    hf_flight_set_aside(forward, flight,
                        forward->now.boot_ms + hf_backoff_ms(ASIDE_MS, failures, MOST_ASIDE_MS));
}

static void hold_for(struct hf_forward *forward, struct hf_flight *flight, bool deferred)
{
    hf_hold_refused(forward, flight, deferred);
    hf_flight_wait(forward, flight);
}

static void defer(struct hf_forward *forward, struct hf_flight *flight)
{
    struct hf_setbacks *history = &flight->history;

    history->deferrals++;
    if (history->passed_over)
        forward->judge.faults[flight->kind] = HF_FAULT_DEFERRED;
    if (forward->hold.on || forward->judge.faults[flight->kind] != HF_FAULT_DEFERRED) {
        hold_for(forward, flight, true);
        return;
    }
    /* Those set aside together would otherwise share a group, and its fate, for ever. */
    if (forward->status.link.groups)
        history->crowd = 1;
    set_aside(forward, flight, history->deferrals);
}

static unsigned usual_strikes(const struct hf_flight *flight)
{
    return flight->history.hangs_up ? HANG_UP_STRIKES : REFUSAL_STRIKES;
}

static bool is_proven(const struct hf_forward *forward, const struct hf_flight *flight)
{
    const struct hf_setbacks *history = &flight->history;
    const struct hf_judge *judge = &forward->judge;
    const unsigned unproven = CLEAN_PASSES - (unsigned)HF_MIN(judge->clean_passes, CLEAN_PASSES);
    const unsigned for_doubt = 2 * hf_judge_doubt(forward);

    if (judge->faults[flight->kind] == fault_of(flight))
        return history->strikes >= 1 + for_doubt;
    return history->proofs >= PROOFS &&
           history->strikes >=
               usual_strikes(flight) + for_doubt + (history->hangs_up ? unproven / 2 : 0);
}

void hf_judge_strike(struct hf_forward *forward, struct hf_flight *flight, const char *reason)
{
    struct hf_setbacks *history = &flight->history;

    if (history->strikes++ == 0)
        history->first_strike = flight->serial;
    history->proofs += flight->witnessed;
    if (history->strikes <= usual_strikes(flight) && !forward->hold.scouting)
        forward->link.useful = true;

    const bool witnessed = hf_judge_is_witnessed(forward, flight);
    /* A message that is only ignored is in nobody's way while the window has room. */
    if (!witnessed && flight->overdue && !flight->alone && forward->status.limit == HF_LIMIT_NONE) {
        hf_flight_wait(forward, flight);
    } else if (flight->ahead || !witnessed || forward->hold.scouting) {
        hold_for(forward, flight, false);
    } else if (flight->witnessed && is_proven(forward, flight)) {
        forward->judge.faults[flight->kind] = (uint8_t)fault_of(flight);
        doom(forward, flight, reason);
    } else {
        set_aside(forward, flight, history->strikes);
    }
}

static void refuse_for_good(struct hf_forward *forward, struct hf_flight *flight,
                            const char *reason)
{
    /* A scout ahead of the cursor is left for its turn, or the cursor would send it again. */
    if (forward->judge.nevers < MOST_NEVERS && !flight->ahead) {
        forward->judge.nevers++;
        doom(forward, flight, reason);
    } else {
        hf_judge_strike(forward, flight, reason);
    }
}

void hf_judge_verdict(void *context, uint64_t token, enum hf_verdict verdict, const char *reason)
{
    struct hf_forward *forward = context;
    struct hf_flight *flight =
        hf_flights_find(&forward->flying, hf_token_lane(token), hf_token_position(token));

    if (flight == NULL)
        return;
    hf_flights_remove(&forward->flying, flight);
    /* "Never" may come from the uplink itself, with no round trip to measure. */
    if (verdict != HF_VERDICT_NEVER)
        hf_window_answer(&forward->window, flight->size, flight->answered_at_send, flight->sent_ms,
                         forward->now.boot_ms);
    forward->link.refused_ms = verdict != HF_VERDICT_OK ? forward->now.boot_ms : 0;
    if (verdict == HF_VERDICT_OK) {
        forward->link.refusal.text[0] = '\0';
        pass(forward, flight);
        return;
    }
    hf_error_set(&forward->link.refusal, "%s", reason);
    forward->status.last_error = forward->link.refusal;
    hf_newest_fall_behind(forward, flight);
    flight->history.hangs_up = false;
    if (verdict == HF_VERDICT_LATER && forward->hold.scouting)
        hf_scout_call_off(&forward->hold);
    if (flight->convoyed)
        hf_flight_wait(forward, flight);
    else if (verdict == HF_VERDICT_LATER)
        defer(forward, flight);
    else if (verdict == HF_VERDICT_SUSPECT)
        hf_judge_strike(forward, flight, reason);
    else if (verdict == HF_VERDICT_AMONG)
        hf_group_accuse(forward, flight);
    else
        refuse_for_good(forward, flight, reason);
}

static void hung_up_on(struct hf_forward *forward, struct hf_flight *flight, enum hf_blame blame,
                       const char *cause)
{
    struct hf_setbacks *history = &flight->history;
    /* A relayed message just before it could be the one at fault. */
    const bool certain = blame == HF_BLAME_MESSAGE &&
                         (history->hangs_up || forward->link.relayed_ms < forward->link.up_ms);
    struct hf_error reason;

    history->hangs_up = true;
    history->exposure_ms = forward->now.boot_ms - flight->sent_ms;
    hf_error_set(&reason, "the server hangs up on this message: %s", cause);
    if (certain)
        refuse_for_good(forward, flight, reason.text);
    else
        hf_judge_strike(forward, flight, reason.text);
}

static void never_answered(struct hf_forward *forward, struct hf_flight *flight)
{
    flight->history.hangs_up = true;
    flight->history.exposure_ms = 0;
    hf_judge_strike(forward, flight, "the server never acknowledges this message");
}

void hf_judge_close(struct hf_forward *forward, enum hf_blame blame, const char *cause)
{
    const uint32_t count = forward->flying.count;
    const struct hf_flight *oldest = forward->flying.first;
    const bool groups = forward->status.link.groups;
    const bool ignored =
        oldest != NULL && oldest->overdue && oldest->history.timeouts >= TIMEOUTS_TO_SUSPECT;

    /* A close on the heels of a refusal belongs to that, and says nothing of the others. */
    if (hf_link_just_refused(forward)) {
        blame = HF_BLAME_NONE;
    } else if (count == 0) {
        /* The link fell by itself, so it may have before. */
        add_doubt(forward);
        clear_waiting_strikes(forward, true);
        clear_strikes(&forward->aside, true);
    }
    if (blame != HF_BLAME_NONE && count > 0) {
        forward->judge.closes++;
        forward->judge.unexplained = count;
    }
    while (forward->flying.first != NULL) {
        struct hf_flight *flight = forward->flying.first;

        hf_flights_remove(&forward->flying, flight);
        if (blame != HF_BLAME_NONE) {
            flight->history.closes += blame == HF_BLAME_MESSAGE ? 2 : 1;
            flight->history.last_close = forward->judge.closes;
        }
        /* In a group, neither an answer nor its lack tells one message from another. */
        if ((blame != HF_BLAME_NONE && flight->history.closes >= CLOSES_TO_SUSPECT) ||
            (ignored && groups)) {
            hf_group_halve(flight, groups ? count : 1);
            forward->link.useful |= groups && count > 1;
        }
        if (blame != HF_BLAME_NONE && flight->alone)
            hung_up_on(forward, flight, blame, cause);
        else if (ignored && flight->overdue && (!groups || count == 1))
            never_answered(forward, flight);
        else
            hf_flight_wait(forward, flight);
    }
}
