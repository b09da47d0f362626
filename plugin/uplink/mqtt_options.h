/* A connection block as the MQTT client's options. */
#ifndef HOLDFAST_UPLINK_MQTT_OPTIONS_H
#define HOLDFAST_UPLINK_MQTT_OPTIONS_H

#include "holdfast/mqtt.h"

/* All zeroes is an empty list. */
struct hf_mqtt_subscriptions {
    struct hf_mqtt_subscription *list;
    size_t count;
    struct hf_buffer states[2]; /* The text of the primary host's topics. */
};

/* What an uplink that wraps the MQTT uplink adds to the block. All zeroes adds nothing. */
struct hf_mqtt_role {
    const struct hf_mqtt_subscription *subscriptions; /* Made first, and as they are. */
    size_t subscription_count;
    struct hf_mqtt_edge_node edge_node;
};

/* options borrows from config, role and subscriptions, which starts empty and is the caller's to
 * free, after a failure too.
 *
 * Errors: HF_ENOMEM. */
enum hf_status hf_mqtt_options_of(const struct hf_connection_config *config,
                                  const struct hf_mqtt_role *role,
                                  struct hf_mqtt_subscriptions *subscriptions,
                                  struct hf_mqtt_options *options, struct hf_error *err);

/* Whether a message on topic is sure to come down, though that is not wanted. One of a shared
 * subscription is not. */
bool hf_mqtt_subscriptions_cover(const struct hf_mqtt_subscriptions *subscriptions,
                                 struct hf_bytes topic);

void hf_mqtt_subscriptions_free(struct hf_mqtt_subscriptions *subscriptions);

#endif
