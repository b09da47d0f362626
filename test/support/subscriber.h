/* Subscribes, and records what arrives: order, repeats, flags and properties. It reconnects, but
 * misses what passes meanwhile unless it has a session that the broker keeps. */
#ifndef HOLDFAST_TEST_SUBSCRIBER_H
#define HOLDFAST_TEST_SUBSCRIBER_H

#include "support/arrivals.h"
#include "support/publisher.h"

struct hf_subscriber;

struct hf_subscriber_options {
    struct hf_client_options client;
    const char *pattern; /* Borrowed for the subscriber's life. */
    bool count_only;     /* Keeps the tally, but not the messages. */
};

struct hf_received {
    char *topic;
    char *payload; /* With a NUL after it. */
    size_t size;
    int qos;     /* As published, since the subscription has QoS 2. */
    bool retain; /* Under MQTT 5, as published. */
    mosquitto_property *properties;
    int64_t at_ms; /* By hf_clock_ms(). */
};

/* Returns once the broker, which must be up, has granted the subscription. */
struct hf_subscriber *hf_subscriber_new(struct hf_subscriber_options options);
void hf_subscriber_free(struct hf_subscriber *subscriber);

struct hf_arrival_tally hf_subscriber_tally(struct hf_subscriber *subscriber);
/* How often this number has arrived. */
uint32_t hf_subscriber_times(struct hf_subscriber *subscriber, uint64_t number);
/* How many that the publisher has had acknowledged are yet to arrive. */
uint64_t hf_subscriber_missing(struct hf_subscriber *subscriber, struct hf_publisher *publisher);
/* The same for arrivals that another kind of client counts on its thread. */
uint64_t hf_count_missing(struct hf_client *client, const struct hf_arrivals *arrivals,
                          struct hf_publisher *publisher);

/* Each is NULL if there is none yet, and otherwise valid for the subscriber's life. */
const struct hf_received *hf_subscriber_message(struct hf_subscriber *subscriber, size_t index);
const struct hf_received *hf_subscriber_latest(struct hf_subscriber *subscriber, const char *topic);

/* Whether the latest message on the topic has this payload. */
bool hf_subscriber_sees(struct hf_subscriber *subscriber, const char *topic, const char *payload);

#endif
