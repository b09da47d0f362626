/* The MQTT protocol with no I/O and no clock: bytes and times go in, bytes and events come out. It
 * raises `up` and `verdict`; its owner watches link.state, and reports the end.
 *
 * An offset counts a link's output bytes from its CONNECT on. */
#ifndef HOLDFAST_MQTT_SESSION_H
#define HOLDFAST_MQTT_SESSION_H

#include "alias.h"
#include "qos2.h"

/* QoS 1 takes the packet ids after those of QoS 2. */
#define HF_MQTT_QOS1_IDS 8192U

enum hf_mqtt_state {
    HF_MQTT_CLOSED,
    HF_MQTT_CONNECTING,
    HF_MQTT_UP,
    HF_MQTT_REDIAL, /* Refused, but a new link that asks for less may be accepted. */
    HF_MQTT_FAILED, /* link.blame and link.cause say why. */
};

/* What dies with a link. */
struct hf_mqtt_link {
    enum hf_mqtt_state state;
    enum hf_blame blame;
    struct hf_error cause;
    struct hf_mqtt_limits limits;

    struct hf_buffer in; /* The start of a packet. */
    size_t skipping;     /* Bytes still to come of a packet that is of no use. */
    struct hf_buffer out;
    size_t out_taken; /* How much of out is written. */
    uint64_t written; /* The offset of the first byte not written, */
    uint64_t left;    /* and of the first that has not left this machine. */

    int64_t heard_ms;
    int64_t wrote_ms;
    int64_t waiting_ms; /* The last sign that the answer to CONNECT or PINGREQ may yet come. */
    uint64_t ping_end;  /* The offset after the unanswered PINGREQ, or 0. */
    unsigned pings_while_clearing; /* Answered, while the PUBRELs that clear ids were not. */

    struct hf_mqtt_aliases aliases;
    bool qos1_used[HF_MQTT_QOS1_IDS];
    unsigned qos1_count;
    unsigned qos1_next;
    uint16_t birth_id;         /* While the birth message is unanswered. */
    bool birth_refused;        /* And nothing has been answered since. */
    struct hf_buffer leaving;  /* Marks of the publishes that have not left. */
    struct hf_buffer unproven; /* Marks of those that only a PINGRESP can vouch for. */
    bool bulky;                /* A large publish is unanswered: */
    uint64_t bulky_token;
    bool refused; /* One that cannot be sent awaits its verdict: */
    uint64_t refused_token;
    enum hf_verdict refused_verdict;
    struct hf_error refusal;
};

struct hf_mqtt_session {
    struct hf_mqtt_options options;
    struct hf_mqtt_options offer; /* What this attempt asks for. */
    struct hf_mqtt_events events;
    char *assigned_clientid;
    /* What the server has shown that it cannot take, though its CONNACK allowed it. */
    bool shuns_retain;
    bool shuns_qos2;
    bool shuns_aliases;
    bool skips_birth;         /* On the next link. */
    unsigned bulky_doublings; /* Of the wait for a PINGRESP behind a large publish. */
    struct hf_mqtt_qos2 qos2;
    uint64_t qos1_tokens[HF_MQTT_QOS1_IDS];
    struct hf_mqtt_link link;
};

static inline bool hf_mqtt_session_is_live(const struct hf_mqtt_session *session)
{
    return session->link.state == HF_MQTT_CONNECTING || session->link.state == HF_MQTT_UP;
}

/* session must be all zeroes. */
void hf_mqtt_session_init(struct hf_mqtt_session *session, const struct hf_mqtt_options *options,
                          const struct hf_mqtt_events *events);
void hf_mqtt_session_fini(struct hf_mqtt_session *session);

/* How long each stage of an attempt may take. */
int64_t hf_mqtt_session_patience_ms(const struct hf_mqtt_session *session);

/* Begins a link with a CONNECT. It asks for less only straight after HF_MQTT_REDIAL. */
void hf_mqtt_session_open(struct hf_mqtt_session *session, int64_t now_ms);
/* Puts the will and a DISCONNECT in the output. */
void hf_mqtt_session_goodbye(struct hf_mqtt_session *session);
void hf_mqtt_session_close(struct hf_mqtt_session *session);

void hf_mqtt_session_receive(struct hf_mqtt_session *session, struct hf_bytes bytes,
                             int64_t now_ms);
/* The stream has ended, at the server's wish or not. */
void hf_mqtt_session_lost(struct hf_mqtt_session *session, bool by_server, const char *cause);

struct hf_bytes hf_mqtt_session_output(const struct hf_mqtt_session *session);
void hf_mqtt_session_wrote(struct hf_mqtt_session *session, size_t size, int64_t now_ms);
/* Bytes have left this machine, and at most `behind` of those written have not. */
void hf_mqtt_session_progress(struct hf_mqtt_session *session, size_t behind, int64_t now_ms);

void hf_mqtt_session_tick(struct hf_mqtt_session *session, int64_t now_ms);
/* When the next tick is due. */
int64_t hf_mqtt_session_deadline(const struct hf_mqtt_session *session);

/* As their namesakes in mqtt.h. */
bool hf_mqtt_session_can_publish(struct hf_mqtt_session *session, struct hf_message_id message_id,
                                 uint8_t qos);
void hf_mqtt_session_publish(struct hf_mqtt_session *session, uint64_t token,
                             struct hf_message_id message_id, const struct hf_message *message,
                             uint8_t qos);
bool hf_mqtt_session_is_sending(const struct hf_mqtt_session *session, uint64_t token);

#endif
