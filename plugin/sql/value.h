/* Telling text and numbers in bytes. */
#ifndef HOLDFAST_SQL_VALUE_H
#define HOLDFAST_SQL_VALUE_H

#include "holdfast/buffer.h"

/* The mark by which SQLite's JSON functions tell JSON from other text. */
#define HF_JSON_SUBTYPE 'J'

enum hf_value_type {
    HF_VALUE_NULL,
    HF_VALUE_INTEGER,
    HF_VALUE_REAL,
    HF_VALUE_TEXT,
    HF_VALUE_JSON,
};

struct hf_value {
    enum hf_value_type type;
    union {
        int64_t integer;
        double real;
        struct {
            uint32_t offset; /* Into the texts of its records. */
            uint32_t size;
        } text;
    };
};

/* Also takes off NULs, with which C programs often end a payload. */
struct hf_bytes hf_without_blanks(struct hf_bytes text);

/* The decimal number that all of text is, or HF_VALUE_NULL. point is its decimal mark, besides the
 * full stop. A whole number past 64 bits is a real. */
struct hf_value hf_read_number(struct hf_bytes text, uint8_t point);

#endif
