/* The packet ids of QoS 2, whose state outlives a link. All zeroes is the state at a start.
 *
 * A server takes a PUBLISH for a duplicate if it still holds that id, perhaps from a process that
 * is long dead. So QoS 2 has a small range of its own, and an id is used only once a PUBCOMP or a
 * new session has shown it to be free. Ids ascend, and wrap when all are complete: releasing the
 * whole range in order then delivers what the server holds in the order that it was sent. */
#ifndef HOLDFAST_MQTT_QOS2_H
#define HOLDFAST_MQTT_QOS2_H

#include "codec.h"

/* The ids are 1 to this. */
#define HF_MQTT_QOS2_IDS 64U

enum hf_mqtt_qos2_state {
    HF_QOS2_UNKNOWN,  /* The server may hold a message that is no longer ours to follow. */
    HF_QOS2_CLEARING, /* The same, and a PUBREL is on its way. */
    HF_QOS2_FREE,
    HF_QOS2_PUBLISHED, /* Awaits PUBREC. */
    HF_QOS2_RELEASED,  /* Awaits PUBCOMP. */
};

struct hf_mqtt_exchange {
    enum hf_mqtt_qos2_state state;
    uint64_t token;
    struct hf_message_id message_id;
    bool active;   /* The caller has published it on this link. */
    bool repeated; /* The packet that awaits an answer was sent before. */
};

struct hf_mqtt_qos2 {
    struct hf_mqtt_exchange exchanges[HF_MQTT_QOS2_IDS];
    unsigned next;     /* Where the search for a free id starts. */
    unsigned open;     /* How many are published or released, */
    unsigned active;   /* and how many of those are active. */
    unsigned max_open; /* With this many open, the server takes nothing more. */
};

void hf_mqtt_qos2_begin_link(struct hf_mqtt_qos2 *qos2, const struct hf_mqtt_limits *limits,
                             bool session_present);

/* Whether an earlier link left an exchange open for this message, so that it needs no room. */
bool hf_mqtt_qos2_awaits(const struct hf_mqtt_qos2 *qos2, struct hf_message_id message_id);
bool hf_mqtt_qos2_is_open(const struct hf_mqtt_qos2 *qos2, uint64_t token);

/* Whether the open exchanges leave room for a new message of this QoS. If they do not, answers that
 * will make room are due, perhaps to packets that this call put in out. */
bool hf_mqtt_qos2_make_room(struct hf_mqtt_qos2 *qos2, uint8_t qos, struct hf_buffer *out);

/* Opens or resumes an exchange, and fills in publish's id and dup. Returns false if the server has
 * the message already, so that a PUBREL is due in place of the PUBLISH. */
bool hf_mqtt_qos2_start(struct hf_mqtt_qos2 *qos2, uint64_t token, struct hf_message_id message_id,
                        struct hf_mqtt_publish *publish);

enum hf_mqtt_qos2_news {
    HF_QOS2_NO_NEWS,
    HF_QOS2_RECEIVED, /* A PUBREL is due. */
    HF_QOS2_ENDED,    /* reply->code is set to the outcome. */
};

/* Takes a PUBREC or PUBCOMP, and sets *token if there is news of one. */
enum hf_mqtt_qos2_news hf_mqtt_qos2_answer(struct hf_mqtt_qos2 *qos2, unsigned type,
                                           struct hf_mqtt_reply *reply, uint64_t *token);

/* Whether any id is being cleared. */
bool hf_mqtt_qos2_is_clearing(const struct hf_mqtt_qos2 *qos2);

void hf_mqtt_qos2_forget(struct hf_mqtt_qos2 *qos2, uint64_t token);

#endif
