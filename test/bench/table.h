/* Results, as Markdown. */
#ifndef HOLDFAST_BENCH_TABLE_H
#define HOLDFAST_BENCH_TABLE_H

#include <stdbool.h>

#include "holdfast/buffer.h"

#define HF_TABLE_FAILED "**failed**"

struct hf_figure {
    double value;  /* NAN if the measurement failed. */
    double spread; /* Half the range of the rounds, as a share of value; 0 for a single run. */
};

/* At most one target is set, and the others are 0. */
struct hf_row {
    const char *measure;
    const char *unit; /* NULL where the title or the measure gives it. */
    struct hf_figure holdfast;
    const char *peer_name; /* A peer or a limit; NULL for none. */
    struct hf_figure peer;
    double least_ratio; /* Of holdfast to peer. */
    double most;        /* For holdfast, in its unit. */
    double most_ratio;
};

/* Runs `rows` in a process of its own. What that prints with hf_table_row() goes under a heading,
 * both to standard output and to `text`. If it ends early, a last row says so. */
void hf_table_run(const char *title, const char *name, void (*rows)(void), unsigned limit_s,
                  struct hf_buffer *text);
void hf_table_row(struct hf_row row);

/* A printed row that has a target, or has failed. */
struct hf_outcome {
    char measure[160];
    double of_target; /* How many times better than its target it is; 0 if it failed. */
    bool met;
};

/* False for any other line. */
bool hf_table_read(const char *line, struct hf_outcome *outcome);

#endif
