/* The MQTT protocol with no I/O and no clock: bytes and times go in, bytes and events come out. It
 * raises every event but `down`; its owner watches link.state, and reports the end.
 *
 * An offset counts a link's output bytes from its CONNECT on. */
#ifndef HOLDFAST_MQTT_SESSION_H
#define HOLDFAST_MQTT_SESSION_H

#include "alias.h"
#include "inbound.h"
#include "keepalive.h"
#include "opening.h"
#include "qos2.h"

/* QoS 1 takes the packet ids after those of QoS 2, and subscriptions take the rest. */
#define HF_MQTT_QOS1_IDS 8192U
#define HF_MQTT_MAX_SUBSCRIPTIONS (UINT16_MAX - HF_MQTT_QOS2_IDS - HF_MQTT_QOS1_IDS)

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

    struct hf_buffer in; /* What has been read and not yet taken. */
    struct hf_buffer out;
    size_t out_taken;     /* How much of out is written. */
    uint64_t written;     /* The offset of the first byte not written, */
    uint64_t left;        /* of the first that has not left this machine, */
    uint64_t publish_end; /* and of the first after the last publish. */

    struct hf_mqtt_keepalive keepalive;
    struct hf_mqtt_opening opening;
    struct hf_mqtt_inbound inbound;
    unsigned pings_while_clearing; /* Answered, while the PUBRELs that clear ids were not. */

    struct hf_mqtt_aliases aliases;
    bool qos1_used[HF_MQTT_QOS1_IDS];
    unsigned qos1_count;
    unsigned qos1_next;
    uint16_t birth_id;         /* While the birth message is unanswered. */
    struct hf_buffer leaving;  /* Marks of the publishes that have not left. */
    struct hf_buffer unproven; /* Marks of those that only a PINGRESP can vouch for. */
    bool bulky;                /* A large publish is unanswered: */
    uint64_t bulky_token;
    size_t bulky_size;
    int64_t bulky_since_ms; /* The last answer to any publish, or when the first large one began. */
    bool refused;           /* One that cannot be sent awaits its verdict: */
    bool refused_relay;     /* It has QoS 0, and so gets a warning instead. */
    uint64_t refused_token;
    enum hf_verdict refused_verdict;
    struct hf_error refusal;
};

struct hf_mqtt_session {
    struct hf_mqtt_options options;
    struct hf_mqtt_options offer; /* What this attempt asks for. */
    struct hf_mqtt_events events;
    int64_t now_ms; /* As last told. */
    char *assigned_clientid;
    bool moved; /* Set by the owner: this attempt is not at the address of the last link. */
    /* What the server has shown that it cannot take, though its CONNACK allowed it. */
    bool shuns_retain;
    bool shuns_qos2;
    bool shuns_aliases;
    bool spoke_v5;             /* The server at the last link's address has. */
    bool version_on_trial;     /* This attempt offers 3.1.1 only because 5 was hung up on. */
    unsigned version_proofs;   /* Such attempts that were welcomed, in a row. */
    unsigned will_strikes;     /* Signs in a row that it lets no CONNECT with a will in. */
    unsigned strikes_at_stake; /* What it adds to those if this attempt, without one, succeeds. */
    unsigned bulky_doublings;  /* Of the wait for a PINGRESP behind a large publish. */
    uint16_t long_keepalive_s; /* If not 0, what a large publish needs the server to allow. */
    bool careful;              /* The next link makes its requests one at a time. */
    struct hf_mqtt_request *requests;       /* The birth message, then each subscription. */
    uint8_t unreleased[UINT16_MAX / 8 + 1]; /* A bit for each QoS 2 id that has come down. */
    uint64_t unheard;
    struct hf_error why_silent;
    struct hf_mqtt_qos2 qos2;
    uint64_t qos1_tokens[HF_MQTT_QOS1_IDS];
    struct hf_mqtt_link link;
};

static inline bool hf_mqtt_session_is_live(const struct hf_mqtt_session *session)
{
    return session->link.state == HF_MQTT_CONNECTING || session->link.state == HF_MQTT_UP;
}

static inline bool hf_mqtt_is_edge_node(const struct hf_mqtt_session *session)
{
    return session->options.edge_node.next_will != NULL;
}

#define hf_mqtt_fail(link, whom, ...) \
    ((link)->blame = (whom), (link)->state = hf_fail(&(link)->cause, HF_MQTT_FAILED, __VA_ARGS__))

/* For "%.*s": as much of a topic as leaves room for the rest of a sentence. */
#define HF_MQTT_TOPIC_ARG(topic) (int)HF_MIN((topic).size, 160), (const char *)(topic).data

/* The offset after all that has been put in the output. */
static inline uint64_t hf_mqtt_output_end(const struct hf_mqtt_link *link)
{
    return link->written + (link->out.size - link->out_taken);
}

static inline void hf_mqtt_warn(const struct hf_mqtt_session *session, const struct hf_error *what)
{
    if (session->events.warn != NULL)
        session->events.warn(session->events.context, what->text);
}

/* session must be all zeroes. False when out of memory. */
bool hf_mqtt_session_init(struct hf_mqtt_session *session, const struct hf_mqtt_options *options,
                          const struct hf_mqtt_events *events);
void hf_mqtt_session_fini(struct hf_mqtt_session *session);

/* Begins a link with a CONNECT. It asks for less only straight after HF_MQTT_REDIAL. */
void hf_mqtt_session_open(struct hf_mqtt_session *session, int64_t now_ms);
/* Puts the will and a DISCONNECT in the output. */
void hf_mqtt_session_goodbye(struct hf_mqtt_session *session);
void hf_mqtt_session_close(struct hf_mqtt_session *session);

/* Takes only so many messages between two ticks. While hf_mqtt_inbound_is_sated(), read no more;
 * after the tick, call it with no bytes for the rest. hf_mqtt_inbound_secure() must follow. */
void hf_mqtt_session_receive(struct hf_mqtt_session *session, struct hf_bytes bytes,
                             int64_t now_ms);
/* The stream has ended, at the server's wish or not. */
void hf_mqtt_session_lost(struct hf_mqtt_session *session, bool by_server, const char *cause,
                          int64_t now_ms);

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
