/* The connection to the broker, made again and again for as long as it fails. For one thread, which
 * a lookup or a connect can block.
 *
 * One message is unacknowledged at a time. With more, the broker could refuse one and accept the
 * next, out of order. A broker on the same machine still takes thousands a second. */
#ifndef HOLDFAST_NCD_LINK_H
#define HOLDFAST_NCD_LINK_H

#include "client.h"
#include "holdfast/thread.h"
#include "retry.h"

enum hf_ncd_answer {
    HF_NCD_ACCEPTED,
    HF_NCD_TOO_LARGE, /* No wait would help it. */
    HF_NCD_REFUSED,
    HF_NCD_UNANSWERED, /* The connection has ended. */
};

struct hf_ncd_link {
    const struct hf_ncd_settings *settings;
    /* Once for each message. reason is static, and says why it was refused. */
    void (*on_answer)(void *context, enum hf_ncd_answer answer, const char *reason);
    void *context;
    struct hf_error name; /* Of the broker, for the log. */
    unsigned connections; /* Those that the broker has accepted. */

    /* The rest is private. */
    struct mosquitto *client;
    struct hf_ncd_offer offer;
    bool connected;
    bool announced; /* The log knows that the broker works. */
    int farewell;   /* The reason code with which it turned us away or sent us away, or 0. */
    struct hf_error library_error;
    struct hf_ncd_retry retry;
    const char *awaited_topic; /* Of the unacknowledged message, or NULL. */
    int awaited_id;
    size_t awaited_size;
    size_t largest_accepted;
    int64_t answer_due_ms;
};

/* Set the first three fields and zero the rest. Fails on settings that no retry could cure. Call
 * fini whatever it returns; that hangs up, so the broker publishes the will. */
enum hf_status hf_ncd_link_init(struct hf_ncd_link *link, struct hf_error *err);
void hf_ncd_link_fini(struct hf_ncd_link *link);

/* Starts a connection if there is none and that is due. Returns the latest time for an exchange. */
int64_t hf_ncd_link_tend(struct hf_ncd_link *link);

/* Waits for the broker, the bell or the deadline, and then reads and writes what it can. */
void hf_ncd_link_exchange(struct hf_ncd_link *link, struct hf_bell *bell, int64_t deadline_ms);

static inline bool hf_ncd_link_is_waiting(const struct hf_ncd_link *link)
{
    return link->awaited_topic != NULL;
}

static inline bool hf_ncd_link_is_ready(const struct hf_ncd_link *link)
{
    return link->connected && !hf_ncd_link_is_waiting(link);
}

/* Whether the connection may have ended over the size of the message that it left unanswered. */
bool hf_ncd_link_suspects_size(const struct hf_ncd_link *link);

/* These need a link that is ready. The topic is borrowed until the answer, which may come at once.
 */
void hf_ncd_link_publish(struct hf_ncd_link *link, const char *topic, struct hf_bytes payload,
                         bool retain);
/* Tells the broker to forget the will. */
void hf_ncd_link_leave(struct hf_ncd_link *link);

/* Logs that the broker works, if that is news, and starts the pauses between connections over. */
void hf_ncd_link_approve(struct hf_ncd_link *link);

#endif
