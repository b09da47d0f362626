/* Device ids from topics, and metric names from keys. Two that differ never get the same. */
#ifndef HOLDFAST_SPARKPLUG_NAMES_H
#define HOLDFAST_SPARKPLUG_NAMES_H

#include "holdfast/buffer.h"

/* Stands between a metric's name and a second data type of it. No key's name holds one. */
#define HF_SP_TYPE_MARK '~'

void hf_sp_put_device_id(struct hf_buffer *out, struct hf_bytes topic);
/* One level of a metric's path. */
void hf_sp_put_key(struct hf_buffer *out, struct hf_bytes key);

#endif
