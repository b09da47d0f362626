#include "lineup.h"

#include <stdlib.h>
#include <string.h>

/* A configuration lives for as long as its lineup, or any connection that was made from it. */
struct hf_shared_config {
    struct hf_config *config;
    unsigned users;
};

struct hf_shared_connection {
    struct hf_connection *connection;
    struct hf_shared_config *config;
    unsigned users;
};

static char local_name[] = HF_LOCAL_CONNECTION;
const struct hf_connection_config hf_local_config = {
    .name = local_name,
    .keepalive_s = 60,
    .restart_min_ms = 100,
    .restart_max_ms = 1000,
    .replay_rate = 1000,
};

static void release_config(struct hf_shared_config *shared)
{
    if (--shared->users == 0) {
        hf_config_free(shared->config);
        free(shared);
    }
}

static void release_connection(struct hf_shared_connection *shared)
{
    if (--shared->users == 0) {
        hf_connection_free(shared->connection);
        release_config(shared->config);
        free(shared);
    }
}

static struct hf_connection *connection_at(void *context, size_t index)
{
    const struct hf_lineup *lineup = context;

    return lineup->members[index]->connection;
}

static void arriving(void *context, size_t index)
{
    hf_connection_count_arrival(connection_at(context, index));
}

static bool relay(void *context, size_t index, const struct hf_message *message)
{
    return hf_connection_relay(connection_at(context, index), message);
}

static void report(void *context, size_t index, struct hf_connection_report *out)
{
    hf_connection_report(connection_at(context, index), out);
}

static bool is_up(void *context, size_t index)
{
    return hf_connection_is_up(connection_at(context, index));
}

static void set_paused(void *context, size_t index, bool paused)
{
    hf_connection_pause(connection_at(context, index), paused);
}

static enum hf_lane lane_of(void *context, size_t index, struct hf_bytes upstream_topic)
{
    struct hf_lineup *lineup = context;

    return hf_route_lane(&lineup->config->connections[index], upstream_topic, &lineup->scratch);
}

static void tell(void *context, size_t index, const struct hf_message *message)
{
    hf_connection_tell(connection_at(context, index), message);
}

static struct hf_shared_connection *find_unchanged(const struct hf_lineup *previous,
                                                   const struct hf_connection_config *config)
{
    for (size_t i = 0; previous != NULL && i < previous->count; i++) {
        const struct hf_connection_config *old =
            hf_connection_config(previous->members[i]->connection);
        /* A link that start_type once has given up on gets another try. */
        struct hf_connection_report state;
        hf_connection_report(previous->members[i]->connection, &state);
        if (strcmp(old->name, config->name) == 0 && old->fingerprint == config->fingerprint &&
            state.forward.limit != HF_LIMIT_ONCE)
            return previous->members[i];
    }
    return NULL;
}

static enum hf_status add_member(struct hf_lineup *lineup,
                                 const struct hf_connection_config *config,
                                 const struct hf_lineup *previous,
                                 const struct hf_surroundings *around, struct hf_error *err)
{
    struct hf_shared_connection *member = find_unchanged(previous, config);

    if (member == NULL) {
        member = calloc(1, sizeof *member);
        if (member == NULL)
            return hf_fail_memory(err);
        const enum hf_status status = hf_connection_new(config, around, &member->connection, err);
        if (status != HF_OK) {
            free(member);
            return status;
        }
        member->config = lineup->shared;
        member->config->users++;
    }
    member->users++;
    lineup->members[lineup->count++] = member;
    return HF_OK;
}

static enum hf_status add_routes(struct hf_lineup *lineup, const struct hf_lineup *previous,
                                 const struct hf_surroundings *around, struct hf_error *err)
{
    const struct hf_config *config = lineup->config;
    const struct hf_log *log = &around->host->log;
    enum hf_status status =
        hf_rules_new(config, previous != NULL ? previous->rules : NULL, log, &lineup->rules, err);

    if (status == HF_OK)
        status = hf_gates_new(config, around->journal, log, &lineup->gates, err);

    const struct hf_route_setup setup = {
        config, around->journal, lineup->rules, lineup->gates, {arriving, relay, lineup}};
    if (status == HF_OK)
        status = hf_route_new(&setup, &lineup->route, err);
    if (status == HF_OK)
        status = hf_route_new(&setup, &lineup->inbound_route, err);
    if (status == HF_OK)
        status = hf_route_new(&setup, &lineup->watch_plan.route, err);
    lineup->scene.rules = lineup->rules;
    lineup->scene.gates = lineup->gates;
    lineup->scene.route = lineup->route;
    return status;
}

static enum hf_status assemble(struct hf_lineup *lineup, const struct hf_lineup *previous,
                               const struct hf_surroundings *around, struct hf_error *err)
{
    const struct hf_config *config = lineup->config;
    enum hf_status status = HF_OK;

    lineup->scene = (struct hf_scene){
        .journal = around->journal,
        .config = config,
        .watch = around->watch,
        .report = report,
        .pause = set_paused,
        .lane_of = lane_of,
        .tell = tell,
        .context = lineup,
    };
    lineup->watch_plan = (struct hf_watch_plan){config, NULL, is_up, lineup};
    lineup->members = calloc(config->connection_count + 1, sizeof(struct hf_shared_connection *));
    if (lineup->members == NULL)
        return hf_fail_memory(err);
    for (size_t i = 0; status == HF_OK && i <= config->connection_count; i++)
        status = add_member(
            lineup, i < config->connection_count ? &config->connections[i] : &hf_local_config,
            previous, around, err);
    return status == HF_OK ? add_routes(lineup, previous, around, err) : status;
}

enum hf_status hf_lineup_new(struct hf_config *config, const struct hf_lineup *previous,
                             const struct hf_surroundings *around, struct hf_lineup **out,
                             struct hf_error *err)
{
    struct hf_lineup *lineup = calloc(1, sizeof *lineup);
    struct hf_shared_config *shared = malloc(sizeof *shared);

    if (lineup == NULL || shared == NULL) {
        free(lineup);
        free(shared);
        hf_config_free(config);
        return hf_fail_memory(err);
    }
    *shared = (struct hf_shared_config){config, 1};
    lineup->config = config;
    lineup->shared = shared;

    const enum hf_status status = assemble(lineup, previous, around, err);
    if (status == HF_OK)
        *out = lineup;
    else
        hf_lineup_free(lineup);
    return status;
}

enum hf_status hf_lineup_start(const struct hf_lineup *lineup, struct hf_error *err)
{
    enum hf_status status = hf_gates_start(lineup->gates, err);

    /* The local one first, so that it is there for what the others bring down. */
    for (size_t i = lineup->count; status == HF_OK && i > 0; i--)
        status = hf_connection_start(lineup->members[i - 1]->connection, err);
    return status;
}

void hf_lineup_free(struct hf_lineup *lineup)
{
    if (lineup == NULL)
        return;
    for (size_t i = 0; i < lineup->count; i++)
        release_connection(lineup->members[i]);
    hf_route_free(lineup->route);
    hf_route_free(lineup->inbound_route);
    hf_route_free(lineup->watch_plan.route);
    hf_gates_free(lineup->gates);
    hf_rules_free(lineup->rules);
    release_config(lineup->shared);
    hf_buffer_free(&lineup->scratch);
    free(lineup->members);
    free(lineup);
}
