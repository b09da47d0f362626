/* Between the broker's property lists and MQTT's wire form. For the broker's thread only. */
#ifndef HOLDFAST_BROKER_PROPERTIES_H
#define HOLDFAST_BROKER_PROPERTIES_H

#include <mosquitto.h>

#include "holdfast/buffer.h"

/* Appends the properties that travel end to end. Sets out->failed when memory runs out. */
void hf_properties_encode(const mosquitto_property *list, struct hf_buffer *out);

/* Adds them to *list, which the caller frees even on failure. One that the broker finds invalid is
 * left out. Returns MOSQ_ERR_SUCCESS or MOSQ_ERR_NOMEM. */
int hf_properties_decode(struct hf_bytes properties, mosquitto_property **list);

#endif
