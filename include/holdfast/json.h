/* Small additions to Jansson. */
#ifndef HOLDFAST_JSON_H
#define HOLDFAST_JSON_H

#include <jansson.h>

#include "holdfast/buffer.h"

/* Appends value, compact. NULL counts as running out of memory. */
void hf_json_dump(struct hf_buffer *out, const json_t *value);

/* Borrowed, and "" unless that member is a string. */
const char *hf_json_text_at(const json_t *object, const char *key);

#endif
