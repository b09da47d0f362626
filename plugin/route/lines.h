/* What one connection's topic, priority and expire lines say of a topic. */
#ifndef HOLDFAST_ROUTE_LINES_H
#define HOLDFAST_ROUTE_LINES_H

#include "holdfast/route.h"

enum hf_direction {
    HF_UPWARDS,
    HF_DOWNWARDS
};

bool hf_line_has_prefix(const struct hf_topic_config *line);

/* The topic with one prefix in place of the other, in scratch. */
struct hf_bytes hf_swap_prefix(struct hf_bytes topic, const char *from, const char *to,
                               struct hf_buffer *scratch);

/* Turns an upstream topic into the local one, by the lines of that direction. Returns the highest
 * QoS of those that match, or -1 if none does. */
int hf_localize(const struct hf_connection_config *config, enum hf_direction direction,
                struct hf_bytes *topic, struct hf_buffer *scratch);

enum hf_lane hf_lane_by_priority(const struct hf_connection_config *config,
                                 struct hf_bytes local_topic);

#endif
