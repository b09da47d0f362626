/* A Sparkplug B edge node: records go in, and the messages of a session come out. It does no I/O
 * and is told the time. docs/sparkplug.md has its rules.
 *
 * Threads: a node belongs to one thread. */
#ifndef HOLDFAST_SPARKPLUG_H
#define HOLDFAST_SPARKPLUG_H

#include "holdfast/config.h"
#include "holdfast/message.h"

struct hf_sp_node;

/* config is borrowed for the node's life. NULL when out of memory. */
struct hf_sp_node *hf_sp_node_new(const struct hf_connection_config *config);
/* Accepts NULL. */
void hf_sp_node_free(struct hf_sp_node *node);

void hf_sp_set_time(struct hf_sp_node *node, struct hf_moment now);

/* Shows it a record as soon as that is accepted, however long it may stay queued. From these it
 * knows the devices, their data types and their current values. Showing one again does no harm. */
void hf_sp_observe(struct hf_sp_node *node, const struct hf_record *record);

/* Sets *out to a device that has changed since it was last saved; false if there is none. It is in
 * parts, each after its size as a varint, of which most are the same as the last time. */
bool hf_sp_save_next(struct hf_sp_node *node, size_t *slot, struct hf_buffer *out);
/* Call it for each slot in turn, before anything is observed. False if no more can be taken. */
bool hf_sp_restore(struct hf_sp_node *node, struct hf_bytes stored);

struct hf_sp_opening {
    uint8_t bdseq;
    size_t max_packet_size;
    bool has_backlog;
    struct hf_moment oldest; /* When the backlog's first record was accepted. */
};

/* Begins a session, or on the same link a new round of births. */
void hf_sp_begin(struct hf_sp_node *node, struct hf_sp_opening opening);
/* The link has ended. Records that were taken and not written are forgotten. */
void hf_sp_end(struct hf_sp_node *node);

/* After false, only hf_sp_next() helps. */
bool hf_sp_can_take(const struct hf_sp_node *node);

/* Takes a record to send. Unless its send_qos is 0, a later packet names its token.
 *
 * Errors: HF_ENOTFOUND (it has no value to send; *err says nothing), HF_EFORMAT and HF_EFULL (it
 *         cannot be sent), HF_ENOMEM. */
enum hf_status hf_sp_take(struct hf_sp_node *node, uint64_t token, const struct hf_record *record,
                          struct hf_error *err);

/* History is held back for a moment, so that a message carries much of it. This lets it go. */
void hf_sp_flush(struct hf_sp_node *node);
/* When hf_sp_next() will let it go unasked. For deaths, call that about once a second. */
int64_t hf_sp_due_ms(const struct hf_sp_node *node);
/* Says whether all that was observed has been offered, or has left the queue some other way. */
void hf_sp_set_caught_up(struct hf_sp_node *node, bool caught_up);

enum hf_sp_verb {
    HF_SP_NOTHING,
    HF_SP_NBIRTH,
    HF_SP_DBIRTH,
    HF_SP_DDATA,
    HF_SP_DDEATH,
};

/* Valid until the next call of hf_sp_next(). */
struct hf_sp_packet {
    enum hf_sp_verb verb;
    size_t slot; /* Of the device, with a DBIRTH or DDATA. */
    struct hf_message message;
    const uint64_t *tokens; /* Of the records whose last value it carries. */
    size_t token_count;
};

/* Writes the session's next message, which has to be sent, as it has taken its seq. False when out
 * of memory: the link has to end. */
bool hf_sp_next(struct hf_sp_node *node, struct hf_sp_packet *packet);

enum hf_sp_birth_fate {
    HF_SP_BIRTH_TAKEN,
    HF_SP_BIRTH_CUT_OFF, /* The server ended the link, perhaps because of it. */
    HF_SP_BIRTH_DISCARDED,
};

/* A DBIRTH that keeps being cut off goes alone. If it fails then too, or is discarded, it is sent
 * only ahead of its device's records, so that the fault falls on those and the rest flow. */
void hf_sp_tell_birth_fate(struct hf_sp_node *node, size_t slot, enum hf_sp_birth_fate fate);
/* Says whether the server has read every packet so far. */
void hf_sp_set_all_read(struct hf_sp_node *node, bool all_read);

/* device is empty for the node's own topics. A NUL follows. */
void hf_sp_put_topic(struct hf_buffer *out, const struct hf_connection_config *config,
                     const char *verb, struct hf_bytes device);
/* The payload of an NDEATH. */
void hf_sp_put_death(struct hf_buffer *out, uint8_t bdseq, int64_t wall_ms);
/* Whether an NCMD's payload is a request for a rebirth. */
bool hf_sp_asks_rebirth(struct hf_bytes command);

#endif
