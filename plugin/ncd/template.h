/* Topics with ${addr}, ${sensor_type} and ${nodeId}. */
#ifndef HOLDFAST_NCD_TEMPLATE_H
#define HOLDFAST_NCD_TEMPLATE_H

#include "holdfast/ncd.h"

/* Replaces out with the topic, and a NUL that its size leaves out. False if the template has a
 * ${variable} that does not exist. */
bool hf_ncd_expand_topic(struct hf_buffer *out, const char *template,
                         const struct hf_ncd_message *message);

#endif
