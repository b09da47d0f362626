/* A server that does not know bridges sends back what goes up on a topic that also comes down. Each
 * message noted here cancels one that comes down with the same topic and payload.
 *
 * An echo that never comes must not cost a real message later, so a note lasts only for some
 * seconds, and not beyond its link. All zeroes is an empty set. */
#ifndef HOLDFAST_UPLINK_MQTT_ECHOES_H
#define HOLDFAST_UPLINK_MQTT_ECHOES_H

#include "holdfast/message.h"

struct hf_mqtt_echoes {
    struct hf_mqtt_echo *young;
    struct hf_mqtt_echo *old;
    int64_t born_ms; /* Of the young ones. */
};

void hf_mqtt_echoes_expect(struct hf_mqtt_echoes *echoes, const struct hf_message *message,
                           int64_t now_ms);
/* Whether the message is an echo, which is then expected no longer. */
bool hf_mqtt_echoes_cancel(struct hf_mqtt_echoes *echoes, const struct hf_message *message,
                           int64_t now_ms);
void hf_mqtt_echoes_clear(struct hf_mqtt_echoes *echoes);

#endif
