#include <inttypes.h>
#include <string.h>

#include "backoff.h"
#include "holdfast/random.h"
#include "state.h"

#define ANSWER_MS 20000
#define MOST_ANSWER_MS 3600000
#define CHECK_MS 500
/* A link that lasted this long was a good one, even with nothing to carry. */
#define STEADY_MS 60000

void hf_link_up(void *context, const struct hf_uplink_info *info)
{
    struct hf_forward *forward = context;
    struct hf_link *link = &forward->link;

    link->phase = HF_LINK_UP;
    link->up_ms = forward->now_ms;
    link->logged_cause.text[0] = '\0';
    forward->status.link = *info;
    hf_window_reset(&forward->window);
    hf_pacer_reset(&forward->pacer, forward->config->replay_rate, hf_send_arrivals(forward),
                   forward->now_ms);
    hf_log_rationed(forward->log, &forward->link_lines, forward->now_ms, HF_LOG_NOTICE,
                    "connection %s is up (%s)", forward->config->name, info->protocol);
}

void hf_link_down(void *context, enum hf_blame blame, const char *cause)
{
    struct hf_forward *forward = context;
    const struct hf_connection_config *config = forward->config;
    struct hf_link *link = &forward->link;

    hf_error_set(&forward->status.last_error, "%s", cause);
    if (strcmp(forward->status.last_error.text, link->logged_cause.text) != 0) {
        link->logged_cause = forward->status.last_error;
        hf_log_rationed(forward->log, &forward->link_lines, forward->now_ms, HF_LOG_WARNING,
                        "connection %s is down: %s", config->name, cause);
    }
    if (link->phase == HF_LINK_UP) {
        hf_judge_close(forward, blame, cause);
        if (link->useful || forward->now_ms - link->up_ms >= STEADY_MS)
            link->failures = 0;
    }
    link->phase = HF_LINK_DOWN;
    link->useful = false;

    /* Jitter keeps a fleet that lost its server together from coming back together. */
    const int64_t most_ms =
        hf_backoff_ms(config->restart_min_ms, ++link->failures, config->restart_max_ms);
    const int64_t least_ms = HF_MAX(config->restart_min_ms, most_ms / 2);
    link->retry_ms = forward->now_ms + hf_random_between(&forward->random, least_ms, most_ms);
}

/* Only the oldest send is timed, and only once its last byte has left: on a thin link the others
 * may rightly wait long behind it. MQTT 5 allows a resend only on a new link. */
static void time_oldest(struct hf_forward *forward, struct hf_flight *oldest)
{
    struct hf_link *link = &forward->link;
    struct hf_uplink *uplink = forward->uplink;

    if (oldest->serial != link->oldest_serial) {
        link->oldest_serial = oldest->serial;
        link->oldest_ms = link->checked_ms = forward->now_ms;
    }
    if (!hf_is_due(forward, link->checked_ms + CHECK_MS))
        return;
    link->checked_ms = forward->now_ms;
    hf_is_due(forward, link->checked_ms + CHECK_MS);
    if (uplink->ops->is_sending(uplink, hf_flight_token(oldest)))
        link->oldest_ms = forward->now_ms + CHECK_MS;

    const int64_t first_ms = HF_MIN(forward->config->keepalive_s * INT64_C(1000), ANSWER_MS);
    const int64_t patience_ms = hf_backoff_ms(first_ms, oldest->history.timeouts, MOST_ANSWER_MS);
    if (forward->now_ms - link->oldest_ms >= patience_ms) {
        struct hf_error cause;
        hf_error_set(&cause, "no acknowledgement came within %" PRId64 " s", patience_ms / 1000);
        oldest->history.timeouts++;
        uplink->ops->hang_up(uplink);
        hf_link_down(forward, HF_BLAME_NONE, cause.text);
    }
}

void hf_link_tend(struct hf_forward *forward)
{
    struct hf_link *link = &forward->link;

    if (link->phase == HF_LINK_UP && forward->flying.first != NULL)
        time_oldest(forward, forward->flying.first);
    if (link->phase == HF_LINK_DOWN && hf_is_due(forward, link->retry_ms)) {
        link->phase = HF_LINK_CONNECTING;
        forward->uplink->ops->connect(forward->uplink, forward->now_ms);
    }
}
