/* Random numbers for ids and jitter. Not for secrets. */
#ifndef HOLDFAST_RANDOM_H
#define HOLDFAST_RANDOM_H

#include <stdint.h>

/* A value that differs for each call and each start. Never waits for entropy. */
uint64_t hf_random_seed(void);

/* The next of a repeatable sequence; any value of *state will do to begin with. */
uint64_t hf_random_next(uint64_t *state);

/* From low to high, both included. */
int64_t hf_random_between(uint64_t *state, int64_t low, int64_t high);

#endif
