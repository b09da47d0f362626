/* Rules as wholes, and how they fit the connections and gates. */
#include <string.h>

#include "fingerprint.h"
#include "holdfast/sql.h"
#include "rules.h"

#define MAX_RULES 10000

static enum hf_status blame(const struct hf_rule_block *block, struct hf_place place,
                            enum hf_status status, struct hf_error *err)
{
    hf_error_set(err, "rule %s: %s", block->rule.name, err->text);
    return hf_place_error(place, status, err);
}

static enum hf_status find_connection(struct hf_block *blocks, struct hf_action_config *action,
                                      struct hf_error *err)
{
    for (struct hf_block *block = blocks; block != NULL; block = block->next) {
        if (strcmp(block->connection.name, action->target) == 0) {
            block->connection.fed_by_rule = true;
            return HF_OK;
        }
        action->connection++;
    }
    return hf_fail(err, HF_EINVAL, "to: there is no connection %s", action->target);
}

static enum hf_status find_gate(const struct hf_block *blocks, const char *name,
                                struct hf_error *err)
{
    enum hf_status status = hf_fail(err, HF_EINVAL, "open: no connection has a gate %s", name);

    for (const struct hf_block *block = blocks; block != NULL; block = block->next) {
        for (size_t i = 0; i < block->connection.gate_count; i++) {
            if (strcmp(block->connection.gates[i].name, name) == 0) {
                block->connection.gates[i].opened_by_rule = true;
                status = HF_OK;
            }
        }
    }
    return status;
}

static enum hf_status complete_action(struct hf_action_config *action, const struct hf_query *query,
                                      struct hf_block *blocks, struct hf_error *err)
{
    if (action->kind == HF_ACTION_OPEN)
        return find_gate(blocks, action->target, err);
    const enum hf_status status =
        action->kind == HF_ACTION_TO ? find_connection(blocks, action, err) : HF_OK;
    return status == HF_OK ? hf_query_vet_output(query, action->topic, err) : status;
}

static enum hf_status check_lines(const struct hf_config *config, const struct hf_rule_config *rule,
                                  struct hf_error *err)
{
    if (config->rule_count == MAX_RULES)
        return hf_fail(err, HF_EINVAL, "there are more than %d rules", MAX_RULES);
    for (size_t i = 0; i < config->rule_count; i++) {
        if (strcmp(config->rules[i].name, rule->name) == 0)
            return hf_fail(err, HF_EINVAL, "duplicate name");
    }
    if (rule->pattern_count == 0)
        return hf_fail(err, HF_EINVAL, "it has no on line");
    return rule->sql != NULL ? HF_OK : hf_fail(err, HF_EINVAL, "it has no sql line");
}

static enum hf_status complete_rule(struct hf_arena *arena, struct hf_rule_block *block,
                                    struct hf_block *blocks, struct hf_sql *sql,
                                    struct hf_error *err)
{
    struct hf_rule_config *rule = &block->rule;
    struct hf_query *query = NULL;
    enum hf_status status;

    if ((status = check_lines(&arena->config, rule, err)) != HF_OK)
        return blame(block, block->uses[HF_ROW_RULE].place, status, err);
    if ((status = hf_query_new(sql, rule, &query, err)) != HF_OK)
        return blame(block, block->uses[HF_ROW_SQL].place,
                     hf_fail(err, status, "sql: %s", err->text), err);
    for (size_t i = 0; status == HF_OK && i < rule->action_count; i++) {
        status = complete_action(&rule->actions[i], query, blocks, err);
        if (status != HF_OK)
            status = blame(block, block->action_places[i], status, err);
    }
    hf_query_free(query);
    for (size_t i = 0; i < HF_RULE_ROWS; i++)
        rule->fingerprint = hf_digest_add(rule->fingerprint,
                                          (struct hf_bytes){(const uint8_t *)&block->uses[i].digest,
                                                            sizeof block->uses[i].digest});
    if (status == HF_OK && rule->action_count == 0)
        status = hf_add_remark(arena, block->uses[HF_ROW_RULE].place, "rule",
                               "it only counts, since it has no to, publish or open line", err);
    return status;
}

static enum hf_status remark_on_gates(struct hf_arena *arena, const struct hf_block *block,
                                      struct hf_error *err)
{
    const struct hf_connection_config *connection = &block->connection;
    enum hf_status status = HF_OK;
    struct hf_error remark;

    for (size_t i = 0; status == HF_OK && i < connection->gate_count; i++) {
        hf_error_set(&remark, "no rule opens its gate %s, so all that it holds is discarded",
                     connection->gates[i].name);
        if (!connection->gates[i].opened_by_rule)
            status = hf_add_remark(arena, block->place, "connection", remark.text, err);
    }
    if (status == HF_OK && connection->ungated_count > 0 && connection->gate_count == 0)
        status = hf_add_remark(arena, block->place, "connection",
                               "gate_except has no effect without a gate line", err);
    return status;
}

enum hf_status hf_complete_rules(struct hf_arena *arena, struct hf_rule_block *rules,
                                 struct hf_block *blocks, struct hf_error *err)
{
    struct hf_config *config = &arena->config;
    struct hf_sql *sql = hf_sql_new();
    size_t count = 0;

    for (const struct hf_rule_block *block = rules; block != NULL; block = block->next)
        count++;
    config->rules = hf_arena_zeroes(arena, count * sizeof *config->rules);

    enum hf_status status = sql != NULL && config->rules != NULL ? HF_OK : hf_fail_memory(err);
    for (struct hf_rule_block *block = rules; status == HF_OK && block != NULL;
         block = block->next) {
        status = complete_rule(arena, block, blocks, sql, err);
        config->rules[config->rule_count++] = block->rule;
    }
    hf_sql_free(sql);
    for (const struct hf_block *block = blocks; status == HF_OK && block != NULL;
         block = block->next)
        status = remark_on_gates(arena, block, err);
    return status;
}
