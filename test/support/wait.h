/* Waiting on a condition, with a deadline.
 *
 *     hf_assert_eventually(hf_subscriber_tally(subscriber).distinct == 100);
 *
 *     HF_WAIT_UNTIL(arrived, 5000, count() == 100);   declares `bool arrived`
 */
#ifndef HOLDFAST_TEST_WAIT_H
#define HOLDFAST_TEST_WAIT_H

#include <stdbool.h>

#include "holdfast/clock.h"

/* A wait that only a fault outlasts, even on a busy machine. */
#define HF_PATIENCE_MS 60000

struct hf_wait {
    int64_t deadline_ms;
    int64_t pause_ms;
};

struct hf_wait hf_wait_begin(int64_t timeout_ms);
/* Pauses, a little longer each time. False once the deadline has passed. */
bool hf_wait_more(struct hf_wait *wait);

/* For pacing and for random moments, never in place of a condition. */
void hf_sleep_ms(int64_t duration_ms);

#define HF_WAIT_UNTIL(met, timeout_ms, condition)                                       \
    bool met = true;                                                                    \
    for (struct hf_wait met##_wait = hf_wait_begin(timeout_ms); (met) && !(condition);) \
    (met) = hf_wait_more(&met##_wait)

/* For tests, which include Check. */
#define hf_assert_eventually(condition)                              \
    do {                                                             \
        HF_WAIT_UNTIL(came_true, HF_PATIENCE_MS, condition);         \
        ck_assert_msg(came_true, "never came true: %s", #condition); \
    } while (0)

#endif
