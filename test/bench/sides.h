/* The gateways that are compared. Both forward sensor_data/# at QoS 1 to a loopback port, or with
 * HF_NO_UPSTREAM to one that refuses them. Both are returned running. */
#ifndef HOLDFAST_BENCH_SIDES_H
#define HOLDFAST_BENCH_SIDES_H

#include "support/broker.h"

#define HF_NO_UPSTREAM 0
#define HF_BRIDGE_NAME "built-in bridge"

/* general goes before the connection block in holdfast.conf, and connection inside it. */
struct hf_broker *hf_side_holdfast(uint16_t upstream, const char *general, const char *connection);
/* Mosquitto's own bridge, with persistence on and no queue limit. general is for mosquitto.conf. */
struct hf_broker *hf_side_bridge(uint16_t upstream, const char *general);
/* The same with max_inflight_messages 1000. */
struct hf_broker *hf_side_tuned_bridge(uint16_t upstream);

/* Exits unless Holdfast has this many queued: a figure for work that was not done is no figure. */
void hf_side_expect_queued(const struct hf_broker *holdfast, uint64_t count);

/* Kills it and removes its files, so that their writing does not slow the next run. */
void hf_side_free(struct hf_broker *gateway);

#endif
