#include "rule_status.h"

#include "words.h"

static json_t *describe_rule(const struct hf_scene *scene, size_t index)
{
    struct hf_rule_figures figures;

    hf_rules_figures(scene->rules, index, &figures);
    return json_pack("{sI sI sI so ss}", "matched", (json_int_t)figures.matched, "produced",
                     (json_int_t)figures.produced, "failed", (json_int_t)figures.failed,
                     "last_error", hf_json_text(figures.last_error), "parks_in",
                     hf_rule_parks_in(&scene->config->rules[index]));
}

static void add_gates(const struct hf_scene *scene, size_t index, json_t *connection)
{
    const struct hf_connection_config *config = &scene->config->connections[index];
    json_t *gates = json_object();

    for (size_t i = 0; i < config->gate_count; i++) {
        const bool open = hf_gates_is_open(scene->gates, index, i, hf_moment_now());
        json_object_set_new(gates, config->gates[i].name, json_string(open ? "open" : "closed"));
    }
    json_object_set_new(connection, "gates", gates);
}

void hf_add_rule_status(const struct hf_scene *scene, json_t *report)
{
    const struct hf_config *config = scene->config;
    json_t *connections = json_object_get(report, "connections");
    const uint64_t parked = hf_journal_tally(scene->journal, HF_RULES_CONNECTION).parked;
    const char *name;
    json_t *connection;

    for (size_t i = 0; config != NULL && i < config->connection_count; i++) {
        if (config->connections[i].gate_count > 0)
            add_gates(scene, i, json_object_get(connections, config->connections[i].name));
    }
    json_object_foreach (connections, name, connection) {
        const struct hf_tally tally = hf_journal_tally(scene->journal, name);
        if (tally.held + tally.discarded > 0 || json_object_get(connection, "gates") != NULL)
            json_object_update_new(connection, json_pack("{sI sI}", "held", (json_int_t)tally.held,
                                                         "discarded", (json_int_t)tally.discarded));
    }
    if (parked > 0)
        json_object_set_new(report, "rules_parked", json_integer((json_int_t)parked));
    if (config == NULL || config->rule_count == 0)
        return;

    json_t *rules = json_object();
    for (size_t i = 0; i < config->rule_count; i++)
        json_object_set_new(rules, config->rules[i].name, describe_rule(scene, i));
    json_object_set_new(report, "rules", rules);
}
