/* Each connection's backlog over time, in a fixed amount of memory. It has no lock and no clock. */
#ifndef HOLDFAST_CLI_METRICS_HISTORY_H
#define HOLDFAST_CLI_METRICS_HISTORY_H

#include <jansson.h>
#include <stdint.h>

#define HF_HISTORY_POINTS 300

enum hf_history_span {
    HF_SPAN_10_MINUTES,
    HF_SPAN_6_HOURS,
    HF_SPAN_7_DAYS,
    HF_SPANS
};

/* All zeroes is an empty one. */
struct hf_history {
    struct hf_trace *traces;
};

/* Takes a sample from a status report's "connections", and forgets those that are not in it. */
void hf_history_add(struct hf_history *history, json_t *connections, int64_t now_ms);

/* {"step_s": N, "queued": {NAME: [...]}}: for each of the last HF_HISTORY_POINTS steps, oldest
 * first, the largest backlog seen in it, or null for no sample. */
json_t *hf_history_json(const struct hf_history *history, enum hf_history_span span,
                        int64_t now_ms);

void hf_history_clear(struct hf_history *history);

#endif
