/* The MQTT client that runs inside the broker: 3.1, 3.1.1 and 5, over TCP or TLS. It keeps no queue
 * and retries no message; it reports what the server said. docs/mqtt-client.md has its rules.
 *
 * Threads: a client belongs to one thread, and no call blocks. Events come only from inside
 * hf_mqtt_step(), and their handlers do not call back into the client. */
#ifndef HOLDFAST_MQTT_H
#define HOLDFAST_MQTT_H

#include <poll.h>

#include "holdfast/config.h"
#include "holdfast/message.h"
#include "holdfast/verdict.h"

/* Whether a subscription begins with the messages that the server has retained. */
enum hf_mqtt_retained {
    HF_MQTT_RETAINED_ALWAYS = 0, /* The numbers are MQTT's. */
    HF_MQTT_RETAINED_NEVER = 2,
};

struct hf_mqtt_subscription {
    const char *pattern;
    uint8_t qos;
    bool no_local; /* This and the next two need MQTT 5. It is left out for "$share/". */
    bool retain_as_published;
    enum hf_mqtt_retained retained;
    bool urgent; /* Its messages are passed on even when they cannot be acknowledged. */
    bool cancel; /* Not a subscription, but one to take out of a resumed session. */
};

/* What Sparkplug asks of a client. Its will has QoS 1, is never given up, and is new for each
 * CONNECT. Other topics go at QoS 0: a message published at more gets its verdict from a PINGRESP.
 */
struct hf_mqtt_edge_node {
    struct hf_bytes will_topic;
    /* NULL for an ordinary client. Called as the events are; the payload must last the link. */
    struct hf_bytes (*next_will)(void *context);
    void *context;
};

struct hf_mqtt_options {
    enum hf_protocol protocol;
    const char *clientid; /* "" lets the server choose, and its choice is kept. */
    const char *username; /* NULL for none, as is password. */
    const char *password;
    uint16_t keepalive_s;
    int64_t redial_ms; /* The wait before an attempt that was turned down asks for less. */
    bool clean_session;
    /* Under MQTT 3, asks to be treated as a bridge, which gets no echo and true retain flags. */
    bool bridge;
    bool no_retain;           /* Clears the flag on what is published. */
    uint32_t max_packet_size; /* Of what is sent. 0 leaves it to the server. */
    /* These three need MQTT 5, and 0 leaves each unsaid. The last two limit what is received. */
    uint32_t session_expiry_s;
    uint16_t receive_maximum;
    uint16_t max_alias;
    /* For vigil_ms after each acknowledgement, a quiet link is pinged every few seconds. */
    int64_t vigil_ms;
    uint64_t bandwidth; /* Bits a second; 0 means no cap. */
    struct hf_tcp_config tcp;
    struct hf_tls_config tls;
    /* Made on every link, in this order. */
    const struct hf_mqtt_subscription *subscriptions;
    size_t subscription_count;
    /* Each is unused if its topic is empty, and has QoS 0 or 1. The birth message is the first of
     * every link, and gets no verdict. A goodbye publishes the will too. Both are given up if the
     * server does not take one of them. */
    struct hf_message birth;
    struct hf_message will;
    struct hf_mqtt_edge_node edge_node; /* Takes the place of those two. */
};

/* What the server allows on this link. The client keeps to it. */
struct hf_mqtt_limits {
    enum hf_protocol protocol; /* Never HF_PROTOCOL_AUTO. */
    uint32_t max_inflight;
    uint32_t max_packet_size;
    uint16_t max_alias;
    uint16_t keepalive_s;
    uint8_t max_qos;
    bool retain;
    bool may_echo; /* Under MQTT 3, it does not treat the client as a bridge. */
};

/* Texts and messages are borrowed for the call. A handler may be NULL only where that is said. */
struct hf_mqtt_events {
    void (*up)(void *context, const struct hf_mqtt_limits *limits);
    /* The attempt failed or the link ended. Unanswered tokens get no verdict. */
    void (*down)(void *context, enum hf_blame blame, const char *cause);
    /* At most once for each publish. reason is "" for HF_VERDICT_OK. */
    void (*verdict)(void *context, uint64_t token, enum hf_verdict verdict, const char *reason);
    /* A message with a valid topic and only end-to-end properties. True has it acknowledged. After
     * false for QoS 1 or 2, no message on this link is acknowledged, only urgent ones and those of
     * QoS 0 are passed on, and the link ends after 30 s, or once a slower publish has crossed. */
    bool (*inbound)(void *context, const struct hf_message *message);
    /* Follows the messages of QoS 1 or 2 that one step has taken, and makes them safe before their
     * acknowledgements leave. After false none of those does, and the link ends. */
    bool (*secure)(void *context);
    /* The answer to one of options.subscriptions, with no refusal if granted. May be NULL. */
    void (*subscribed)(void *context, const struct hf_mqtt_subscription *subscription,
                       const char *refusal);
    /* Something was given up or left out, and no other event says so. May be NULL. */
    void (*warn)(void *context, const char *text);
    void *context;
};

