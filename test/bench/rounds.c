#include "bench/rounds.h"

#include <stdlib.h>
#include <time.h>

static size_t rounds;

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

static struct hf_figure median(double *values)
{
    qsort(values, rounds, sizeof *values, by_value);

    const double middle = (values[(rounds - 1) / 2] + values[rounds / 2]) / 2;
    return (struct hf_figure){middle, (values[rounds - 1] - values[0]) / 2 / middle};
}

void hf_compare(struct hf_row row, hf_trial *holdfast, hf_trial *peer, const void *context)
{
    hf_trial *const sides[] = {holdfast, peer};
    double values[2][HF_MAX_ROUNDS];

    for (size_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < 2; turn++) {
            const size_t side = (round + turn) % 2;
            if (sides[side] != NULL)
                values[side][round] = sides[side](context);
        }
    }
    row.holdfast = median(values[0]);
    if (peer != NULL)
        row.peer = median(values[1]);
    hf_table_row(row);
}

double hf_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
