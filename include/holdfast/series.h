/* Names for a connection's messages, by which a receiver knows a resend.
 *
 * Journal positions are dense, so a receiver can remember them as a few ranges. But a journal that
 * is wiped, restored or cut off by a power failure gives them out again. So each run of a
 * connection names the positions that no earlier run has, under a random series of its own, and
 * notes in the journal how far that goes. A note only ever covers records that were written before
 * it, so whatever journal holds the note holds those same records.
 *
 * Threads: one. It may block on the disk. */
#ifndef HOLDFAST_SERIES_H
#define HOLDFAST_SERIES_H

#include "holdfast/journal.h"

#define HF_SERIES_KEPT 8

struct hf_series {
    struct hf_journal *journal;
    const char *connection;
    bool loaded;
    bool unsaved;
    struct hf_lane_series {
        struct hf_queue *queue;
        /* Each covers the positions below its end that the one before does not. */
        struct hf_span {
            uint64_t series;
            uint64_t end;
        } spans[HF_SERIES_KEPT];
        size_t count;
        bool last_is_ours;
    } lanes[HF_SENT_LANES];
};

/* journal and connection are borrowed. Call it before anything is appended: it takes out a note
 * that damage has left reaching past its queue, which would no longer show once the queue has
 * grown. */
void hf_series_init(struct hf_series *series, struct hf_journal *journal, const char *connection);

/* The first call must come after any earlier run has stopped. 0 when out of memory. */
uint64_t hf_series_of(struct hf_series *series, enum hf_lane lane, uint64_t position);

/* Call it before the names leave. If the journal cannot be written and then the power fails, those
 * messages get new names, and may arrive twice. */
void hf_series_save(struct hf_series *series);

#endif
