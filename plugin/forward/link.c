#include <inttypes.h>
#include <string.h>

#include "holdfast/backoff.h"
#include "holdfast/random.h"
#include "state.h"

#define ANSWER_MS 20000
#define MOST_ANSWER_MS 300000
#define MOST_ANSWER_MS_PER_BYTE 1 /* A proxy may have taken it all, and pass it on slowly. */
#define MOST_ASKED_MS 3600000
#define CHECK_MS 500
#define AFTERMATH_MS 500
/* A link that lasted this long was a good one, even with nothing to carry. */
#define STEADY_MS 60000

void hf_link_up(void *context, const struct hf_uplink_info *info)
{
    struct hf_forward *forward = context;
    struct hf_link *link = &forward->link;

    link->phase = HF_LINK_UP;
    link->up_ms = forward->now.boot_ms;
    link->logged_cause.text[0] = '\0';
    forward->status.link = *info;
    link->active_ms = forward->now.boot_ms;
    link->refused_ms = 0;
    hf_send_begin_replay(forward);
    hf_log_rationed(forward->log, &forward->link_lines, forward->now.boot_ms, HF_LOG_NOTICE,
                    "connection %s is up (%s)", forward->config->name, info->protocol);
}

bool hf_link_just_refused(const struct hf_forward *forward)
{
    const struct hf_link *link = &forward->link;

    return link->phase == HF_LINK_UP && link->refused_ms != 0 &&
           forward->now.boot_ms - link->refused_ms <= AFTERMATH_MS;
}

bool hf_link_is_welcome(struct hf_forward *forward)
{
    return hf_is_due(forward, forward->link.asked_ms);
}

static void note_asked_wait(struct hf_forward *forward)
{
    const int64_t wait_ms = HF_MIN(forward->uplink->retry_after_ms, MOST_ASKED_MS);

    forward->uplink->retry_after_ms = 0;
    forward->link.asked_ms = HF_MAX(forward->link.asked_ms, forward->now.boot_ms + wait_ms);
}

void hf_link_step(struct hf_forward *forward, short revents)
{
    forward->uplink->ops->step(forward->uplink, revents, forward->now.boot_ms);
    note_asked_wait(forward);
}

static bool was_good(const struct hf_forward *forward)
{
    const int64_t lasted_ms = forward->now.boot_ms - forward->link.up_ms;

    if (forward->config->restart_stable_ms > 0)
        return lasted_ms >= forward->config->restart_stable_ms;
    return forward->link.useful || lasted_ms >= STEADY_MS;
}

void hf_link_down(void *context, enum hf_blame blame, const char *cause)
{
    struct hf_forward *forward = context;
    const struct hf_connection_config *config = forward->config;
    struct hf_link *link = &forward->link;

    /* Some servers hang up after every refusal, which is then the real cause. Their reset can
     * destroy the refusal on its way, so one from an earlier link counts too. */
    if (hf_link_just_refused(forward) || (blame == HF_BLAME_MAYBE && link->refusal.text[0] != '\0'))
        hf_error_set(&forward->status.last_error, "%s; then %s", link->refusal.text, cause);
    else
        hf_error_set(&forward->status.last_error, "%s", cause);
    if (strcmp(forward->status.last_error.text, link->logged_cause.text) != 0) {
        link->logged_cause = forward->status.last_error;
        hf_log_rationed(forward->log, &forward->link_lines, forward->now.boot_ms, HF_LOG_WARNING,
                        "connection %s is down: %s", config->name, link->logged_cause.text);
    }
    if (link->phase == HF_LINK_UP) {
        hf_judge_close(forward, blame, cause);
        if (was_good(forward))
            link->failures = 0;
    }
    link->phase = HF_LINK_DOWN;
    link->useful = false;
    hf_primary_lose_touch(&forward->primary);

    /* Jitter keeps a fleet that lost its server together from coming back together. */
    const int64_t most_ms =
        hf_backoff_ms(config->restart_min_ms, ++link->failures, config->restart_max_ms);
    const int64_t least_ms = HF_MAX(config->restart_min_ms, most_ms / 2);
    link->retry_ms = forward->now.boot_ms + hf_random_between(&forward->random, least_ms, most_ms);
}

