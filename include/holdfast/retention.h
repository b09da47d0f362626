/* Remembers, in the journal's notes, each connection's newest retained message on each topic. An
 * old message that joins the queue late can so be kept from overwriting a newer value upstream.
 *
 * The notes are bounded, at about 16,000 topics for a connection. Of a topic that has been pushed
 * out, only a time that it cannot be newer than is known.
 *
 * Threads: any. */
#ifndef HOLDFAST_RETENTION_H
#define HOLDFAST_RETENTION_H

#include "holdfast/journal.h"

/* Takes record, which is about to be appended to queue, for its connection's newest on that topic.
 * Does nothing unless it has the retain flag. */
void hf_retention_note(struct hf_journal *journal, const struct hf_queue *queue,
                       const struct hf_record *record);

/* Whether record has the retain flag, and a newer one may have been noted for its topic. */
bool hf_retention_is_stale(struct hf_journal *journal, const char *connection,
                           const struct hf_record *record);

/* Reads the newest retained message on topic, if that has yet to be delivered. *record is valid
 * until the caller frees the reader that is returned; NULL if there is none. Only this call does
 * I/O. */
struct hf_reader *hf_retention_read_queued(struct hf_journal *journal, const char *connection,
                                           struct hf_bytes topic, struct hf_record *record);

#endif
