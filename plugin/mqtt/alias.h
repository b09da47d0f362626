/* One link's topic aliases. All zeroes is an empty table.
 *
 * The first topics to come get them and keep them. A server may refuse a PUBLISH before it reads
 * the alias, so giving one a new meaning could put later messages on the old topic. */
#ifndef HOLDFAST_MQTT_ALIAS_H
#define HOLDFAST_MQTT_ALIAS_H

#include "holdfast/buffer.h"

struct hf_mqtt_alias;

struct hf_mqtt_aliases {
    struct hf_mqtt_alias *table;
    uint64_t doubts; /* Raise it, and each alias is spelled out once more. */
};

/* The topic's alias, given now if need be, or 0. *known says that the server has been told of it;
 * if not, the caller tells it. */
uint16_t hf_mqtt_alias_for(struct hf_mqtt_aliases *aliases, struct hf_bytes topic,
                           uint16_t max_alias, bool *known);

void hf_mqtt_aliases_clear(struct hf_mqtt_aliases *aliases);

#endif
