#include <inttypes.h>
#include <string.h>

#include "holdfast/topic.h"
#include "sparkplug_state.h"

/* For a STATE, which a server sends at once if it has one, before the next server is tried. */
#define STATE_WAIT_MS 5000
#define INQUIRY_WAIT_MS 20000
/* Around a topic and a payload, in a PUBLISH. */
#define PUBLISH_OVERHEAD 16

struct ruling {
    uint64_t token;
    enum hf_verdict verdict;
    size_t reason_size; /* It follows, with its NUL. */
};

void hf_sp_link_reset(struct hf_sp_uplink *self)
{
    hf_sp_end(self->node);
    hf_sp_proof_clear(&self->link.proof);
    hf_buffer_free(&self->link.rulings);
    self->link = (struct hf_sp_link){0};
    self->situation.host = HF_HOST_UNHEARD;
}

/* A full journal must not keep the link down, since only the link can empty it. */
struct hf_bytes hf_sp_link_will(void *context)
{
    struct hf_sp_uplink *self = context;
    struct hf_error err;

    if (hf_sp_memory_take_bdseq(&self->memory, &self->bdseq, &err) != HF_OK)
        hf_log_rationed(self->log, &self->warnings, self->now_ms, HF_LOG_WARNING,
                        "connection %s: bdSeq %u is not on disk, and may be used again after a "
                        "restart: %s",
                        self->config->name, (unsigned)self->bdseq, err.text);
    hf_buffer_clear(&self->will);
    hf_sp_put_death(&self->will, self->bdseq, hf_moment_now().wall_ms);
    return hf_buffer_bytes(&self->will);
}

static void on_up(void *context, const struct hf_uplink_info *info)
{
    struct hf_sp_uplink *self = context;
    const struct hf_uplink_info own = {
        .max_inflight = UINT32_MAX,
        .protocol = info->protocol,
        .reports_refusals = true, /* By the echo, under any version. */
        .groups = true,
        .answer_ms = HF_NEVER,
    };

    self->link.up = true;
    self->link.up_ms = self->now_ms;
    self->link.reports_refusals = info->reports_refusals;
    self->link.proof.wants_echoes = self->config->sparkplug.echo != HF_ECHO_NONE;
    self->events.up(self->events.context, &own);
}

static void on_down(void *context, enum hf_blame blame, const char *cause)
{
    struct hf_sp_uplink *self = context;
    const struct hf_sp_sent *unread = self->link.proof.unread;
    struct hf_error text;

    hf_error_set(&text, "%s", cause);
    /* The server may be refusing a birth, which is no record's fault. */
    if (blame != HF_BLAME_NONE && unread != NULL &&
        (unread->verb == HF_SP_NBIRTH || unread->verb == HF_SP_DBIRTH))
        hf_error_set(&text,
                     "%s after the births; check that it lets this client publish on "
                     "spBv1.0/%s/+/%s/#, and bridge_max_packet_size",
                     cause, self->config->sparkplug.group, self->config->sparkplug.node);
    for (; blame != HF_BLAME_NONE && unread != NULL; unread = unread->next) {
        if (unread->verb == HF_SP_DBIRTH)
            hf_sp_tell_birth_fate(self->node, unread->slot,
                                  unread->echoed ? HF_SP_BIRTH_TAKEN : HF_SP_BIRTH_CUT_OFF);
    }
    if (self->link.inquiry == HF_SP_INQUIRED) {
        blame = HF_BLAME_NONE;
        text = self->link.end.text[0] != '\0' ? self->link.end : text;
    }
    hf_sp_link_reset(self);
    self->events.down(self->events.context, blame, text.text);
}

/* Proofs come in the order of sending, and what the client would refuse is never handed to it. */
static void on_verdict(void *context, uint64_t token, enum hf_verdict verdict, const char *reason)
{
    struct hf_sp_uplink *self = context;

    (void)token;
    if (self->link.inquiry == HF_SP_INQUIRED)
        hf_sp_echo_end_inquiry(self, verdict == HF_VERDICT_OK ? NULL : reason);
    else if (verdict != HF_VERDICT_OK)
        hf_error_set(&self->link.end, "%s", reason);
    else if (self->link.end.text[0] == '\0')
        hf_sp_proof_read(&self->link.proof, self->now_ms);
}

static bool is_on(const struct hf_sp_uplink *self, enum hf_sp_topic topic,
                  const struct hf_message *message)
{
    return hf_topic_matches(hf_buffer_bytes(&self->topics[topic]), message->topic);
}

