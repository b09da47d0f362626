/* Turning the effects of rules into records, for a new message and for one that a rule parked. */
#include <stdlib.h>
#include <string.h>

#include "holdfast/properties.h"
#include "holdfast/random.h"
#include "internal.h"

/* A parked message keeps its publisher in these user properties, for when it is tried again. */
#define CLIENTID_PROPERTY "hf-clientid"
#define USERNAME_PROPERTY "hf-username"

void hf_job_clear(struct hf_job *job)
{
    hf_load_clear(&job->load);
    hf_buffer_clear(&job->effects);
    hf_buffer_clear(&job->properties);
}

void hf_job_free(struct hf_job *job)
{
    hf_load_free(&job->load);
    hf_buffer_free(&job->effects);
    hf_buffer_free(&job->properties);
    hf_buffer_free(&job->scratch);
}

enum hf_status hf_job_need_gates(struct hf_job *job, struct hf_gates *gates, struct hf_error *err)
{
    const enum hf_status status = job->has_gates ? HF_OK : hf_gates_begin(gates, err);

    job->has_gates = status == HF_OK;
    return status;
}

/* The message's own, less any that would pass for ours, and then ours. */
static void put_parked_properties(struct hf_buffer *out, const struct hf_arrival *arrival)
{
    struct hf_scanner own = {.rest = arrival->message.properties};

    for (struct hf_property property; hf_property_next(&own, &property);) {
        if (!hf_property_is_user(&property, CLIENTID_PROPERTY) &&
            !hf_property_is_user(&property, USERNAME_PROPERTY))
            hf_property_put(out, &property);
    }
    hf_property_put_user(out, CLIENTID_PROPERTY, arrival->clientid);
    hf_property_put_user(out, USERNAME_PROPERTY, arrival->username);
}

static struct hf_record new_record(struct hf_job *job, const struct hf_arrival *arrival)
{
    job->last_id.serial++;
    return (struct hf_record){.id = job->last_id, .accepted = arrival->time, .send_qos = 1};
}

static enum hf_status add_parked(struct hf_job *job, struct hf_journal *journal,
                                 const struct hf_arrival *arrival, const struct hf_effect *effect,
                                 struct hf_error *err)
{
    struct hf_record record = new_record(job, arrival);
    struct hf_queue *queue = NULL;

    if (job->properties.size == 0)
        put_parked_properties(&job->properties, arrival);
    if (job->properties.failed)
        return hf_fail_memory(err);
    record.message = arrival->message;
    record.message.properties = hf_buffer_bytes(&job->properties);
    record.reason = effect->payload;

    const enum hf_status status =
        hf_journal_queue(journal, hf_rule_parks_in(effect->rule), HF_LANE_PARKED, &queue, err);
    if (status == HF_OK)
        hf_load_add(&job->load, queue, &record);
    return status;
}

/* Each resend of a stamped message gives its rows the same ids, so a database gets them once. */
static void name_after_stamp(struct hf_record *row, const struct hf_message *message,
                             const struct hf_rule_config *rule, uint64_t number)
{
    struct hf_bytes stamp;

    if (hf_property_find_user(message->properties, HF_STAMP_ID, &stamp))
        row->id = (struct hf_message_id){
            hf_bytes_hash(stamp, hf_bytes_hash(hf_bytes_of(rule->name), 0)), number};
}

static void add_row(struct hf_job *job, const struct hf_route *route,
                    const struct hf_arrival *arrival, const struct hf_effect *effect,
                    uint64_t number)
{
    const size_t index =
        effect->action->kind == HF_ACTION_TO ? effect->action->connection : route->outlet_count - 1;
    const struct hf_outlet *outlet = &route->outlets[index];
    const enum hf_lane lane = outlet->config != NULL
                                  ? hf_route_lane(outlet->config, effect->topic, &job->scratch)
                                  : HF_LANE_NORMAL;
    struct hf_record record = new_record(job, arrival);

    record.message =
        (struct hf_message){.topic = effect->topic, .payload = effect->payload, .qos = 1};
    name_after_stamp(&record, &arrival->message, effect->rule, number);
    route->setup.sink.arriving(route->setup.sink.context, index);
    hf_load_add(&job->load, outlet->queues[lane], &record);
}

