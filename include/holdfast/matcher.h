/* Many topic patterns at once. A match costs by the topic's depth, not by their number.
 *
 * Threads: any number may match once nothing more is added. */
#ifndef HOLDFAST_MATCHER_H
#define HOLDFAST_MATCHER_H

#include "holdfast/buffer.h"

/* A NULL pointer to one is an empty set of patterns. */
struct hf_matcher;

/* Adds a valid pattern, which is copied, with a value of the caller's. False when out of memory. */
bool hf_matcher_add(struct hf_matcher **matcher, const char *pattern, const void *value);

/* Calls found once for each value whose pattern matches topic, in no set order. */
void hf_matcher_match(const struct hf_matcher *matcher, struct hf_bytes topic,
                      void (*found)(void *context, const void *value), void *context);

void hf_matcher_free(struct hf_matcher *matcher);

#endif
