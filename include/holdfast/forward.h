/* The forwarder decides, for one connection, when to connect and what to send, retry or park. It
 * does no I/O and reads no clock: records come from its source, the network is behind hf_uplink,
 * and the time is an argument. So tests can play days of faults in seconds.
 *
 * Threads: a forwarder belongs to one thread. */
#ifndef HOLDFAST_FORWARD_H
#define HOLDFAST_FORWARD_H

#include "holdfast/queue.h"
#include "holdfast/uplink.h"

struct hf_backlog {
    uint64_t queued;
    uint64_t bytes; /* Parked messages' too. */
};

/* The gateway's side of one connection. The calls on queues mean what the journal's do. */
struct hf_forward_source {
    /* The record's bytes are valid until the next read. */
    enum hf_status (*read)(void *context, enum hf_lane lane, uint64_t *position,
                           struct hf_record *record, struct hf_error *err);
    uint64_t (*tail)(void *context, enum hf_lane lane);
    void (*settle)(void *context, enum hf_lane lane, uint64_t position, size_t size,
                   enum hf_fate fate);
    /* Moves the record, whose reason is set, to the parked lane. False if that must wait. */
    bool (*park)(void *context, enum hf_lane lane, uint64_t position,
                 const struct hf_record *record);
    struct hf_backlog (*measure)(void *context);
    /* Counts live messages, each just before it is appended. Imported or moved ones are not. */
    uint64_t (*arrivals)(void *context);
    /* By the first expire line that matches, or HF_NEVER. */
    int64_t (*lifetime_ms)(void *context, struct hf_bytes upstream_topic);
    /* A few bytes of the forwarder's own, on disk no later than what is settled next. */
    void (*save)(void *context, struct hf_bytes bytes);
    void (*load)(void *context, struct hf_buffer *bytes);
    /* Called in every step, at the time for hf_forward_relay(). */
    void (*offer_relays)(void *context);
    /* As the uplink's event. */
    bool (*inbound)(void *context, const struct hf_message *message);
    void *context;
};

/* Why nothing more is being sent right now. */
enum hf_limit {
    HF_LIMIT_NONE, /* Nothing waits. */
    HF_LIMIT_DOWN,
    HF_LIMIT_LAZY, /* start_type lazy, and too little is queued to connect. */
    HF_LIMIT_ONCE, /* start_type once, and that has been. */
    HF_LIMIT_PAUSED,
    HF_LIMIT_PRIMARY_HOST,
    HF_LIMIT_LINK,
    HF_LIMIT_RECEIVE_MAXIMUM,
    HF_LIMIT_MAX_INFLIGHT,
    HF_LIMIT_REPLAY_RATE,
    HF_LIMIT_MAX_RATE,
    HF_LIMIT_BANDWIDTH,
    HF_LIMIT_REFUSALS,
    HF_LIMIT_JOURNAL,
    HF_LIMIT_LINGER, /* All is acknowledged, and is kept in case the primary host had died. */
};

struct hf_forward_status {
    bool up;
    bool paused;
    bool held;                  /* The upstream has taken nothing for several tries. */
    struct hf_uplink_info link; /* Of the latest link; zeroes before the first. */
    enum hf_limit limit;
    uint32_t inflight;
    uint64_t bytes_sent;
    struct hf_error last_error;
};

struct hf_forward;

/* config and log are borrowed for the forwarder's life. NULL when out of memory. */
struct hf_forward *hf_forward_new(const struct hf_connection_config *config,
                                  const struct hf_forward_source *source, const struct hf_log *log,
                                  uint64_t seed);
/* Accepts NULL. Leaves the uplink to its owner. */
void hf_forward_free(struct hf_forward *forward);

/* Make the uplink with these events, and attach it before the first step. */
struct hf_uplink_events hf_forward_events(struct hf_forward *forward);
void hf_forward_attach(struct hf_forward *forward, struct hf_uplink *uplink);

/* Steps the uplink, then does all that is due. Returns when to step again, if nothing happens
 * sooner on what the uplink waits for. */
int64_t hf_forward_step(struct hf_forward *forward, short revents, struct hf_moment now);

/* The link stays up, and messages still come down. */
void hf_forward_pause(struct hf_forward *forward, bool paused);

/* Whether a new record would be a reason to step early. */
bool hf_forward_wants_records(const struct hf_forward *forward);

/* Sends a message that is never stored. One that is about the gateway itself goes even while the
 * connection is paused or its primary host is offline.
 *
 * Errors: HF_EBUSY (offer it again in the next step), HF_EIO (it cannot go; throw it away). */
enum hf_status hf_forward_relay(struct hf_forward *forward, const struct hf_message *message,
                                bool about_gateway);

/* A parked record's topic and reason, in one line. */
struct hf_error hf_describe_parked(const struct hf_record *record);

/* Valid until the next call that changes the forwarder. */
const struct hf_forward_status *hf_forward_status(const struct hf_forward *forward);

#endif
