/* One JSON object a line, for any webhook:
 *
 *     {"topic":"a/b","time":MILLISECONDS,"payload":...}
 */
#include <inttypes.h>

#include "http_format.h"

/* In JSON a line break can only be white space. */
static void put_on_one_line(struct hf_buffer *out, struct hf_bytes json)
{
    const size_t start = out->size;

    hf_buffer_put_bytes(out, json);
    for (size_t i = start; i < out->size; i++) {
        if (out->data[i] == '\n' || out->data[i] == '\r')
            out->data[i] = ' ';
    }
}

static void put_payload(struct hf_buffer *out, struct hf_bytes payload)
{
    const struct hf_bytes json = hf_json_value_in(payload);
    const size_t start = out->size;

    hf_buffer_put_text(out, ",\"payload\":");
    if (json.size > 0) {
        put_on_one_line(out, json);
    } else if (!hf_json_quote(out, payload)) {
        out->size = start;
        hf_buffer_put_text(out, ",\"payload_base64\":\"");
        hf_base64_put(out, payload);
        hf_buffer_put_text(out, "\"");
    }
}

static enum hf_status write_row(struct hf_http_row *row, const struct hf_record *record,
                                struct hf_error *err)
{
    struct hf_buffer *out = &row->text;

    /* Any payload will do here, with or without a time of its own. */
    if (hf_fields_read(&row->fields, record->message.payload, err) == HF_ENOMEM)
        return HF_ENOMEM;
    hf_row_time(&row->fields, row->config->time_field, record, &row->time, err);

    hf_buffer_put_text(out, "{\"topic\":");
    if (!hf_json_quote(out, record->message.topic))
        return hf_fail(err, HF_EFORMAT, "the topic is not UTF-8");
    hf_buffer_put_text(out, ",\"time\":");
    hf_put_decimal(out, (uint64_t)(row->time.ns / HF_NS_PER_MS), 1);
    if (row->config->stamp && record->send_qos > 0)
        hf_buffer_printf(out, ",\"id\":\"" HF_ID_FORMAT "\"", HF_ID_ARG(record->id));
    put_payload(out, record->message.payload);
    hf_buffer_put_text(out, "}\n");
    return HF_OK;
}

static enum hf_reply_class classify(const struct hf_http_reply *reply, const json_t *body)
{
    (void)body;
    return reply->status / 100 == 2 ? HF_REPLY_DELIVERED : hf_status_class(reply->status);
}

const struct hf_http_format hf_http_json = {
    .name = "JSON lines over HTTP",
    .content_type = "application/x-ndjson",
    .opening = "",
    .write = write_row,
    .classify = classify,
};
