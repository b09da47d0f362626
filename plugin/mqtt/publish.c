#include "publish.h"

#include <inttypes.h>
#include <string.h>

#include "holdfast/topic.h"
#include "reason.h"

/* One write, and one TLS record. More would only delay an urgent message on a thin link. */
#define BATCH_SIZE ((size_t)16 * 1024)
/* Under a cap on bandwidth, a batch is what may be sent in this time. */
#define BATCH_MS 100
#define BULKY_SIZE ((size_t)4 * 1024)
#define FIRST_QOS1_ID (HF_MQTT_QOS2_IDS + 1)

/* Where in the output a publish ends. Lists of marks are in the order of the output. */
struct mark {
    uint64_t token;
    uint64_t end;
};

static size_t mark_count(const struct hf_buffer *marks)
{
    return marks->size / sizeof(struct mark);
}

static struct mark mark_at(const struct hf_buffer *marks, size_t index)
{
    struct mark mark;

    memcpy(&mark, marks->data + index * sizeof mark, sizeof mark);
    return mark;
}

static size_t marks_before(const struct hf_buffer *marks, uint64_t offset)
{
    size_t count = 0;

    while (count < mark_count(marks) && mark_at(marks, count).end <= offset)
        count++;
    return count;
}

static void add_mark(struct hf_buffer *marks, const struct hf_mqtt_link *link, uint64_t token)
{
    const struct mark mark = {token, hf_mqtt_output_end(link)};

    hf_buffer_put(marks, &mark, sizeof mark);
}

static void give_verdict(struct hf_mqtt_session *session, uint64_t token, enum hf_verdict verdict,
                         const char *reason)
{
    if (session->link.bulky && token == session->link.bulky_token) {
        session->link.bulky = false;
        session->long_keepalive_s = 0;
    }
    session->link.bulky_since_ms = session->now_ms;
    session->link.opening.refused = false;
    hf_mqtt_inbound_note_verdict(session);
    session->link.keepalive.vigil_end_ms = session->now_ms + session->options.vigil_ms;
    session->events.verdict(session->events.context, token, verdict, reason);
}

/* Acknowledgements behind the last publish do not count, or a flood of them would starve it. */
static bool has_full_batch(const struct hf_mqtt_session *session)
{
    const uint64_t paced = session->options.bandwidth / 8 * BATCH_MS / 1000 + 1;
    const uint64_t batch = session->options.bandwidth > 0 ? HF_MIN(paced, BATCH_SIZE) : BATCH_SIZE;

    return session->link.publish_end >= session->link.written + batch;
}

size_t hf_mqtt_publish_unanswered(const struct hf_mqtt_session *session)
{
    return session->link.qos1_count + session->qos2.active + mark_count(&session->link.unproven);
}

bool hf_mqtt_session_can_publish(struct hf_mqtt_session *session, struct hf_message_id message_id,
                                 uint8_t qos)
{
    struct hf_mqtt_link *link = &session->link;

    if (link->state != HF_MQTT_UP || link->refused || link->opening.stepping ||
        has_full_batch(session))
        return false;
    if (qos == 0 || hf_mqtt_is_edge_node(session))
        return true;
    if (hf_mqtt_publish_unanswered(session) >= link->limits.max_inflight)
        return false;
    return (qos == 2 && hf_mqtt_qos2_awaits(&session->qos2, message_id)) ||
           hf_mqtt_qos2_make_room(&session->qos2, HF_MIN(qos, link->limits.max_qos), &link->out);
}

/* Fits the message to the server's limits, or says why it cannot be. */
static bool fit(const struct hf_mqtt_session *session, const struct hf_message *message,
                uint8_t qos, struct hf_mqtt_publish *publish, struct hf_error *why)
{
    const struct hf_mqtt_limits *limits = &session->link.limits;
    const bool own_limit = limits->max_packet_size == session->options.max_packet_size;
    const bool unacknowledged =
        hf_mqtt_is_edge_node(session) &&
        !hf_bytes_equal(message->topic, session->options.edge_node.will_topic);

    *publish = (struct hf_mqtt_publish){.message = *message};
    publish->message.qos = unacknowledged ? 0 : HF_MIN(qos, limits->max_qos);
    publish->message.retain &= limits->retain;

    const char *fault = hf_topic_name_fault(message->topic);
    const uint64_t size = hf_mqtt_publish_size(limits->protocol, publish);
    if (fault != NULL)
        hf_error_set(why, "the topic cannot be published to: %s", fault);
    else if (size > limits->max_packet_size)
        hf_error_set(why, "packet too large: it has %" PRIu64 " bytes, and %s %" PRIu32, size,
                     own_limit ? "bridge_max_packet_size is" : "the server takes",
                     limits->max_packet_size);
    return fault == NULL && size <= limits->max_packet_size;
}

