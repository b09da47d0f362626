/* One text told as edits to another. A text is words and the marks between them. Two texts with the
 * same marks have the same shape, and differ only in words: mostly numbers, and by little. */
#ifndef HOLDFAST_PACK_EDITS_H
#define HOLDFAST_PACK_EDITS_H

#include "holdfast/buffer.h"

/* The largest text that may be edited, which bounds the work that a pack can ask for. */
#define HF_MOST_MODEL 8192

/* A pack's body keeps like with like, which compresses better. */
enum hf_column {
    HF_COLUMN_NAMES,
    HF_COLUMN_LAYOUT,
    HF_COLUMN_NUMBERS,
    HF_COLUMN_TEXT,
    HF_COLUMN_COUNT
};

/* A hash that is equal for texts of one shape. */
uint64_t hf_shape_of(struct hf_bytes text);

/* False, with the columns as they were, if the shapes differ or the edits would save too little. */
bool hf_edits_write(struct hf_bytes model, struct hf_bytes text,
                    struct hf_buffer columns[HF_COLUMN_COUNT]);

/* Appends the edited model, which must not lie in out. False if the edits do not fit it. */
bool hf_edits_apply(struct hf_bytes model, struct hf_scanner columns[HF_COLUMN_COUNT],
                    struct hf_buffer *out);

#endif