static bool on_inbound(void *context, const struct hf_message *message)
{
    struct hf_sp_uplink *self = context;

    if (is_on(self, HF_SP_DATA_ECHO, message) || is_on(self, HF_SP_DEVICE_ECHO, message) ||
        is_on(self, HF_SP_BIRTH_ECHO, message)) {
        hf_sp_echo_hear(self, message);
    } else if (!is_on(self, HF_SP_COMMANDS, message)) {
        return self->events.inbound(self->events.context, message);
    } else if (self->link.born && !message->retain && hf_sp_asks_rebirth(message->payload)) {
        /* A host asks when it could not use what it got. */
        self->link.rebirth = self->base.host_missed = true;
    }
    return true;
}

struct hf_uplink_events hf_sp_link_events(struct hf_sp_uplink *self)
{
    return (struct hf_uplink_events){.up = on_up,
                                     .down = on_down,
                                     .verdict = on_verdict,
                                     .inbound = on_inbound,
                                     .context = self};
}

static bool has_host(const struct hf_sp_uplink *self)
{
    return self->config->primary_host == NULL || self->situation.host == HF_HOST_ONLINE;
}

static bool has_room(const struct hf_sp_uplink *self)
{
    return self->link.end.text[0] == '\0' &&
           self->mqtt->ops->can_send(self->mqtt, &(struct hf_record){0});
}

bool hf_sp_link_can_publish(const struct hf_sp_uplink *self)
{
    return self->link.inquiry == HF_SP_NO_INQUIRY && has_room(self);
}

/* It waits until all else is read, so that the next verdict is its own. */
static void inquire(struct hf_sp_uplink *self)
{
    const struct hf_record death = {
        .message = {.topic = hf_buffer_bytes(&self->topics[HF_SP_WILL]),
                    .payload = hf_buffer_bytes(&self->will)},
        .send_qos = 1,
    };

    if (self->link.proof.unread != NULL || !has_room(self))
        return;
    self->link.inquiry = HF_SP_INQUIRED;
    self->link.inquired_ms = self->now_ms;
    self->mqtt->ops->send(self->mqtt, 0, &death);
}

static void publish(struct hf_sp_uplink *self, const struct hf_sp_packet *packet)
{
    const struct hf_record record = {.message = packet->message, .send_qos = 1};

    if (hf_sp_proof_add(&self->link.proof, packet))
        self->mqtt->ops->send(self->mqtt, 0, &record);
    else
        hf_error_set(&self->link.end, "out of memory");
}

static void begin_births(struct hf_sp_uplink *self)
{
    struct hf_sp_opening opening = {
        .bdseq = self->bdseq,
        .max_packet_size = hf_mqtt_uplink_limits(self->mqtt)->max_packet_size,
    };

    hf_sp_memory_find_backlog(&self->memory, &opening);
    hf_sp_begin(self->node, opening);
    self->link.born = true;
    self->link.rebirth = false;
    self->link.host_visit = self->situation.host_visit;
}

void hf_sp_link_speak(struct hf_sp_uplink *self)
{
    struct hf_sp_link *link = &self->link;
    struct hf_sp_packet packet;

    if (link->inquiry == HF_SP_TO_INQUIRE)
        inquire(self);
    if (!link->up || !has_host(self) || (self->situation.paused && !link->born)) {
        hf_sp_memory_set_goal(&self->memory);
        return;
    }
    if (!link->born && !hf_sp_memory_has_reached_goal(&self->memory))
        return;
    if (!link->born || link->rebirth || link->host_visit != self->situation.host_visit)
        begin_births(self);
    while (hf_sp_link_can_publish(self)) {
        hf_sp_set_all_read(self->node, link->proof.unread == NULL);
        if (!hf_sp_next(self->node, &packet))
            hf_error_set(&link->end, "out of memory");
        else if (packet.verb == HF_SP_NOTHING)
            break;
        else
            publish(self, &packet);
    }
}

/* Another node's message goes as it is. */
static enum hf_status pass_on(struct hf_sp_uplink *self, uint64_t token,
                              const struct hf_record *record, struct hf_error *err)
{
    const uint32_t most = hf_mqtt_uplink_limits(self->mqtt)->max_packet_size;
    const char *fault = hf_topic_name_fault(record->message.topic);

    if (fault != NULL)
        return hf_fail(err, HF_EFORMAT, "the topic cannot be published to: %s", fault);
    if (hf_message_size(&record->message) + PUBLISH_OVERHEAD > most)
        return hf_fail(err, HF_EFORMAT, "packet too large: the limit is %" PRIu32 " bytes", most);
    publish(self, &(struct hf_sp_packet){.message = record->message,
                                         .tokens = &token,
                                         .token_count = record->send_qos > 0});
    return HF_OK;
}