static void use_alias(struct hf_mqtt_link *link, struct hf_mqtt_publish *publish)
{
    bool known = false;

    if (link->limits.max_alias == 0)
        return;
    /* The packet that spells an alias out is a little longer than one without. */
    publish->alias = 1;
    const bool fits =
        hf_mqtt_publish_size(link->limits.protocol, publish) <= link->limits.max_packet_size;
    publish->alias = fits ? hf_mqtt_alias_for(&link->aliases, publish->message.topic,
                                              link->limits.max_alias, &known)
                          : 0;
    if (known)
        publish->message.topic.size = 0;
}

/* Ids go round, so that a stray second answer does not find its id in use again. */
static uint16_t take_qos1_id(struct hf_mqtt_session *session, uint64_t token)
{
    struct hf_mqtt_link *link = &session->link;
    unsigned index = link->qos1_next;

    while (link->qos1_used[index])
        index = (index + 1) % HF_MQTT_QOS1_IDS;
    link->qos1_used[index] = true;
    link->qos1_next = (index + 1) % HF_MQTT_QOS1_IDS;
    link->qos1_count++;
    session->qos1_tokens[index] = token;
    return (uint16_t)(FIRST_QOS1_ID + index);
}

/* Returns whether the id was in use for a message of the caller's, and then sets *token. */
static bool free_qos1_id(struct hf_mqtt_session *session, uint16_t id, uint64_t *token)
{
    struct hf_mqtt_link *link = &session->link;
    const unsigned index = id - FIRST_QOS1_ID;

    if (index >= HF_MQTT_QOS1_IDS || !link->qos1_used[index])
        return false;
    link->qos1_used[index] = false;
    link->qos1_count--;
    *token = session->qos1_tokens[index];
    if (id != link->birth_id)
        return true;
    link->birth_id = 0;
    return false;
}

static void refuse(struct hf_mqtt_link *link, uint64_t token, enum hf_verdict verdict)
{
    link->refused = true;
    link->refused_token = token;
    link->refused_verdict = verdict;
}

void hf_mqtt_session_publish(struct hf_mqtt_session *session, uint64_t token,
                             struct hf_message_id message_id, const struct hf_message *message,
                             uint8_t qos)
{
    struct hf_mqtt_link *link = &session->link;
    struct hf_mqtt_publish publish;

    if (!fit(session, message, qos, &publish, &link->refusal)) {
        refuse(link, token, HF_VERDICT_NEVER);
        link->refused_relay = qos == 0;
        if (qos == 0)
            hf_error_set(&link->refusal, "a QoS 0 message on %.*s was not sent: %s",
                         HF_MQTT_TOPIC_ARG(message->topic), link->refusal.text);
        return;
    }
    /* Only a message that shares its message_id with another can have been let in without room. */
    if (publish.message.qos == 2 && !hf_mqtt_qos2_is_open(&session->qos2, token) &&
        !hf_mqtt_qos2_make_room(&session->qos2, 2, &link->out)) {
        hf_error_set(&link->refusal, "no packet id is free for QoS 2");
        refuse(link, token, HF_VERDICT_LATER);
        return;
    }
    if (publish.message.qos == 1)
        publish.id = take_qos1_id(session, token);
    if (publish.message.qos < 2 ||
        hf_mqtt_qos2_start(&session->qos2, token, message_id, &publish)) {
        use_alias(link, &publish);
        hf_mqtt_put_publish(&link->out, link->limits.protocol, &publish);
    } else {
        hf_mqtt_put_pubrel(&link->out, publish.id);
    }
    link->publish_end = hf_mqtt_output_end(link);
    if (qos == 0)
        return;

    add_mark(&link->leaving, link, token);
    if (publish.message.qos == 0)
        add_mark(&link->unproven, link, token);
    if (hf_message_size(message) >= BULKY_SIZE) {
        if (!link->bulky)
            link->bulky_since_ms = session->now_ms;
        link->bulky = true;
        link->bulky_token = token;
        link->bulky_size = hf_message_size(message);
    }
}

