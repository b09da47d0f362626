/* The part of a session that takes the messages which come down, and acknowledges them.
 *
 * A QoS 2 message is passed on when it arrives, not at its PUBREL: nothing of the exchange is
 * stored, so it has to be safe before the PUBREC lets the server forget it. */
#ifndef HOLDFAST_MQTT_INBOUND_H
#define HOLDFAST_MQTT_INBOUND_H

#include "codec.h"

struct hf_mqtt_session;

struct hf_mqtt_inbound {
    struct hf_buffer properties;
    struct hf_buffer *aliases; /* The topic of each, from alias 1 on. */
    uint16_t alias_count;
    unsigned taken; /* Messages since the last tick. */
    bool unsecured; /* The output acknowledges messages that are not safe yet, and so must wait. */
    int64_t end_ms; /* If not 0, a message could not be taken, and the link ends then or later. */
    bool has_drained; /* Since that, a message that went up has been answered. */
};

void hf_mqtt_inbound_free(struct hf_mqtt_inbound *inbound);

/* Returns false if the packet is malformed. */
bool hf_mqtt_inbound_publish(struct hf_mqtt_session *session, unsigned flags, struct hf_bytes body);
void hf_mqtt_inbound_release(struct hf_mqtt_session *session, uint16_t id);

/* Has the messages that were taken made safe, which frees the output, or else fails the link. Call
 * it after receiving, even if that has ended the link. */
void hf_mqtt_inbound_secure(struct hf_mqtt_session *session);

/* Whether the output and the timers are to have their turn before the next packet. */
bool hf_mqtt_inbound_is_sated(const struct hf_mqtt_inbound *inbound);

void hf_mqtt_inbound_note_verdict(struct hf_mqtt_session *session);

int64_t hf_mqtt_inbound_deadline(const struct hf_mqtt_session *session);
void hf_mqtt_inbound_tick(struct hf_mqtt_session *session);

#endif
