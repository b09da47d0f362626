/* The part of a session that pings, and gives up on a silent server. */
#ifndef HOLDFAST_MQTT_KEEPALIVE_H
#define HOLDFAST_MQTT_KEEPALIVE_H

#include "holdfast/mqtt.h"

struct hf_mqtt_session;

struct hf_mqtt_keepalive {
    int64_t heard_ms;
    int64_t wrote_ms;
    int64_t waiting_ms;   /* The last sign that the answer to CONNECT or PINGREQ may yet come. */
    int64_t vigil_end_ms; /* Pings are frequent until the server has been heard this late. */
    uint64_t ping_end;    /* The offset after the PINGREQ whose answer is awaited, or 0. */
    /* Pings that only show the server that we are alive, and whose answers mean nothing. */
    unsigned spares_before;
    unsigned spares_after;
};

uint16_t hf_mqtt_own_keepalive_s(const struct hf_mqtt_options *options);

/* How long each stage of an attempt may take. */
int64_t hf_mqtt_patience_ms(const struct hf_mqtt_options *options);

/* Takes a PINGRESP. Returns an offset before which the server has now read everything, or 0. */
uint64_t hf_mqtt_keepalive_answered(struct hf_mqtt_session *session);

/* The server has ended the link. Returns whether it may have tired of waiting for the end of a
 * large publish; if so, the link's cause says that, and the next CONNECT asks for more time. */
bool hf_mqtt_keepalive_dropped(struct hf_mqtt_session *session);

int64_t hf_mqtt_keepalive_deadline(const struct hf_mqtt_session *session);
void hf_mqtt_keepalive_tick(struct hf_mqtt_session *session);

#endif
