/* Any bytes from a server, between publishes, pauses and cuts.
 *
 * The first byte picks the options. Each byte after it is an action, and a number for that. */
#include <stdlib.h>

#include "fuzz.h"
#include "holdfast/properties.h"
#include "holdfast/topic.h"
#include "mqtt/session.h"

#define TOKENS 32

struct run {
    struct hf_mqtt_session session;
    int64_t now_ms;
    bool in_flight[TOKENS];
};

static void on_up(void *context, const struct hf_mqtt_limits *limits)
{
    (void)context;
    require(limits->max_inflight > 0 && limits->keepalive_s > 0 && limits->max_qos <= 2);
}

static void on_verdict(void *context, uint64_t token, enum hf_verdict verdict, const char *reason)
{
    struct run *run = context;

    require(token < TOKENS && run->in_flight[token]);
    require((verdict == HF_VERDICT_OK) == (reason[0] == '\0'));
    run->in_flight[token] = false;
}

static bool on_inbound(void *context, const struct hf_message *message)
{
    struct hf_scanner properties = {.rest = message->properties};
    struct hf_property property;

    (void)context;
    require(hf_topic_name_fault(message->topic) == NULL && message->qos <= 2);
    while (hf_property_next(&properties, &property))
        require(property.value.size <= UINT16_MAX);
    require(!properties.failed);
    return message->payload.size != 1;
}

static bool on_secure(void *context)
{
    const struct run *run = context;

    return run->now_ms % 7000 != 3000;
}

static void reconnect(struct run *run, bool moved)
{
    for (size_t i = 0; i < TOKENS; i++)
        run->in_flight[i] = false;
    run->session.moved |= moved;
    hf_mqtt_session_open(&run->session, run->now_ms);
}

static void publish(struct run *run, unsigned token)
{
    static const uint8_t payload[5000];
    const struct hf_message message = {.topic = hf_bytes_of("some/topic"),
                                       .payload = {payload, token < 3 ? sizeof payload : token}};
    const struct hf_message_id id = {1, token};
    const uint8_t qos = token % 3;

    if (run->in_flight[token] || !hf_mqtt_session_can_publish(&run->session, id, qos))
        return;
    run->in_flight[token] = qos > 0;
    hf_mqtt_session_publish(&run->session, token, id, &message, qos);
}

static void act(struct run *run, struct hf_scanner *input)
{
    struct hf_mqtt_session *session = &run->session;
    const unsigned action = (unsigned)hf_scan_uint(input, 1);
    const unsigned number = action % TOKENS;

    switch (action / TOKENS) {
    case 4:
        publish(run, number);
        break;
    case 5:
        hf_mqtt_session_wrote(session, hf_mqtt_session_output(session).size, run->now_ms);
        hf_mqtt_session_progress(session, number, run->now_ms);
        break;
    case 6:
        run->now_ms += (int64_t)number * 1000;
        hf_mqtt_session_tick(session, run->now_ms);
        break;
    case 7:
        hf_mqtt_session_lost(session, number > 0, "cut", run->now_ms);
        break;
    default:
        hf_mqtt_session_receive(session, hf_scan_bytes(input, action), run->now_ms);
        hf_mqtt_inbound_secure(session);
    }
    if (!hf_mqtt_session_is_live(session)) {
        require(session->link.state == HF_MQTT_REDIAL || session->link.cause.text[0] != '\0');
        reconnect(run, number == 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct hf_mqtt_subscription subscriptions[] = {
        {.pattern = "s", .qos = 1, .urgent = true},
        {.pattern = "#", .qos = 2},
        {.pattern = "old", .cancel = true},
    };
    struct hf_scanner input = {.rest = {data, size}};
    const unsigned choice = (unsigned)hf_scan_uint(&input, 1);
    const struct hf_message notice = {.topic = hf_bytes_of("n"), .qos = 1, .retain = true};
    const struct hf_mqtt_options options = {
        .protocol = (enum hf_protocol)(choice & 3U),
        .clientid = (choice & 4U) != 0 ? "" : "c",
        .keepalive_s = 10,
        .bridge = (choice & 8U) != 0,
        .max_alias = 2,
        .vigil_ms = choice & 16U ? 20000 : 0,
        .subscriptions = subscriptions,
        .subscription_count = HF_COUNT(subscriptions),
        .birth = notice,
        .will = notice,
    };
    struct run *run = calloc(1, sizeof *run);
    const struct hf_mqtt_events events = {.up = on_up,
                                          .verdict = on_verdict,
                                          .inbound = on_inbound,
                                          .secure = on_secure,
                                          .context = run};

    require(run != NULL && hf_mqtt_session_init(&run->session, &options, &events));
    reconnect(run, true);
    while (input.rest.size > 0 && !input.failed)
        act(run, &input);
    hf_mqtt_session_fini(&run->session);
    free(run);
    return 0;
}
