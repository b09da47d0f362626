/* Fair comparisons on a machine whose speed drifts. */
#ifndef HOLDFAST_BENCH_ROUNDS_H
#define HOLDFAST_BENCH_ROUNDS_H

#include <stddef.h>

#include "bench/table.h"

#define HF_MAX_ROUNDS 99

/* One run of one side, from nothing. Returns its figure. */
typedef double hf_trial(const void *context);

void hf_rounds_set(size_t count);

/* Runs the two in turn, swapping their order each round, and prints the row with their medians.
 * With no peer, row.peer stays as given. */
void hf_compare(struct hf_row row, hf_trial *holdfast, hf_trial *peer, const void *context);

/* A clock that is fine enough for short runs. */
double hf_seconds(void);

#endif
