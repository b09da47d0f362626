#include "mqtt_uplink.h"

#include <stdlib.h>
#include <string.h>

#include "mqtt_addresses.h"
#include "mqtt_echoes.h"

#define THROTTLED_MS 1000

struct mqtt_uplink {
    struct hf_uplink base;
    const struct hf_connection_config *config;
    const struct hf_log *log;
    struct hf_uplink_events events;
    struct hf_uplink_vault vault;
    struct hf_mqtt *client;
    struct hf_mqtt_subscriptions subscriptions;
    struct hf_mqtt_limits limits;
    struct hf_mqtt_addresses addresses;
    struct hf_mqtt_echoes echoes;
    struct hf_uplink_remarks remarks;
    char **refused;      /* For each subscription: why it is not in force, or NULL. */
    bool stalled;        /* A message that came down on this link was not stored. */
    uint64_t unanswered; /* On this link. */
    int64_t now_ms;
    struct hf_log_ration warnings;
    struct hf_log_ration refusals;
    struct hf_log_ration moves;
    /* Each change that the server forces on messages is logged once. */
    bool told_of_qos;
    bool told_of_retain;
};

static struct mqtt_uplink *self_of(struct hf_uplink *uplink)
{
    return (struct mqtt_uplink *)uplink;
}

static void remark_on_inbound(struct mqtt_uplink *self)
{
    const char *first =
        self->stalled ? "nothing comes down, as the journal cannot take the next message" : "";

    for (size_t i = 0; i < self->subscriptions.count && first[0] == '\0'; i++) {
        if (self->refused[i] != NULL)
            first = self->refused[i];
    }
    hf_error_set(&self->remarks.inbound, "%s", first);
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
    self->unanswered = 0;
    hf_mqtt_addresses_up(&self->addresses, self->now_ms);
    if (self->config->address_count > 1) {
        const struct hf_address *address = hf_mqtt_addresses_current(&self->addresses);
        hf_log_rationed(self->log, &self->moves, self->now_ms, HF_LOG_NOTICE,
                        "connection %s: using %s port %u", self->config->name, address->host,
                        (unsigned)address->port);
    }
    hf_mqtt_echoes_clear(&self->echoes);
    self->stalled = false; /* The server may have let go of the message. */
    remark_on_inbound(self);
    self->events.up(self->events.context, &info);
}

static void on_down(void *context, enum hf_blame blame, const char *cause)
{
    struct mqtt_uplink *self = context;

    hf_mqtt_addresses_down(&self->addresses, self->now_ms);
    self->events.down(self->events.context, blame, cause);
}

static void on_verdict(void *context, uint64_t token, enum hf_verdict verdict, const char *reason)
{
    struct mqtt_uplink *self = context;

    self->unanswered--;
    self->addresses.answered = true;
    self->events.verdict(self->events.context, token, verdict, reason);
}

static bool on_inbound(void *context, const struct hf_message *message)
{
    struct mqtt_uplink *self = context;

    if (hf_mqtt_echoes_cancel(&self->echoes, message, self->now_ms) ||
        self->events.inbound(self->events.context, message))
        return true;
    self->stalled |= message->qos > 0;
    remark_on_inbound(self);
    return false;
}

static bool on_secure(void *context)
{
    const struct mqtt_uplink *self = context;

    return self->vault.secure(self->vault.context);
}

static void on_subscribed(void *context, const struct hf_mqtt_subscription *subscription,
                          const char *refusal)
{
    struct mqtt_uplink *self = context;
    char **refused = &self->refused[subscription - self->subscriptions.list];

    free(*refused);
    *refused = NULL;
    if (refusal != NULL) {
        struct hf_error text;
        hf_error_set(&text, "nothing comes down on %.160s: %s", subscription->pattern, refusal);
        hf_log_rationed(self->log, &self->refusals, self->now_ms, HF_LOG_ERROR, "connection %s: %s",
                        self->config->name, text.text);
        *refused = strdup(text.text);
    }
    remark_on_inbound(self);
}

static void on_warning(void *context, const char *text)
{
    struct mqtt_uplink *self = context;

    hf_log_rationed(self->log, &self->warnings, self->now_ms, HF_LOG_WARNING, "connection %s: %s",
                    self->config->name, text);
}

static void uplink_connect(struct hf_uplink *uplink, int64_t now_ms)
{
    struct mqtt_uplink *self = self_of(uplink);

    (void)now_ms;
    hf_mqtt_addresses_ended(&self->addresses);
    hf_mqtt_connect(self->client, hf_mqtt_addresses_current(&self->addresses));
}

static void uplink_hang_up(struct hf_uplink *uplink)
{
    hf_mqtt_addresses_ended(&self_of(uplink)->addresses);
    hf_mqtt_hang_up(self_of(uplink)->client);
}

static void uplink_leave(struct hf_uplink *uplink)
{
    hf_mqtt_addresses_ended(&self_of(uplink)->addresses);
    hf_mqtt_leave(self_of(uplink)->client);
}

static int64_t uplink_prepare(struct hf_uplink *uplink, struct pollfd *fd)
{
    const struct mqtt_uplink *self = self_of(uplink);
    const int64_t client_due = hf_mqtt_prepare(self->client, fd);
    const int64_t due = HF_MIN(client_due, self->addresses.due_ms);
    const int64_t unthrottled = hf_mqtt_traffic(self->client).held_ms + THROTTLED_MS;

    return uplink->throttled ? HF_MIN(due, unthrottled) : due;
}

