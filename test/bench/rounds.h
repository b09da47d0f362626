/* Fair comparisons on a machine whose speed drifts. Each run has a process of its own, and one that
 * fails or hangs makes its figures NAN, which a row shows as failed. */
#ifndef HOLDFAST_BENCH_ROUNDS_H
#define HOLDFAST_BENCH_ROUNDS_H

#include <stddef.h>
#include <sys/types.h>

#include "bench/table.h"

#define HF_MAX_ROUNDS 99
#define HF_MAX_FIGURES 16

/* One run of one side, from nothing. Returns its figure. */
typedef double hf_trial(const void *context);
/* The same with several figures. */
typedef void hf_survey(const void *context, double *values);

void hf_rounds_set(size_t count);

/* Runs the two in turn, swapping their order each round, and returns the row with their medians.
 * With no peer, row.peer stays as given. */
struct hf_row hf_measure(struct hf_row row, hf_trial *holdfast, hf_trial *peer,
                         const void *context);
/* The same, and prints it. */
void hf_compare(struct hf_row row, hf_trial *holdfast, hf_trial *peer, const void *context);

/* Medians of the rounds. */
void hf_survey_rounds(hf_survey *survey, const void *context, struct hf_figure *figures,
                      size_t count);
/* For what is too long to repeat. */
void hf_survey_once(hf_survey *survey, const void *context, unsigned limit_s,
                    struct hf_figure *figures, size_t count);

/* A clock that is fine enough for short runs. */
double hf_seconds(void);
/* What all threads of a process have used. */
double hf_processor_seconds(pid_t pid);
void hf_sort(double *values, size_t count);

#endif
