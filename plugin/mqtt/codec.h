/* The rest of the codec: what only a client that publishes or acknowledges needs. */
#ifndef HOLDFAST_MQTT_CODEC_H
#define HOLDFAST_MQTT_CODEC_H

#include "holdfast/mqtt_packets.h"

/* The largest body, behind a five-byte header. */
#define HF_MQTT_MAX_PACKET (268435455U + 5)
/* What a Topic Alias property adds to a PUBLISH. */
#define HF_MQTT_ALIAS_SIZE 3

uint64_t hf_mqtt_publish_size(enum hf_protocol protocol, const struct hf_mqtt_publish *publish);
void hf_mqtt_put_publish(struct hf_buffer *out, enum hf_protocol protocol,
                         const struct hf_mqtt_publish *publish);
void hf_mqtt_put_pubrel(struct hf_buffer *out, uint16_t id);
/* PUBACK, PUBREC or PUBCOMP. Only MQTT 5 has a code other than 0. */
void hf_mqtt_put_answer(struct hf_buffer *out, enum hf_mqtt_type type, uint16_t id, uint8_t code);
/* MQTT 5 only. */
void hf_mqtt_put_disconnect_with_will(struct hf_buffer *out);

#endif
