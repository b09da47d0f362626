/* Making a route, and finding what it has for a topic: one walk for all lines and rules. */
#include <stdlib.h>
#include <string.h>

#include "holdfast/random.h"
#include "holdfast/topic.h"
#include "internal.h"
#include "lines.h"

enum kind {
    TOPIC,
    GATE,
    GATE_EXCEPT,
    RULE,
};

struct hf_route_line {
    enum kind kind;
    struct hf_outlet *outlet;
    size_t index; /* Among the connection's topic lines or gates, or among the rules. */
};

static size_t count_lines(const struct hf_config *config)
{
    size_t count = config->rule_count;

    for (size_t i = 0; i < config->connection_count; i++)
        count += config->connections[i].topic_count + config->connections[i].gate_count + 1;
    return count;
}

static bool add_line(struct hf_route *route, struct hf_route_line line, char *const *patterns,
                     size_t count)
{
    struct hf_route_line *kept = &route->lines[route->line_count++];

    *kept = line;
    for (size_t i = 0; i < count; i++) {
        if (!hf_matcher_add(&route->matcher, patterns[i], kept))
            return false;
    }
    return true;
}

static bool add_lines(struct hf_route *route, struct hf_outlet *outlet)
{
    const struct hf_connection_config *config = outlet->config;
    bool added = add_line(route, (struct hf_route_line){GATE_EXCEPT, outlet, 0}, config->ungated,
                          config->ungated_count);

    for (size_t i = 0; added && i < config->topic_count; i++)
        added = !config->topics[i].out || add_line(route, (struct hf_route_line){TOPIC, outlet, i},
                                                   &config->topics[i].local_pattern, 1);
    for (size_t i = 0; added && i < config->gate_count; i++)
        added = add_line(route, (struct hf_route_line){GATE, outlet, i}, config->gates[i].patterns,
                         config->gates[i].pattern_count);
    return added;
}

static enum hf_status add_outlet(struct hf_route *route, const struct hf_connection_config *config,
                                 struct hf_error *err)
{
    struct hf_outlet *outlet = &route->outlets[route->outlet_count++];
    const char *name = config != NULL ? config->name : HF_LOCAL_CONNECTION;

    outlet->config = config;
    const enum hf_status status =
        hf_journal_lanes(route->setup.journal, name, HF_LANE_COUNT, outlet->queues, err);
    if (status != HF_OK)
        return status;
    return config == NULL || add_lines(route, outlet) ? HF_OK : hf_fail_memory(err);
}

enum hf_status hf_route_new(const struct hf_route_setup *setup, struct hf_route **out,
                            struct hf_error *err)
{
    const struct hf_config *config = setup->config;
    const size_t places = config->connection_count + 1;
    struct hf_route *route = malloc(sizeof *route);
    enum hf_status status = HF_OK;

    if (route == NULL)
        return hf_fail_memory(err);
    *route = (struct hf_route){
        .setup = *setup,
        .lines = calloc(count_lines(config) + 1, sizeof(struct hf_route_line)),
        .outlets = calloc(places, sizeof(struct hf_outlet)),
        .touched = calloc(places, sizeof(struct hf_outlet *)),
        .rules = calloc(config->rule_count + 1, sizeof(size_t)),
        .job.last_id.origin = hf_random_seed(),
    };
    if (!route->lines || !route->outlets || !route->touched || !route->rules)
        status = hf_fail_memory(err);
    for (size_t i = 0; status == HF_OK && i < places; i++)
        status = add_outlet(route, i + 1 < places ? &config->connections[i] : NULL, err);
    for (size_t i = 0; status == HF_OK && i < config->rule_count; i++) {
        if (!add_line(route, (struct hf_route_line){RULE, NULL, i}, config->rules[i].patterns,
                      config->rules[i].pattern_count))
            status = hf_fail_memory(err);
    }
    if (status == HF_OK)
        *out = route;
    else
        hf_route_free(route);
    return status;
}

