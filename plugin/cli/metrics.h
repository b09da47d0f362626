/* The status report in Prometheus's text format. */
#ifndef HOLDFAST_CLI_METRICS_H
#define HOLDFAST_CLI_METRICS_H

#include <jansson.h>

#include "holdfast/buffer.h"

#define HF_METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* report is NULL when the broker gave none. A figure that it lacks is left out. */
void hf_metrics_write(struct hf_buffer *out, json_t *report);

#endif
