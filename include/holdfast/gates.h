/* The gates of one configuration. Opening one only writes a note, with the message that did it. A
 * thread of theirs then moves the held messages to their lanes, and discards those grown too old.
 *
 * Threads: any thread may call, except that nothing may overlap the start, stop and free. */
#ifndef HOLDFAST_GATES_H
#define HOLDFAST_GATES_H

#include "holdfast/config.h"
#include "holdfast/journal.h"

struct hf_gates;

/* All three are borrowed. The gates read their state from the journal when they are first used, so
 * by then those of the previous configuration must be stopped and out of use. */
enum hf_status hf_gates_new(const struct hf_config *config, struct hf_journal *journal,
                            const struct hf_log *log, struct hf_gates **out, struct hf_error *err);
/* Starts the thread, if there is anything for it to do. */
enum hf_status hf_gates_start(struct hf_gates *gates, struct hf_error *err);
/* Both accept NULL, and the second stops too. */
void hf_gates_stop(struct hf_gates *gates);
void hf_gates_free(struct hf_gates *gates);

/* What the thread does, for a caller with a clock of its own: one bounded batch for each gate.
 * True if there is more to do at once. */
bool hf_gates_step(struct hf_gates *gates, struct hf_moment now);

/* connection and gate are indexes into the configuration's. */
bool hf_gates_is_open(struct hf_gates *gates, size_t connection, size_t gate, struct hf_moment now);

#endif
