/* Telling text from other bytes. */
#ifndef HOLDFAST_UTF8_H
#define HOLDFAST_UTF8_H

#include "holdfast/buffer.h"

/* The byte order mark, with which some editors start a file, and by which spreadsheets know UTF-8.
 */
#define HF_BOM "\xEF\xBB\xBF"

/* The length of the well-formed UTF-8 character that text starts with, or 0 if there is none. */
size_t hf_utf8_read(struct hf_bytes text, uint32_t *code);

/* The same, but also 0 for a control character. MQTT servers may hang up on either. */
size_t hf_printable_length(struct hf_bytes text);

bool hf_is_utf8(struct hf_bytes bytes);

/* Whether it is UTF-8 with no control characters but those in `allowed`. */
bool hf_is_text(struct hf_bytes bytes, const char *allowed);

struct hf_bytes hf_without_bom(struct hf_bytes text);

#endif