void hf_route_free(struct hf_route *route)
{
    if (route == NULL)
        return;
    for (size_t i = 0; i < route->outlet_count; i++)
        hf_buffer_free(&route->outlets[i].topic);
    hf_matcher_free(route->matcher);
    hf_buffer_free(&route->local_topic);
    hf_job_free(&route->job);
    free(route->lines);
    free(route->outlets);
    free(route->touched);
    free(route->rules);
    free(route);
}

static void touch(struct hf_route *route, struct hf_outlet *outlet)
{
    if (outlet->touched)
        return;
    route->touched[route->touched_count++] = outlet;
    outlet->touched = true;
    outlet->wanted = outlet->exempt = false;
    outlet->qos = 0;
    outlet->remapping = NULL;
    outlet->gate = NULL;
}

void hf_route_choose(struct hf_route *route, struct hf_outlet *outlet, uint8_t qos)
{
    touch(route, outlet);
    route->wanted_count += !outlet->wanted;
    outlet->wanted = true;
    outlet->qos = HF_MAX(outlet->qos, qos);
}

/* Lines that overlap give one copy: at their highest QoS, renamed by the first with a prefix. */
static void note_topic(struct hf_route *route, struct hf_outlet *outlet,
                       const struct hf_topic_config *line)
{
    hf_route_choose(route, outlet, line->relays_sparkplug && route->sparkplug ? 0 : line->qos);
    if (hf_line_has_prefix(line) && (outlet->remapping == NULL || line < outlet->remapping))
        outlet->remapping = line;
}

static void note_gate(const struct hf_route *route, struct hf_outlet *outlet, size_t index)
{
    const struct hf_gates *gates = route->setup.gates;
    struct hf_gate *gate = &gates->gates[gates->firsts[outlet - route->outlets] + index];

    if (outlet->gate == NULL || gate < outlet->gate)
        outlet->gate = gate;
}

/* A rule runs once, however many of its patterns match, and in the order written. */
static void note_rule(struct hf_route *route, size_t index)
{
    size_t place = route->rule_count;

    while (place > 0 && route->rules[place - 1] > index)
        place--;
    if (place > 0 && route->rules[place - 1] == index)
        return;
    memmove(&route->rules[place + 1], &route->rules[place],
            (route->rule_count++ - place) * sizeof index);
    route->rules[place] = index;
}

static void note_line(void *context, const void *value)
{
    struct hf_route *route = context;
    const struct hf_route_line *line = value;
    struct hf_outlet *outlet = line->outlet;

    if (line->kind == RULE) {
        note_rule(route, line->index);
        return;
    }
    if (route->source != NULL && strcmp(route->source, outlet->config->name) == 0)
        return;
    touch(route, outlet);
    if (line->kind == TOPIC)
        note_topic(route, outlet, &outlet->config->topics[line->index]);
    else if (line->kind == GATE)
        note_gate(route, outlet, line->index);
    else
        outlet->exempt = true;
}

void hf_route_find(struct hf_route *route, struct hf_bytes topic, const char *source)
{
    while (route->touched_count > 0)
        route->touched[--route->touched_count]->touched = false;
    route->wanted_count = route->rule_count = 0;
    route->source = source;
    route->sparkplug = hf_is_sparkplug_topic(topic);
    hf_matcher_match(route->matcher, topic, note_line, route);
}

bool hf_route_match(struct hf_route *route, struct hf_bytes topic)
{
    hf_route_find(route, topic, NULL);
    return route->wanted_count + route->rule_count > 0;
}

bool hf_route_narrow(struct hf_route *route,
                     bool (*keep)(void *context, size_t connection, uint8_t qos), void *context,
                     bool keep_rules)
{
    for (size_t i = 0; i < route->touched_count; i++) {
        struct hf_outlet *outlet = route->touched[i];

        if (outlet->wanted && !keep(context, (size_t)(outlet - route->outlets), outlet->qos)) {
            outlet->wanted = false;
            route->wanted_count--;
        }
    }
    if (!keep_rules)
        route->rule_count = 0;
    return route->wanted_count + route->rule_count > 0;
}
