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

/* options borrows from config and from subscriptions, which starts empty and is the caller's to
 * free, after a failure too.
 *
 * Errors: HF_ENOMEM. */
enum hf_status hf_mqtt_options_of(const struct hf_connection_config *config,
                                  struct hf_mqtt_subscriptions *subscriptions,
                                  struct hf_mqtt_options *options, struct hf_error *err);

/* Whether a message on topic is sure to come down. One of a shared subscription is not. */
bool hf_mqtt_subscriptions_cover(const struct hf_mqtt_subscriptions *subscriptions,
                                 struct hf_bytes topic);

void hf_mqtt_subscriptions_free(struct hf_mqtt_subscriptions *subscriptions);

#endif
