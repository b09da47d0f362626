#include "rules.h"

#include <string.h>
#include <strings.h>

#include "holdfast/sql.h"
#include "holdfast/topic.h"
#include "holdfast/values.h"
#include "names.h"
#include "topics.h"

#define MAX_NAME 128
#define MAX_ACTIONS 64
#define MAX_GATES 64

static enum hf_status take_name(struct hf_setting *setting, char **name, struct hf_error *err)
{
    const struct hf_bytes word = hf_take_word(&setting->rest);

    *name = hf_arena_printf(setting->arena, "%.*s", HF_BYTES_ARG(word));
    if (*name == NULL)
        return hf_fail_memory(err);
    if (word.size > MAX_NAME || strpbrk(*name, "/+#") != NULL)
        return hf_fail(err, HF_EINVAL,
                       "expected a name: one word of at most %d bytes, without /, + or #",
                       MAX_NAME);
    return HF_OK;
}

static enum hf_status add_text(struct hf_arena *arena, char ***texts, size_t *count, char *text,
                               struct hf_error *err)
{
    *texts = hf_arena_extend(arena, *texts, *count, sizeof text);
    if (*texts == NULL || text == NULL)
        return hf_fail_memory(err);
    (*texts)[(*count)++] = text;
    return HF_OK;
}

static enum hf_status add_pattern(struct hf_setting *setting, char ***patterns, size_t *count,
                                  struct hf_error *err)
{
    char *pattern = NULL;
    const enum hf_status status = hf_take_pattern(setting, &pattern, err);

    if (status == HF_OK && hf_is_shared_pattern(pattern))
        return hf_fail(err, HF_EINVAL, "$share/GROUP/ is no part of a topic; leave it out here");
    return status == HF_OK ? add_text(setting->arena, patterns, count, pattern, err) : status;
}

static struct hf_rule_config *rule_of(const struct hf_setting *setting)
{
    return &((struct hf_rule_block *)setting->field)->rule;
}

enum hf_status hf_parse_rule_name(struct hf_setting *setting, struct hf_error *err)
{
    return take_name(setting, &rule_of(setting)->name, err);
}

enum hf_status hf_parse_on(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_rule_config *rule = rule_of(setting);

    return add_pattern(setting, &rule->patterns, &rule->pattern_count, err);
}

enum hf_status hf_parse_sql(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_rule_config *rule = rule_of(setting);

    if (hf_runs_into_secret(setting->rest))
        return hf_fail(err, HF_EINVAL, HF_SECRET_ALONE);
    rule->sql = hf_arena_printf(setting->arena, "%s", setting->rest);
    setting->rest += strlen(setting->rest);
    return rule->sql != NULL ? HF_OK : hf_fail_memory(err);
}

/* Columns stand between blanks or commas, so that a header line can be pasted. */
static enum hf_status take_column(struct hf_setting *setting, struct hf_rule_config *rule,
                                  struct hf_error *err)
{
    const bool quoted = setting->rest[0] == '"';
    const char *start = setting->rest + quoted;
    const size_t length = strcspn(start, quoted ? "\"" : "," HF_BLANKS);

    if (length == 0 || (quoted && start[length] != '"'))
        return hf_fail(err, HF_EINVAL, "expected a column's name, in double quotes if need be");
    if (rule->column_count == HF_SQL_MAX_COLUMNS)
        return hf_fail(err, HF_EINVAL, "there are more than %d columns", HF_SQL_MAX_COLUMNS);
    setting->rest = start + length + quoted;
    setting->rest += strspn(setting->rest, "," HF_BLANKS);

    char *name = hf_arena_printf(setting->arena, "%.*s", (int)length, start);
    for (size_t i = 0; name != NULL && i < rule->column_count; i++) {
        if (strcasecmp(name, rule->columns[i]) == 0)
            return hf_fail(err, HF_EINVAL, "two columns have the same name");
    }
    return add_text(setting->arena, &rule->columns, &rule->column_count, name, err);
}

enum hf_status hf_parse_records(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_rule_config *rule = rule_of(setting);
    enum hf_status status;

    if (hf_take_keyword(&setting->rest, "json"))
        rule->records = HF_RECORDS_JSON;
    else if (!hf_take_keyword(&setting->rest, "csv"))
        return hf_fail(err, HF_EINVAL, "expected csv or json, and then the names of the columns");
    do
        status = take_column(setting, rule, err);
    while (status == HF_OK && !hf_only_remark(setting->rest));
    return status;
}

