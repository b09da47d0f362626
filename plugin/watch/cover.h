/* A cover is a set of patterns of which no two match the same topic, so that a subscriber gets each
 * message once. It is kept in a buffer, with a NUL after each pattern. */
#ifndef HOLDFAST_WATCH_COVER_H
#define HOLDFAST_WATCH_COVER_H

#include "holdfast/buffer.h"

/* Patterns that overlap give way to the narrowest one that matches all that they do. */
void hf_cover_add(struct hf_buffer *cover, const char *pattern);

/* Walks the patterns. NULL starts and ends it. */
const char *hf_cover_next(const struct hf_buffer *cover, const char *previous);

bool hf_cover_has(const struct hf_buffer *cover, const char *pattern);

#endif