static int64_t patience_for(const struct hf_forward *forward, const struct hf_flight *flight)
{
    const int64_t asked_ms = forward->status.link.answer_ms;
    const int64_t keepalive_ms = forward->config->keepalive_s * INT64_C(1000);
    const int64_t usual_ms = keepalive_ms > 0 ? HF_MIN(keepalive_ms, ANSWER_MS) : ANSWER_MS;
    const int64_t most_ms = MOST_ANSWER_MS + (int64_t)flight->size * MOST_ANSWER_MS_PER_BYTE;

    return hf_backoff_ms(asked_ms > 0 ? asked_ms : usual_ms, flight->history.timeouts,
                         HF_MAX(most_ms, asked_ms));
}

/* Only the oldest send is timed, and only once its last byte has left: on a thin link the others
 * may rightly wait long behind it. MQTT 5 allows a resend only on a new link. */
static void time_oldest(struct hf_forward *forward, struct hf_flight *oldest)
{
    struct hf_link *link = &forward->link;
    struct hf_uplink *uplink = forward->uplink;

    if (forward->status.link.answer_ms == HF_NEVER)
        return;
    if (oldest->serial != link->oldest_serial) {
        link->oldest_serial = oldest->serial;
        link->oldest_ms = link->checked_ms = forward->now.boot_ms;
    }
    if (!hf_is_due(forward, link->checked_ms + CHECK_MS))
        return;
    link->checked_ms = forward->now.boot_ms;
    hf_is_due(forward, link->checked_ms + CHECK_MS);
    if (uplink->ops->is_sending(uplink, hf_flight_token(oldest)))
        link->oldest_ms = forward->now.boot_ms + CHECK_MS;

    const int64_t patience_ms = patience_for(forward, oldest);
    if (forward->now.boot_ms - link->oldest_ms >= patience_ms) {
        struct hf_error cause;
        hf_error_set(&cause, "no acknowledgement came within %" PRId64 " s", patience_ms / 1000);
        oldest->history.timeouts++;
        oldest->overdue = true;
        uplink->ops->hang_up(uplink);
        hf_link_down(forward, HF_BLAME_NONE, cause.text);
    }
}

static uint64_t queued(const struct hf_forward *forward)
{
    return forward->source.measure(forward->source.context).queued;
}

static void leave_if_idle(struct hf_forward *forward)
{
    struct hf_link *link = &forward->link;

    if (!hf_is_due(forward, link->active_ms + forward->config->idle_timeout_ms) ||
        queued(forward) > 0)
        return;
    forward->uplink->ops->leave(forward->uplink);
    *link = (struct hf_link){.phase = HF_LINK_DOWN, .relayed_ms = link->relayed_ms};
    hf_primary_lose_touch(&forward->primary);
}

static enum hf_limit reason_to_stay_down(struct hf_forward *forward)
{
    const struct hf_connection_config *config = forward->config;
    struct hf_link *link = &forward->link;

    if (config->start_type != HF_START_LAZY)
        return config->start_type == HF_START_ONCE && link->failures > 0 ? HF_LIMIT_ONCE
                                                                         : HF_LIMIT_DOWN;
    /* A lazy link that broke comes back for whatever it left undone. */
    const uint64_t count = queued(forward);
    if (count == 0)
        link->failures = 0;
    return link->failures > 0 || count >= HF_MAX(config->threshold, 1) ? HF_LIMIT_DOWN
                                                                       : HF_LIMIT_LAZY;
}

void hf_link_tend(struct hf_forward *forward)
{
    struct hf_link *link = &forward->link;

    if (link->phase == HF_LINK_UP && forward->flying.first != NULL)
        time_oldest(forward, forward->flying.first);
    else if (link->phase == HF_LINK_UP && forward->config->start_type == HF_START_LAZY)
        leave_if_idle(forward);
    if (link->phase != HF_LINK_DOWN)
        return;
    forward->status.limit = reason_to_stay_down(forward);
    if (forward->status.limit == HF_LIMIT_DOWN && hf_is_due(forward, link->retry_ms) &&
        hf_link_is_welcome(forward)) {
        link->phase = HF_LINK_CONNECTING;
        forward->uplink->ops->connect(forward->uplink, forward->now.boot_ms);
    }
}
