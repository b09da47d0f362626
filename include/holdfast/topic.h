/* MQTT topic names and patterns. */
#ifndef HOLDFAST_TOPIC_H
#define HOLDFAST_TOPIC_H

#include "holdfast/buffer.h"

#define HF_TOPIC_MAX 65535
#define HF_SHARE_PREFIX "$share/"
#define HF_SPARKPLUG_PREFIX "spBv1.0/"

/* Each returns NULL if the text is valid, or else a static phrase that says what is wrong. */
const char *hf_topic_name_fault(struct hf_bytes name);
const char *hf_topic_pattern_fault(struct hf_bytes pattern);

/* As in a subscription: a leading wildcard does not match a topic that starts with '$'. */
bool hf_topic_matches(struct hf_bytes pattern, struct hf_bytes topic);
bool hf_is_sparkplug_topic(struct hf_bytes topic);
bool hf_is_shared_pattern(const char *pattern);

#endif
