/* A payload taken apart into the rows of the table `records`. */
#ifndef HOLDFAST_SQL_RECORDS_H
#define HOLDFAST_SQL_RECORDS_H

#include "holdfast/sql.h"
#include "value.h"

/* All zeroes is an empty one. */
struct hf_records {
    struct hf_buffer values; /* A struct hf_value for each column of each record. */
    struct hf_buffer texts;
    size_t count;
};

/* Replaces what *records held. Errors: HF_EFORMAT, HF_ENOMEM. */
enum hf_status hf_records_read(struct hf_records *records, const struct hf_rule_config *rule,
                               struct hf_bytes payload, struct hf_error *err);
void hf_records_clear(struct hf_records *records);
void hf_records_free(struct hf_records *records);

/* For the two formats: a value that refers to a copy of text, and a record of `width` values. */
struct hf_value hf_records_keep(struct hf_records *records, enum hf_value_type type,
                                struct hf_bytes text);
struct hf_bytes hf_records_text(const struct hf_records *records, struct hf_value value);
enum hf_status hf_records_add(struct hf_records *records, const struct hf_value *values,
                              size_t width, struct hf_error *err);

enum hf_status hf_records_read_csv(struct hf_records *records, const struct hf_rule_config *rule,
                                   struct hf_bytes text, struct hf_error *err);
enum hf_status hf_records_read_json(struct hf_records *records, const struct hf_rule_config *rule,
                                    struct hf_bytes text, struct hf_error *err);

#endif
