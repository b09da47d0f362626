#include "holdfast/random.h"

#include <sys/random.h>
#include <time.h>
#include <unistd.h>

uint64_t hf_random_seed(void)
{
    uint64_t entropy = 0;
    struct timespec now;

    /* Early in a small board's boot the kernel has no entropy yet; the time tells starts apart. */
    const ssize_t got = getrandom(&entropy, sizeof entropy, GRND_NONBLOCK);
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t state = (uint64_t)now.tv_sec << 30 ^ (uint64_t)now.tv_nsec ^ (uint64_t)getpid() << 44;
    return hf_random_next(&state) ^ (got > 0 ? entropy : 0);
}

/* SplitMix64. */
uint64_t hf_random_next(uint64_t *state)
{
    uint64_t mixed = *state += UINT64_C(0x9E3779B97F4A7C15);

    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94D049BB133111EB);
    return mixed ^ mixed >> 31;
}

int64_t hf_random_between(uint64_t *state, int64_t low, int64_t high)
{
    return low + (int64_t)(hf_random_next(state) % ((uint64_t)(high - low) + 1));
}
