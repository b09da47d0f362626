/* The message event's part for packs. For the broker's thread only. */
#ifndef HOLDFAST_BROKER_PACKS_H
#define HOLDFAST_BROKER_PACKS_H

#include <mosquitto.h>
#include <mosquitto_broker.h>

#include "holdfast/gateway.h"

/* Takes a message under HF_PACK_TOPIC, sends its publisher the receipt, and keeps it from all
 * subscribers. Returns what the event should. */
int hf_take_pack(struct hf_gateway *gateway, struct mosquitto_evt_message *published);

#endif
