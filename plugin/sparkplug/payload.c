#include "payload.h"

#include <sparkplug_b.pb-c.h>
#include <string.h>

#include "holdfast/sparkplug.h"

#define MOST_COMMAND_SIZE ((size_t)64 * 1024)

/* protobuf-c has one structure for both directions, and does not write through it when packing. */
static void *for_packing(const void *data)
{
    const union {
        const void *given;
        void *taken;
    } pointer = {data};

    return pointer.taken;
}

static void put(struct hf_buffer *out, const HfWire__Payload *payload)
{
    uint8_t *place = hf_buffer_reserve(out, hf_wire__payload__get_packed_size(payload));

    if (place != NULL)
        out->size += hf_wire__payload__pack(payload, place);
}

void hf_sp_put_head(struct hf_buffer *out, int64_t time_ms, int seq)
{
    HfWire__Payload payload = HF_WIRE__PAYLOAD__INIT;

    payload.has_timestamp = true;
    payload.timestamp = (uint64_t)time_ms;
    payload.has_seq = seq != HF_SP_NO_SEQ;
    payload.seq = (uint64_t)seq;
    put(out, &payload);
}

/* A payload of one metric. */
struct single {
    HfWire__Payload payload;
    HfWire__Metric *list;
    HfWire__Metric metric;
};

static void set_value(HfWire__Metric *metric, const struct hf_sp_value *value)
{
    switch (value->type) {
    case HF_SP_NULL:
        metric->has_is_null = metric->is_null = true;
        break;
    case HF_SP_INT64:
    case HF_SP_UINT64:
        metric->value_case = HF_WIRE__METRIC__VALUE_LONG_VALUE;
        metric->long_value = value->bits;
        break;
    case HF_SP_DOUBLE:
        metric->value_case = HF_WIRE__METRIC__VALUE_DOUBLE_VALUE;
        metric->double_value = value->real;
        break;
    case HF_SP_BOOLEAN:
        metric->value_case = HF_WIRE__METRIC__VALUE_BOOLEAN_VALUE;
        metric->boolean_value = value->bits != 0;
        break;
    case HF_SP_STRING:
        metric->value_case = HF_WIRE__METRIC__VALUE_STRING_VALUE;
        metric->string_value = (ProtobufCBinaryData){
            value->text.size,
            for_packing(value->text.size > 0 ? value->text.data : (const void *)"")};
        break;
    }
}

static const HfWire__Payload *wrap(struct single *single, const struct hf_sp_entry *entry)
{
    HfWire__Metric *metric = single->list = &single->metric;

    hf_wire__payload__init(&single->payload);
    single->payload.n_metrics = 1;
    single->payload.metrics = &single->list;
    hf_wire__metric__init(metric);
    metric->name = for_packing(entry->name);
    metric->has_datatype = entry->name != NULL;
    metric->datatype = entry->datatype;
    metric->has_alias = entry->alias != 0;
    metric->alias = entry->alias;
    metric->has_timestamp = true;
    metric->timestamp = (uint64_t)entry->time_ms;
    metric->has_is_historical = metric->is_historical = entry->historical;
    set_value(metric, &entry->value);
    return &single->payload;
}

void hf_sp_put_entry(struct hf_buffer *out, const struct hf_sp_entry *entry)
{
    struct single single;

    put(out, wrap(&single, entry));
}

size_t hf_sp_entry_size(const struct hf_sp_entry *entry)
{
    struct single single;

    return hf_wire__payload__get_packed_size(wrap(&single, entry));
}

bool hf_sp_asks_rebirth(struct hf_bytes command)
{
    HfWire__Payload *payload = command.size <= MOST_COMMAND_SIZE
                                   ? hf_wire__payload__unpack(NULL, command.size, command.data)
                                   : NULL;
    bool asks = false;

    if (payload == NULL)
        return false;
    for (size_t i = 0; i < payload->n_metrics; i++) {
        const HfWire__Metric *metric = payload->metrics[i];
        asks |= metric->name != NULL && strcmp(metric->name, HF_SP_REBIRTH) == 0 &&
                metric->value_case == HF_WIRE__METRIC__VALUE_BOOLEAN_VALUE && metric->boolean_value;
    }
    hf_wire__payload__free_unpacked(payload, NULL);
    return asks;
}