static void uplink_step(struct hf_uplink *uplink, short revents, int64_t now_ms)
{
    struct mqtt_uplink *self = self_of(uplink);

    (void)revents;
    self->now_ms = now_ms;
    hf_mqtt_step(self->client, now_ms);
    if (hf_mqtt_addresses_step(&self->addresses, self->client, self->unanswered == 0, now_ms)) {
        uplink_leave(uplink);
        self->events.down(self->events.context, HF_BLAME_NONE,
                          "the first address answers again, so the link moves back to it");
    }

    const struct hf_mqtt_traffic traffic = hf_mqtt_traffic(self->client);
    const struct hf_error *why_silent = hf_mqtt_why_silent(self->client);
    uplink->bytes_sent = traffic.bytes_sent;
    uplink->heard_ms = traffic.heard_ms;
    self->remarks.unheard = traffic.unheard;
    if (why_silent != NULL)
        self->remarks.notifications = *why_silent;
    uplink->throttled = traffic.held_ms != 0 && now_ms < traffic.held_ms + THROTTLED_MS;
}

static bool uplink_can_send(struct hf_uplink *uplink, const struct hf_record *record)
{
    struct mqtt_uplink *self = self_of(uplink);

    return !self->addresses.leaving &&
           hf_mqtt_can_publish(self->client, record->id, record->send_qos);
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
    if (record->message.retain && self->config->outgoing_retain && !self->limits.retain &&
        !self->told_of_retain) {
        self->told_of_retain = true;
        hf_log(self->log, HF_LOG_WARNING,
               "connection %s: the server retains nothing, so messages go without that flag",
               self->config->name);
    }
}

static void uplink_send(struct hf_uplink *uplink, uint64_t token, const struct hf_record *record)
{
    struct mqtt_uplink *self = self_of(uplink);

    self->unanswered += record->send_qos > 0;
    tell_of_changes(self, record);
    if (self->limits.may_echo &&
        hf_mqtt_subscriptions_cover(&self->subscriptions, record->message.topic))
        hf_mqtt_echoes_expect(&self->echoes, &record->message, self->now_ms);
    hf_mqtt_publish(self->client, token, record->id, &record->message, record->send_qos);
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
    struct mqtt_uplink *self = self_of(uplink);

    hf_mqtt_free(self->client);
    for (size_t i = 0; self->refused != NULL && i < self->subscriptions.count; i++)
        free(self->refused[i]);
    free(self->refused);
    hf_mqtt_subscriptions_free(&self->subscriptions);
    hf_mqtt_echoes_clear(&self->echoes);
    free(self);
}

static const struct hf_uplink_ops ops = {
    .connect = uplink_connect,
    .hang_up = uplink_hang_up,
    .leave = uplink_leave,
    .prepare = uplink_prepare,
    .step = uplink_step,
    .can_send = uplink_can_send,
    .send = uplink_send,
    .is_sending = uplink_is_sending,
    .forget = uplink_forget,
    .destroy = uplink_destroy,
};

const struct hf_mqtt_limits *hf_mqtt_uplink_limits(struct hf_uplink *uplink)
{
    return &self_of(uplink)->limits;
}

size_t hf_mqtt_uplink_address(struct hf_uplink *uplink)
{
    return self_of(uplink)->addresses.index;
}

void hf_mqtt_uplink_unsubscribe(struct hf_uplink *uplink, const char *pattern)
{
    hf_mqtt_unsubscribe(self_of(uplink)->client, pattern);
}

void hf_mqtt_uplink_move_on(struct hf_uplink *uplink)
{
    hf_mqtt_addresses_pass_over(&self_of(uplink)->addresses);
    uplink_leave(uplink);
}

enum hf_status hf_mqtt_uplink_new(const struct hf_uplink_setup *setup, struct hf_uplink **out,
                                  struct hf_error *err)
{
    return hf_mqtt_uplink_new_as(setup, &(struct hf_mqtt_role){0}, out, err);
}

enum hf_status hf_mqtt_uplink_new_as(const struct hf_uplink_setup *setup,
                                     const struct hf_mqtt_role *role, struct hf_uplink **out,
                                     struct hf_error *err)
{
    const struct hf_connection_config *config = setup->config;
    struct mqtt_uplink *self = malloc(sizeof *self);

    if (self == NULL)
        return hf_fail_memory(err);
    *self = (struct mqtt_uplink){.base = {.ops = &ops, .remarks = &self->remarks},
                                 .config = config,
                                 .log = setup->log,
                                 .events = setup->events,
                                 .vault = setup->vault};

    hf_mqtt_addresses_init(&self->addresses, config);

    const struct hf_mqtt_events client_events = {
        .up = on_up,
        .down = on_down,
        .verdict = on_verdict,
        .inbound = on_inbound,
        .secure = on_secure,
        .subscribed = on_subscribed,
        .warn = on_warning,
        .context = self,
    };
    struct hf_mqtt_options options;
    enum hf_status status = hf_mqtt_options_of(config, role, &self->subscriptions, &options, err);
    if (status == HF_OK &&
        (self->refused = calloc(self->subscriptions.count + 1, sizeof(char *))) == NULL)
        status = hf_fail_memory(err);
    if (status == HF_OK)
        status = hf_mqtt_new(&options, &client_events, &self->client, err);
    if (status == HF_OK)
        *out = &self->base;
    else
        uplink_destroy(&self->base);
    return status;
}
