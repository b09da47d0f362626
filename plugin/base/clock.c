#include "holdfast/clock.h"

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "holdfast/error.h"
#include "holdfast/random.h"

/* 2024-01-01. A wall clock that says less has not been set. */
#define EARLIEST_TRUE_WALL_MS INT64_C(1704067200000)

static uint32_t boot_id;

/* Without /proc each start counts as a boot of its own, which only makes ages less exact. */
static void read_boot_id(void)
{
    char digits[9];
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");

    if (file != NULL && fgets(digits, sizeof digits, file) != NULL)
        boot_id = (uint32_t)strtoul(digits, NULL, 16);
    else
        boot_id = (uint32_t)hf_random_seed();
    if (file != NULL)
        fclose(file);
}

static int64_t read_ms(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t hf_clock_ms(void)
{
    return read_ms(CLOCK_BOOTTIME);
}

struct hf_moment hf_moment_now(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, read_boot_id);
    return (struct hf_moment){read_ms(CLOCK_REALTIME), hf_clock_ms(), boot_id};
}

int64_t hf_moment_age_ms(struct hf_moment then, struct hf_moment now)
{
    if (then.boot_id == now.boot_id)
        return HF_MAX(now.boot_ms - then.boot_ms, 0);
    if (then.wall_ms < EARLIEST_TRUE_WALL_MS)
        return now.boot_ms;
    return HF_MAX(now.wall_ms - then.wall_ms, 0);
}

int64_t hf_moment_wall_ms(struct hf_moment then, struct hf_moment now)
{
    const bool set_since = then.wall_ms < EARLIEST_TRUE_WALL_MS &&
                           now.wall_ms >= EARLIEST_TRUE_WALL_MS && then.boot_id == now.boot_id;

    return set_since ? now.wall_ms - hf_moment_age_ms(then, now) : then.wall_ms;
}

int hf_poll_timeout(int64_t deadline_ms, int64_t now_ms)
{
    if (deadline_ms == HF_NEVER)
        return -1;
    return deadline_ms <= now_ms ? 0 : (int)HF_MIN(deadline_ms - now_ms, INT_MAX);
}
