/* A JSON payload as a flat list of named values. */
#ifndef HOLDFAST_SPARKPLUG_LEAVES_H
#define HOLDFAST_SPARKPLUG_LEAVES_H

#include "holdfast/fields.h"
#include "holdfast/message.h"
#include "payload.h"

#define HF_SP_MOST_METRICS 2000
#define HF_SP_MOST_DEPTH 16
#define HF_SP_NO_TIME (-1)

/* A value of HF_SP_NULL stands for a null or an array: whatever else was known at or under that
 * name, and is not among the leaves, has no value now. */
struct hf_sp_leaf {
    size_t name_at; /* In names. */
    size_t name_size;
    struct hf_sp_value value;
    bool whole; /* A double that was written as an integer. */
};

/* All zeroes is a fresh one. */
struct hf_sp_leaves {
    const struct hf_sp_leaf *items;
    size_t count;
    int64_t time_ms; /* The payload's own, or HF_SP_NO_TIME. */
    struct hf_buffer names;

    struct hf_buffer list;
    struct hf_buffer texts;
    struct hf_buffer path;
    struct hf_buffer wrapped;
    struct hf_buffer number;
    struct hf_fields levels[HF_SP_MOST_DEPTH];
};

/* The leaves last until the next read.
 *
 * Errors: HF_EFORMAT (not JSON, or past a limit), HF_ENOMEM. */
enum hf_status hf_sp_leaves_read(struct hf_sp_leaves *leaves, const struct hf_record *record,
                                 const char *time_field, struct hf_error *err);
void hf_sp_leaves_free(struct hf_sp_leaves *leaves);

/* Whether a metric of that type holds the leaf's value exactly. If so, sets *value. */
bool hf_sp_leaf_as(const struct hf_sp_leaf *leaf, enum hf_sp_type type, struct hf_sp_value *value);

#endif
