/* The part of a session that makes a link's own requests: the birth message, then subscriptions.
 *
 * They go out together, with messages straight behind them. Some servers hang up on a request that
 * they forbid, and would do so on every link. So after a close that one may have caused, the next
 * link steps through them with a ping between each two, and holds messages back. A close then names
 * the culprit, which is left out. */
#ifndef HOLDFAST_MQTT_OPENING_H
#define HOLDFAST_MQTT_OPENING_H

#include "codec.h"

struct hf_mqtt_session;

/* It outlives a link. */
struct hf_mqtt_request {
    bool due;             /* Still to be made on this link. */
    bool awaited;         /* Made on this link, and unanswered. */
    bool done;            /* A cancellation that this server needs no more. */
    int64_t barred_ms;    /* If not 0, the server hung up on it, and it waits until then. */
    unsigned bar_minutes; /* How long it was last barred, since it was last granted. */
};

struct hf_mqtt_opening {
    size_t unanswered;
    bool refused; /* One was, and no message has been answered since. */
    uint64_t end; /* The offset after the last one made. */
    bool stepping;
    int64_t ping_ms;                 /* While stepping: when to ping. */
    struct hf_mqtt_request *suspect; /* While stepping: the one made since the last PINGRESP. */
    int64_t retry_ms;                /* If not 0, when a barred one is due. */
};

void hf_mqtt_opening_begin(struct hf_mqtt_session *session, bool resumed);

/* The link that is about to begin is at another address than the last. */
void hf_mqtt_opening_moved(struct hf_mqtt_session *session);
/* As hf_mqtt_unsubscribe(). */
void hf_mqtt_opening_cancel(struct hf_mqtt_session *session, const char *pattern);

/* Takes a SUBACK, an UNSUBACK, or the birth message's PUBACK. */
void hf_mqtt_opening_answered(struct hf_mqtt_session *session, unsigned type,
                              const struct hf_mqtt_reply *reply);

/* The server has read all the output before this offset, and is still there. */
void hf_mqtt_opening_proven(struct hf_mqtt_session *session, uint64_t offset);

/* The server has ended the link. If a request may be why, this amends its blame and cause. */
void hf_mqtt_opening_dropped(struct hf_mqtt_session *session);

/* Does without the birth message and the will from now on, and warns of that. */
void hf_mqtt_opening_give_up_birth(struct hf_mqtt_session *session, const char *why);

int64_t hf_mqtt_opening_deadline(const struct hf_mqtt_opening *opening);
void hf_mqtt_opening_tick(struct hf_mqtt_session *session);

#endif
