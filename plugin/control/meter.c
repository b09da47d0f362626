#include "meter.h"

void hf_meter_sample(struct hf_meter *meter, const struct hf_tally *tally, int64_t now_ms)
{
    meter->samples[meter->count++ % HF_METER_SAMPLES] =
        (struct hf_meter_sample){now_ms, tally->accepted, tally->delivered, tally->queued};
}

struct hf_rates hf_meter_rates(const struct hf_meter *meter)
{
    if (meter->count < 2)
        return (struct hf_rates){0};

    const uint64_t oldest = meter->count - HF_MIN(meter->count, HF_METER_SAMPLES);
    const struct hf_meter_sample *first = &meter->samples[oldest % HF_METER_SAMPLES];
    const struct hf_meter_sample *last = &meter->samples[(meter->count - 1) % HF_METER_SAMPLES];
    const double seconds = (double)HF_MAX(last->ms - first->ms, 1) / 1000;

    return (struct hf_rates){
        .accepted = HF_MAX((double)last->accepted - (double)first->accepted, 0) / seconds,
        .delivered = ((double)last->delivered - (double)first->delivered) / seconds,
        .growth = ((double)last->queued - (double)first->queued) / seconds,
    };
}
