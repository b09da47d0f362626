/* A transport to an upstream. An uplink moves records and reports what the other side said. When to
 * connect, what to send, and what to retry or park is for the forwarder alone.
 *
 * Groups: an uplink that puts many records into one request or pack sets `groups` in its info and
 * provides flush(). Each record still has its own token and gets its own verdict.
 * - It may hold records back to fill a group, for a time that it bounds itself. is_sending() is
 *   true of them. The window is 32,768 records or 8 MiB whatever the link's delay, so it is
 *   can_send() that must keep the line from clogging.
 * - When the server refuses a group without saying which record is at fault, the uplink gives
 *   HF_VERDICT_AMONG for every token of that group, all in one step(), also for a group of one. It
 *   neither splits nor retries. The forwarder sends the records again half at a time, with nothing
 *   else in flight and a flush() after each half, until a culprit is alone. That one is judged as
 *   for HF_VERDICT_SUSPECT: it is parked if others pass, and holds the queue if none does.
 * - Where the server does name the record, give that one SUSPECT or NEVER.
 *
 * Threads: an uplink belongs to one thread, and no call blocks. Events come only from inside
 * step(), and their handlers do not call back into the uplink. */
#ifndef HOLDFAST_UPLINK_H
#define HOLDFAST_UPLINK_H

#include <poll.h>

#include "holdfast/config.h"
#include "holdfast/host.h"
#include "holdfast/message.h"
#include "holdfast/verdict.h"

/* With primary_host, an uplink subscribes to these, each followed by the host's id. */
#define HF_STATE_3_0 "spBv1.0/STATE/"
#define HF_STATE_2_2 "STATE/"

/* A stored record's token is its place in the connection's queues. */
static inline uint64_t hf_token(enum hf_lane lane, uint64_t position)
{
    return position * HF_LANE_COUNT + lane;
}

static inline enum hf_lane hf_token_lane(uint64_t token)
{
    return (enum hf_lane)(token % HF_LANE_COUNT);
}

static inline uint64_t hf_token_position(uint64_t token)
{
    return token / HF_LANE_COUNT;
}

struct hf_uplink_info {
    uint32_t max_inflight; /* The server's limit on unanswered records. */
    const char *protocol;  /* Static: "MQTT 5", "MQTT 3.1.1" or "MQTT 3.1". */
    bool reports_refusals; /* False where a server may acknowledge what it throws away. */
    bool groups;
    /* How long a verdict may take once is_sending() has turned false, at the first try. 0 for the
     * forwarder's own limit, and HF_NEVER if the uplink ends a link that does not answer. */
    int64_t answer_ms;
};

/* Texts are borrowed for the call, and are in plain words with no password in them. */
struct hf_uplink_events {
    void (*up)(void *context, const struct hf_uplink_info *info);
    /* The attempt failed or the link ended. Unanswered tokens get no verdict. */
    void (*down)(void *context, enum hf_blame blame, const char *cause);
    /* At most once for each send. reason is "" for HF_VERDICT_OK. */
    void (*verdict)(void *context, uint64_t token, enum hf_verdict verdict, const char *reason);
    /* A message has come down, with its upstream topic and only end-to-end properties. True: it is
     * taken, and is acknowledged once the vault has secured it. False: it is not, and neither it
     * nor any later one on this link may be acknowledged, so that the server sends them again. */
    bool (*inbound)(void *context, const struct hf_message *message);
    void *context;
};

/* What the operator should know of a link that works. A text is empty while it does not apply. */
struct hf_uplink_remarks {
    uint64_t unheard;              /* Acknowledgements that said nobody had subscribed. */
    struct hf_error inbound;       /* Why messages do not come down. */
    struct hf_error notifications; /* Why they were given up. */
    struct hf_error unchecked;     /* Why a server that discards messages would go unnoticed. */
};

enum hf_host_state {
    HF_HOST_UNHEARD, /* No STATE has come on this link. */
    HF_HOST_OFFLINE,
    HF_HOST_ONLINE,
};

/* What the forwarder knows, for an uplink that has a session of its own to run. */
struct hf_situation {
    bool paused;
    bool caught_up;          /* Every queued record has been sent at least once. */
    enum hf_host_state host; /* With primary_host. */
    uint64_t host_visit;     /* Changes when that host has been away. */
};

struct hf_journal;
struct hf_uplink;

