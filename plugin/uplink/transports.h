/* The transports among which uplink.c chooses. Each is made as by hf_uplink_new(). */
#ifndef HOLDFAST_UPLINK_TRANSPORTS_H
#define HOLDFAST_UPLINK_TRANSPORTS_H

#include "holdfast/uplink.h"

typedef enum hf_status hf_uplink_maker(const struct hf_uplink_setup *setup, struct hf_uplink **out,
                                       struct hf_error *err);

hf_uplink_maker hf_mqtt_uplink_new;
/* Posts batches of rows to a URL. */
hf_uplink_maker hf_http_uplink_new;
/* Wraps the MQTT uplink: stored records go in packs and are settled by the receiver's receipts, and
 * all else passes through. */
hf_uplink_maker hf_pack_uplink_new;
/* An edge node, which wraps the MQTT uplink too. It keeps its state in the journal, and reads ahead
 * in the connection's queues. */
hf_uplink_maker hf_sparkplug_uplink_new;
/* Into the gateway's own broker, for what has come down. */
hf_uplink_maker hf_local_uplink_new;

#endif
