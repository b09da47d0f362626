#include <stdlib.h>
#include <string.h>

#include "holdfast/topic.h"
#include "publish.h"
#include "reason.h"

/* They share a sync of the journal, but each costs a write, and what goes up waits for them. */
#define MESSAGES_PER_TICK 256U
/* Time for the backlog to drain and make room, before the server is made to send again. */
#define STALL_MS 30000
/* After a message that took longer than that, for its receipt and for the room to come free. */
#define GRACE_MS 5000
/* More answers than there are packet ids for. */
#define MAX_UNWRITTEN_ANSWERS ((uint64_t)1024 * 1024)

void hf_mqtt_inbound_free(struct hf_mqtt_inbound *inbound)
{
    for (size_t i = 0; i < inbound->alias_count; i++)
        hf_buffer_free(&inbound->aliases[i]);
    free(inbound->aliases);
    hf_buffer_free(&inbound->properties);
}

static enum hf_status resolve_alias(struct hf_mqtt_session *session,
                                    struct hf_mqtt_publish *publish)
{
    struct hf_mqtt_inbound *inbound = &session->link.inbound;

    if (publish->alias == 0)
        return HF_OK;
    if (publish->alias > session->offer.max_alias)
        return HF_EFORMAT;
    if (inbound->aliases == NULL) {
        inbound->aliases = calloc(session->offer.max_alias, sizeof *inbound->aliases);
        if (inbound->aliases == NULL)
            return HF_ENOMEM;
        inbound->alias_count = session->offer.max_alias;
    }
    struct hf_buffer *topic = &inbound->aliases[publish->alias - 1];
    if (publish->message.topic.size > 0) {
        hf_buffer_clear(topic);
        hf_buffer_put_bytes(topic, publish->message.topic);
    }
    publish->message.topic = hf_buffer_bytes(topic);
    return topic->failed ? HF_ENOMEM : topic->size == 0 ? HF_EFORMAT : HF_OK;
}

static void answer(struct hf_mqtt_session *session, enum hf_mqtt_type type, uint16_t id,
                   uint8_t code)
{
    struct hf_mqtt_link *link = &session->link;

    hf_mqtt_put_answer(&link->out, type, id, link->limits.protocol == HF_PROTOCOL_V5 ? code : 0);
    if (hf_mqtt_output_end(link) - HF_MAX(link->written, link->publish_end) > MAX_UNWRITTEN_ANSWERS)
        hf_mqtt_fail(link, HF_BLAME_NONE, "the server keeps sending, but reads no answers");
}

static void fail_unstored(struct hf_mqtt_link *link)
{
    hf_mqtt_fail(link, HF_BLAME_NONE,
                 "a message that came down could not be stored, so the link was ended for the "
                 "server to send it again");
}

static bool is_urgent(const struct hf_mqtt_options *options, struct hf_bytes topic)
{
    for (size_t i = 0; i < options->subscription_count; i++) {
        if (options->subscriptions[i].urgent &&
            hf_topic_matches(hf_bytes_of(options->subscriptions[i].pattern), topic))
            return true;
    }
    return false;
}

static uint8_t id_bit(uint16_t id)
{
    return (uint8_t)(1U << id % 8);
}

/* Only with the flag: a server that has lost some state may use an id again for a new message. */
static bool is_repeat(const struct hf_mqtt_session *session, const struct hf_mqtt_publish *publish)
{
    return publish->message.qos == 2 && publish->dup &&
           (session->unreleased[publish->id / 8] & id_bit(publish->id)) != 0;
}

