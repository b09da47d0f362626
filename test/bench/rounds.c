#include "bench/rounds.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "bench/apart.h"
#include "support/setup.h"

#define ROUND_LIMIT_S 40

static size_t rounds;

/* One side's runs. It has a trial or a survey. */
struct series {
    hf_trial *trial;
    hf_survey *survey;
    const void *context;
    double values[HF_MAX_FIGURES][HF_MAX_ROUNDS];
    size_t done;
    bool failed;
};

void hf_rounds_set(size_t count)
{
    rounds = count;
}

static int by_value(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;

    return (a > b) - (a < b);
}

void hf_sort(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_value);
}

static void run(const void *context, void *result)
{
    const struct series *series = context;
    double *values = result;

    if (series->trial != NULL)
        values[0] = series->trial(series->context);
    else
        series->survey(series->context, values);
}

static void add_round(struct series *series, unsigned limit_s)
{
    double values[HF_MAX_FIGURES];

    series->failed = series->failed || !hf_run_apart(run, series, values, sizeof values, limit_s);
    if (series->failed)
        return;
    for (size_t i = 0; i < HF_MAX_FIGURES; i++)
        series->values[i][series->done] = values[i];
    series->done++;
}

static struct hf_figure median(struct series *series, size_t figure)
{
    double *values = series->values[figure];
    const size_t count = series->done;

    if (series->failed)
        return (struct hf_figure){.value = NAN};
    hf_sort(values, count);

    const double middle = (values[(count - 1) / 2] + values[count / 2]) / 2;
    return (struct hf_figure){middle, (values[count - 1] - values[0]) / 2 / middle};
}

struct hf_row hf_measure(struct hf_row row, hf_trial *holdfast, hf_trial *peer, const void *context)
{
    struct series sides[] = {{holdfast, .context = context}, {peer, .context = context}};

    for (size_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < 2; turn++) {
            struct series *side = &sides[(round + turn) % 2];
            if (side->trial != NULL)
                add_round(side, ROUND_LIMIT_S);
        }
    }
    row.holdfast = median(&sides[0], 0);
    if (peer != NULL)
        row.peer = median(&sides[1], 0);
    return row;
}

void hf_compare(struct hf_row row, hf_trial *holdfast, hf_trial *peer, const void *context)
{
    hf_table_row(hf_measure(row, holdfast, peer, context));
}

void hf_survey_rounds(hf_survey *survey, const void *context, struct hf_figure *figures,
                      size_t count)
{
    struct series series = {.survey = survey, .context = context};

    for (size_t round = 0; round < rounds; round++)
        add_round(&series, ROUND_LIMIT_S);
    for (size_t i = 0; i < count; i++)
        figures[i] = median(&series, i);
}

void hf_survey_once(hf_survey *survey, const void *context, unsigned limit_s,
                    struct hf_figure *figures, size_t count)
{
    struct series series = {.survey = survey, .context = context};

    add_round(&series, limit_s);
    for (size_t i = 0; i < count; i++)
        figures[i] = median(&series, i);
}

static double read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double hf_seconds(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double hf_processor_seconds(pid_t pid)
{
    clockid_t clock;

    if (clock_getcpuclockid(pid, &clock) != 0)
        hf_die("cannot read the processor time of process %d", (int)pid);
    return read_clock(clock);
}
