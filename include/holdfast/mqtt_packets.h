/* MQTT packets to and from bytes, as far as a subscriber at QoS 0 needs them. No state and no I/O.
 * What is decoded borrows its input. */
#ifndef HOLDFAST_MQTT_PACKETS_H
#define HOLDFAST_MQTT_PACKETS_H

#include "holdfast/mqtt.h"

/* Reason codes from this one on are refusals. */
enum {
    HF_MQTT_FIRST_ERROR = 0x80
};

enum hf_mqtt_type {
    HF_MQTT_CONNECT = 1,
    HF_MQTT_CONNACK,
    HF_MQTT_PUBLISH,
    HF_MQTT_PUBACK,
    HF_MQTT_PUBREC,
    HF_MQTT_PUBREL,
    HF_MQTT_PUBCOMP,
    HF_MQTT_SUBSCRIBE,
    HF_MQTT_SUBACK,
    HF_MQTT_UNSUBSCRIBE,
    HF_MQTT_UNSUBACK,
    HF_MQTT_PINGREQ,
    HF_MQTT_PINGRESP,
    HF_MQTT_DISCONNECT,
};

struct hf_mqtt_publish {
    struct hf_message message; /* As it goes on the wire: no topic if the alias stands for it. */
    uint16_t id;
    uint16_t alias; /* 0 for none. */
    bool dup;
};

/* options->protocol is the version to speak, and every text fits in 65,535 bytes. */
void hf_mqtt_put_connect(struct hf_buffer *out, const struct hf_mqtt_options *options);
/* SUBSCRIBE or UNSUBSCRIBE. */
void hf_mqtt_put_subscription(struct hf_buffer *out, const struct hf_mqtt_limits *limits,
                              uint16_t id, const struct hf_mqtt_subscription *subscription);
/* PINGREQ or DISCONNECT. */
void hf_mqtt_put_empty(struct hf_buffer *out, enum hf_mqtt_type type);

struct hf_mqtt_header {
    unsigned type;
    unsigned flags;
    size_t size; /* Of the header itself; 0 if more bytes are needed to tell. */
    size_t body_size;
};

/* Each decoder returns false for malformed bytes. */
bool hf_mqtt_read_header(struct hf_bytes bytes, struct hf_mqtt_header *header);

/* Empties `properties` and gathers the end-to-end ones there, for publish to borrow. */
bool hf_mqtt_read_publish(enum hf_protocol protocol, unsigned flags, struct hf_bytes body,
                          struct hf_buffer *properties, struct hf_mqtt_publish *publish);

/* A CONNACK, a DISCONNECT, or an answer to a publish or a subscription. */
struct hf_mqtt_reply {
    uint16_t id;
    uint8_t code;
    struct hf_bytes reason; /* The server's own words. */
    struct hf_bytes other_server;
    /* The rest is for CONNACK. Under MQTT 3 its code is given as MQTT 5 has it. */
    bool session_present;
    struct hf_bytes clientid;
    struct hf_mqtt_limits limits; /* keepalive_s is 0 unless the server sets one. */
};

bool hf_mqtt_read_reply(enum hf_protocol protocol, unsigned type, struct hf_bytes body,
                        struct hf_mqtt_reply *reply);

/* Writes "WHAT: meaning (code)", then anything that the server added, made printable. */
void hf_mqtt_explain(struct hf_error *out, const char *what, const struct hf_mqtt_reply *reply);

#endif
