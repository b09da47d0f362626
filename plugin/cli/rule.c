#include "rule.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "holdfast/rules.h"
#include "holdfast/sql.h"
#include "holdfast/topic.h"
#include "input.h"
#include "terminal.h"

static const char *const action_names[] = {
    [HF_ACTION_TO] = "to", [HF_ACTION_PUBLISH] = "publish", [HF_ACTION_OPEN] = "open"};

struct trial {
    const struct hf_config *config;
    struct hf_rules *rules;
    struct hf_buffer effects;
    struct hf_buffer payload;
};

static bool matches(const struct hf_rule_config *rule, struct hf_bytes topic)
{
    for (size_t i = 0; i < rule->pattern_count; i++) {
        if (hf_topic_matches(hf_bytes_of(rule->patterns[i]), topic))
            return true;
    }
    return false;
}

static enum hf_status run(struct trial *trial, size_t index, const struct hf_arrival *arrival,
                          struct hf_error *err)
{
    hf_buffer_clear(&trial->effects);
    return hf_rules_run(trial->rules, index, arrival, &trial->effects, err);
}

/* A line is a topic, a space and a payload, as mosquitto_sub -v prints them. */
static enum hf_status remember_line(struct trial *trial, struct hf_bytes line, struct hf_error *err)
{
    const uint8_t *space = memchr(line.data, ' ', line.size);
    struct hf_scanner scanner = {.rest = line};
    struct hf_arrival arrival = {.time = hf_moment_now()};
    enum hf_status status = HF_OK;

    arrival.message.topic =
        hf_scan_bytes(&scanner, space != NULL ? (size_t)(space - line.data) : 0);
    hf_scan_bytes(&scanner, 1);
    arrival.message.payload = scanner.rest;
    if (hf_topic_name_fault(arrival.message.topic) != NULL)
        return hf_fail(err, HF_EINVAL, "expected a topic, a space and a payload");
    for (size_t i = 0; status == HF_OK && i < trial->config->rule_count; i++) {
        if (matches(&trial->config->rules[i], arrival.message.topic) &&
            (status = run(trial, i, &arrival, err)) == HF_OK)
            hf_rules_remember(trial->rules, i, &arrival);
    }
    return status;
}

static enum hf_status remember_file(struct trial *trial, const char *path, struct hf_error *err)
{
    struct hf_input input = {.fd = open(path, O_RDONLY | O_CLOEXEC)};
    enum hf_status status = HF_OK;

    if (input.fd < 0)
        return hf_fail(err, HF_EIO, "cannot read %s: %s", path, strerror(errno));
    while (status == HF_OK && !input.ended) {
        status = hf_input_fill(&input, err);
        for (struct hf_bytes line; status == HF_OK && hf_input_take(&input, &line);)
            status = remember_line(trial, line, err);
    }
    if (status != HF_OK)
        hf_error_set(err, "%s:%" PRIu64 ": %s", path, input.number, err->text);
    hf_buffer_free(&input.bytes);
    close(input.fd);
    return status;
}

/* One byte more than a rule takes is enough for the rule to say so. */
static enum hf_status read_payload(struct hf_buffer *payload, struct hf_error *err)
{
    const size_t most = ((size_t)HF_SQL_MAX_MIB << 20) + 1;

    if (hf_buffer_reserve(payload, most) == NULL)
        return hf_fail_memory(err);
    if (isatty(STDIN_FILENO))
        fputs("Type the payload, and end it with Ctrl-D.\n", stderr);
    payload->size = fread(payload->data, 1, most, stdin);
    if (ferror(stdin))
        return hf_fail(err, HF_EIO, "cannot read the payload: %s", strerror(errno));
    return HF_OK;
}

static void print_action(const struct hf_action_config *action)
{
    printf("  %s%s%s", action_names[action->kind], action->target != NULL ? " " : "",
           action->target != NULL ? action->target : "");
}

