#include "qos2.h"

#include "reason.h"

/* MQTT 3 has no way to announce a limit. With 20 open, Mosquitto 2.1 acknowledges and throws away
 * whatever else comes, at QoS 1 too. */
#define MQTT3_MAX_OPEN 19U

static bool is_open(const struct hf_mqtt_exchange *exchange)
{
    return exchange->state >= HF_QOS2_PUBLISHED;
}

static void close_as(struct hf_mqtt_qos2 *qos2, struct hf_mqtt_exchange *exchange,
                     enum hf_mqtt_qos2_state state)
{
    qos2->open -= is_open(exchange);
    qos2->active -= exchange->active;
    *exchange = (struct hf_mqtt_exchange){.state = state};
}

void hf_mqtt_qos2_begin_link(struct hf_mqtt_qos2 *qos2, const struct hf_mqtt_limits *limits,
                             bool session_present)
{
    for (unsigned i = 0; i < HF_MQTT_QOS2_IDS; i++) {
        struct hf_mqtt_exchange *exchange = &qos2->exchanges[i];
        if (!session_present)
            close_as(qos2, exchange, HF_QOS2_FREE);
        else if (exchange->state == HF_QOS2_CLEARING || (is_open(exchange) && limits->max_qos < 2))
            close_as(qos2, exchange, HF_QOS2_UNKNOWN);
        exchange->active = false;
    }
    qos2->active = 0;
    qos2->max_open = limits->protocol == HF_PROTOCOL_V5
                         ? HF_MIN(limits->max_inflight, HF_MQTT_QOS2_IDS)
                         : MQTT3_MAX_OPEN;
}

bool hf_mqtt_qos2_awaits(const struct hf_mqtt_qos2 *qos2, struct hf_message_id message_id)
{
    for (unsigned i = 0; i < HF_MQTT_QOS2_IDS && qos2->open > qos2->active; i++) {
        const struct hf_mqtt_exchange *exchange = &qos2->exchanges[i];
        if (is_open(exchange) && !exchange->active &&
            exchange->message_id.serial == message_id.serial &&
            exchange->message_id.origin == message_id.origin)
            return true;
    }
    return false;
}

/* The two searches return HF_MQTT_QOS2_IDS for none. */
static unsigned find_token(const struct hf_mqtt_qos2 *qos2, uint64_t token)
{
    for (unsigned i = 0; i < HF_MQTT_QOS2_IDS && qos2->open > 0; i++) {
        if (is_open(&qos2->exchanges[i]) && qos2->exchanges[i].token == token)
            return i;
    }
    return HF_MQTT_QOS2_IDS;
}

static unsigned find_state(const struct hf_mqtt_qos2 *qos2, unsigned from,
                           enum hf_mqtt_qos2_state state)
{
    while (from < HF_MQTT_QOS2_IDS && qos2->exchanges[from].state != state)
        from++;
    return from;
}

bool hf_mqtt_qos2_is_open(const struct hf_mqtt_qos2 *qos2, uint64_t token)
{
    return find_token(qos2, token) < HF_MQTT_QOS2_IDS;
}

bool hf_mqtt_qos2_is_clearing(const struct hf_mqtt_qos2 *qos2)
{
    return find_state(qos2, 0, HF_QOS2_CLEARING) < HF_MQTT_QOS2_IDS;
}

static void clear(struct hf_mqtt_qos2 *qos2, unsigned index, struct hf_buffer *out)
{
    close_as(qos2, &qos2->exchanges[index], HF_QOS2_CLEARING);
    hf_mqtt_put_pubrel(out, (uint16_t)(index + 1));
}

/* The caller wants another message sent before any that earlier links left open, and they take all
 * the room. Releasing one may deliver it twice, but waiting would deliver nothing. */
static void give_one_up(struct hf_mqtt_qos2 *qos2, struct hf_buffer *out)
{
    unsigned index = 0;

    while (!is_open(&qos2->exchanges[index]))
        index++;
    clear(qos2, index, out);
}

