/* The values that the journal stores, as docs/journal.md draws them. */
#ifndef HOLDFAST_JOURNAL_FORMAT_H
#define HOLDFAST_JOURNAL_FORMAT_H

#include "holdfast/queue.h"
#include "holdfast/ranges.h"

/* Counts of fates that a later version adds are carried along. */
#define HF_FATE_SLOTS 32

/* Where a transferred record came from. Queue ids start at 1, and 0 says that it is new. */
struct hf_source {
    uint32_t queue;
    uint64_t position;
};

struct hf_queue_state {
    uint64_t tail;
    uint64_t bytes; /* hf_message_size() of the unsettled records. */
    uint64_t fates[HF_FATE_SLOTS];
    struct hf_ranges settled; /* The floor is where its first gap begins. */
};

/* A varint length, and that many bytes. */
void hf_put_field(struct hf_buffer *out, struct hf_bytes bytes);
struct hf_bytes hf_scan_field(struct hf_scanner *in);

/* Puts all of the record but its payload, which is to follow. */
void hf_encode_record_head(struct hf_buffer *out, uint64_t position, const struct hf_record *record,
                           struct hf_source source);
/* The record borrows from value. */
bool hf_decode_record(struct hf_bytes value, uint64_t position, struct hf_record *record,
                      struct hf_source *source);

struct hf_queue_name {
    struct hf_bytes connection;
    enum hf_lane lane;
    struct hf_bytes gate;
};

void hf_encode_queue(struct hf_buffer *out, struct hf_queue_name name,
                     const struct hf_queue_state *state);
/* name borrows from value. The caller frees state->settled, whatever the outcome. */
bool hf_decode_queue(struct hf_bytes value, struct hf_queue_name *name,
                     struct hf_queue_state *state);

/* Puts all of the note but its value, which is to follow. */
void hf_encode_note_head(struct hf_buffer *out, struct hf_bytes name);
bool hf_decode_note(struct hf_bytes stored, struct hf_bytes *name, struct hf_bytes *value);

struct hf_totals {
    uint64_t refused;
    uint64_t saves;
};

void hf_encode_totals(struct hf_buffer *out, struct hf_totals totals);
struct hf_totals hf_decode_totals(struct hf_bytes value);

struct hf_spare_head {
    uint64_t max_size;
    uint64_t min_free;
    bool drop_oldest;
    struct hf_totals totals;
};

/* A spare is its head, put into an empty buffer, then any queues, and is then sealed. */
void hf_encode_spare_head(struct hf_buffer *out, const struct hf_spare_head *head);
void hf_encode_spare_queue(struct hf_buffer *out, uint32_t id, struct hf_bytes state);
void hf_seal_spare(struct hf_buffer *out);
/* *queues borrows from file, and is for hf_decode_spare_queue() until that returns false. */
bool hf_decode_spare(struct hf_bytes file, struct hf_spare_head *head, struct hf_scanner *queues);
bool hf_decode_spare_queue(struct hf_scanner *queues, uint32_t *id, struct hf_bytes *state);

#endif
