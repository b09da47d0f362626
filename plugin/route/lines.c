#include "lines.h"

#include <string.h>

#include "holdfast/topic.h"

bool hf_line_has_prefix(const struct hf_topic_config *line)
{
    return line->local_prefix[0] != '\0' || line->remote_prefix[0] != '\0';
}

struct hf_bytes hf_swap_prefix(struct hf_bytes topic, const char *from, const char *to,
                               struct hf_buffer *scratch)
{
    const struct hf_bytes prefix = hf_bytes_of(from);
    struct hf_scanner scanner = {.rest = topic};

    /* "a" matches "a/#" without having the prefix "a/". */
    if (topic.size >= prefix.size && memcmp(topic.data, prefix.data, prefix.size) == 0)
        hf_scan_bytes(&scanner, prefix.size);
    hf_buffer_clear(scratch);
    hf_buffer_put_bytes(scratch, hf_bytes_of(to));
    hf_buffer_put_bytes(scratch, scanner.rest);
    return hf_buffer_bytes(scratch);
}

int hf_localize(const struct hf_connection_config *config, enum hf_direction direction,
                struct hf_bytes *topic, struct hf_buffer *scratch)
{
    const struct hf_topic_config *remapping = NULL;
    int qos = -1;

    hf_buffer_clear(scratch);
    for (size_t i = 0; i < config->topic_count; i++) {
        const struct hf_topic_config *line = &config->topics[i];

        if (!(direction == HF_UPWARDS ? line->out : line->in) ||
            !hf_topic_matches(hf_bytes_of(line->remote_pattern), *topic))
            continue;
        qos = HF_MAX(qos, line->qos);
        if (remapping == NULL && hf_line_has_prefix(line))
            remapping = line;
    }
    if (remapping != NULL)
        *topic = hf_swap_prefix(*topic, remapping->remote_prefix, remapping->local_prefix, scratch);
    return qos;
}

enum hf_lane hf_lane_by_priority(const struct hf_connection_config *config,
                                 struct hf_bytes local_topic)
{
    for (size_t i = 0; i < config->priority_count; i++) {
        if (hf_topic_matches(hf_bytes_of(config->priorities[i].pattern), local_topic))
            return config->priorities[i].lane;
    }
    return HF_LANE_NORMAL;
}

enum hf_lane hf_route_lane(const struct hf_connection_config *config,
                           struct hf_bytes upstream_topic, struct hf_buffer *scratch)
{
    hf_localize(config, HF_UPWARDS, &upstream_topic, scratch);
    return hf_lane_by_priority(config, upstream_topic);
}

int64_t hf_route_lifetime_ms(const struct hf_connection_config *config,
                             struct hf_bytes upstream_topic, struct hf_buffer *scratch)
{
    hf_localize(config, HF_UPWARDS, &upstream_topic, scratch);
    for (size_t i = 0; i < config->expiry_count && !scratch->failed; i++) {
        if (hf_topic_matches(hf_bytes_of(config->expiries[i].pattern), upstream_topic))
            return config->expiries[i].after_ms;
    }
    return HF_NEVER;
}