bool hf_mqtt_qos2_make_room(struct hf_mqtt_qos2 *qos2, uint8_t qos, struct hf_buffer *out)
{
    if (qos2->open >= qos2->max_open) {
        if (qos2->active == 0)
            give_one_up(qos2, out);
        return false;
    }
    if (qos < 2)
        return true;

    for (unsigned i = 0; i < HF_MQTT_QOS2_IDS; i++) {
        if (qos2->exchanges[i].state == HF_QOS2_UNKNOWN)
            clear(qos2, i, out);
    }
    if (hf_mqtt_qos2_is_clearing(qos2))
        return false;
    /* The last place is kept for when nothing else can make progress. */
    return qos2->active == 0 || (qos2->open + 1 < qos2->max_open &&
                                 find_state(qos2, qos2->next, HF_QOS2_FREE) < HF_MQTT_QOS2_IDS);
}

bool hf_mqtt_qos2_start(struct hf_mqtt_qos2 *qos2, uint64_t token, struct hf_message_id message_id,
                        struct hf_mqtt_publish *publish)
{
    unsigned index = find_token(qos2, token);

    publish->dup = index < HF_MQTT_QOS2_IDS;
    if (!publish->dup) {
        index = find_state(qos2, qos2->next, HF_QOS2_FREE);
        if (index == HF_MQTT_QOS2_IDS)
            index = find_state(qos2, 0, HF_QOS2_FREE);
        qos2->exchanges[index].state = HF_QOS2_PUBLISHED;
        qos2->next = index + 1;
        qos2->open++;
    }

    struct hf_mqtt_exchange *exchange = &qos2->exchanges[index];
    qos2->active += !exchange->active;
    exchange->active = true;
    exchange->repeated = publish->dup;
    exchange->token = token;
    exchange->message_id = message_id;
    publish->id = (uint16_t)(index + 1);
    return exchange->state == HF_QOS2_PUBLISHED;
}

enum hf_mqtt_qos2_news hf_mqtt_qos2_answer(struct hf_mqtt_qos2 *qos2, unsigned type,
                                           struct hf_mqtt_reply *reply, uint64_t *token)
{
    if (reply->id == 0 || reply->id > HF_MQTT_QOS2_IDS)
        return HF_QOS2_NO_NEWS;
    struct hf_mqtt_exchange *exchange = &qos2->exchanges[reply->id - 1];
    const bool received = type == HF_MQTT_PUBREC;

    if (!received && exchange->state == HF_QOS2_CLEARING)
        close_as(qos2, exchange, HF_QOS2_FREE);
    if (!exchange->active || exchange->state != (received ? HF_QOS2_PUBLISHED : HF_QOS2_RELEASED))
        return HF_QOS2_NO_NEWS;

    *token = exchange->token;
    /* In answer to a repeat, these say that the first one arrived. */
    if (exchange->repeated && reply->code == (received ? HF_MQTT_ID_IN_USE : HF_MQTT_ID_NOT_FOUND))
        reply->code = 0;
    if (received && hf_mqtt_verdict(reply->code) == HF_VERDICT_OK) {
        exchange->state = HF_QOS2_RELEASED;
        exchange->repeated = false;
        return HF_QOS2_RECEIVED;
    }
    /* A server that refuses a repeat may still hold the first. */
    const bool held = received && (exchange->repeated || reply->code == HF_MQTT_ID_IN_USE);
    close_as(qos2, exchange, held ? HF_QOS2_UNKNOWN : HF_QOS2_FREE);
    return HF_QOS2_ENDED;
}

void hf_mqtt_qos2_forget(struct hf_mqtt_qos2 *qos2, uint64_t token)
{
    const unsigned index = find_token(qos2, token);

    if (index < HF_MQTT_QOS2_IDS)
        close_as(qos2, &qos2->exchanges[index], HF_QOS2_UNKNOWN);
}
