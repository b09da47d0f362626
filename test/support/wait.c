#include "support/wait.h"

#include <errno.h>
#include <time.h>

#include "holdfast/error.h"

#define LONGEST_PAUSE_MS 100

struct hf_wait hf_wait_begin(int64_t timeout_ms)
{
    return (struct hf_wait){.deadline_ms = hf_clock_ms() + timeout_ms, .pause_ms = 1};
}

bool hf_wait_more(struct hf_wait *wait)
{
    if (hf_clock_ms() >= wait->deadline_ms)
        return false;
    hf_sleep_ms(wait->pause_ms);
    wait->pause_ms = HF_MIN(wait->pause_ms + 1 + wait->pause_ms / 8, LONGEST_PAUSE_MS);
    return true;
}

void hf_sleep_ms(int64_t duration_ms)
{
    struct timespec left = {(time_t)(duration_ms / 1000), (long)(duration_ms % 1000) * 1000000};

    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}
