/* What MQTT 5's reason codes mean for a message, for a link, and in words. */
#ifndef HOLDFAST_MQTT_REASON_H
#define HOLDFAST_MQTT_REASON_H

#include "codec.h"

/* The codes that the client acts on by itself. */
enum {
    HF_MQTT_NO_SUBSCRIBERS = 0x10,
    HF_MQTT_BAD_VERSION = 0x84,
    HF_MQTT_BAD_CLIENTID = 0x85,
    HF_MQTT_TIMED_OUT = 0x8D,
    HF_MQTT_BAD_PATTERN = 0x8F,
    HF_MQTT_BAD_TOPIC = 0x90,
    HF_MQTT_ID_IN_USE = 0x91,
    HF_MQTT_ID_NOT_FOUND = 0x92,
    HF_MQTT_BAD_ALIAS = 0x94,
    HF_MQTT_NO_RETAIN = 0x9A,
    HF_MQTT_BAD_QOS = 0x9B,
    HF_MQTT_NO_SHARING = 0x9E,
    HF_MQTT_NO_WILDCARDS = 0xA2,
};

/* For the code of a PUBACK, PUBREC or PUBCOMP. */
enum hf_verdict hf_mqtt_verdict(uint8_t code);

/* For the code of a DISCONNECT. */
enum hf_blame hf_mqtt_blame(uint8_t code);

#endif