void hf_sp_link_take(struct hf_sp_uplink *self, uint64_t token, const struct hf_record *record)
{
    struct hf_error err = {""};
    const enum hf_status status = hf_is_sparkplug_topic(record->message.topic)
                                      ? pass_on(self, token, record, &err)
                                      : hf_sp_take(self->node, token, record, &err);

    if (status == HF_OK)
        return;
    if (record->send_qos == 0) {
        if (status != HF_ENOTFOUND)
            hf_log_rationed(self->log, &self->warnings, self->now_ms, HF_LOG_WARNING,
                            "connection %s: a QoS 0 message on %.*s was not sent: %s",
                            self->config->name, (int)HF_MIN(record->message.topic.size, 160),
                            (const char *)record->message.topic.data, err.text);
        return;
    }
    const char *reason = status == HF_ENOTFOUND ? "" : err.text;
    const struct ruling ruling = {token,
                                  status == HF_ENOTFOUND ? HF_VERDICT_OK
                                  : status == HF_ENOMEM  ? HF_VERDICT_LATER
                                                         : HF_VERDICT_NEVER,
                                  strlen(reason) + 1};
    hf_buffer_put(&self->link.rulings, &ruling, sizeof ruling);
    hf_buffer_put(&self->link.rulings, reason, ruling.reason_size);
    if (self->link.rulings.failed)
        hf_error_set(&self->link.end, "out of memory");
}

static void give_rulings(struct hf_sp_uplink *self)
{
    struct hf_scanner scanner = {.rest = hf_buffer_bytes(&self->link.rulings)};
    struct ruling ruling;

    while (scanner.rest.size > 0 && !self->link.rulings.failed) {
        memcpy(&ruling, hf_scan_bytes(&scanner, sizeof ruling).data, sizeof ruling);
        self->events.verdict(self->events.context, ruling.token, ruling.verdict,
                             (const char *)hf_scan_bytes(&scanner, ruling.reason_size).data);
    }
    hf_buffer_clear(&self->link.rulings);
}

/* With one server there is nowhere better to wait. */
static int64_t walk_due_ms(const struct hf_sp_uplink *self)
{
    if (!self->link.up || has_host(self) || (!self->link.born && self->config->address_count == 1))
        return HF_NEVER;
    return self->situation.host == HF_HOST_UNHEARD ? self->link.up_ms + STATE_WAIT_MS : 0;
}

static int64_t ruling_due_ms(const struct hf_sp_link *link)
{
    return link->inquiry == HF_SP_NO_INQUIRY ? hf_sp_proof_due_ms(&link->proof) : HF_NEVER;
}

void hf_sp_link_tend(struct hf_sp_uplink *self)
{
    struct hf_sp_link *link = &self->link;

    /* Once a record is settled, nothing else remembers its values. */
    if (ruling_due_ms(link) <= self->now_ms)
        hf_sp_memory_save(&self->memory);
    give_rulings(self);
    while (link->end.text[0] == '\0' && ruling_due_ms(link) <= self->now_ms)
        hf_sp_echo_rule_on_first(self);
    if (link->inquiry == HF_SP_INQUIRED && self->now_ms - link->inquired_ms >= INQUIRY_WAIT_MS)
        hf_sp_echo_end_inquiry(self, "the server neither echoes nor acknowledges");
    if (walk_due_ms(self) <= self->now_ms)
        hf_error_set(&link->end, "primary host %s %s on this server", self->config->primary_host,
                     self->situation.host == HF_HOST_UNHEARD ? "has no STATE" : "is offline");
    if (link->end.text[0] == '\0')
        return;
    const struct hf_error cause = link->end;
    hf_mqtt_uplink_move_on(self->mqtt);
    hf_sp_link_reset(self);
    self->events.down(self->events.context, HF_BLAME_NONE, cause.text);
}

int64_t hf_sp_link_due_ms(const struct hf_sp_uplink *self)
{
    const struct hf_sp_link *link = &self->link;
    const int64_t proof_ms = ruling_due_ms(link);
    const int64_t walk_ms = walk_due_ms(self);
    const int64_t held_ms = hf_sp_link_can_publish(self) ? hf_sp_due_ms(self->node) : HF_NEVER;

    if (link->rulings.size > 0 || link->end.text[0] != '\0')
        return 0;
    return HF_MIN(proof_ms, HF_MIN(walk_ms, held_ms));
}
