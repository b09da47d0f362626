/* Bytes in JSON: as they are if they are text, and otherwise in base64. */
#ifndef HOLDFAST_CLI_TEXT_H
#define HOLDFAST_CLI_TEXT_H

#include <jansson.h>

#include "holdfast/buffer.h"

/* The control characters that text may have. */
#define HF_TEXT_SPACES "\t\n\r"

/* Appends what text stands for. False if it is not base64. */
bool hf_base64_read(struct hf_buffer *out, struct hf_bytes text);

/* NULL unless it is UTF-8. */
json_t *hf_json_of(struct hf_bytes text);
/* Borrowed; empty unless it is a string. */
struct hf_bytes hf_json_bytes(const json_t *string);
/* Appends value, compact, and releases it. NULL counts as running out of memory. */
void hf_json_put(struct hf_buffer *out, json_t *value);

#endif
