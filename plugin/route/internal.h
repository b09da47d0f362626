/* What the files of the route share. */
#ifndef HOLDFAST_ROUTE_INTERNAL_H
#define HOLDFAST_ROUTE_INTERNAL_H

#include "gate.h"
#include "holdfast/matcher.h"
#include "holdfast/route.h"

/* One connection, and its part in the message at hand. */
struct hf_outlet {
    const struct hf_connection_config *config; /* NULL for local subscribers. */
    struct hf_queue *queues[HF_LANE_COUNT];

    bool touched; /* Some line of it matches. */
    bool wanted;  /* A topic line does. */
    bool exempt;
    uint8_t qos;
    const struct hf_topic_config *remapping;
    struct hf_gate *gate;
    struct hf_buffer topic;
    struct hf_message relayed; /* Has no topic unless there is something to relay. */
};

/* One message's write. */
struct hf_job {
    struct hf_message_id last_id;
    struct hf_load load;
    struct hf_buffer effects;
    struct hf_buffer properties; /* Of the message as a rule parks it. */
    struct hf_buffer scratch;
    bool has_gates; /* It has begun with the gates, and must end with them. */
};

struct hf_route {
    struct hf_route_setup setup;
    struct hf_matcher *matcher;
    struct hf_route_line *lines; /* The matcher's values. */
    size_t line_count;
    struct hf_outlet *outlets; /* One for each connection, and then the local one. */
    size_t outlet_count;

    bool sparkplug;     /* Its topic is in Sparkplug's namespace. */
    const char *source; /* The connection that the message came down, or NULL. */
    struct hf_outlet **touched;
    size_t touched_count;
    size_t wanted_count;
    size_t *rules; /* The indexes of those that match, rising. */
    size_t rule_count;
    struct hf_buffer local_topic;
    struct hf_job job;
};

/* Finds the lines and rules for a topic, but no line of the connection `source`, if one is given.
 */
void hf_route_find(struct hf_route *route, struct hf_bytes topic, const char *source);
void hf_route_choose(struct hf_route *route, struct hf_outlet *outlet, uint8_t qos);
/* Adds to the job what the lines and rules that were found make of the message. */
enum hf_status hf_route_draft(struct hf_route *route, const struct hf_arrival *arrival,
                              struct hf_error *err);

void hf_job_clear(struct hf_job *job);
void hf_job_free(struct hf_job *job);
enum hf_status hf_job_need_gates(struct hf_job *job, struct hf_gates *gates, struct hf_error *err);
/* Adds job->effects to its load, and drafts their openings as of now. Reads only the parts of the
 * route that never change. */
enum hf_status hf_job_add_effects(struct hf_job *job, const struct hf_route *route,
                                  const struct hf_arrival *arrival, struct hf_moment now,
                                  struct hf_error *err);
/* Given the status so far, writes the load or not, and ends with the gates accordingly. */
enum hf_status hf_job_finish(struct hf_job *job, const struct hf_route_setup *setup,
                             enum hf_status status, bool acknowledged, struct hf_error *err);

#endif
