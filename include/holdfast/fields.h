/* The members of a JSON object, read in one pass without building a tree. Unlike in Jansson, a
 * number stays the text that it was, and so keeps all its digits. */
#ifndef HOLDFAST_FIELDS_H
#define HOLDFAST_FIELDS_H

#include "holdfast/buffer.h"

#define HF_MAX_FIELDS 4096
#define HF_MAX_JSON_DEPTH 64

enum hf_field_type {
    HF_FIELD_NULL,
    HF_FIELD_BOOL,
    HF_FIELD_NUMBER,
    HF_FIELD_STRING,
    HF_FIELD_OBJECT,
    HF_FIELD_ARRAY,
};

/* Keys and strings are UTF-8 with their escapes undone, and may hold a NUL. Any other value is its
 * JSON text. */
struct hf_field {
    struct hf_bytes key;
    struct hf_bytes value;
    enum hf_field_type type;
};

/* All zeroes is a fresh one. Reuse it, and reading allocates nothing. */
struct hf_fields {
    const struct hf_field *items;
    size_t count;
    struct hf_buffer list;
    struct hf_buffer unescaped;
};

/* The fields borrow from json, and last until the next read.
 *
 * Errors: HF_EFORMAT (not an object, not JSON, or past a limit above), HF_ENOMEM. */
enum hf_status hf_fields_read(struct hf_fields *fields, struct hf_bytes json, struct hf_error *err);
/* The same for an array, whose elements have empty keys. */
enum hf_status hf_fields_read_array(struct hf_fields *fields, struct hf_bytes json,
                                    struct hf_error *err);
void hf_fields_free(struct hf_fields *fields);

/* The last with this key; NULL if there is none, or its value is null. */
const struct hf_field *hf_fields_find(const struct hf_fields *fields, const char *key);

/* If text is one JSON value, that value; otherwise empty. Both here and above, a byte order mark
 * before it and the NUL of a C string after it are passed over. */
struct hf_bytes hf_json_value_in(struct hf_bytes text);

/* Appends text as a JSON string. False, with nothing appended, if it is not UTF-8. */
bool hf_json_quote(struct hf_buffer *out, struct hf_bytes text);

#endif
