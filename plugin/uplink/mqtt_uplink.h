/* The uplink to an MQTT server. */
#ifndef HOLDFAST_UPLINK_MQTT_UPLINK_H
#define HOLDFAST_UPLINK_MQTT_UPLINK_H

#include "holdfast/uplink.h"

/* As hf_uplink_new(). */
enum hf_status hf_mqtt_uplink_new(const struct hf_connection_config *config,
                                  const struct hf_uplink_events *events, const struct hf_log *log,
                                  struct hf_uplink **out, struct hf_error *err);

#endif
