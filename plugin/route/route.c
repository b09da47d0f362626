#include "holdfast/route.h"

#include <stdlib.h>
#include <string.h>

#include "holdfast/matcher.h"
#include "holdfast/random.h"
#include "holdfast/topic.h"

struct outlet;

/* A topic line. Those of one connection are in an array, in the order written. */
struct line {
    struct outlet *outlet;
    const struct hf_topic_config *config;
};

/* One connection, and its part in the message at hand. */
struct outlet {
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
    struct hf_relay_sink sink;
    struct hf_matcher *matcher;
    struct hf_message_id last_id;
    size_t count;
    struct outlet *outlets;
    struct outlet **matched;
    size_t matched_count;
    struct hf_append *appends;
};

static enum hf_status add_outlet(struct hf_route *route, struct outlet *outlet,
                                 const struct hf_connection_config *config, struct hf_error *err)
{
    for (enum hf_lane lane = 0; lane < HF_LANE_COUNT; lane++) {
        const enum hf_status status =
            hf_journal_queue(route->journal, config->name, lane, &outlet->queues[lane], err);
        if (status != HF_OK)
            return status;
    }
    outlet->lines = calloc(config->topic_count + 1, sizeof *outlet->lines);
    if (outlet->lines == NULL)
        return hf_fail_memory(err);
    for (size_t i = 0; i < config->topic_count; i++) {
        outlet->lines[i] = (struct line){outlet, &config->topics[i]};
        if (!hf_matcher_add(&route->matcher, config->topics[i].local_pattern, &outlet->lines[i]))
            return hf_fail_memory(err);
    }
    return HF_OK;
}

enum hf_status hf_route_new(const struct hf_config *config, struct hf_journal *journal,
                            const struct hf_relay_sink *sink, struct hf_route **out,
                            struct hf_error *err)
{
    const size_t places = config->connection_count + 1; /* calloc(0) may give NULL. */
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
    for (; status == HF_OK && route->count < config->connection_count; route->count++)
        status = add_outlet(route, &route->outlets[route->count],
                            &config->connections[route->count], err);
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
    free(route);
}

/* Lines that overlap give one copy: at their highest QoS, renamed by the first with a prefix. */
static void note_line(void *context, const void *value)
{
    struct hf_route *route = context;
    const struct line *line = value;
    struct outlet *outlet = line->outlet;

    if (!outlet->matched) {
        route->matched[route->matched_count++] = outlet;
        outlet->matched = true;
        outlet->qos = 0;
        outlet->remapping = NULL;
    }
    outlet->qos = HF_MAX(outlet->qos, line->config->qos);
    if ((line->config->local_prefix[0] != '\0' || line->config->remote_prefix[0] != '\0') &&
        (outlet->remapping == NULL || line < outlet->remapping))
        outlet->remapping = line;
}

bool hf_route_match(struct hf_route *route, struct hf_bytes topic)
{
    while (route->matched_count > 0)
        route->matched[--route->matched_count]->matched = false;
    hf_matcher_match(route->matcher, topic, note_line, route);
    return route->matched_count > 0;
}

/* Gives the outlet's record its upstream topic, or a reason why it has none. */
static void remap(struct outlet *outlet)
{
    const struct hf_topic_config *config = outlet->remapping->config;
    const struct hf_bytes prefix = hf_bytes_of(config->local_prefix);
    struct hf_scanner topic = {.rest = outlet->record.message.topic};

    /* "a" matches "a/#" without having the prefix "a/". */
    if (topic.rest.size >= prefix.size && memcmp(topic.rest.data, prefix.data, prefix.size) == 0)
        hf_scan_bytes(&topic, prefix.size);
    hf_buffer_clear(&outlet->topic);
    hf_buffer_put_bytes(&outlet->topic, hf_bytes_of(config->remote_prefix));
    hf_buffer_put_bytes(&outlet->topic, topic.rest);
    if (outlet->topic.size == 0 || outlet->topic.size > HF_TOPIC_MAX)
        outlet->record.reason = hf_bytes_of("the prefixes make its topic empty or too long");
    else
        outlet->record.message.topic = hf_buffer_bytes(&outlet->topic);
}

enum hf_status hf_route_take(struct hf_route *route, const struct hf_message *message,
                             struct hf_error *err)
{
    const struct hf_moment now = hf_moment_now();
    size_t count = 0;

    route->last_id.serial++;
    for (size_t i = 0; i < route->matched_count; i++) {
        struct outlet *outlet = route->matched[i];

        outlet->record = (struct hf_record){
            .message = *message, .id = route->last_id, .accepted = now, .send_qos = outlet->qos};
        if (outlet->remapping != NULL) {
            remap(outlet);
            if (outlet->topic.failed)
                return hf_fail_memory(err);
        }
        const enum hf_lane lane = outlet->record.reason.size > 0 ? HF_LANE_PARKED : HF_LANE_NORMAL;
        if (outlet->qos > 0)
            route->appends[count++] =
                (struct hf_append){.queue = outlet->queues[lane], .record = &outlet->record};
    }
    const enum hf_status status =
        count > 0 ? hf_journal_append(route->journal, route->appends, count, message->qos > 0, err)
                  : HF_OK;

    /* A refused message that the publisher will send again is relayed then. */
    for (size_t i = 0; i < route->matched_count && (status == HF_OK || message->qos == 0); i++) {
        const struct outlet *outlet = route->matched[i];
        if (outlet->qos == 0 && outlet->record.reason.size == 0)
            route->sink.relay(route->sink.context, (size_t)(outlet - route->outlets),
                              &outlet->record);
    }
    return status;
}
