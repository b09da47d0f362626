/* MQTT topic names and patterns. */
#ifndef HOLDFAST_TOPIC_H
#define HOLDFAST_TOPIC_H

#include "holdfast/buffer.h"

#define HF_TOPIC_MAX 65535
#define HF_SPARKPLUG_PREFIX "spBv1.0/"

/* Each returns NULL if the text is valid, or else a static phrase that says what is wrong. */
const char *hf_topic_name_fault(struct hf_bytes name);
const char *hf_topic_pattern_fault(struct hf_bytes pattern);

/* As in a subscription: a leading wildcard does not match a topic that starts with '$'. */
bool hf_topic_matches(struct hf_bytes pattern, struct hf_bytes topic);
bool hf_is_sparkplug_topic(struct hf_bytes topic);

/* The length of the well-formed UTF-8 character that text starts with, or 0 if there is none. */
size_t hf_utf8_read(struct hf_bytes text, uint32_t *code);

/* The same, but also 0 for a control character. MQTT servers may hang up on either. */
size_t hf_printable_length(struct hf_bytes text);
/* Whether it is UTF-8 without control characters, other than tabs if those are allowed. */
bool hf_is_printable(struct hf_bytes text, bool tabs);

#endif
