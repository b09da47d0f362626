/* A message as one string of bytes, which is what packs edit and compress. */
#ifndef HOLDFAST_PACK_TEXT_H
#define HOLDFAST_PACK_TEXT_H

#include "holdfast/pack.h"

/* The most that a text adds to its message's size, with its own size before it. */
#define HF_TEXT_OVERHEAD 10

/* Replaces what text held. */
void hf_text_of(const struct hf_packed *packed, struct hf_buffer *text);
/* Returns NULL, or a static phrase that says what is wrong. The message borrows from text. */
const char *hf_text_read(struct hf_bytes text, struct hf_packed *packed);

#endif
