#include "support/dialogue.h"

#include <check.h>
#include <stdlib.h>

#include "support/setup.h"

static void on_up(void *context, const struct hf_mqtt_limits *limits)
{
    struct hf_outcomes *outcomes = context;

    (void)limits;
    outcomes->ups++;
}

static void on_subscribed(void *context, const struct hf_mqtt_subscription *subscription,
                          const char *refusal)
{
    struct hf_dialogue *dialogue = context;

    hf_error_set(&dialogue->subscribed, "%s: %s", subscription->pattern,
                 refusal != NULL ? refusal : "granted");
}

struct hf_dialogue *hf_dialogue_new(struct hf_mqtt_options options)
{
    struct hf_dialogue *dialogue = hf_must_alloc(sizeof *dialogue);
    const struct hf_mqtt_events events = {
        .up = on_up,
        .down = hf_outcomes_down,
        .verdict = hf_outcomes_verdict,
        .inbound = hf_outcomes_inbound,
        .secure = hf_outcomes_secure,
        .subscribed = on_subscribed,
        .warn = hf_outcomes_warn,
        .context = dialogue,
    };

    if (options.clientid == NULL)
        options.clientid = "c";
    if (options.keepalive_s == 0)
        options.keepalive_s = 10;
    if (!hf_mqtt_session_init(&dialogue->session, &options, &events))
        hf_die("out of memory");
    hf_mqtt_session_open(&dialogue->session, 0);
    return dialogue;
}

struct hf_dialogue *hf_dialogue_up(enum hf_protocol protocol, const char *connack)
{
    struct hf_dialogue *dialogue = hf_dialogue_new((struct hf_mqtt_options){.protocol = protocol});

    hf_dialogue_reconnect(dialogue, connack);
    return dialogue;
}

void hf_dialogue_free(struct hf_dialogue *dialogue)
{
    hf_mqtt_session_fini(&dialogue->session);
    free(dialogue);
}

void hf_dialogue_reconnect(struct hf_dialogue *dialogue, const char *connack)
{
    hf_mqtt_session_open(&dialogue->session, dialogue->now_ms);
    hf_dialogue_drain(dialogue);
    hf_dialogue_say(dialogue, "%s", connack);
    if (dialogue->session.link.state != HF_MQTT_UP)
        ck_abort_msg("not up: %s", dialogue->session.link.cause.text);
}

static HF_PRINTF(1, 0) struct hf_buffer parse(const char *format, va_list arguments)
{
    char *script = hf_vformat(format, arguments);
    struct hf_buffer bytes = {0};
    bool quoted = false;

    for (const char *at = script; *at != '\0'; at++) {
        if (*at == '\'') {
            quoted = !quoted;
        } else if (quoted) {
            hf_buffer_put(&bytes, at, 1);
        } else if (*at != ' ') {
            const char digits[] = {at[0], at[1], '\0'};
            hf_buffer_put_uint(&bytes, strtoul(digits, NULL, 16), 1);
            at++;
        }
    }
    free(script);
    return bytes;
}

void hf_dialogue_say(struct hf_dialogue *dialogue, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    struct hf_buffer bytes = parse(format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < bytes.size; i++)
        hf_mqtt_session_receive(&dialogue->session, (struct hf_bytes){bytes.data + i, 1},
                                dialogue->now_ms);
    hf_mqtt_inbound_secure(&dialogue->session);
    hf_buffer_free(&bytes);
}

void hf_dialogue_expect(struct hf_dialogue *dialogue, const char *format, ...)
{
    const struct hf_bytes got = hf_mqtt_session_output(&dialogue->session);
    va_list arguments;

    va_start(arguments, format);
    struct hf_buffer wanted = parse(format, arguments);
    va_end(arguments);
    if (!hf_bytes_equal(got, hf_buffer_bytes(&wanted))) {
        struct hf_error hex = {""};
        for (size_t i = 0; i < got.size; i++)
            hf_error_set(&hex, "%s %02x", hex.text, got.data[i]);
        ck_abort_msg("wanted %s, got%s", format, hex.text);
    }
    hf_buffer_free(&wanted);
    hf_dialogue_drain(dialogue);
}

void hf_dialogue_drain(struct hf_dialogue *dialogue)
{
    const size_t size = hf_mqtt_session_output(&dialogue->session).size;

    if (size > 0) {
        hf_mqtt_session_wrote(&dialogue->session, size, dialogue->now_ms);
        hf_mqtt_session_progress(&dialogue->session, 0, dialogue->now_ms);
    }
}

void hf_dialogue_wait(struct hf_dialogue *dialogue, int64_t duration_ms)
{
    const int64_t end_ms = dialogue->now_ms + duration_ms;
    int64_t due_ms = 0;

    while ((due_ms = hf_mqtt_session_deadline(&dialogue->session)) <= end_ms) {
        dialogue->now_ms = HF_MAX(dialogue->now_ms, due_ms);
        hf_mqtt_session_tick(&dialogue->session, dialogue->now_ms);
    }
    dialogue->now_ms = end_ms;
}

bool hf_dialogue_send(struct hf_dialogue *dialogue, uint64_t token, struct hf_message message)
{
    const struct hf_message_id id = {1, token};

    if (!hf_mqtt_session_can_publish(&dialogue->session, id, message.qos))
        return false;
    hf_mqtt_session_publish(&dialogue->session, token, id, &message, message.qos);
    return true;
}

bool hf_dialogue_publish(struct hf_dialogue *dialogue, uint64_t token, uint8_t qos)
{
    return hf_dialogue_send(
        dialogue, token,
        (struct hf_message){.topic = hf_bytes_of("t"), .payload = hf_bytes_of("x"), .qos = qos});
}