enum hf_status hf_job_add_effects(struct hf_job *job, const struct hf_route *route,
                                  const struct hf_arrival *arrival, struct hf_moment now,
                                  struct hf_error *err)
{
    const struct hf_route_setup *setup = &route->setup;
    struct hf_scanner effects = {.rest = hf_buffer_bytes(&job->effects)};
    struct hf_effect effect;
    uint64_t rows = 0;
    enum hf_status status = HF_OK;

    while (status == HF_OK && hf_rules_next_effect(setup->rules, &effects, &effect)) {
        if (effect.action == NULL)
            status = add_parked(job, setup->journal, arrival, &effect, err);
        else if (effect.action->kind != HF_ACTION_OPEN)
            add_row(job, route, arrival, &effect, rows++);
        else if ((status = hf_job_need_gates(job, setup->gates, err)) == HF_OK)
            hf_gates_draft_opening(setup->gates, effect.action->target, now);
    }
    return status;
}

enum hf_status hf_job_finish(struct hf_job *job, const struct hf_route_setup *setup,
                             enum hf_status status, bool acknowledged, struct hf_error *err)
{
    if (job->has_gates)
        hf_gates_add_notes(setup->gates, &job->load);
    if (status == HF_OK)
        status = hf_load_write(&job->load, setup->journal, acknowledged, err);
    if (job->has_gates)
        hf_gates_end(setup->gates, status == HF_OK);
    job->has_gates = false;
    return status;
}

/* *value stays NULL if there is none. False when out of memory. */
static bool copy_user_property(struct hf_bytes properties, const char *name, char **value)
{
    struct hf_bytes found;

    if (!hf_property_find_user(properties, name, &found))
        return true;
    *value = strndup((const char *)found.data, found.size);
    return *value != NULL;
}

static enum hf_status run_again(const struct hf_route *route, size_t rule,
                                const struct hf_arrival *arrival, const struct hf_append *parked,
                                struct hf_error *err)
{
    const struct hf_route_setup *setup = &route->setup;
    struct hf_job job = {.last_id.origin = hf_random_seed()};

    hf_rules_lock(setup->rules);
    enum hf_status status = hf_rules_run(setup->rules, rule, arrival, &job.effects, err);
    if (status == HF_OK)
        status = hf_job_add_effects(&job, route, arrival, hf_moment_now(), err);
    if (job.load.count > 0)
        hf_load_set_source(&job.load, parked->source, parked->source_position);
    status = hf_job_finish(&job, setup, status, false, err);
    if (status == HF_OK) {
        hf_queue_settle(parked->source, parked->source_position,
                        hf_message_size(&parked->record->message), HF_FATE_TRANSFERRED);
        hf_rules_count(setup->rules, rule, arrival->message.topic);
        if (hf_rules_has_failed(setup->rules, rule))
            status = HF_EFORMAT;
    }
    hf_rules_unlock(setup->rules);
    hf_job_free(&job);
    return status;
}

enum hf_status hf_route_retry(const struct hf_route *route, const struct hf_append *parked,
                              struct hf_error *err)
{
    const struct hf_config *config = route->setup.config;
    const struct hf_message *message = &parked->record->message;
    const struct hf_bytes name = hf_rule_that_parked(parked->record);
    char *clientid = NULL;
    char *username = NULL;
    size_t rule = 0;

    while (rule < config->rule_count &&
           !hf_bytes_equal(name, hf_bytes_of(config->rules[rule].name)))
        rule++;
    if (rule == config->rule_count)
        return HF_ENOTFOUND;

    const bool copied = copy_user_property(message->properties, CLIENTID_PROPERTY, &clientid) &&
                        copy_user_property(message->properties, USERNAME_PROPERTY, &username);
    const struct hf_arrival arrival = {*message, clientid, username, parked->record->accepted};
    enum hf_status status;

    if (copied)
        status = run_again(route, rule, &arrival, parked, err);
    else
        status = hf_fail_memory(err);
    free(clientid);
    free(username);
    return status;
}
