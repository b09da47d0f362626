/* The directives of an edge node, and the rule on other nodes' traffic. */
#ifndef HOLDFAST_CONFIG_SPARKPLUG_H
#define HOLDFAST_CONFIG_SPARKPLUG_H

#include "block.h"

enum hf_status hf_parse_device_timeout(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_echo(struct hf_setting *setting, struct hf_error *err);

/* For every block. Sets what the specification demands of an edge node's MQTT session, and marks
 * the topic lines that catch Sparkplug's topics without naming them. */
enum hf_status hf_complete_sparkplug(struct hf_arena *arena, struct hf_block *block,
                                     struct hf_error *err);

#endif