struct hf_mqtt;

/* Reads the certificates, and leaves the network alone. options and events are copied; what they
 * point to is borrowed for the client's life.
 *
 * Errors: HF_EINVAL, HF_ENOMEM. */
enum hf_status hf_mqtt_new(const struct hf_mqtt_options *options,
                           const struct hf_mqtt_events *events, struct hf_mqtt **out,
                           struct hf_error *err);

/* Says goodbye if that takes no waiting, and frees the client. Accepts NULL. */
void hf_mqtt_free(struct hf_mqtt *client);

/* Hangs up and begins one attempt, which ends in `up` or `down` within a bounded time. address is
 * borrowed until the link ends. */
void hf_mqtt_connect(struct hf_mqtt *client, const struct hf_address *address);

/* Ends the attempt or the link at once, with no event. */
void hf_mqtt_hang_up(struct hf_mqtt *client);

/* The same, after a goodbye if that takes no waiting. */
void hf_mqtt_leave(struct hf_mqtt *client);

/* Says what to wait for (fd -1 for nothing), and returns when a step is due regardless. */
int64_t hf_mqtt_prepare(const struct hf_mqtt *client, struct pollfd *fd);

/* Reads, writes and runs timers. May be called at any time. */
void hf_mqtt_step(struct hf_mqtt *client, int64_t now_ms);

/* Whether the link is up and has room for a message. After false, only a step helps. message_id
 * tells a QoS 2 message that an earlier link left unanswered from a new one. */
bool hf_mqtt_can_publish(struct hf_mqtt *client, struct hf_message_id message_id, uint8_t qos);

/* Copies the message into the output, to go at `qos` whatever message->qos says. Call it only after
 * hf_mqtt_can_publish() said yes. QoS 0 gets no verdict. */
void hf_mqtt_publish(struct hf_mqtt *client, uint64_t token, struct hf_message_id message_id,
                     const struct hf_message *message, uint8_t qos);

/* Ends one of options.subscriptions for the rest of the link, which must be up. */
void hf_mqtt_unsubscribe(struct hf_mqtt *client, const char *pattern);

/* Whether the token's last byte has yet to leave this machine, as of the last step. */
bool hf_mqtt_is_sending(const struct hf_mqtt *client, uint64_t token);

/* A token left unanswered by an earlier link will not be published again. */
void hf_mqtt_forget(struct hf_mqtt *client, uint64_t token);

/* Of all its links, as of the last step. A time is 0 if that has not happened yet. */
struct hf_mqtt_traffic {
    uint64_t bytes_sent; /* With the overhead of TLS. */
    uint64_t unheard;    /* Messages acknowledged with "no matching subscribers". */
    int64_t heard_ms;    /* When the server last sent anything. */
    int64_t held_ms;     /* When the cap on bandwidth last kept bytes waiting. */
};

struct hf_mqtt_traffic hf_mqtt_traffic(const struct hf_mqtt *client);

/* Why the birth message and the will were given up, or NULL. */
const struct hf_error *hf_mqtt_why_silent(const struct hf_mqtt *client);

enum hf_mqtt_probe {
    HF_MQTT_PROBE_NONE,
    HF_MQTT_PROBE_RUNNING,
    HF_MQTT_PROBE_ANSWERED,
    HF_MQTT_PROBE_FAILED,
};

/* Begins to find out, beside the link, whether another address accepts a TCP connection. Steps
 * carry it on, and the end of the link ends it. address is borrowed until then. */
void hf_mqtt_probe(struct hf_mqtt *client, const struct hf_address *address);

/* Gives each outcome once. */
enum hf_mqtt_probe hf_mqtt_probe_result(struct hf_mqtt *client);

/* Whether the files and cipher lists can be used. Errors: HF_EINVAL, HF_ENOMEM. */
enum hf_status hf_tls_vet(const struct hf_tls_config *config, struct hf_error *err);

/* Static: "MQTT 5", "MQTT 3.1.1" or "MQTT 3.1". */
const char *hf_mqtt_protocol_name(enum hf_protocol protocol);

#endif
