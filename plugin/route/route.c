#include "holdfast/route.h"

#include <stdlib.h>
#include <string.h>

#include "holdfast/matcher.h"
#include "holdfast/random.h"
#include "holdfast/topic.h"
#include "lines.h"

struct outlet;

/* A topic line. Those of one connection are in an array, in the order written. */
struct line {
    struct outlet *outlet;
    const struct hf_topic_config *config;
};

/* One connection, and its part in the message at hand. */
struct outlet {
    const struct hf_connection_config *config; /* NULL for local subscribers. */
    struct line *lines;
    struct hf_queue *queues[HF_LANE_COUNT];
    bool matched;
    uint8_t qos;
    const struct line *remapping;
    struct hf_buffer topic;
    struct hf_record record;
};

struct hf_route {
    struct hf_journal *journal;
    struct hf_route_sink sink;
    struct hf_matcher *matcher;
    struct hf_message_id last_id;
    size_t count;
    struct outlet *outlets;
    struct outlet **matched;
    size_t matched_count;
    const char *source; /* The connection that the message came down, or NULL. */
    struct hf_append *appends;
    struct hf_buffer local_topic;
};

static enum hf_status add_outlet(struct hf_route *route, struct outlet *outlet,
                                 const struct hf_connection_config *config, struct hf_error *err)
{
    const char *name = config != NULL ? config->name : HF_LOCAL_CONNECTION;

    outlet->config = config;
    for (enum hf_lane lane = 0; lane < HF_LANE_COUNT; lane++) {
        const enum hf_status status =
            hf_journal_queue(route->journal, name, lane, &outlet->queues[lane], err);
        if (status != HF_OK)
            return status;
    }
    if (config == NULL)
        return HF_OK;
    outlet->lines = calloc(config->topic_count + 1, sizeof *outlet->lines);
    if (outlet->lines == NULL)
        return hf_fail_memory(err);
    for (size_t i = 0; i < config->topic_count; i++) {
        outlet->lines[i] = (struct line){outlet, &config->topics[i]};
        if (config->topics[i].out &&
            !hf_matcher_add(&route->matcher, config->topics[i].local_pattern, &outlet->lines[i]))
            return hf_fail_memory(err);
    }
    return HF_OK;
}

enum hf_status hf_route_new(const struct hf_config *config, struct hf_journal *journal,
                            const struct hf_route_sink *sink, struct hf_route **out,
                            struct hf_error *err)
{
    const size_t places = config->connection_count + 1;
    struct hf_route *route = malloc(sizeof *route);
    enum hf_status status = HF_OK;

    if (route == NULL)
        return hf_fail_memory(err);
    *route = (struct hf_route){
        .journal = journal,
        .sink = *sink,
        .last_id = {.origin = hf_random_seed()},
        .outlets = calloc(places, sizeof(struct outlet)),
        .matched = calloc(places, sizeof(struct outlet *)),
        .appends = calloc(places, sizeof(struct hf_append)),
    };
    if (route->outlets == NULL || route->matched == NULL || route->appends == NULL)
        status = hf_fail_memory(err);
    for (size_t i = 0; status == HF_OK && i < places; route->count = ++i)
        status = add_outlet(route, &route->outlets[i],
                            i < config->connection_count ? &config->connections[i] : NULL, err);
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
    for (size_t i = 0; i < route->count; i++) {
        free(route->outlets[i].lines);
        hf_buffer_free(&route->outlets[i].topic);
    }
    hf_matcher_free(route->matcher);
    free(route->outlets);
    free(route->matched);
    free(route->appends);
    hf_buffer_free(&route->local_topic);
    free(route);
}

static void choose(struct hf_route *route, struct outlet *outlet, uint8_t qos)
{
    if (!outlet->matched) {
        route->matched[route->matched_count++] = outlet;
        outlet->matched = true;
        outlet->qos = 0;
        outlet->remapping = NULL;
    }
    outlet->qos = HF_MAX(outlet->qos, qos);
}

