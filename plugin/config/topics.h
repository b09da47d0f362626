/* The directives that hold a topic or a pattern among other words. The field of each is the whole
 * connection. */
#ifndef HOLDFAST_CONFIG_TOPICS_H
#define HOLDFAST_CONFIG_TOPICS_H

#include "directives.h"

enum hf_status hf_parse_topic(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_priority(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_expire(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_status_topic(struct hf_setting *setting, struct hf_error *err);

/* These take one part of a value: a word, or whatever stands between double quotes. */
enum hf_status hf_take_topic_part(struct hf_setting *setting, char **part, struct hf_error *err);
enum hf_status hf_take_pattern(struct hf_setting *setting, char **pattern, struct hf_error *err);

#endif
