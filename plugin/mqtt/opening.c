#include <string.h>

#include "publish.h"
#include "reason.h"

#define BIRTH 0
/* Added to a request's index, it gives a subscription's packet id. */
#define ID_BASE (HF_MQTT_QOS2_IDS + HF_MQTT_QOS1_IDS)
/* For an answer while stepping, before a ping is sent in its place. */
#define STEP_WAIT_MS 5000
/* A close may have been chance, and a policy may get mended, but each try can cost a link. */
#define BAR_GROWTH 4U
#define MAX_BAR_MINUTES 60U

static size_t request_count(const struct hf_mqtt_session *session)
{
    return 1 + session->options.subscription_count;
}

static const struct hf_mqtt_subscription *subscription_at(const struct hf_mqtt_session *session,
                                                          size_t index)
{
    return &session->options.subscriptions[index - 1];
}

static void make(struct hf_mqtt_session *session, size_t index)
{
    struct hf_mqtt_link *link = &session->link;
    struct hf_mqtt_request *request = &session->requests[index];

    if (index == BIRTH)
        link->birth_id =
            hf_mqtt_publish_own(session, &session->offer.birth, session->offer.birth.qos);
    else
        hf_mqtt_put_subscription(&link->out, &link->limits, (uint16_t)(ID_BASE + index),
                                 subscription_at(session, index));
    request->due = false;
    request->awaited = index != BIRTH || link->birth_id != 0;
    link->opening.unanswered += request->awaited;
    link->opening.end = hf_mqtt_output_end(link);
}

/* Makes the barred requests due whose time has come, and notes when the next one's will. */
static void lift_bars(struct hf_mqtt_session *session)
{
    struct hf_mqtt_opening *opening = &session->link.opening;

    opening->retry_ms = 0;
    for (size_t i = 0; i < request_count(session); i++) {
        struct hf_mqtt_request *request = &session->requests[i];
        if (request->barred_ms == 0)
            continue;
        if (request->barred_ms <= session->now_ms) {
            request->barred_ms = 0;
            request->due = opening->stepping = true;
        } else if (opening->retry_ms == 0 || request->barred_ms < opening->retry_ms) {
            opening->retry_ms = request->barred_ms;
        }
    }
}

void hf_mqtt_opening_begin(struct hf_mqtt_session *session, bool resumed)
{
    struct hf_mqtt_opening *opening = &session->link.opening;

    for (size_t i = 0; i < request_count(session); i++) {
        struct hf_mqtt_request *request = &session->requests[i];
        request->done |= i != BIRTH && subscription_at(session, i)->cancel && !resumed;
        request->awaited = false;
        request->due = i == BIRTH ? session->offer.birth.topic.size > 0
                                  : !request->done && request->barred_ms == 0;
        opening->stepping |= session->careful && request->due;
    }
    lift_bars(session);
    for (size_t i = 0; i < request_count(session) && !opening->stepping; i++) {
        if (session->requests[i].due)
            make(session, i);
    }
}

void hf_mqtt_opening_moved(struct hf_mqtt_session *session)
{
    for (size_t i = 0; i < request_count(session); i++)
        session->requests[i].done = false;
}

void hf_mqtt_opening_cancel(struct hf_mqtt_session *session, const char *pattern)
{
    for (size_t i = BIRTH + 1; i < request_count(session); i++) {
        if (strcmp(subscription_at(session, i)->pattern, pattern) == 0 &&
            session->requests[i].barred_ms == 0)
            hf_mqtt_put_subscription(
                &session->link.out, &session->link.limits, (uint16_t)(ID_BASE + i),
                &(struct hf_mqtt_subscription){.pattern = pattern, .cancel = true});
    }
}

void hf_mqtt_opening_give_up_birth(struct hf_mqtt_session *session, const char *why)
{
    struct hf_mqtt_options *options = &session->options;
    const struct hf_message *message =
        options->birth.topic.size > 0 ? &options->birth : &options->will;

    hf_error_set(&session->why_silent,
                 "no more notifications go up on %.*s, as %s; allow that topic and restart, choose "
                 "another with notification_topic, or set notifications_local_only true",
                 HF_MQTT_TOPIC_ARG(message->topic), why);
    options->birth = options->will = session->offer.will = (struct hf_message){0};
    hf_mqtt_warn(session, &session->why_silent);
}

static void report(const struct hf_mqtt_session *session, size_t index, const char *refusal)
{
    if (session->events.subscribed != NULL)
        session->events.subscribed(session->events.context, subscription_at(session, index),
                                   refusal);
}

