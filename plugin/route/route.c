/* Journaling a message: its copies for the topic lines, and what the rules make of it. */
#include "holdfast/retention.h"
#include "holdfast/topic.h"
#include "internal.h"
#include "lines.h"

/* Gives the record its upstream topic, and returns its lane. */
static enum hf_lane address(struct hf_outlet *outlet, struct hf_record *record)
{
    const struct hf_bytes local = record->message.topic;
    const struct hf_topic_config *line = outlet->remapping;

    if (line != NULL)
        record->message.topic =
            hf_swap_prefix(local, line->local_prefix, line->remote_prefix, &outlet->topic);
    if (record->message.topic.size == 0 || record->message.topic.size > HF_TOPIC_MAX) {
        record->message.topic = local;
        record->reason = hf_bytes_of("the prefixes make its topic empty or too long");
        return HF_LANE_PARKED;
    }
    return outlet->config != NULL ? hf_lane_by_priority(outlet->config, local) : HF_LANE_NORMAL;
}

static enum hf_status add_copy(struct hf_route *route, struct hf_outlet *outlet,
                               struct hf_record record, struct hf_error *err)
{
    const struct hf_route_sink *sink = &route->setup.sink;
    const enum hf_lane lane = address(outlet, &record);
    struct hf_gate *gate = outlet->exempt || lane == HF_LANE_PARKED ? NULL : outlet->gate;

    if (outlet->remapping != NULL && outlet->topic.failed)
        return hf_fail_memory(err);
    if (gate != NULL && hf_job_need_gates(&route->job, route->setup.gates, err) != HF_OK)
        return HF_ENOMEM;

    const bool passes = gate == NULL || hf_gate_is_open(gate, record.accepted);
    if (outlet->qos == 0) {
        if (passes && lane != HF_LANE_PARKED)
            outlet->relayed = record.message;
        return HF_OK;
    }
    if (passes)
        sink->arriving(sink->context, (size_t)(outlet - route->outlets));
    const bool held = gate != NULL && hf_gate_draft_holding(gate, record.accepted);
    record.send_qos = outlet->qos;
    if (outlet->config != NULL)
        hf_retention_note(route->setup.journal, outlet->queues[lane], &record);
    hf_load_add(&route->job.load, held ? gate->held : outlet->queues[lane], &record);
    return HF_OK;
}

static enum hf_status add_copies(struct hf_route *route, const struct hf_arrival *arrival,
                                 struct hf_error *err)
{
    enum hf_status status = HF_OK;

    route->job.last_id.serial++;
    const struct hf_record record = {
        .message = arrival->message, .id = route->job.last_id, .accepted = arrival->time};
    for (size_t i = 0; status == HF_OK && i < route->touched_count; i++) {
        if (route->touched[i]->wanted)
            status = add_copy(route, route->touched[i], record, err);
    }
    return status;
}

/* Rules come first, so that a message which opens a gate passes it. */
enum hf_status hf_route_draft(struct hf_route *route, const struct hf_arrival *arrival,
                              struct hf_error *err)
{
    struct hf_job *job = &route->job;
    enum hf_status status = HF_OK;

    for (size_t i = 0; i < route->touched_count; i++)
        route->touched[i]->relayed.topic.size = 0;
    for (size_t i = 0; status == HF_OK && i < route->rule_count; i++)
        status = hf_rules_run(route->setup.rules, route->rules[i], arrival, &job->effects, err);
    if (status == HF_OK)
        status = hf_job_add_effects(job, route, arrival, arrival->time, err);
    if (status == HF_OK)
        status = add_copies(route, arrival, err);
    return status;
}

static enum hf_status take(struct hf_route *route, const struct hf_arrival *arrival,
                           bool acknowledged, struct hf_error *err)
{
    const struct hf_route_sink *sink = &route->setup.sink;
    struct hf_rules *rules = route->setup.rules;

    if (route->rule_count > 0)
        hf_rules_lock(rules);
    const enum hf_status status = hf_job_finish(
        &route->job, &route->setup, hf_route_draft(route, arrival, err), acknowledged, err);
    /* A refused message that the publisher will send again takes effect then. */
    const bool final = status == HF_OK || arrival->message.qos == 0;

    for (size_t i = 0; i < route->rule_count; i++) {
        if (status == HF_OK)
            hf_rules_count(rules, route->rules[i], arrival->message.topic);
        if (final && status != HF_ENOMEM)
            hf_rules_remember(rules, route->rules[i], arrival);
    }
    if (route->rule_count > 0)
        hf_rules_unlock(rules);
    hf_job_clear(&route->job);
    for (size_t i = 0; final && i < route->touched_count; i++) {
        const struct hf_outlet *outlet = route->touched[i];
        if (outlet->relayed.topic.size > 0)
            sink->relay(sink->context, (size_t)(outlet - route->outlets), &outlet->relayed);
    }
    return status;
}

enum hf_status hf_route_take(struct hf_route *route, const struct hf_arrival *arrival,
                             struct hf_error *err)
{
    return take(route, arrival, arrival->message.qos > 0, err);
}

static enum hf_status bring_down(struct hf_route *route, const struct hf_connection_config *from,
                                 const struct hf_message *message, struct hf_error *err)
{
    struct hf_arrival local = {.message = *message, .time = hf_moment_now()};
    const int qos = hf_localize(from, HF_DOWNWARDS, &local.message.topic, &route->local_topic);

    if (route->local_topic.failed)
        return hf_fail_memory(err);
    if (qos < 0 || hf_topic_name_fault(local.message.topic) != NULL)
        return HF_ENOTFOUND;
    hf_route_find(route, local.message.topic, from->name);

    const size_t here = route->outlet_count - 1;
    const bool goes_on = route->wanted_count + route->rule_count > 0;
    hf_route_choose(route, &route->outlets[here], (uint8_t)qos);

    /* Left unacknowledged, it would come again for ever, and keep all later ones out. */
    const enum hf_status status = take(route, &local, false, err);
    if (status == HF_EFULL && !goes_on &&
        hf_journal_is_too_small(route->setup.journal, &local.message) &&
        route->setup.sink.relay(route->setup.sink.context, here, &local.message))
        return HF_OK;
    return status;
}

/* A retained message that is still queued will replace upstream the one that has come down, as
 * after every outage. It is given again here, so that both sides end with the same value. With a
 * primary host, what is queued may have gone up before. */
enum hf_status hf_route_take_inbound(struct hf_route *route,
                                     const struct hf_connection_config *from,
                                     const struct hf_message *message, struct hf_error *err)
{
    enum hf_status status = bring_down(route, from, message, err);
    struct hf_record queued;

    if (status != HF_OK || !message->retain || from->primary_host != NULL)
        return status;

    struct hf_reader *reader =
        hf_retention_read_queued(route->setup.journal, from->name, message->topic, &queued);
    if (reader != NULL && !hf_bytes_equal(queued.message.payload, message->payload))
        status = bring_down(route, from, &queued.message, err);
    hf_reader_free(reader);
    return status;
}
