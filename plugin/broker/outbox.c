#include "outbox.h"

#include <mosquitto.h>
#include <mosquitto_broker.h>
#include <stdlib.h>
#include <string.h>

#define LINES_LIMIT ((size_t)1 << 20)
#define MESSAGES_LIMIT ((size_t)4 << 20)

static void post_line(void *context, enum hf_log_level level, const char *line)
{
    struct hf_outbox *outbox = context;

    hf_mailbox_post(&outbox->lines, level, &(struct hf_message){.payload = hf_bytes_of(line)});
}

static bool post_message(void *context, const struct hf_message *message)
{
    struct hf_outbox *outbox = context;

    return hf_mailbox_post(&outbox->messages, 0, message);
}

void hf_outbox_init(struct hf_outbox *outbox)
{
    outbox->host = (struct hf_host){{post_line, outbox}, post_message, outbox};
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
static void publish(const struct hf_message *message)
{
    void *payload = mosquitto_malloc(message->payload.size + 1);

    if (payload == NULL)
        return;
    memcpy(payload, message->payload.data, message->payload.size + 1);
    if (mosquitto_broker_publish(NULL, (const char *)message->topic.data,
                                 (int)message->payload.size, payload, message->qos, message->retain,
                                 NULL) != MOSQ_ERR_SUCCESS)
        mosquitto_free(payload);
}

void hf_outbox_deliver(struct hf_outbox *outbox)
{
    write_lines(outbox);
    for (struct hf_letter *letter; (letter = hf_mailbox_take(&outbox->messages)) != NULL;
         free(letter))
        publish(&letter->message);
}

void hf_outbox_fini(struct hf_outbox *outbox)
{
    write_lines(outbox);
    hf_mailbox_fini(&outbox->lines);
    hf_mailbox_fini(&outbox->messages);
}