static enum hf_status add_action(struct hf_setting *setting, struct hf_action_config action,
                                 enum hf_rule_row row, struct hf_error *err)
{
    struct hf_rule_block *block = setting->field;
    struct hf_rule_config *rule = &block->rule;

    if (rule->action_count == MAX_ACTIONS)
        return hf_fail(err, HF_EINVAL, "the rule has more than %d actions", MAX_ACTIONS);
    rule->actions =
        hf_arena_extend(setting->arena, rule->actions, rule->action_count, sizeof action);
    block->action_places = hf_arena_extend(setting->arena, block->action_places, rule->action_count,
                                           sizeof *block->action_places);
    if (rule->actions == NULL || block->action_places == NULL)
        return hf_fail_memory(err);
    block->action_places[rule->action_count] = block->uses[row].place;
    rule->actions[rule->action_count++] = action;
    return HF_OK;
}

enum hf_status hf_parse_to(struct hf_setting *setting, struct hf_error *err)
{
    static char same_topic[] = "${topic}";
    const struct hf_bytes name = hf_take_word(&setting->rest);
    struct hf_action_config action = {
        .kind = HF_ACTION_TO,
        .target = hf_arena_printf(setting->arena, "%.*s", HF_BYTES_ARG(name)),
        .topic = same_topic,
    };
    enum hf_status status = action.target != NULL ? HF_OK : hf_fail_memory(err);

    if (status == HF_OK && !hf_only_remark(setting->rest))
        status = hf_take_topic_part(setting, &action.topic, err);
    return status == HF_OK ? add_action(setting, action, HF_ROW_TO, err) : status;
}

enum hf_status hf_parse_publish(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_action_config action = {.kind = HF_ACTION_PUBLISH};
    const enum hf_status status = hf_take_topic_part(setting, &action.topic, err);

    return status == HF_OK ? add_action(setting, action, HF_ROW_PUBLISH, err) : status;
}

enum hf_status hf_parse_open(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_action_config action = {.kind = HF_ACTION_OPEN};
    const enum hf_status status = take_name(setting, &action.target, err);

    return status == HF_OK ? add_action(setting, action, HF_ROW_OPEN, err) : status;
}

/* Lines with one name are one gate, with several patterns. */
static enum hf_status add_gate_line(struct hf_setting *setting, struct hf_gate_config *line,
                                    struct hf_error *err)
{
    struct hf_connection_config *connection = setting->field;

    for (size_t i = 0; i < connection->gate_count; i++) {
        struct hf_gate_config *gate = &connection->gates[i];
        if (strcmp(gate->name, line->name) != 0)
            continue;
        if (gate->before_ms != line->before_ms || gate->after_ms != line->after_ms)
            return hf_fail(err, HF_EINVAL, "an earlier line gives this gate other times");
        return add_text(setting->arena, &gate->patterns, &gate->pattern_count, line->patterns[0],
                        err);
    }
    if (connection->gate_count == MAX_GATES)
        return hf_fail(err, HF_EINVAL, "the connection has more than %d gates", MAX_GATES);
    connection->gates =
        hf_arena_extend(setting->arena, connection->gates, connection->gate_count, sizeof *line);
    if (connection->gates == NULL)
        return hf_fail_memory(err);
    connection->gates[connection->gate_count++] = *line;
    return HF_OK;
}

enum hf_status hf_parse_gate(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_gate_config line = {0};
    enum hf_status status = take_name(setting, &line.name, err);

    if (status == HF_OK)
        status = add_pattern(setting, &line.patterns, &line.pattern_count, err);
    if (status != HF_OK)
        return status;
    if (hf_take_duration(&setting->rest, &line.before_ms, err) != HF_OK)
        return hf_fail(err, HF_EINVAL, "the time before, after the pattern: %s", err->text);
    if (hf_take_duration(&setting->rest, &line.after_ms, err) != HF_OK)
        return hf_fail(err, HF_EINVAL, "the time after, at the end: %s", err->text);
    return add_gate_line(setting, &line, err);
}

enum hf_status hf_parse_gate_except(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_connection_config *connection = setting->field;

    return add_pattern(setting, &connection->ungated, &connection->ungated_count, err);
}
