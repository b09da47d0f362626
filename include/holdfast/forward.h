/* The forwarder decides, for one connection, when to connect and what to send, retry or park. It
 * does no I/O and reads no clock: records come through hf_source, the network is behind hf_uplink,
 * and the time is an argument. So tests can play days of faults in seconds.
 *
 * Threads: a forwarder belongs to one thread. */
#ifndef HOLDFAST_FORWARD_H
#define HOLDFAST_FORWARD_H

#include "holdfast/queue.h"
#include "holdfast/uplink.h"

/* A connection's queues. The calls mean what the journal's do. */
struct hf_source {
    /* The record's bytes are valid until the next read. */
    enum hf_status (*read)(void *context, enum hf_lane lane, uint64_t *position,
                           struct hf_record *record, struct hf_error *err);
    uint64_t (*tail)(void *context, enum hf_lane lane);
    void (*settle)(void *context, enum hf_lane lane, uint64_t position, size_t size,
                   enum hf_fate fate);
    /* Moves the record, whose reason is set, to the parked lane. False if that must wait. */
    bool (*park)(void *context, enum hf_lane lane, uint64_t position,
                 const struct hf_record *record);
    void *context;
};

/* Why nothing more is being sent right now. */
enum hf_limit {
    HF_LIMIT_NONE, /* Nothing waits. */
    HF_LIMIT_DOWN,
    HF_LIMIT_LINK,
    HF_LIMIT_RECEIVE_MAXIMUM,
    HF_LIMIT_MAX_INFLIGHT,
    HF_LIMIT_REPLAY_RATE,
    HF_LIMIT_REFUSALS,
    HF_LIMIT_JOURNAL,
};

struct hf_forward_status {
    bool up;
    struct hf_uplink_info link; /* Of the latest link; zeroes before the first. */
    enum hf_limit limit;
    uint32_t inflight;
    struct hf_error last_error;
    struct hf_error last_parked;
};

struct hf_forward;

/* config and log are borrowed for the forwarder's life. NULL when out of memory. */
struct hf_forward *hf_forward_new(const struct hf_connection_config *config,
                                  const struct hf_source *source, const struct hf_log *log,
                                  uint64_t seed);
/* Accepts NULL. Leaves the uplink to its owner. */
void hf_forward_free(struct hf_forward *forward);

/* Make the uplink with these events, and attach it before the first step. */
struct hf_uplink_events hf_forward_events(struct hf_forward *forward);
void hf_forward_attach(struct hf_forward *forward, struct hf_uplink *uplink);

/* Steps the uplink, then does all that is due. Returns when to step again, if nothing happens
 * sooner on what the uplink waits for. */
int64_t hf_forward_step(struct hf_forward *forward, short revents, int64_t now_ms);

/* Whether a new record would be a reason to step early. */
bool hf_forward_wants_records(const struct hf_forward *forward);

/* Sends a record that is never stored (send_qos 0). HF_EBUSY: offer it again after the next step.
 * HF_EIO: the link cannot carry it, and it is to be thrown away. */
enum hf_status hf_forward_relay(struct hf_forward *forward, const struct hf_record *record);

/* Valid until the next call that changes the forwarder. */
const struct hf_forward_status *hf_forward_status(const struct hf_forward *forward);

#endif
