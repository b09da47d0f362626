#include <inttypes.h>
#include <stdio.h>

#include "holdfast/properties.h"
#include "state.h"

/* A message that has waited this long is history, even on a link that was up all the while. */
#define HISTORICAL_MS 5000

int64_t hf_time_left_ms(const struct hf_forward *forward, const struct hf_record *record)
{
    struct hf_scanner scanner = {.rest = record->message.properties};
    struct hf_property property;
    int64_t lifetime_ms = HF_NEVER;

    if (forward->config->expiry_count > 0)
        lifetime_ms = forward->source.lifetime_ms(forward->source.context, record->message.topic);
    /* A message that came down another connection may have an expiry of its own. */
    while (hf_property_next(&scanner, &property)) {
        if (property.id == HF_PROPERTY_EXPIRY && property.number > 0)
            lifetime_ms = HF_MIN(lifetime_ms, property.number * INT64_C(1000));
    }
    return lifetime_ms == HF_NEVER ? HF_NEVER
                                   : lifetime_ms - hf_moment_age_ms(record->accepted, forward->now);
}

bool hf_is_historical(const struct hf_forward *forward, const struct hf_record *record)
{
    const int64_t age_ms = hf_moment_age_ms(record->accepted, forward->now);

    return record->accepted.boot_id != forward->now.boot_id ||
           age_ms > HF_MIN(forward->now.boot_ms - forward->link.replay_ms, HISTORICAL_MS);
}

static void put_stamp(struct hf_forward *forward, const struct hf_record *record, bool has_id,
                      bool has_historical)
{
    char text[40];

    if (!has_id) {
        snprintf(text, sizeof text, HF_ID_FORMAT, HF_ID_ARG(record->id));
        hf_property_put_user(&forward->properties, HF_STAMP_ID, text);
        snprintf(text, sizeof text, "%" PRId64, hf_moment_wall_ms(record->accepted, forward->now));
        hf_property_put_user(&forward->properties, "hf-time", text);
    }
    if (!has_historical && hf_is_historical(forward, record))
        hf_property_put_user(&forward->properties, "hf-historical", "true");
}

struct hf_record hf_dress(struct hf_forward *forward, const struct hf_flight *flight,
                          const struct hf_record *record)
{
    const int64_t left_ms = hf_time_left_ms(forward, record);
    struct hf_record dressed = *record;

    dressed.historical = hf_is_historical(forward, record);
    if (hf_newest_supersedes(forward, flight))
        dressed.message.retain = false;
    if (left_ms == HF_NEVER && !forward->config->stamp)
        return dressed;

    struct hf_buffer *out = &forward->properties;
    struct hf_scanner scanner = {.rest = record->message.properties};
    struct hf_property property;
    /* A stamp from a gateway further down stands, so that its resends still share one id. */
    bool has_id = false;
    bool has_historical = false;

    hf_buffer_clear(out);
    while (hf_property_next(&scanner, &property)) {
        has_id |= hf_property_is_user(&property, HF_STAMP_ID);
        has_historical |= hf_property_is_user(&property, "hf-historical");
        if (property.id != HF_PROPERTY_EXPIRY)
            hf_property_put(out, &property);
    }
    if (left_ms != HF_NEVER) {
        const int64_t seconds = HF_MIN(HF_MAX((left_ms + 999) / 1000, 1), (int64_t)UINT32_MAX);
        hf_property_put(
            out, &(struct hf_property){.id = HF_PROPERTY_EXPIRY, .number = (uint32_t)seconds});
    }
    if (forward->config->stamp)
        put_stamp(forward, record, has_id, has_historical);
    if (!out->failed)
        dressed.message.properties = hf_buffer_bytes(out);
    return dressed;
}
