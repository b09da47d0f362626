/* The part of a session that decides what a CONNECT asks for, and makes a link of the answer. */
#ifndef HOLDFAST_MQTT_HANDSHAKE_H
#define HOLDFAST_MQTT_HANDSHAKE_H

#include "session.h"

/* Sets the offer to all that the options ask for. */
void hf_mqtt_handshake_begin(struct hf_mqtt_session *session);

/* These take a CONNACK, and a close in its place. They leave the link up, failed or to redial. */
void hf_mqtt_handshake_answered(struct hf_mqtt_session *session, const struct hf_mqtt_reply *reply);
void hf_mqtt_handshake_dropped(struct hf_mqtt_session *session, const char *cause);

#endif
