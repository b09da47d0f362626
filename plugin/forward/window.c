#include "window.h"

#include "holdfast/error.h"

#define FIRST_LIMIT UINT64_C(4096)
#define LEAST_LIMIT UINT64_C(2048)
#define MOST_LIMIT (UINT64_C(16) << 20)
#define SLACK_MS 150

void hf_window_reset(struct hf_window *window, bool gentle)
{
    *window = (struct hf_window){
        .limit = FIRST_LIMIT,
        .answered = window->answered,
        .least_rtt_ms = INT64_MAX,
        .gain = gentle ? 2 : 3,
    };
}

/* The bytes answered during one message's round trip measure the link's rate. The window is that
 * rate times a target round trip, a little over the least seen. Below the link's capacity the round
 * trip stays at its least, so the window grows; above it, the excess shows as delay. */
void hf_window_answer(struct hf_window *window, size_t size, uint64_t answered_at_send,
                      int64_t rtt_ms)
{
    rtt_ms = HF_MAX(rtt_ms, 1);
    window->answered += size;
    window->least_rtt_ms = HF_MIN(window->least_rtt_ms, rtt_ms);

    const uint64_t carried = window->answered - answered_at_send;
    const int64_t target_ms = window->least_rtt_ms * 5 / 4 + SLACK_MS;
    uint64_t wanted = carried * (uint64_t)target_ms / (uint64_t)rtt_ms;

    if (rtt_ms <= target_ms) {
        if (rtt_ms <= window->least_rtt_ms * 9 / 8)
            wanted = HF_MAX(wanted, carried * window->gain);
        wanted = HF_MAX(wanted, window->limit);
    } else {
        window->gain = 1;
        /* Delay with next to nothing in flight is not ours: the path has become longer. */
        if (carried <= 2 * LEAST_LIMIT)
            window->least_rtt_ms += (rtt_ms - window->least_rtt_ms) / 4;
    }
    window->limit = HF_MIN(HF_MAX(wanted, LEAST_LIMIT), MOST_LIMIT);
}
