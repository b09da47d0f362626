/* Joins a session to a stream. */
#include <stdlib.h>
#include <string.h>

#include "holdfast/mqtt.h"
#include "holdfast/topic.h"
#include "session.h"
#include "stream.h"

#define READ_SIZE ((size_t)16 * 1024)
/* So that a server that never stops talking cannot keep a step from returning. */
#define MAX_READS 16
/* For what the one descriptor of hf_mqtt_prepare() cannot tell of. */
#define PROGRESS_INTERVAL_MS 250

struct hf_mqtt {
    struct hf_stream stream;
    struct hf_stream probe;
    struct hf_mqtt_session session;
    struct hf_address last; /* Where the last link came up. It owns its host. */
    bool more_to_read;
    int64_t redial_ms; /* When a session in HF_MQTT_REDIAL connects again. */
    int64_t stepped_ms;
    int64_t heard_ms;
};

static enum hf_status check_options(const struct hf_mqtt_options *options, struct hf_error *err)
{
    const struct {
        const char *name;
        size_t size;
    } texts[] = {
        {"client id", strlen(options->clientid)},
        {"user name", options->username != NULL ? strlen(options->username) : 0},
        {"password", options->password != NULL ? strlen(options->password) : 0},
        {"will's topic", options->will.topic.size},
        {"will's payload", options->will.payload.size},
    };

    for (size_t i = 0; i < HF_COUNT(texts); i++) {
        if (texts[i].size > UINT16_MAX)
            return hf_fail(err, HF_EINVAL, "the %s is longer than 65,535 bytes", texts[i].name);
    }
    if (options->subscription_count > HF_MQTT_MAX_SUBSCRIPTIONS)
        return hf_fail(err, HF_EINVAL, "there are more than %u topics", HF_MQTT_MAX_SUBSCRIPTIONS);
    for (size_t i = 0; i < options->subscription_count; i++) {
        const char *pattern = options->subscriptions[i].pattern;
        const char *fault = hf_topic_pattern_fault(hf_bytes_of(pattern));
        if (fault != NULL)
            return hf_fail(err, HF_EINVAL, "cannot subscribe to %.160s: %s", pattern, fault);
    }
    return HF_OK;
}

enum hf_status hf_mqtt_new(const struct hf_mqtt_options *options,
                           const struct hf_mqtt_events *events, struct hf_mqtt **out,
                           struct hf_error *err)
{
    enum hf_status status = check_options(options, err);

    if (status != HF_OK)
        return status;
    struct hf_mqtt *client = calloc(1, sizeof *client);
    if (client == NULL)
        return hf_fail_memory(err);

    const struct hf_mqtt_options bare = {.tcp = options->tcp};
    hf_stream_init(&client->probe, &bare, hf_mqtt_patience_ms(options), err); /* Only TLS fails. */
    status = hf_stream_init(&client->stream, options, hf_mqtt_patience_ms(options), err);
    if (status == HF_OK && !hf_mqtt_session_init(&client->session, options, events))
        status = hf_fail_memory(err);
    if (status == HF_OK)
        *out = client;
    else
        hf_mqtt_free(client);
    return status;
}

static void write_output(struct hf_mqtt *client)
{
    size_t size = 0;

    while ((size = hf_stream_write(&client->stream, hf_mqtt_session_output(&client->session))) > 0)
        hf_mqtt_session_wrote(&client->session, size, client->stepped_ms);
}

void hf_mqtt_leave(struct hf_mqtt *client)
{
    if (client->session.link.state == HF_MQTT_UP) {
        hf_mqtt_session_goodbye(&client->session);
        client->stream.meter.now_ms = hf_clock_ms();
        write_output(client);
        hf_stream_close(&client->stream, hf_mqtt_session_output(&client->session).size == 0);
    }
    hf_mqtt_hang_up(client);
}

void hf_mqtt_free(struct hf_mqtt *client)
{
    if (client == NULL)
        return;
    hf_mqtt_leave(client);
    free(client->last.host);
    hf_stream_fini(&client->probe);
    hf_stream_fini(&client->stream);
    hf_mqtt_session_fini(&client->session);
    free(client);
}

void hf_mqtt_hang_up(struct hf_mqtt *client)
{
    hf_stream_close(&client->stream, false);
    hf_stream_close(&client->probe, false);
    hf_mqtt_session_close(&client->session);
    client->more_to_read = false;
}

void hf_mqtt_connect(struct hf_mqtt *client, const struct hf_address *address)
{
    hf_mqtt_hang_up(client);
    hf_stream_open(&client->stream, address);
    client->session.moved = client->last.host == NULL || client->last.port != address->port ||
                            strcmp(client->last.host, address->host) != 0;
}

static bool awaits_redial(const struct hf_mqtt *client)
{
    return client->session.link.state == HF_MQTT_REDIAL && client->stream.state == HF_STREAM_CLOSED;
}

int64_t hf_mqtt_prepare(const struct hf_mqtt *client, struct pollfd *fd)
{
    const bool has_output = hf_mqtt_session_output(&client->session).size > 0;
    const int64_t stream_due = hf_stream_prepare(&client->stream, has_output, fd);
    const int64_t session_due = hf_mqtt_session_deadline(&client->session);
    int64_t due = HF_MIN(stream_due, session_due);

    if (hf_stream_is_sending(&client->stream) || client->probe.state != HF_STREAM_CLOSED)
        due = HF_MIN(due, client->stepped_ms + PROGRESS_INTERVAL_MS);
    if (awaits_redial(client))
        due = HF_MIN(due, client->redial_ms);
    return client->more_to_read ? 0 : due;
}

