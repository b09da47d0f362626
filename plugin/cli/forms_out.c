#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "dates.h"
#include "forms.h"
#include "holdfast/log.h"
#include "holdfast/utf8.h"
#include "properties.h"
#include "text.h"

const char *hf_priority_name(enum hf_lane lane)
{
    return lane == HF_LANE_HIGH ? "high" : lane == HF_LANE_LOW ? "low" : "normal";
}

/* A reason may quote a server, or have been cut inside a character. The caller frees it. */
static char *printable_reason(const struct hf_record *record, struct hf_buffer *out)
{
    char *reason = strndup((const char *)record->reason.data, record->reason.size);

    if (reason != NULL)
        hf_make_printable(reason);
    out->failed |= reason == NULL;
    return reason;
}

enum hf_status hf_form_put_json(struct hf_buffer *out, enum hf_lane lane,
                                const struct hf_record *record, struct hf_error *err)
{
    const struct hf_message *message = &record->message;
    enum hf_status status = HF_OK;

    hf_buffer_put_text(out, "{\"time\":\"");
    hf_date_put(out, record->accepted.wall_ms);
    hf_buffer_put_text(out, "\",\"topic\":");
    hf_json_put(out, hf_json_of(message->topic));
    if (hf_is_text(message->payload, HF_TEXT_SPACES)) {
        hf_buffer_put_text(out, ",\"payload\":");
        hf_json_put(out, hf_json_of(message->payload));
    } else {
        hf_buffer_put_text(out, ",\"payload_base64\":\"");
        hf_base64_put(out, message->payload);
        hf_buffer_put_text(out, "\"");
    }
    hf_buffer_printf(out, ",\"qos\":%u,\"retain\":%s,\"send_qos\":%u,\"id\":\"" HF_ID_FORMAT "\"",
                     message->qos, message->retain ? "true" : "false", record->send_qos,
                     HF_ID_ARG(record->id));
    if (lane == HF_LANE_PARKED) {
        char *reason = record->reason.size > 0 ? printable_reason(record, out) : NULL;
        hf_buffer_put_text(out, ",\"reason\":");
        hf_json_put(out, json_string(reason != NULL ? reason : ""));
        free(reason);
    } else {
        hf_buffer_put_text(out, ",\"priority\":\"");
        hf_buffer_put_text(out, hf_priority_name(lane));
        hf_buffer_put_text(out, "\"");
    }
    if (message->properties.size > 0) {
        hf_buffer_put_text(out, ",\"properties\":");
        status = hf_properties_to_json(out, message->properties, err);
    }
    hf_buffer_put_text(out, "}\n");
    return status;
}

static bool is_among(uint8_t byte, const char *set)
{
    return byte != 0 && strchr(set, byte) != NULL;
}

/* A negative number is harmless, and is of most use as a number. */
static bool looks_like_formula(struct hf_bytes text)
{
    size_t at = 0;

    while (at < text.size && text.data[at] == ' ')
        at++;
    if (at == text.size || !is_among(text.data[at], "=+-@" HF_TEXT_SPACES))
        return false;
    json_t *value = text.data[at] == '-'
                        ? json_loadb((const char *)text.data, text.size, JSON_DECODE_ANY, NULL)
                        : NULL;
    const bool is_number = json_is_number(value);
    json_decref(value);
    return !is_number;
}

static void put_cell(struct hf_buffer *out, struct hf_bytes text)
{
    hf_buffer_put_text(out, ",");
    if (text.size == 0)
        return;
    hf_buffer_put_text(out, looks_like_formula(text) ? "\"'" : "\"");

    uint8_t *place = hf_buffer_reserve(out, 2 * text.size);
    for (size_t i = 0; place != NULL && i < text.size; i++) {
        out->data[out->size++] = text.data[i];
        if (text.data[i] == '"')
            out->data[out->size++] = '"';
    }
    hf_buffer_put_text(out, "\"");
}

enum hf_status hf_form_put_csv(struct hf_buffer *out, enum hf_lane lane,
                               const struct hf_record *record, struct hf_error *err)
{
    const struct hf_message *message = &record->message;
    const bool is_text = hf_is_text(message->payload, HF_TEXT_SPACES);
    char *reason = record->reason.size > 0 ? printable_reason(record, out) : NULL;
    struct hf_buffer base64 = {0};
    struct hf_buffer properties = {0};
    enum hf_status status = HF_OK;

    if (!is_text)
        hf_base64_put(&base64, message->payload);
    if (message->properties.size > 0)
        status = hf_properties_to_json(&properties, message->properties, err);

    hf_date_put(out, record->accepted.wall_ms);
    put_cell(out, message->topic);
    put_cell(out, is_text ? message->payload : (struct hf_bytes){0});
    put_cell(out, hf_buffer_bytes(&base64));
    hf_buffer_printf(out, ",%u,%s,%s," HF_ID_FORMAT, message->qos,
                     message->retain ? "true" : "false",
                     lane == HF_LANE_PARKED ? "" : hf_priority_name(lane), HF_ID_ARG(record->id));
    put_cell(out, hf_bytes_of(reason != NULL ? reason : ""));
    put_cell(out, hf_buffer_bytes(&properties));
    hf_buffer_put_text(out, "\r\n");

    out->failed |= base64.failed || properties.failed;
    hf_buffer_free(&base64);
    hf_buffer_free(&properties);
    free(reason);
    return status;
}
