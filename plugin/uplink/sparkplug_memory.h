/* What an edge node keeps in the journal, and its lookout: a reader that runs ahead of the
 * forwarder, so that the node knows the newest values however long the backlog is. */
#ifndef HOLDFAST_UPLINK_SPARKPLUG_MEMORY_H
#define HOLDFAST_UPLINK_SPARKPLUG_MEMORY_H

#include "holdfast/journal.h"
#include "holdfast/sparkplug.h"

struct hf_sp_memory {
    const struct hf_connection_config *config;
    struct hf_journal *journal;
    struct hf_sp_node *node;
    struct hf_queue *queues[HF_SENT_LANES];
    struct hf_reader *readers[HF_SENT_LANES];
    uint64_t goals[HF_SENT_LANES];
    bool loaded;
    struct hf_buffer name;
    struct hf_buffer note;
    struct hf_buffer device;

    /* These are kept. */
    uint8_t next_bdseq;
    uint64_t echoing;  /* A bit for each address whose server has been seen to echo. */
    uint64_t writable; /* And for each whose server has acknowledged an NDEATH. */
    size_t slots;
    uint64_t cursors[HF_SENT_LANES];
};

/* *memory starts as zeroes but for its first three. Close it after a failure too. */
enum hf_status hf_sp_memory_open(struct hf_sp_memory *memory, struct hf_error *err);
void hf_sp_memory_close(struct hf_sp_memory *memory);

/* Restores the node, once. An earlier connection of this name must have stopped. */
void hf_sp_memory_load(struct hf_sp_memory *memory);
/* What it saves reaches the disk no later than what is settled next. */
void hf_sp_memory_save(struct hf_sp_memory *memory);
/* Takes the bdSeq for a CONNECT, and waits for the disk. It is valid after a failure too.
 *
 * Errors: as hf_journal_sync(). */
enum hf_status hf_sp_memory_take_bdseq(struct hf_sp_memory *memory, uint8_t *bdseq,
                                       struct hf_error *err);

/* Shows the node some of the records that it has not seen. True if there are more. */
bool hf_sp_memory_look_ahead(struct hf_sp_memory *memory);
/* The goal is all that is queued at the time of the first. */
void hf_sp_memory_set_goal(struct hf_sp_memory *memory);
bool hf_sp_memory_has_reached_goal(const struct hf_sp_memory *memory);

/* Fills in has_backlog and oldest. */
void hf_sp_memory_find_backlog(struct hf_sp_memory *memory, struct hf_sp_opening *opening);

#endif
