#include "holdfast/rules.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "holdfast/sql.h"

#define MAX_EFFECTS 100000
#define MAX_EFFECT_MIB 16
#define REASON_START "rule "
#define REASON_MIDDLE " cannot read it: "

/* What outlives a reload. */
struct memory {
    unsigned users;
    uint64_t matched;
    uint64_t produced;
    uint64_t failed;
    char *last_error;
    struct hf_latest *latest;
};

struct rule {
    const struct hf_rule_config *config;
    struct hf_query *query;
    struct memory *memory;
    size_t rows; /* Of the last run, as is the cause of its failure. */
    char *cause;
};

struct hf_rules {
    const struct hf_log *log;
    struct hf_log_ration failure_lines;
    struct hf_sql *sql;
    struct hf_buffer row;
    struct hf_buffer topic;
    pthread_mutex_t lock;
    pthread_mutex_t figures_lock; /* Never held across a write to the disk, as the other is. */
    size_t count;
    struct rule rules[];
};

static struct memory *find_memory(const struct hf_rules *previous,
                                  const struct hf_rule_config *config)
{
    for (size_t i = 0; previous != NULL && i < previous->count; i++) {
        if (previous->rules[i].config->fingerprint == config->fingerprint)
            return previous->rules[i].memory;
    }
    return calloc(1, sizeof(struct memory));
}

static enum hf_status add_rule(struct hf_rules *rules, const struct hf_rule_config *config,
                               const struct hf_rules *previous, struct hf_error *err)
{
    struct memory *memory = find_memory(previous, config);

    if (memory == NULL)
        return hf_fail_memory(err);
    memory->users++;
    struct rule *rule = &rules->rules[rules->count++];
    *rule = (struct rule){.config = config, .memory = memory};
    return hf_query_new(rules->sql, config, &rule->query, err);
}

enum hf_status hf_rules_new(const struct hf_config *config, const struct hf_rules *previous,
                            const struct hf_log *log, struct hf_rules **out, struct hf_error *err)
{
    struct hf_rules *rules = calloc(1, sizeof *rules + config->rule_count * sizeof(struct rule));

    if (rules == NULL)
        return hf_fail_memory(err);
    rules->log = log;
    rules->sql = hf_sql_new();
    pthread_mutex_init(&rules->lock, NULL);
    pthread_mutex_init(&rules->figures_lock, NULL);

    enum hf_status status = rules->sql != NULL ? HF_OK : hf_fail_memory(err);
    for (size_t i = 0; status == HF_OK && i < config->rule_count; i++)
        status = add_rule(rules, &config->rules[i], previous, err);
    if (status == HF_OK)
        *out = rules;
    else
        hf_rules_free(rules);
    return status;
}

void hf_rules_free(struct hf_rules *rules)
{
    if (rules == NULL)
        return;
    for (size_t i = 0; i < rules->count; i++) {
        struct memory *memory = rules->rules[i].memory;

        hf_query_free(rules->rules[i].query);
        free(rules->rules[i].cause);
        if (--memory->users == 0) {
            hf_latest_free(memory->latest);
            free(memory->last_error);
            free(memory);
        }
    }
    hf_sql_free(rules->sql);
    hf_buffer_free(&rules->row);
    hf_buffer_free(&rules->topic);
    pthread_mutex_destroy(&rules->lock);
    pthread_mutex_destroy(&rules->figures_lock);
    free(rules);
}

void hf_rules_lock(struct hf_rules *rules)
{
    pthread_mutex_lock(&rules->lock);
}

void hf_rules_unlock(struct hf_rules *rules)
{
    pthread_mutex_unlock(&rules->lock);
}

/* An effect is varints and bytes: rule, action (their count for none), and two sized strings. */
static void put_effect(struct hf_buffer *effects, size_t rule, size_t action, struct hf_bytes topic,
                       struct hf_bytes payload)
{
    hf_buffer_put_varint(effects, rule);
    hf_buffer_put_varint(effects, action);
    hf_buffer_put_varint(effects, topic.size);
    hf_buffer_put_bytes(effects, topic);
    hf_buffer_put_varint(effects, payload.size);
    hf_buffer_put_bytes(effects, payload);
}

bool hf_rules_next_effect(const struct hf_rules *rules, struct hf_scanner *effects,
                          struct hf_effect *effect)
{
    if (effects->rest.size == 0)
        return false;
    effect->rule = rules->rules[hf_scan_varint(effects)].config;
    const uint64_t action = hf_scan_varint(effects);
    effect->action = action < effect->rule->action_count ? &effect->rule->actions[action] : NULL;
    effect->topic = hf_scan_bytes(effects, hf_scan_varint(effects));
    effect->payload = hf_scan_bytes(effects, hf_scan_varint(effects));
    return true;
}

struct run {
    struct hf_rules *rules;
    size_t index;
    struct hf_buffer *effects;
    size_t start;
    size_t effect_count;
};

static enum hf_status add_message(struct run *run, size_t action, struct hf_error *err)
{
    struct hf_rules *rules = run->rules;
    const struct rule *rule = &rules->rules[run->index];
    enum hf_status status = HF_OK;