/* Lines that overlap give one copy: at their highest QoS, renamed by the first with a prefix. */
static void note_line(void *context, const void *value)
{
    struct hf_route *route = context;
    const struct line *line = value;
    struct outlet *outlet = line->outlet;

    if (route->source != NULL && strcmp(route->source, outlet->config->name) == 0)
        return;
    choose(route, outlet, line->config->qos);
    if (hf_line_has_prefix(line->config) && (outlet->remapping == NULL || line < outlet->remapping))
        outlet->remapping = line;
}

static void match(struct hf_route *route, struct hf_bytes topic, const char *source)
{
    while (route->matched_count > 0)
        route->matched[--route->matched_count]->matched = false;
    route->source = source;
    hf_matcher_match(route->matcher, topic, note_line, route);
}

bool hf_route_match(struct hf_route *route, struct hf_bytes topic)
{
    match(route, topic, NULL);
    return route->matched_count > 0;
}

/* Gives the outlet's record its upstream topic, and returns its lane. */
static enum hf_lane address(struct outlet *outlet)
{
    struct hf_record *record = &outlet->record;
    const struct hf_bytes local = record->message.topic;

    if (outlet->remapping != NULL) {
        const struct hf_topic_config *line = outlet->remapping->config;
        record->message.topic =
            hf_swap_prefix(local, line->local_prefix, line->remote_prefix, &outlet->topic);
    }
    if (record->message.topic.size == 0 || record->message.topic.size > HF_TOPIC_MAX) {
        record->message.topic = local;
        record->reason = hf_bytes_of("the prefixes make its topic empty or too long");
        return HF_LANE_PARKED;
    }
    return outlet->config != NULL ? hf_lane_by_priority(outlet->config, local) : HF_LANE_NORMAL;
}

enum hf_status hf_route_take(struct hf_route *route, const struct hf_message *message,
                             struct hf_error *err)
{
    const struct hf_route_sink *sink = &route->sink;
    const struct hf_moment now = hf_moment_now();
    size_t count = 0;

    route->last_id.serial++;
    for (size_t i = 0; i < route->matched_count; i++) {
        struct outlet *outlet = route->matched[i];

        outlet->record = (struct hf_record){
            .message = *message, .id = route->last_id, .accepted = now, .send_qos = outlet->qos};
        const enum hf_lane lane = address(outlet);
        if (outlet->remapping != NULL && outlet->topic.failed)
            return hf_fail_memory(err);
        if (outlet->qos > 0) {
            sink->arriving(sink->context, (size_t)(outlet - route->outlets));
            route->appends[count++] =
                (struct hf_append){.queue = outlet->queues[lane], .record = &outlet->record};
        }
    }
    const enum hf_status status =
        count > 0 ? hf_journal_append(route->journal, route->appends, count, message->qos > 0, err)
                  : HF_OK;

    /* A refused message that the publisher will send again is relayed then. */
    for (size_t i = 0; i < route->matched_count && (status == HF_OK || message->qos == 0); i++) {
        const struct outlet *outlet = route->matched[i];
        if (outlet->qos == 0 && outlet->record.reason.size == 0)
            sink->relay(sink->context, (size_t)(outlet - route->outlets), &outlet->record.message);
    }
    return status;
}

enum hf_status hf_route_take_inbound(struct hf_route *route,
                                     const struct hf_connection_config *from,
                                     const struct hf_message *message, struct hf_error *err)
{
    struct hf_message local = *message;
    const int qos = hf_localize(from, HF_DOWNWARDS, &local.topic, &route->local_topic);

    if (route->local_topic.failed)
        return hf_fail_memory(err);
    if (qos < 0 || hf_topic_name_fault(local.topic) != NULL)
        return HF_ENOTFOUND;
    match(route, local.topic, from->name);
    choose(route, &route->outlets[route->count - 1], (uint8_t)qos);
    return hf_route_take(route, &local, err);
}
