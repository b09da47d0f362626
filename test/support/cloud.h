/* Scripts that make a server act as the documentation of a hosted broker says it does. Where that
 * leaves a choice, they take the answer that tells the client least. */
#ifndef HOLDFAST_TEST_CLOUD_H
#define HOLDFAST_TEST_CLOUD_H

#include <stdatomic.h>

#include "support/server.h"

/* A zero is no limit. */
struct hf_cloud_rules {
    bool v311_only;
    bool unordered;
    struct hf_bytes announces; /* The CONNACK's properties. */
    const char *only_topic;    /* Otherwise it denies those that start with $ or have "denied". */
    size_t most_payload;
    unsigned most_slashes;
    unsigned messages_per_s;
    unsigned most_keepalive_s;
    bool one_connect_a_second;
    /* The answers under MQTT 5. Under 3.1.1, all that is not withheld becomes a hang-up. */
    struct hf_server_reply to_qos2, to_denied, to_large, to_deep, to_excess;
};

extern const struct hf_cloud_rules hf_aws_iot_core, hf_azure_event_grid, hf_azure_iot_hub, hf_emqx,
    hf_hivemq;

/* One server's state. Set `rules`, and leave the rest zero. */
struct hf_cloud {
    const struct hf_cloud_rules *rules;
    atomic_uint excess_messages;
    atomic_uint refused_connects;
    bool v5;
    int64_t connected_ms;
    int64_t spent_until_us; /* Of its quota, which saves up for a second. */
};

/* The script borrows cloud. */
struct hf_server_script hf_cloud_script(struct hf_cloud *cloud);

#endif