    if (rules->row.size == 0)
        status = hf_query_put_row(rule->query, &rules->row, err);
    hf_buffer_clear(&rules->topic);
    if (status == HF_OK)
        status = hf_query_put_topic(rule->query, rule->config->actions[action].topic, &rules->topic,
                                    err);
    if (status != HF_OK)
        return status;
    put_effect(run->effects, run->index, action, hf_buffer_bytes(&rules->topic),
               hf_buffer_bytes(&rules->row));
    if (++run->effect_count > MAX_EFFECTS ||
        run->effects->size - run->start > (size_t)MAX_EFFECT_MIB << 20)
        return hf_fail(err, HF_EFORMAT, "it would give more than %d messages or %d MiB",
                       MAX_EFFECTS, MAX_EFFECT_MIB);
    return HF_OK;
}

static enum hf_status take_row(void *context, struct hf_error *err)
{
    struct run *run = context;
    struct rule *rule = &run->rules->rules[run->index];
    enum hf_status status = HF_OK;

    hf_buffer_clear(&run->rules->row);
    for (size_t i = 0; status == HF_OK && i < rule->config->action_count; i++) {
        if (rule->config->actions[i].kind != HF_ACTION_OPEN)
            status = add_message(run, i, err);
        else if (rule->rows == 0)
            put_effect(run->effects, run->index, i, (struct hf_bytes){0}, (struct hf_bytes){0});
    }
    rule->rows++;
    return status;
}

enum hf_status hf_rules_run(struct hf_rules *rules, size_t index, const struct hf_arrival *arrival,
                            struct hf_buffer *effects, struct hf_error *err)
{
    struct rule *rule = &rules->rules[index];
    struct run run = {rules, index, effects, effects->size, 0};

    rule->rows = 0;
    free(rule->cause);
    rule->cause = NULL;

    const enum hf_status status =
        hf_query_run(rule->query, arrival, rule->memory->latest, take_row, &run, err);
    if (status == HF_EFORMAT) {
        hf_make_printable(err->text);
        rule->rows = 0;
        rule->cause = strdup(err->text);
        hf_error_set(err, REASON_START "%s" REASON_MIDDLE "%s", rule->config->name, err->text);
        hf_make_printable(err->text);
        effects->size = run.start;
        put_effect(effects, index, rule->config->action_count, arrival->message.topic,
                   hf_bytes_of(err->text));
    }
    return effects->failed || (status != HF_OK && rule->cause == NULL) ? hf_fail_memory(err)
                                                                       : HF_OK;
}

bool hf_rules_has_failed(const struct hf_rules *rules, size_t index)
{
    return rules->rules[index].cause != NULL;
}

void hf_rules_count(struct hf_rules *rules, size_t index, struct hf_bytes topic)
{
    const struct rule *rule = &rules->rules[index];
    struct memory *memory = rule->memory;

    pthread_mutex_lock(&rules->figures_lock);
    memory->matched++;
    memory->produced += rule->rows;
    if (rule->cause != NULL) {
        memory->failed++;
        free(memory->last_error);
        memory->last_error = strdup(rule->cause);
    }
    pthread_mutex_unlock(&rules->figures_lock);
    if (rule->cause != NULL)
        hf_log_rationed(rules->log, &rules->failure_lines, hf_clock_ms(), HF_LOG_WARNING,
                        "rule %s parked a message on %.*s in %s: %s", rule->config->name,
                        (int)HF_MIN(topic.size, 200), (const char *)topic.data,
                        hf_rule_parks_in(rule->config), rule->cause);
}

void hf_rules_remember(struct hf_rules *rules, size_t index, const struct hf_arrival *arrival)
{
    const struct rule *rule = &rules->rules[index];

    if (rule->cause == NULL && hf_query_reads_latest(rule->query))
        hf_latest_put(&rule->memory->latest, arrival);
}

void hf_rules_figures(struct hf_rules *rules, size_t index, struct hf_rule_figures *figures)
{
    const struct memory *memory = rules->rules[index].memory;

    pthread_mutex_lock(&rules->figures_lock);
    figures->matched = memory->matched;
    figures->produced = memory->produced;
    figures->failed = memory->failed;
    hf_error_set(&figures->last_error, "%s", memory->last_error != NULL ? memory->last_error : "");
    pthread_mutex_unlock(&rules->figures_lock);
}

const char *hf_rule_parks_in(const struct hf_rule_config *rule)
{
    for (size_t i = 0; i < rule->action_count; i++) {
        if (rule->actions[i].kind == HF_ACTION_TO)
            return rule->actions[i].target;
    }
    return HF_RULES_CONNECTION;
}

struct hf_bytes hf_rule_that_parked(const struct hf_record *record)
{
    struct hf_scanner reason = {.rest = record->reason};

    if (!hf_bytes_equal(hf_scan_bytes(&reason, strlen(REASON_START)), hf_bytes_of(REASON_START)))
        return (struct hf_bytes){0};
    const uint8_t *end =
        memmem(reason.rest.data, reason.rest.size, REASON_MIDDLE, strlen(REASON_MIDDLE));
    return hf_scan_bytes(&reason, end != NULL ? (size_t)(end - reason.rest.data) : 0);
}