void hf_mqtt_opening_answered(struct hf_mqtt_session *session, unsigned type,
                              const struct hf_mqtt_reply *reply)
{
    struct hf_mqtt_opening *opening = &session->link.opening;
    const size_t index = type == HF_MQTT_PUBACK ? BIRTH : (size_t)reply->id - ID_BASE;
    const bool refused = reply->code >= HF_MQTT_FIRST_ERROR;
    struct hf_error refusal;

    if (index >= request_count(session) || (index == BIRTH && type != HF_MQTT_PUBACK))
        return;
    struct hf_mqtt_request *request = &session->requests[index];
    if (request->awaited && --opening->unanswered == 0)
        opening->ping_ms = 0;
    request->awaited = false;
    opening->refused |= refused;
    if (!refused)
        request->bar_minutes = 0;

    hf_mqtt_explain(&refusal,
                    index == BIRTH ? "the server refused one" : "the server refused to subscribe",
                    reply);
    if (index == BIRTH) {
        if (refused && hf_mqtt_verdict(reply->code) != HF_VERDICT_LATER)
            hf_mqtt_opening_give_up_birth(session, refusal.text);
    } else if (subscription_at(session, index)->cancel) {
        request->done = true;
    } else {
        report(session, index, refused ? refusal.text : NULL);
    }
}

void hf_mqtt_opening_proven(struct hf_mqtt_session *session, uint64_t offset)
{
    struct hf_mqtt_opening *opening = &session->link.opening;

    if (offset <= opening->end)
        return;
    for (size_t i = 0; i < request_count(session) && opening->unanswered > 0; i++)
        session->requests[i].awaited = false;
    opening->unanswered = 0;
    opening->refused = false;
    opening->suspect = NULL;
    for (size_t i = 0; i < request_count(session) && opening->stepping; i++) {
        if (session->requests[i].due) {
            make(session, i);
            opening->suspect = &session->requests[i];
            opening->ping_ms = opening->unanswered > 0 ? session->now_ms + STEP_WAIT_MS : 0;
            return;
        }
    }
    opening->stepping = session->careful = false;
}

static void bar(struct hf_mqtt_session *session, size_t index)
{
    struct hf_mqtt_link *link = &session->link;
    struct hf_mqtt_request *request = &session->requests[index];
    struct hf_error text;

    if (index == BIRTH) {
        if (session->options.birth.topic.size > 0)
            hf_mqtt_opening_give_up_birth(session, "the server hangs up on them");
        hf_error_set(&link->cause, "%s after a notification", link->cause.text);
        return;
    }
    const struct hf_mqtt_subscription *subscription = subscription_at(session, index);
    hf_error_set(&link->cause, "%s when asked to %s %.160s", link->cause.text,
                 subscription->cancel ? "unsubscribe from" : "subscribe to", subscription->pattern);
    if (subscription->cancel) {
        request->done = true;
        hf_error_set(&link->cause, "%s; set bridge_attempt_unsubscribe false", link->cause.text);
        return;
    }
    request->bar_minutes =
        request->bar_minutes == 0 ? 1 : HF_MIN(request->bar_minutes * BAR_GROWTH, MAX_BAR_MINUTES);
    request->barred_ms = session->now_ms + (int64_t)request->bar_minutes * 60 * 1000;
    hf_error_set(&text, "the server hangs up on that subscription; the next try is in %u min",
                 request->bar_minutes);
    report(session, index, text.text);
}

void hf_mqtt_opening_dropped(struct hf_mqtt_session *session)
{
    struct hf_mqtt_link *link = &session->link;
    const struct hf_mqtt_opening *opening = &link->opening;

    if (opening->suspect != NULL)
        bar(session, (size_t)(opening->suspect - session->requests));
    else if (opening->unanswered > 0 || opening->refused)
        hf_error_set(&link->cause, "%s without accepting %s", link->cause.text,
                     session->options.subscription_count == 0 ? "the notification"
                                                              : "a notification or subscription");
    else
        return;
    session->careful = true;
    link->blame = HF_BLAME_NONE;
}

int64_t hf_mqtt_opening_deadline(const struct hf_mqtt_opening *opening)
{
    return opening->retry_ms != 0 ? opening->retry_ms : HF_NEVER;
}

void hf_mqtt_opening_tick(struct hf_mqtt_session *session)
{
    if (session->now_ms >= hf_mqtt_opening_deadline(&session->link.opening))
        lift_bars(session);
}