/* False if the rule could not read the message. */
static bool print_outcome(struct trial *trial, size_t index, struct hf_bytes topic)
{
    const struct hf_rule_config *rule = &trial->config->rules[index];
    struct hf_scanner effects = {.rest = hf_buffer_bytes(&trial->effects)};
    struct hf_rule_figures figures;

    hf_rules_count(trial->rules, index, topic);
    hf_rules_figures(trial->rules, index, &figures);
    if (figures.failed > 0) {
        printf("rule %s: fails: %s\n  park in %s\n", rule->name, figures.last_error.text,
               hf_rule_parks_in(rule));
        return false;
    }
    printf("rule %s: %" PRIu64 " row%s\n", rule->name, figures.produced,
           hf_plural(figures.produced));
    for (struct hf_effect effect; hf_rules_next_effect(trial->rules, &effects, &effect);) {
        print_action(effect.action);
        if (effect.action->kind != HF_ACTION_OPEN)
            printf(" %.*s %.*s", HF_BYTES_ARG(effect.topic), HF_BYTES_ARG(effect.payload));
        putchar('\n');
    }
    return true;
}

static int try_rules(struct trial *trial, const struct hf_arguments *arguments)
{
    const char *const *flags = arguments->flags;
    const struct hf_bytes topic = hf_bytes_of(flags[HF_FLAG_TOPIC]);
    struct hf_error err;
    bool matched = false;
    bool fine = true;

    if (hf_rules_new(trial->config, NULL, NULL, &trial->rules, &err) != HF_OK ||
        (flags[HF_FLAG_LATEST] && remember_file(trial, flags[HF_FLAG_LATEST], &err) != HF_OK) ||
        read_payload(&trial->payload, &err) != HF_OK)
        return hf_cli_complain("%s", err.text);

    const struct hf_arrival arrival = {
        .message = {.topic = topic, .payload = hf_buffer_bytes(&trial->payload), .qos = 1},
        .clientid = flags[HF_FLAG_CLIENTID],
        .username = flags[HF_FLAG_USERNAME],
        .time = hf_moment_now(),
    };
    for (size_t i = 0; i < trial->config->rule_count; i++) {
        if (!matches(&trial->config->rules[i], topic))
            continue;
        if (run(trial, i, &arrival, &err) != HF_OK)
            return hf_cli_complain("%s", err.text);
        matched = true;
        fine = print_outcome(trial, i, topic) && fine;
    }
    if (!matched)
        printf("no rule's on line matches %s\n", flags[HF_FLAG_TOPIC]);
    return fine ? EXIT_SUCCESS : EXIT_FAILURE;
}

int hf_cli_rule(const struct hf_arguments *arguments)
{
    const char *topic = arguments->flags[HF_FLAG_TOPIC];
    struct hf_survey survey;
    struct hf_error err;

    if (strcmp(arguments->operands[0], "test") != 0 || topic == NULL) {
        hf_cli_complain("expected rule test FILE --topic TOPIC");
        return HF_EXIT_USAGE;
    }
    const char *fault = hf_topic_name_fault(hf_bytes_of(topic));
    if (fault != NULL) {
        hf_cli_complain("--topic is not a valid topic: %s", fault);
        return HF_EXIT_USAGE;
    }
    if (hf_config_survey(arguments->operands[1], &survey, &err) != HF_OK)
        return hf_cli_complain("%s", err.text);

    struct trial trial = {.config = survey.config};
    const int code = try_rules(&trial, arguments);
    hf_rules_free(trial.rules);
    hf_buffer_free(&trial.effects);
    hf_buffer_free(&trial.payload);
    hf_config_free(survey.config);
    return code;
}

static void print_patterns(char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        printf(" %s", patterns[i]);
}

void hf_cli_print_gates(const struct hf_connection_config *connection)
{
    for (size_t i = 0; i < connection->gate_count; i++) {
        const struct hf_gate_config *gate = &connection->gates[i];

        printf("  gate %s discards", gate->name);
        print_patterns(gate->patterns, gate->pattern_count);
        printf(" but for %.10g s before and %.10g s after a rule opens it\n",
               (double)gate->before_ms / 1000, (double)gate->after_ms / 1000);
    }
    if (connection->gate_count > 0 && connection->ungated_count > 0) {
        printf("  never gated:");
        print_patterns(connection->ungated, connection->ungated_count);
        putchar('\n');
    }
}

void hf_cli_print_rules(const struct hf_config *config)
{
    for (const struct hf_rule_config *rule = config->rules;
         rule < config->rules + config->rule_count; rule++) {
        printf("rule %s on", rule->name);
        print_patterns(rule->patterns, rule->pattern_count);
        putchar('\n');
        for (size_t i = 0; i < rule->action_count; i++) {
            print_action(&rule->actions[i]);
            if (rule->actions[i].topic != NULL)
                printf(" %s", rule->actions[i].topic);
            putchar('\n');
        }
    }
}
