#include "http_pace.h"

#define FIRST_LIMIT ((size_t)64 << 10)
#define LEAST_LIMIT ((size_t)4 << 10)
#define LEAST_CEILING ((size_t)1000)
#define BRISK_MS 2500
#define SLOW_MS 10000
#define MOST_DOUBLINGS 4
#define CAPPED_BATCH_S 2
#define GZIP_GAIN 4

static void set_limit(struct hf_http_pace *pace, size_t limit)
{
    pace->limit = HF_MIN(HF_MAX(limit, LEAST_LIMIT), pace->ceiling);
}

struct hf_http_pace hf_http_pace_of(const struct hf_connection_config *config)
{
    const uint64_t capped =
        config->bandwidth / 8 * CAPPED_BATCH_S * (config->http.gzip ? GZIP_GAIN : 1);
    struct hf_http_pace pace = {.ceiling = (size_t)config->http.batch_bytes};

    if (capped > 0 && capped < pace.ceiling)
        pace.ceiling = HF_MAX((size_t)capped, LEAST_CEILING);
    set_limit(&pace, FIRST_LIMIT);
    return pace;
}

void hf_http_pace_answered(struct hf_http_pace *pace, size_t size, int64_t took_ms)
{
    pace->doublings = 0;
    if (took_ms > SLOW_MS)
        set_limit(pace, pace->limit / 2);
    else if (took_ms < BRISK_MS)
        set_limit(pace, HF_MAX(pace->limit, 2 * size));
}

void hf_http_pace_too_large(struct hf_http_pace *pace, size_t size)
{
    pace->ceiling = HF_MIN(pace->ceiling, HF_MAX(size / 2, LEAST_CEILING));
    set_limit(pace, pace->limit);
}

void hf_http_pace_timed_out(struct hf_http_pace *pace, size_t size)
{
    pace->doublings += pace->doublings < MOST_DOUBLINGS;
    set_limit(pace, size / 4);
}
