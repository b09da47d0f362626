#include "holdfast/topic.h"
#include "sparkplug_state.h"

static const char *topic_of(const struct hf_sp_uplink *self, enum hf_sp_topic topic)
{
    return (const char *)self->topics[topic].data;
}

static uint64_t address_bit(const struct hf_sp_uplink *self)
{
    return UINT64_C(1) << hf_mqtt_uplink_address(self->mqtt) % 64;
}

void hf_sp_echo_hear(struct hf_sp_uplink *self, const struct hf_message *echo)
{
    self->memory.echoing |= address_bit(self);
    self->remarks.unchecked.text[0] = '\0';
    hf_sp_proof_echoed(&self->link.proof, echo, self->now_ms);
}

void hf_sp_echo_end_inquiry(struct hf_sp_uplink *self, const char *refusal)
{
    const struct hf_sparkplug_config *ids = &self->config->sparkplug;

    if (refusal == NULL) {
        self->memory.writable |= address_bit(self);
        hf_error_set(&self->link.end, "the server echoes nothing, so the node ended its session to "
                                      "learn whether it may publish there; it may");
    } else {
        hf_error_set(&self->link.end, "%s; its ACL must let this client publish on %s%s/+/%s/#",
                     refusal, HF_SPARKPLUG_PREFIX, ids->group, ids->node);
    }
}

static void stop_echoes(struct hf_sp_uplink *self)
{
    self->link.proof.wants_echoes = false;
    for (enum hf_sp_topic topic = HF_SP_BIRTH_ECHO; topic <= HF_SP_DATA_ECHO; topic++)
        hf_mqtt_uplink_unsubscribe(self->mqtt, topic_of(self, topic));
}

/* A server that has never echoed may only be denying this client the reading of its own topics. */
static void do_without_echoes(struct hf_sp_uplink *self)
{
    struct hf_error *remark = &self->remarks.unchecked;

    stop_echoes(self);
    if (remark->text[0] != '\0')
        return;
    hf_error_set(remark,
                 "the server does not echo %s, so data that its ACL denies would be lost unseen; "
                 "let this client read its own topics, or set sparkplug_echo none",
                 topic_of(self, HF_SP_BIRTH_ECHO));
    hf_log(self->log, HF_LOG_WARNING, "connection %s: %s", self->config->name, remark->text);
}

/* A first DDATA that came back does not speak for one behind it that has not. */
static bool all_read_are_echoed(const struct hf_sp_proof *proof)
{
    for (const struct hf_sp_sent *sent = proof->first; sent != proof->unread; sent = sent->next) {
        if (hf_sp_proof_lacks_echo(proof, sent))
            return false;
    }
    return true;
}

void hf_sp_echo_rule_on_first(struct hf_sp_uplink *self)
{
    struct hf_sp_link *link = &self->link;
    const struct hf_sp_sent *sent = link->proof.first;
    const enum hf_echo wanted = self->config->sparkplug.echo;
    struct hf_error reason = {""};

    if (hf_sp_proof_lacks_echo(&link->proof, sent) && wanted != HF_ECHO_ALL &&
        (self->memory.echoing & address_bit(self)) == 0) {
        if (link->reports_refusals && (self->memory.writable & address_bit(self)) == 0) {
            link->inquiry = HF_SP_TO_INQUIRE;
            return;
        }
        do_without_echoes(self);
    }

    const bool lost = sent->orphaned || hf_sp_proof_lacks_echo(&link->proof, sent);
    const enum hf_sp_topic topic = sent->verb == HF_SP_NBIRTH ? HF_SP_BIRTH_ECHO
                                   : sent->orphaned           ? HF_SP_DEVICE_ECHO
                                                              : HF_SP_DATA_ECHO;
    if (lost)
        hf_error_set(&reason,
                     "the server read a message on %s and did not echo it; its ACL must let this "
                     "client publish and read there, unless sparkplug_echo is none",
                     topic_of(self, topic));
    if (lost && sent->verb == HF_SP_NBIRTH) {
        link->end = reason;
        return;
    }
    if (sent->verb == HF_SP_DBIRTH)
        hf_sp_tell_birth_fate(self->node, sent->slot,
                              lost ? HF_SP_BIRTH_DISCARDED : HF_SP_BIRTH_TAKEN);
    if (lost) {
        hf_sp_proof_mark_gap(&link->proof);
        link->rebirth |= !sent->behind_gap;
        link->echo_failed = true;
    } else if (sent->behind_gap) {
        hf_error_set(&reason, "the server discarded an earlier message, which left a gap in seq");
    }
    for (size_t i = 0; i < sent->token_count; i++)
        self->events.verdict(self->events.context, sent->tokens[i],
                             lost               ? HF_VERDICT_AMONG
                             : sent->behind_gap ? HF_VERDICT_LATER
                                                : HF_VERDICT_OK,
                             reason.text);
    if (sent->verb == HF_SP_DDATA && link->proof.wants_echoes && wanted == HF_ECHO_FIRST &&
        !link->echo_failed && all_read_are_echoed(&link->proof))
        stop_echoes(self);
    hf_sp_proof_drop_first(&link->proof);
}
