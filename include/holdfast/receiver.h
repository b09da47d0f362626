/* The receiving end of packs: who may send what, what has been had before, and the receipts.
 *
 * Threads: one. It blocks on the disk for one write a pack. */
#ifndef HOLDFAST_RECEIVER_H
#define HOLDFAST_RECEIVER_H

#include "holdfast/config.h"
#include "holdfast/journal.h"
#include "holdfast/pack.h"

/* What a client has published under HF_PACK_TOPIC, and where its messages go. */
struct hf_parcel {
    const struct hf_config *config;
    const char *clientid; /* As the broker knows it, like the next. */
    const char *username; /* NULL for none. */
    struct hf_bytes topic;
    struct hf_bytes payload;
    /* Journals the messages and the note in one write. Errors: as hf_journal_append(). */
    enum hf_status (*store)(const struct hf_parcel *parcel, const struct hf_packed *messages,
                            size_t count, const struct hf_note *note, struct hf_error *err);
    void *context;
};

struct hf_receiver;

/* journal and log are borrowed for its life. NULL when out of memory. */
struct hf_receiver *hf_receiver_new(struct hf_journal *journal, const struct hf_log *log);
/* Accepts NULL. */
void hf_receiver_free(struct hf_receiver *receiver);

/* After HF_OK, *receipt is for that client alone and lasts until the next call. A pack that is
 * malformed, not allowed or past the limit on work gives HF_OK too, with a receipt that says so.
 * After a failure nothing has been taken, and the pack must not be acknowledged.
 *
 * Errors: as hf_journal_append(). */
enum hf_status hf_receiver_take(struct hf_receiver *receiver, const struct hf_parcel *parcel,
                                struct hf_bytes *receipt, struct hf_error *err);

#endif