uint16_t hf_mqtt_publish_own(struct hf_mqtt_session *session, const struct hf_message *message,
                             uint8_t qos)
{
    struct hf_mqtt_link *link = &session->link;
    struct hf_mqtt_publish publish;
    struct hf_error why;

    if (!fit(session, message, qos, &publish, &why))
        return 0;
    if (publish.message.qos == 1)
        publish.id = take_qos1_id(session, 0);
    hf_mqtt_put_publish(&link->out, link->limits.protocol, &publish);
    return publish.id;
}

/* Returns whether the answer ends the exchange of *token. */
static bool answer_qos2(struct hf_mqtt_session *session, unsigned type, struct hf_mqtt_reply *reply,
                        uint64_t *token)
{
    struct hf_mqtt_link *link = &session->link;
    const enum hf_mqtt_qos2_news news = hf_mqtt_qos2_answer(&session->qos2, type, reply, token);

    link->pings_while_clearing = 0;
    if (news == HF_QOS2_RECEIVED) {
        session->unheard += reply->code == HF_MQTT_NO_SUBSCRIBERS;
        hf_mqtt_put_pubrel(&link->out, reply->id);
        add_mark(&link->leaving, link, *token);
    }
    return news == HF_QOS2_ENDED;
}

void hf_mqtt_publish_answered(struct hf_mqtt_session *session, unsigned type,
                              struct hf_mqtt_reply *reply)
{
    struct hf_mqtt_link *link = &session->link;
    uint64_t token = 0;

    if (type == HF_MQTT_PUBACK && link->birth_id != 0 && reply->id == link->birth_id)
        hf_mqtt_opening_answered(session, type, reply);
    if (type == HF_MQTT_PUBACK ? !free_qos1_id(session, reply->id, &token)
                               : !answer_qos2(session, type, reply, &token))
        return;

    const enum hf_verdict verdict = hf_mqtt_verdict(reply->code);
    if (verdict == HF_VERDICT_OK) {
        session->unheard += reply->code == HF_MQTT_NO_SUBSCRIBERS;
        give_verdict(session, token, verdict, "");
        return;
    }
    struct hf_error reason;
    hf_mqtt_explain(&reason, "the server refused the message", reply);
    link->aliases.doubts++;
    give_verdict(session, token, verdict, reason.text);
}

void hf_mqtt_publish_proven(struct hf_mqtt_session *session, uint64_t offset)
{
    struct hf_mqtt_link *link = &session->link;
    const size_t count = marks_before(&link->unproven, offset);
    uint64_t unused = 0;

    for (size_t i = 0; i < count; i++)
        give_verdict(session, mark_at(&link->unproven, i).token, HF_VERDICT_OK, "");
    hf_buffer_consume(&link->unproven, count * sizeof(struct mark));
    /* A birth message that the server ignores must not keep its place in the window. */
    free_qos1_id(session, link->birth_id, &unused);
}

void hf_mqtt_publish_left(struct hf_mqtt_link *link)
{
    hf_buffer_consume(&link->leaving,
                      marks_before(&link->leaving, link->left) * sizeof(struct mark));
}

bool hf_mqtt_session_is_sending(const struct hf_mqtt_session *session, uint64_t token)
{
    const struct hf_buffer *leaving = &session->link.leaving;

    for (size_t i = 0; i < mark_count(leaving); i++) {
        if (mark_at(leaving, i).token == token)
            return true;
    }
    return false;
}

void hf_mqtt_publish_report_refusal(struct hf_mqtt_session *session)
{
    struct hf_mqtt_link *link = &session->link;

    if (!link->refused)
        return;
    link->refused = false;
    if (link->refused_relay) {
        link->refused_relay = false;
        hf_mqtt_warn(session, &link->refusal);
        return;
    }
    hf_mqtt_qos2_forget(&session->qos2, link->refused_token);
    give_verdict(session, link->refused_token, link->refused_verdict, link->refusal.text);
}
