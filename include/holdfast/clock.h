/* Time, in milliseconds. Timers use the boot clock only: a gateway's wall clock jumps. */
#ifndef HOLDFAST_CLOCK_H
#define HOLDFAST_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

/* A deadline that never comes. */
#define HF_NEVER INT64_MAX

/* A moment by both clocks. boot_ms compares only between equal boot ids. */
struct hf_moment {
    int64_t wall_ms; /* Since 1970. */
    int64_t boot_ms;
    uint32_t boot_id;
};

/* Time since boot, suspension included. */
int64_t hf_clock_ms(void);

struct hf_moment hf_moment_now(void);

/* How long ago `then` was, never negative: by the boot clock within one boot, else by the wall
 * clock. Where the wall clock had not been set at `then`, all that is known is this boot's age. */
int64_t hf_moment_age_ms(struct hf_moment then, struct hf_moment now);

/* The wall time of `then`, put right if the clock has been set since, within the same boot. */
int64_t hf_moment_wall_ms(struct hf_moment then, struct hf_moment now);

/* The timeout for poll() that ends at deadline_ms. */
int hf_poll_timeout(int64_t deadline_ms, int64_t now_ms);

#endif
