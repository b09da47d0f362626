#include "metrics_history.h"

#include <stdlib.h>
#include <string.h>

#include "holdfast/error.h"

#define STEP_MS(span_s) (INT64_C(1000) * (span_s) / HF_HISTORY_POINTS)

static const int64_t step_ms[HF_SPANS] = {
    [HF_SPAN_10_MINUTES] = STEP_MS(600),
    [HF_SPAN_6_HOURS] = STEP_MS(21600),
    [HF_SPAN_7_DAYS] = STEP_MS(604800),
};

/* A point names its step, so one left from an earlier turn of the ring reads as a gap. */
struct point {
    int64_t step;
    json_int_t peak;
};

struct hf_trace {
    struct hf_trace *next;
    struct point rings[HF_SPANS][HF_HISTORY_POINTS];
    char name[];
};

/* Starts past a whole ring, so that no step shown is negative, or the 0 of an unused point. */
static int64_t step_at(int span, int64_t now_ms)
{
    return now_ms / step_ms[span] + HF_HISTORY_POINTS;
}

static struct hf_trace *trace_of(struct hf_history *history, const char *name)
{
    struct hf_trace **link = &history->traces;
    const size_t size = strlen(name) + 1;

    while (*link != NULL && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    if (*link == NULL && (*link = calloc(1, sizeof **link + size)) != NULL)
        memcpy((*link)->name, name, size);
    return *link;
}

static void forget_all_but(struct hf_history *history, const json_t *connections)
{
    for (struct hf_trace **link = &history->traces, *trace; (trace = *link) != NULL;) {
        if (json_object_get(connections, trace->name) != NULL) {
            link = &trace->next;
        } else {
            *link = trace->next;
            free(trace);
        }
    }
}

void hf_history_add(struct hf_history *history, json_t *connections, int64_t now_ms)
{
    const char *name;
    const json_t *connection;

    forget_all_but(history, connections);
    json_object_foreach (connections, name, connection) {
        const json_int_t queued = json_integer_value(json_object_get(connection, "queued"));
        struct hf_trace *trace = trace_of(history, name);

        for (int span = 0; trace != NULL && span < HF_SPANS; span++) {
            const int64_t step = step_at(span, now_ms);
            struct point *point = &trace->rings[span][step % HF_HISTORY_POINTS];

            if (point->step != step || point->peak < queued)
                *point = (struct point){step, queued};
        }
    }
}

json_t *hf_history_json(const struct hf_history *history, enum hf_history_span span, int64_t now_ms)
{
    const int64_t last = step_at((int)span, now_ms);
    json_t *queued = json_object();

    for (const struct hf_trace *trace = history->traces; trace != NULL; trace = trace->next) {
        json_t *points = json_array();

        for (int64_t step = last - HF_HISTORY_POINTS + 1; step <= last; step++) {
            const struct point *point = &trace->rings[span][step % HF_HISTORY_POINTS];
            json_array_append_new(points,
                                  point->step == step ? json_integer(point->peak) : json_null());
        }
        json_object_set_new(queued, trace->name, points);
    }
    return json_pack("{sI so}", "step_s", (json_int_t)(step_ms[span] / 1000), "queued", queued);
}

void hf_history_clear(struct hf_history *history)
{
    forget_all_but(history, NULL);
}
