/* The uplink to an MQTT server, for those that wrap it. */
#ifndef HOLDFAST_UPLINK_MQTT_UPLINK_H
#define HOLDFAST_UPLINK_MQTT_UPLINK_H

#include "mqtt_options.h"
#include "transports.h"

/* As hf_mqtt_uplink_new(), with a role whose pointers are borrowed for the uplink's life. */
enum hf_status hf_mqtt_uplink_new_as(const struct hf_uplink_setup *setup,
                                     const struct hf_mqtt_role *role, struct hf_uplink **out,
                                     struct hf_error *err);

/* These are for a link that is up. */
const struct hf_mqtt_limits *hf_mqtt_uplink_limits(struct hf_uplink *uplink);
/* An index into the connection's addresses. */
size_t hf_mqtt_uplink_address(struct hf_uplink *uplink);
void hf_mqtt_uplink_unsubscribe(struct hf_uplink *uplink, const char *pattern);
/* Leaves, with no event, and has the next attempt try the next address. */
void hf_mqtt_uplink_move_on(struct hf_uplink *uplink);

#endif