static void read_input(struct hf_mqtt *client, int64_t now_ms)
{
    struct hf_mqtt_session *session = &client->session;
    uint8_t data[READ_SIZE];

    hf_mqtt_session_receive(session, (struct hf_bytes){0}, now_ms);
    for (int i = 0; i < MAX_READS && hf_mqtt_session_is_live(session) &&
                    !hf_mqtt_inbound_is_sated(&session->link.inbound);
         i++) {
        const size_t size = hf_stream_read(&client->stream, data, sizeof data);
        if (size == 0)
            return;
        hf_mqtt_session_receive(session, (struct hf_bytes){data, size}, now_ms);
    }
    client->more_to_read = hf_mqtt_session_is_live(session);
}

static void note_address(struct hf_mqtt *client)
{
    const struct hf_address *address = client->stream.address;

    free(client->last.host);
    client->last = (struct hf_address){strdup(address->host), address->port};
}

static void note_progress(struct hf_mqtt *client, int64_t now_ms)
{
    size_t behind = 0;

    if (hf_stream_progress(&client->stream, &behind))
        hf_mqtt_session_progress(&client->session, behind, now_ms);
}

static void report_down(struct hf_mqtt *client, enum hf_blame blame, struct hf_error cause)
{
    const struct hf_mqtt_events *events = &client->session.events;

    if (client->session.link.limits.protocol == HF_PROTOCOL_AUTO) /* It never came up. */
        hf_stream_pass_over(&client->stream);
    hf_mqtt_hang_up(client);
    events->down(events->context, blame, cause.text);
}

static void step_open(struct hf_mqtt *client, int64_t now_ms)
{
    struct hf_mqtt_session *session = &client->session;
    struct hf_stream *stream = &client->stream;

    if (!hf_mqtt_session_is_live(session))
        hf_mqtt_session_open(session, now_ms);
    const bool moving = session->moved;
    /* Timers come last: after a pause of our own, the answer may be waiting in the socket. */
    read_input(client, now_ms);
    hf_mqtt_inbound_secure(session);
    client->heard_ms = HF_MAX(client->heard_ms, session->link.keepalive.heard_ms);
    if (moving && !session->moved)
        note_address(client);
    if (stream->state == HF_STREAM_ENDED) {
        hf_mqtt_session_lost(session, stream->by_server, stream->cause.text, now_ms);
    } else if (hf_mqtt_session_is_live(session)) {
        write_output(client);
        note_progress(client, now_ms);
        hf_mqtt_session_tick(session, now_ms);
    }

    if (session->link.state == HF_MQTT_REDIAL) {
        hf_stream_close(stream, false);
        client->redial_ms = now_ms + session->options.redial_ms;
    } else if (session->link.state == HF_MQTT_FAILED) {
        report_down(client, session->link.blame, session->link.cause);
    }
}

void hf_mqtt_step(struct hf_mqtt *client, int64_t now_ms)
{
    client->stepped_ms = now_ms;
    client->more_to_read = false;
    if (awaits_redial(client) && now_ms >= client->redial_ms)
        hf_stream_open(&client->stream, client->stream.address);
    hf_stream_step(&client->probe, now_ms);
    hf_stream_step(&client->stream, now_ms);
    if (client->stream.state == HF_STREAM_OPEN)
        step_open(client, now_ms);
    else if (client->stream.state == HF_STREAM_ENDED)
        report_down(client, HF_BLAME_NONE, client->stream.cause);
}

bool hf_mqtt_can_publish(struct hf_mqtt *client, struct hf_message_id message_id, uint8_t qos)
{
    return hf_mqtt_session_can_publish(&client->session, message_id, qos);
}

void hf_mqtt_publish(struct hf_mqtt *client, uint64_t token, struct hf_message_id message_id,
                     const struct hf_message *message, uint8_t qos)
{
    hf_mqtt_session_publish(&client->session, token, message_id, message, qos);
}

void hf_mqtt_unsubscribe(struct hf_mqtt *client, const char *pattern)
{
    hf_mqtt_opening_cancel(&client->session, pattern);
}

bool hf_mqtt_is_sending(const struct hf_mqtt *client, uint64_t token)
{
    return hf_mqtt_session_is_sending(&client->session, token);
}

void hf_mqtt_forget(struct hf_mqtt *client, uint64_t token)
{
    hf_mqtt_qos2_forget(&client->session.qos2, token);
}

struct hf_mqtt_traffic hf_mqtt_traffic(const struct hf_mqtt *client)
{
    return (struct hf_mqtt_traffic){.bytes_sent = client->stream.meter.sent,
                                    .unheard = client->session.unheard,
                                    .heard_ms = client->heard_ms,
                                    .held_ms = client->stream.meter.held_ms};
}

const struct hf_error *hf_mqtt_why_silent(const struct hf_mqtt *client)
{
    return client->session.why_silent.text[0] != '\0' ? &client->session.why_silent : NULL;
}

void hf_mqtt_probe(struct hf_mqtt *client, const struct hf_address *address)
{
    hf_stream_open(&client->probe, address);
}

enum hf_mqtt_probe hf_mqtt_probe_result(struct hf_mqtt *client)
{
    const enum hf_stream_state state = client->probe.state;

    if (state != HF_STREAM_OPEN && state != HF_STREAM_ENDED)
        return state == HF_STREAM_CLOSED ? HF_MQTT_PROBE_NONE : HF_MQTT_PROBE_RUNNING;
    hf_stream_close(&client->probe, true);
    return state == HF_STREAM_OPEN ? HF_MQTT_PROBE_ANSWERED : HF_MQTT_PROBE_FAILED;
}