struct hf_uplink_ops {
    /* Begins one attempt, which ends in `up` or `down` within a bounded time. */
    void (*connect)(struct hf_uplink *uplink, int64_t now_ms);
    /* Ends the attempt or the link at once, with no event. */
    void (*hang_up)(struct hf_uplink *uplink);
    /* The same, after a goodbye if that takes no waiting. */
    void (*leave)(struct hf_uplink *uplink);
    /* Says what to wait for (fd -1 for nothing), and returns when step() is due regardless. */
    int64_t (*prepare)(struct hf_uplink *uplink, struct pollfd *fd);
    /* Reads, writes what was queued since the last step, and runs timers. May be called at any
     * time, with revents 0. */
    void (*step)(struct hf_uplink *uplink, short revents, int64_t now_ms);
    /* Whether the link is up and can take this record now. After false, only a step() helps. */
    bool (*can_send)(struct hf_uplink *uplink, const struct hf_record *record);
    /* Copies the record into the output. A token stands for the same record on every resend, on
     * later links too. A record with send_qos 0 gets no verdict, and its token means nothing. One
     * that the server's limits rule out gets HF_VERDICT_NEVER without being sent. */
    void (*send)(struct hf_uplink *uplink, uint64_t token, const struct hf_record *record);
    /* Whether the token's last byte has yet to leave this machine, socket buffer included. */
    bool (*is_sending)(struct hf_uplink *uplink, uint64_t token);
    /* A token left unanswered by an earlier link will not be sent again. May be NULL. */
    void (*forget)(struct hf_uplink *uplink, uint64_t token);
    /* Says goodbye if that takes no waiting, and frees the uplink. */
    void (*destroy)(struct hf_uplink *uplink);
    /* Only with `groups`: ends the group that is being filled, if any, so that it goes without
     * waiting for more. Also called after records of high priority. */
    void (*flush)(struct hf_uplink *uplink);
    /* May be NULL. Called at the end of each of the forwarder's steps. */
    void (*heed)(struct hf_uplink *uplink, const struct hf_situation *situation);
};

/* An uplink's own notes in the journal, which last across restarts. They mean what the journal's
 * do: one reaches the disk no later than the verdicts that are given after it is set. */
struct hf_uplink_notes {
    bool (*set)(void *context, const char *name, struct hf_bytes value);
    void (*get)(void *context, const char *name, struct hf_buffer *value);
    void *context;
};

/* The first member of every transport's own state. */
struct hf_uplink {
    const struct hf_uplink_ops *ops;
    struct hf_uplink_notes notes; /* Set by its owner before the first connect(). */
    /* Kept current by step(). */
    uint64_t bytes_sent; /* On all its links. */
    int64_t heard_ms;    /* When the server last sent anything. */
    bool throttled;      /* `bandwidth` has held bytes back within the last second. */
    const struct hf_uplink_remarks *remarks; /* NULL for a transport that makes none. */
    /* Why messages stay queued although the server can be reached; NULL or empty if they do not.
     * Such messages get no verdict, so that they are neither parked nor sent in vain. */
    const struct hf_error *obstacle;
    /* Set before a LATER verdict or a `down` when the server names a wait (Retry-After). No stored
     * record is sent and no attempt made until it is over, or for an hour if it is longer. */
    int64_t retry_after_ms; /* A duration. The forwarder sets it back to 0. */
    /* Set when the primary host shows that it has missed something. What is kept for it is then
     * sent again. The forwarder clears it. */
    bool host_missed;
};

/* Makes safe all that `inbound` has taken at QoS 1 or 2, with one sync of the journal. A step()
 * that took any calls it once, and waits for it. After false, none of them may be acknowledged. */
struct hf_uplink_vault {
    bool (*secure)(void *context);
    void *context;
};

/* All that it points to is borrowed for the uplink's life. */
struct hf_uplink_setup {
    /* One whose name starts with $ leads into the gateway's own broker. */
    const struct hf_connection_config *config;
    struct hf_uplink_events events;
    struct hf_uplink_vault vault;
    const struct hf_log *log;
    /* For packs and Sparkplug, whose step() may wait for it to write or sync one note. */
    struct hf_journal *journal;
    const struct hf_host *host; /* For the way into the gateway's own broker. */
};

/* Makes the transport that the configuration asks for, without touching the network.
 *
 * Errors: HF_EINVAL (such as a certificate that cannot be read), HF_EIO, HF_ENOMEM. */
enum hf_status hf_uplink_new(const struct hf_uplink_setup *setup, struct hf_uplink **out,
                             struct hf_error *err);

/* For a connection with a url, what it posts. Static: "TDengine over HTTP". */
const char *hf_http_format_name(const struct hf_connection_config *config);

#endif
