/* The part of a session that follows publishes to their verdicts. */
#ifndef HOLDFAST_MQTT_PUBLISH_H
#define HOLDFAST_MQTT_PUBLISH_H

#include "session.h"

/* Publishes a message of the client's own, at QoS 0 or 1, if there is one and it can be sent.
 * Returns its packet id, or 0. */
uint16_t hf_mqtt_publish_own(struct hf_mqtt_session *session, const struct hf_message *message,
                             uint8_t qos);

size_t hf_mqtt_publish_unanswered(const struct hf_mqtt_session *session);

/* Takes a PUBACK, PUBREC or PUBCOMP. */
void hf_mqtt_publish_answered(struct hf_mqtt_session *session, unsigned type,
                              struct hf_mqtt_reply *reply);

/* The server has read all the output before this offset. */
void hf_mqtt_publish_proven(struct hf_mqtt_session *session, uint64_t offset);

/* link.left has grown. */
void hf_mqtt_publish_left(struct hf_mqtt_link *link);

/* Gives the verdict on a publish that could not be sent, if there is one. */
void hf_mqtt_publish_report_refusal(struct hf_mqtt_session *session);

#endif
