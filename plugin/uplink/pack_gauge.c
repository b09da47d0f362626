#include "pack_gauge.h"

#include "holdfast/error.h"

#define FIRST_WINDOW ((size_t)4096)
#define LEAST_WINDOW ((size_t)1024)
#define MOST_WINDOW ((size_t)1 << 20)
#define PARTS 6
#define MOST_AIM ((size_t)48 << 10)
#define MOST_FILL ((size_t)1 << 20)
#define FIRST_RATIO 4
#define SLACK_MS 250
#define CAP_MS 900000
#define LEAST_SUSPECT_SIZE 256

void hf_gauge_begin_link(struct hf_pack_gauge *gauge, uint32_t max_inflight)
{
    gauge->window = FIRST_WINDOW;
    gauge->parts = HF_MAX(HF_MIN(max_inflight, PARTS), 1);
    gauge->least_rtt_ms = INT32_MAX;
    gauge->ratio = FIRST_RATIO;
    gauge->starting = true;
}

static size_t capped(const struct hf_pack_gauge *gauge, size_t size)
{
    return gauge->cap > 0 ? HF_MIN(size, gauge->cap) : size;
}

size_t hf_gauge_most(const struct hf_pack_gauge *gauge)
{
    return capped(gauge, 2 * HF_MIN(gauge->window / gauge->parts, MOST_AIM));
}

size_t hf_gauge_aim(const struct hf_pack_gauge *gauge)
{
    return HF_MIN(HF_MIN(gauge->window / gauge->parts, MOST_AIM), hf_gauge_most(gauge) * 3 / 4 + 1);
}

size_t hf_gauge_fill(const struct hf_pack_gauge *gauge)
{
    return HF_MIN(hf_gauge_aim(gauge) * gauge->ratio, MOST_FILL);
}

void hf_gauge_packed(struct hf_pack_gauge *gauge, size_t message_bytes, size_t size)
{
    gauge->ratio = HF_MIN(message_bytes / size + 1, 1000);
}

/* Until the link is full, a round trip stays near its least, and the window grows with each:
 * threefold at first. Past that, what is too much shows as delay, which an urgent message would
 * have to sit through. */
void hf_gauge_answered(struct hf_pack_gauge *gauge, size_t size, bool full, int64_t sent_ms,
                       int64_t now_ms)
{
    const int64_t rtt_ms = now_ms - sent_ms;

    gauge->least_rtt_ms = HF_MIN(gauge->least_rtt_ms, rtt_ms);
    const int64_t allowed_ms = gauge->least_rtt_ms / 2 + SLACK_MS;
    const int64_t delay_ms = rtt_ms - gauge->least_rtt_ms;

    if (delay_ms > allowed_ms && gauge->window == LEAST_WINDOW)
        gauge->least_rtt_ms += delay_ms / 4; /* That delay is not ours: the path has changed. */
    else if (delay_ms > allowed_ms)
        gauge->window = HF_MAX(gauge->window - HF_MIN(size / 2, gauge->window / 2), LEAST_WINDOW);
    else if (full && delay_ms < allowed_ms / 2)
        gauge->window =
            HF_MIN(gauge->window + (gauge->starting ? 2 * size : size / 4), MOST_WINDOW);
    gauge->starting &= delay_ms < allowed_ms / 2;
    if (size >= gauge->lost_size)
        gauge->lost_size = 0;
    if (now_ms >= gauge->cap_ends_ms)
        gauge->cap = 0;
}

void hf_gauge_too_large(struct hf_pack_gauge *gauge, size_t size, int64_t now_ms)
{
    gauge->cap = capped(gauge, size / 2 + 1);
    gauge->cap_ends_ms = now_ms + CAP_MS;
}

bool hf_gauge_lost(struct hf_pack_gauge *gauge, size_t size)
{
    const bool again = gauge->lost_size > 0;

    if (size < LEAST_SUSPECT_SIZE)
        return false;
    gauge->lost_size = again ? HF_MIN(gauge->lost_size, size) : size;
    return again;
}
