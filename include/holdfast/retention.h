/* Remembers, in the journal's notes, each connection's newest retained message on each topic. An
 * old message that joins the queue late can so be kept from overwriting a newer value upstream.
 *
 * The notes are bounded, at about 16,000 topics for a connection. Of a topic that has been pushed
 * out, only a time that it cannot be newer than is known.
 *
 * Threads: any. No call does I/O. */
#ifndef HOLDFAST_RETENTION_H
#define HOLDFAST_RETENTION_H

#include "holdfast/journal.h"

/* Takes record for the newest on its topic. Does nothing unless it has the retain flag. */
void hf_retention_note(struct hf_journal *journal, const char *connection,
                       const struct hf_record *record);

/* Whether record has the retain flag, and a newer one may have been noted for its topic. */
bool hf_retention_is_stale(struct hf_journal *journal, const char *connection,
                           const struct hf_record *record);

#endif
