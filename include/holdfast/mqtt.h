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

struct hf_mqtt_options {
    enum hf_protocol protocol;
    const char *clientid; /* "" lets the server choose, and its choice is kept. */
    const char *username; /* NULL for none, as is password. */
    const char *password;
    uint16_t keepalive_s;
    bool clean_session;
    struct hf_tls_config tls; /* TLS is used if it has a cafile or a capath. */
    /* Each is unused if its topic is empty, and has QoS 0 or 1. The birth message is the first of
     * every link, and gets no verdict. A goodbye publishes the will too. */
    struct hf_message birth;
    struct hf_message will;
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
};

/* Texts are borrowed for the call. */
struct hf_mqtt_events {
    void (*up)(void *context, const struct hf_mqtt_limits *limits);
    /* The attempt failed or the link ended. Unanswered tokens get no verdict. */
    void (*down)(void *context, enum hf_blame blame, const char *cause);
    /* At most once for each publish. reason is "" for HF_VERDICT_OK. */
    void (*verdict)(void *context, uint64_t token, enum hf_verdict verdict, const char *reason);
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

/* Whether the token's last byte has yet to leave this machine, as of the last step. */
bool hf_mqtt_is_sending(const struct hf_mqtt *client, uint64_t token);

/* A token left unanswered by an earlier link will not be published again. */
void hf_mqtt_forget(struct hf_mqtt *client, uint64_t token);

/* Static: "MQTT 5", "MQTT 3.1.1" or "MQTT 3.1". */
const char *hf_mqtt_protocol_name(enum hf_protocol protocol);

#endif
