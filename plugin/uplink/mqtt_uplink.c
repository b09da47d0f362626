#include "mqtt_uplink.h"

#include <stdlib.h>

#include "holdfast/mqtt.h"

struct mqtt_uplink {
    struct hf_uplink base;
    const struct hf_connection_config *config;
    const struct hf_log *log;
    struct hf_uplink_events events;
    struct hf_mqtt *client;
    struct hf_mqtt_limits limits;
    /* Each change that the server forces on messages is logged once. */
    bool told_of_qos;
    bool told_of_retain;
};

static struct mqtt_uplink *self_of(struct hf_uplink *uplink)
{
    return (struct mqtt_uplink *)uplink;
}

static void on_up(void *context, const struct hf_mqtt_limits *limits)
{
    struct mqtt_uplink *self = context;
    const struct hf_uplink_info info = {
        .max_inflight = limits->max_inflight,
        .protocol = hf_mqtt_protocol_name(limits->protocol),
        .reports_refusals = limits->protocol == HF_PROTOCOL_V5 && limits->max_qos > 0,
    };

    self->limits = *limits;
    self->events.up(self->events.context, &info);
}

static void on_down(void *context, enum hf_blame blame, const char *cause)
{
    const struct mqtt_uplink *self = context;

    self->events.down(self->events.context, blame, cause);
}

static void on_verdict(void *context, uint64_t token, enum hf_verdict verdict, const char *reason)
{
    const struct mqtt_uplink *self = context;

    self->events.verdict(self->events.context, token, verdict, reason);
}

static void uplink_connect(struct hf_uplink *uplink, int64_t now_ms)
{
    (void)now_ms;
    hf_mqtt_connect(self_of(uplink)->client, &self_of(uplink)->config->addresses[0]);
}

static void uplink_hang_up(struct hf_uplink *uplink)
{
    hf_mqtt_hang_up(self_of(uplink)->client);
}

static int64_t uplink_prepare(struct hf_uplink *uplink, struct pollfd *fd)
{
    return hf_mqtt_prepare(self_of(uplink)->client, fd);
}

static void uplink_step(struct hf_uplink *uplink, short revents, int64_t now_ms)
{
    (void)revents;
    hf_mqtt_step(self_of(uplink)->client, now_ms);
}

static bool uplink_can_send(struct hf_uplink *uplink, const struct hf_record *record)
{
    return hf_mqtt_can_publish(self_of(uplink)->client, record->id, record->send_qos);
}

static void tell_of_changes(struct mqtt_uplink *self, const struct hf_record *record)
{
    if (record->send_qos > self->limits.max_qos && !self->told_of_qos) {
        self->told_of_qos = true;
        hf_log(self->log, HF_LOG_WARNING, "connection %s: the server allows only QoS %u, so %s",
               self->config->name, (unsigned)self->limits.max_qos,
               self->limits.max_qos > 0
                   ? "a message may arrive twice"
                   : "a message counts as delivered once the server answers a ping sent after it");
    }
    if (record->message.retain && !self->limits.retain && !self->told_of_retain) {
        self->told_of_retain = true;
        hf_log(self->log, HF_LOG_WARNING,
               "connection %s: the server retains nothing, so messages go without that flag",
               self->config->name);
    }
}

static void uplink_send(struct hf_uplink *uplink, uint64_t token, const struct hf_record *record)
{
    tell_of_changes(self_of(uplink), record);
    hf_mqtt_publish(self_of(uplink)->client, token, record->id, &record->message, record->send_qos);
}

static bool uplink_is_sending(struct hf_uplink *uplink, uint64_t token)
{
    return hf_mqtt_is_sending(self_of(uplink)->client, token);
}

static void uplink_forget(struct hf_uplink *uplink, uint64_t token)
{
    hf_mqtt_forget(self_of(uplink)->client, token);
}

static void uplink_destroy(struct hf_uplink *uplink)
{
    hf_mqtt_free(self_of(uplink)->client);
    free(uplink);
}

static const struct hf_uplink_ops ops = {
    .connect = uplink_connect,
    .hang_up = uplink_hang_up,
    .prepare = uplink_prepare,
    .step = uplink_step,
    .can_send = uplink_can_send,
    .send = uplink_send,
    .is_sending = uplink_is_sending,
    .forget = uplink_forget,
    .destroy = uplink_destroy,
};

static struct hf_message notification(const struct hf_connection_config *config, const char *state)
{
    if (!config->notifications)
        return (struct hf_message){0};
    return (struct hf_message){.topic = hf_bytes_of(config->notification_topic),
                               .payload = hf_bytes_of(state),
                               .qos = 1,
                               .retain = true};
}

enum hf_status hf_mqtt_uplink_new(const struct hf_connection_config *config,
                                  const struct hf_uplink_events *events, const struct hf_log *log,
                                  struct hf_uplink **out, struct hf_error *err)
{
    struct mqtt_uplink *self = malloc(sizeof *self);

    if (self == NULL)
        return hf_fail_memory(err);
    *self = (struct mqtt_uplink){.base = {.ops = &ops}, .config = config, .log = log, .events = *events};

    const struct hf_mqtt_events client_events = {on_up, on_down, on_verdict, self};
    const struct hf_mqtt_options options = {
        .protocol = config->protocol,
        .clientid = config->clientid,
        .username = config->username,
        .password = config->password,
        .keepalive_s = config->keepalive_s,
        .clean_session = config->cleansession,
        .tls = config->tls,
        .birth = notification(config, "1"),
        .will = notification(config, "0"),
    };
    const enum hf_status status = hf_mqtt_new(&options, &client_events, &self->client, err);
    if (status == HF_OK)
        *out = &self->base;
    else
        free(self);
    return status;
}
