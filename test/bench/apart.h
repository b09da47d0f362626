/* Work in a process of its own, so that a crash, a hang or hf_die() ends only that work. */
#ifndef HOLDFAST_BENCH_APART_H
#define HOLDFAST_BENCH_APART_H

#include <stdbool.h>
#include <stddef.h>

typedef void hf_work(const void *context, void *result);

/* result starts as zeroes, and comes back as far as the work has filled it in. False if the work
 * failed or outlasted limit_s; standard error has the cause. The caller must have no threads. */
bool hf_run_apart(hf_work *work, const void *context, void *result, size_t size, unsigned limit_s);

#endif