static void take(struct hf_mqtt_session *session, const struct hf_mqtt_publish *publish)
{
    struct hf_mqtt_inbound *inbound = &session->link.inbound;
    const struct hf_message *message = &publish->message;
    const char *fault = hf_topic_name_fault(message->topic);
    bool safe = true;

    /* It is answered all the same, or it would come back on every link and hold the rest up. */
    if (fault != NULL) {
        struct hf_error warning;
        hf_error_set(&warning, "a message that came down on \"%.*s\" was refused for its topic: %s",
                     HF_MQTT_TOPIC_ARG(message->topic), fault);
        hf_mqtt_warn(session, &warning);
    } else if (!is_repeat(session, publish) && (inbound->end_ms == 0 || message->qos == 0 ||
                                                is_urgent(&session->options, message->topic))) {
        safe = session->events.inbound(session->events.context, message);
        inbound->unsecured |= safe && message->qos > 0;
    }
    if (message->qos == 0 || inbound->end_ms != 0)
        return;
    if (!safe) {
        inbound->end_ms = session->now_ms + STALL_MS;
        return;
    }
    if (message->qos == 2 && fault == NULL)
        session->unreleased[publish->id / 8] |= id_bit(publish->id);
    answer(session, message->qos == 1 ? HF_MQTT_PUBACK : HF_MQTT_PUBREC, publish->id,
           fault != NULL ? HF_MQTT_BAD_TOPIC : 0);
}

bool hf_mqtt_inbound_publish(struct hf_mqtt_session *session, unsigned flags, struct hf_bytes body)
{
    struct hf_mqtt_link *link = &session->link;
    struct hf_buffer *properties = &link->inbound.properties;
    struct hf_mqtt_publish publish;

    if (!hf_mqtt_read_publish(link->limits.protocol, flags, body, properties, &publish))
        return false;
    link->inbound.taken++;

    const enum hf_status status = properties->failed ? HF_ENOMEM : resolve_alias(session, &publish);
    if (status == HF_OK) {
        take(session, &publish);
    } else if (status == HF_ENOMEM) {
        hf_mqtt_fail(link, HF_BLAME_NONE, "out of memory");
    } else {
        session->options.max_alias = 0;
        hf_mqtt_fail(link, HF_BLAME_NONE,
                     "the server used a topic alias that stands for nothing, so it gets no more");
    }
    return true;
}

void hf_mqtt_inbound_release(struct hf_mqtt_session *session, uint16_t id)
{
    session->unreleased[id / 8] &= (uint8_t)~id_bit(id);
    answer(session, HF_MQTT_PUBCOMP, id, 0);
}

void hf_mqtt_inbound_secure(struct hf_mqtt_session *session)
{
    struct hf_mqtt_link *link = &session->link;

    if (!link->inbound.unsecured || session->events.secure(session->events.context)) {
        link->inbound.unsecured = false;
        return;
    }
    /* A QoS 2 message that may be lost must not be passed over when it is repeated. */
    memset(session->unreleased, 0, sizeof session->unreleased);
    fail_unstored(link);
}

bool hf_mqtt_inbound_is_sated(const struct hf_mqtt_inbound *inbound)
{
    return inbound->taken >= MESSAGES_PER_TICK;
}

void hf_mqtt_inbound_note_verdict(struct hf_mqtt_session *session)
{
    struct hf_mqtt_inbound *inbound = &session->link.inbound;

    if (inbound->end_ms != 0 && !inbound->has_drained) {
        inbound->has_drained = true;
        inbound->end_ms = HF_MAX(inbound->end_ms, session->now_ms + GRACE_MS);
    }
}

/* A message that took longer to cross than each link lasted would keep the journal full for good.
 */
int64_t hf_mqtt_inbound_deadline(const struct hf_mqtt_session *session)
{
    const struct hf_mqtt_inbound *inbound = &session->link.inbound;

    if (inbound->end_ms == 0 || (!inbound->has_drained && hf_mqtt_publish_unanswered(session) > 0))
        return HF_NEVER;
    return inbound->end_ms;
}

void hf_mqtt_inbound_tick(struct hf_mqtt_session *session)
{
    struct hf_mqtt_link *link = &session->link;

    link->inbound.taken = 0;
    if (session->now_ms >= hf_mqtt_inbound_deadline(session))
        fail_unstored(link);
}
