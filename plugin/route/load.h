/* What goes into the journal in one write, gathered piece by piece. */
#ifndef HOLDFAST_ROUTE_LOAD_H
#define HOLDFAST_ROUTE_LOAD_H

#include "holdfast/journal.h"

/* All zeroes is an empty one. The bytes that its records and notes point to are borrowed. */
struct hf_load {
    struct hf_buffer records;
    struct hf_buffer appends;
    struct hf_buffer notes;
    size_t count;
};

void hf_load_add(struct hf_load *load, struct hf_queue *queue, const struct hf_record *record);
/* Makes a transfer of the record that was added last. */
void hf_load_set_source(struct hf_load *load, struct hf_queue *source, uint64_t position);
void hf_load_add_note(struct hf_load *load, const struct hf_note *note);

/* As hf_journal_append_with_notes(). An empty load writes nothing. */
enum hf_status hf_load_write(struct hf_load *load, struct hf_journal *journal, bool acknowledged,
                             struct hf_error *err);
void hf_load_clear(struct hf_load *load);
void hf_load_free(struct hf_load *load);

#endif
