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

/* Puts all of the record but its payload, which is to follow. */
void hf_encode_record_head(struct hf_buffer *out, uint64_t position, const struct hf_record *record,
                           struct hf_source source);
/* The record borrows from value. */
bool hf_decode_record(struct hf_bytes value, uint64_t position, struct hf_record *record,
                      struct hf_source *source);

void hf_encode_queue(struct hf_buffer *out, const char *connection, enum hf_lane lane,
                     const struct hf_queue_state *state);
/* connection borrows from value. The caller frees state->settled, whatever the outcome. */
bool hf_decode_queue(struct hf_bytes value, struct hf_bytes *connection, enum hf_lane *lane,
                     struct hf_queue_state *state);

#endif
