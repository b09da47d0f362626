#include "window.h"

#include "holdfast/error.h"

#define FIRST_LIMIT UINT64_C(4096)
#define LEAST_LIMIT UINT64_C(2048)
#define MOST_LIMIT (UINT64_C(16) << 20)
#define SLACK_MS 150
#define PROBE_PERIOD_MS 10000
#define PROBE_PERIOD_RTTS 16

void hf_window_reset(struct hf_window *window, bool gentle, int64_t now_ms)
{
    *window = (struct hf_window){
        .limit = FIRST_LIMIT,
        .answered = window->answered,
        .least_rtt_ms = INT64_MAX,
        .gentle = gentle,
        .starting = true,
        .probe_ms = now_ms,
    };
}

static void begin_probe(struct hf_window *window, enum hf_probe probe, int64_t now_ms)
{
    window->probe = probe;
    window->probe_ms = now_ms;
    window->rtt_before_probe_ms = window->least_rtt_ms;
    window->limit = probe == HF_PROBE_LONGER ? 1 : HF_MAX(window->limit / 2, LEAST_LIMIT);
}

static void end_probe(struct hf_window *window, int64_t rtt_ms, int64_t now_ms)
{
    const enum hf_probe probe = window->probe;

    window->probe = HF_PROBE_NONE;
    if (probe == HF_PROBE_LONGER) {
        window->least_rtt_ms = rtt_ms;
        window->starting = rtt_ms > 2 * window->rtt_before_probe_ms;
        window->limit = LEAST_LIMIT;
    } else if (rtt_ms < window->rtt_before_probe_ms * 3 / 4) {
        begin_probe(window, HF_PROBE_SHORTER, now_ms);
    }
}

/* The bytes answered during one message's round trip measure the link's rate. The window is that
 * rate times a target round trip, a little over the least seen. Below the link's capacity the round
 * trip stays at its least, so the window grows; above it, the excess shows as delay. Returns
 * whether there was such delay. */
static bool follow_rate(struct hf_window *window, uint64_t carried, int64_t rtt_ms)
{
    const int64_t target_ms = window->least_rtt_ms * 5 / 4 + SLACK_MS;
    const bool late = rtt_ms > target_ms;
    uint64_t wanted = carried * (uint64_t)target_ms / (uint64_t)rtt_ms;

    if (late)
        window->starting = false;
    else
        wanted = HF_MAX(wanted, window->limit);
    if (window->starting && rtt_ms <= window->least_rtt_ms * 9 / 8)
        wanted = HF_MAX(wanted, carried * (window->gentle ? 2 : 3));
    window->limit = HF_MIN(HF_MAX(wanted, LEAST_LIMIT), MOST_LIMIT);
    return late;
}

void hf_window_answer(struct hf_window *window, size_t size, uint64_t answered_at_send,
                      int64_t sent_ms, int64_t now_ms)
{
    const int64_t rtt_ms = HF_MAX(now_ms - sent_ms, 1);

    window->answered += size;
    window->least_rtt_ms = HF_MIN(window->least_rtt_ms, rtt_ms);
    if (window->probe != HF_PROBE_NONE && sent_ms > window->probe_ms)
        end_probe(window, rtt_ms, now_ms);
    if (window->probe != HF_PROBE_NONE)
        return;

    const uint64_t carried = window->answered - answered_at_send;
    const bool late = follow_rate(window, carried, rtt_ms);
    if (now_ms - window->probe_ms <
        HF_MAX(PROBE_PERIOD_MS, PROBE_PERIOD_RTTS * window->least_rtt_ms))
        return;
    if (late && carried <= 2 * HF_MAX(LEAST_LIMIT, size))
        begin_probe(window, HF_PROBE_LONGER, now_ms);
    else if (window->gentle && carried > window->limit / 2)
        begin_probe(window, HF_PROBE_SHORTER, now_ms);
}
