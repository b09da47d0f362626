/* Each record is its lane (1 byte), its size (4), and the journal's own encoding of it. */
#include "holdfast/batch.h"

#include "format.h"

#define LENGTH_BYTES 4

void hf_batch_put(struct hf_buffer *batch, enum hf_lane lane, const struct hf_record *record)
{
    hf_buffer_put_uint(batch, lane, 1);
    hf_buffer_put_uint(batch, 0, LENGTH_BYTES);

    const size_t begin = batch->size;
    hf_encode_record_head(batch, 0, record, (struct hf_source){0});
    hf_buffer_put_bytes(batch, record->message.payload);
    for (size_t i = 0; i < LENGTH_BYTES && !batch->failed; i++)
        batch->data[begin - 1 - i] = (uint8_t)((batch->size - begin) >> 8 * i);
}

bool hf_batch_next(struct hf_scanner *batch, enum hf_lane *lane, struct hf_record *record)
{
    struct hf_source source;

    if (batch->rest.size == 0)
        return false;
    *record = (struct hf_record){0};
    *lane = (enum hf_lane)hf_scan_uint(batch, 1);

    const struct hf_bytes value = hf_scan_bytes(batch, hf_scan_uint(batch, LENGTH_BYTES));
    batch->failed |= *lane > HF_LANE_BY_TOPIC || !hf_decode_record(value, 0, record, &source);
    return !batch->failed;
}

bool hf_batch_attach(json_t *object, struct hf_bytes batch)
{
    const char *data = batch.size > 0 ? (const char *)batch.data : "";

    return json_object_set_new(object, "data", json_stringn_nocheck(data, batch.size)) == 0;
}

struct hf_bytes hf_batch_of(const json_t *object)
{
    const json_t *data = json_object_get(object, "data");

    return (struct hf_bytes){(const uint8_t *)json_string_value(data), json_string_length(data)};
}
