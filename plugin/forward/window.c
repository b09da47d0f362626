#include "window.h"

#include "holdfast/error.h"

#define FIRST_LIMIT UINT64_C(4096)
#define LEAST_LIMIT UINT64_C(2048)
#define MOST_LIMIT (UINT64_C(16) << 20)
#define SLACK_MS 150
#define DIP_PERIOD_MS 10000
#define DIP_PERIOD_RTTS 16

void hf_window_reset(struct hf_window *window, bool gentle, int64_t now_ms)
{
    *window = (struct hf_window){
        .limit = FIRST_LIMIT,
        .answered = window->answered,
        .least_rtt_ms = INT64_MAX,
        .gain = gentle ? 2 : 3,
        .gentle = gentle,
        .dip_ms = now_ms,
    };
}

/* A full window hides a path that has become shorter: its own queue makes up the difference. A dip
 * that finds one is followed by another. Returns whether the limit is to stay as it is. */
static bool dip(struct hf_window *window, uint64_t carried, int64_t sent_ms, int64_t now_ms)
{
    const int64_t period_ms = HF_MAX(DIP_PERIOD_MS, DIP_PERIOD_RTTS * window->least_rtt_ms);

    if (window->dipping && sent_ms <= window->dip_ms)
        return true;
    if (window->dipping)
        window->dipping = window->least_rtt_ms < window->rtt_before_dip_ms * 3 / 4;
    else
        window->dipping =
            window->gentle && now_ms - window->dip_ms >= period_ms && carried > window->limit / 2;
    if (window->dipping) {
        window->dip_ms = now_ms;
        window->rtt_before_dip_ms = window->least_rtt_ms;
        window->limit = HF_MAX(window->limit / 2, LEAST_LIMIT);
    }
    return window->dipping;
}

/* The bytes answered during one message's round trip measure the link's rate. The window is that
 * rate times a target round trip, a little over the least seen. Below the link's capacity the round
 * trip stays at its least, so the window grows; above it, the excess shows as delay. */
void hf_window_answer(struct hf_window *window, size_t size, uint64_t answered_at_send,
                      int64_t sent_ms, int64_t now_ms)
{
    const int64_t rtt_ms = HF_MAX(now_ms - sent_ms, 1);

    window->answered += size;
    window->least_rtt_ms = HF_MIN(window->least_rtt_ms, rtt_ms);

    const uint64_t carried = window->answered - answered_at_send;
    const int64_t target_ms = window->least_rtt_ms * 5 / 4 + SLACK_MS;
    uint64_t wanted = carried * (uint64_t)target_ms / (uint64_t)rtt_ms;

    if (dip(window, carried, sent_ms, now_ms))
        return;
    if (rtt_ms <= target_ms) {
        if (rtt_ms <= window->least_rtt_ms * 9 / 8)
            wanted = HF_MAX(wanted, carried * window->gain);
        wanted = HF_MAX(wanted, window->limit);
    } else {
        window->gain = 1;
        /* Delay with next to nothing in flight is not ours: the path has become longer. */
        if (carried <= 2 * HF_MAX(LEAST_LIMIT, size))
            window->least_rtt_ms += (rtt_ms - window->least_rtt_ms) / 4;
    }
    window->limit = HF_MIN(HF_MAX(wanted, LEAST_LIMIT), MOST_LIMIT);
}
