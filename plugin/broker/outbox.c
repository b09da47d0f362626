#include "outbox.h"

#include <mosquitto.h>
#include <mosquitto_broker.h>
#include <stdlib.h>
#include <string.h>

#include "properties.h"

#define LINES_LIMIT ((size_t)1 << 20)
#define MESSAGES_LIMIT ((size_t)64 << 20)
/* Subscribers get no turn while the broker publishes a tick's messages, and by default it drops
 * what they cannot take past 1,000. */
#define MOST_IN_A_TICK 500
#define MOST_IN_A_MS 20

static void post_line(void *context, enum hf_log_level level, const char *line)
{
    struct hf_outbox *outbox = context;

    hf_mailbox_post(&outbox->lines, level, &(struct hf_message){.payload = hf_bytes_of(line)});
}

static bool post_message(void *context, const struct hf_message *message, bool routed)
{
    struct hf_outbox *outbox = context;
    struct hf_watch *watch = outbox->watch;

    if (!hf_mailbox_post(&outbox->messages, routed, message))
        return false;
    if (routed && watch != NULL && !atomic_exchange(&outbox->woken, true))
        hf_watch_wake(watch);
    return true;
}

static uint64_t count_published(void *context)
{
    struct hf_outbox *outbox = context;

    return outbox->published;
}

void hf_outbox_init(struct hf_outbox *outbox)
{
    outbox->host = (struct hf_host){{post_line, outbox}, post_message, count_published, outbox};
    hf_mailbox_init(&outbox->lines, LINES_LIMIT);
    hf_mailbox_init(&outbox->messages, MESSAGES_LIMIT);
}

static void write_lines(struct hf_outbox *outbox)
{
    static const int levels[] = {
        [HF_LOG_ERROR] = MOSQ_LOG_ERR,
        [HF_LOG_WARNING] = MOSQ_LOG_WARNING,
        [HF_LOG_NOTICE] = MOSQ_LOG_NOTICE,
    };

    for (struct hf_letter *letter; (letter = hf_mailbox_take(&outbox->lines)) != NULL; free(letter))
        mosquitto_log_printf(levels[letter->tag], "holdfast: %s",
                             (const char *)letter->message.payload.data);
}

/* Not mosquitto_broker_publish_copy(), which unbalances the heap counter of Mosquitto 2.0.11. */
static int publish(const char *clientid, const struct hf_message *message)
{
    void *payload = mosquitto_malloc(message->payload.size + 1);
    mosquitto_property *properties = NULL;
    int cause =
        payload != NULL ? hf_properties_decode(message->properties, &properties) : MOSQ_ERR_NOMEM;

    if (cause == MOSQ_ERR_SUCCESS) {
        memcpy(payload, message->payload.data, message->payload.size + 1);
        cause = mosquitto_broker_publish(clientid, (const char *)message->topic.data,
                                         (int)message->payload.size, payload, message->qos,
                                         message->retain, properties);
    }
    if (cause != MOSQ_ERR_SUCCESS) {
        mosquitto_free(payload);
        mosquitto_property_free_all(&properties);
    }
    return cause;
}

void hf_outbox_whisper(const char *clientid, const char *topic, const char *text)
{
    publish(clientid,
            &(struct hf_message){.topic = hf_bytes_of(topic), .payload = hf_bytes_of(text)});
}

void hf_outbox_deliver(struct hf_outbox *outbox)
{
    write_lines(outbox);
    if (outbox->woken)
        outbox->woken = false;
    if (outbox->published != outbox->handed_over)
        outbox->published = outbox->handed_over;
    if (outbox->next == NULL && (outbox->next = hf_mailbox_take(&outbox->messages)) == NULL)
        return;

    const int64_t now_ms = hf_clock_ms();
    int64_t allowed = HF_MIN((now_ms - outbox->delivered_ms) * MOST_IN_A_MS, MOST_IN_A_TICK);
    outbox->delivered_ms = now_ms;
    for (; allowed > 0 && outbox->next != NULL; allowed--) {
        const int cause = publish(NULL, &outbox->next->message);

        if (cause == MOSQ_ERR_NOMEM)
            return; /* A broker at its memory_limit is offered the same message again. */
        if (cause == MOSQ_ERR_SUCCESS)
            hf_watch_show_own(outbox->watch, &outbox->next->message, outbox->next->tag != 0);
        outbox->handed_over += outbox->next->tag;
        free(outbox->next);
        outbox->next = hf_mailbox_take(&outbox->messages);
    }
    /* Mosquitto 2.1 goes to sleep before it publishes, and the count takes another tick. */
    if (outbox->published != outbox->handed_over || outbox->next != NULL)
        hf_watch_wake(outbox->watch);
}

void hf_outbox_fini(struct hf_outbox *outbox)
{
    write_lines(outbox);
    free(outbox->next);
    hf_mailbox_fini(&outbox->lines);
    hf_mailbox_fini(&outbox->messages);
}
