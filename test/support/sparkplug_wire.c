#include "support/sparkplug_wire.h"

#include <inttypes.h>
#include <string.h>

#define PAYLOAD_TIME 1
#define PAYLOAD_METRIC 2
#define PAYLOAD_SEQ 3

/* Returns the field's number. */
static uint64_t read_field(struct hf_scanner *scanner, struct hf_wire_field *field)
{
    const uint64_t key = hf_scan_varint(scanner);

    *field = (struct hf_wire_field){.given = true};
    if (key % 8 == 0)
        field->bits = hf_scan_varint(scanner);
    else if (key % 8 == 1)
        field->bits = __builtin_bswap64(hf_scan_uint(scanner, 8));
    else if (key % 8 == 2)
        field->bytes = hf_scan_bytes(scanner, hf_scan_varint(scanner));
    else
        scanner->failed = true;
    return key / 8;
}

bool hf_wire_open(struct hf_bytes bytes, struct hf_wire_payload *payload)
{
    struct hf_scanner scanner = {.rest = bytes};
    struct hf_wire_field field;

    *payload = (struct hf_wire_payload){.rest = scanner};
    while (scanner.rest.size > 0 && !scanner.failed) {
        const uint64_t number = read_field(&scanner, &field);
        if (number == PAYLOAD_TIME)
            payload->time = field;
        else if (number == PAYLOAD_SEQ)
            payload->seq = field;
        else if (number != PAYLOAD_METRIC)
            return false;
    }
    return !scanner.failed;
}

bool hf_wire_next(struct hf_wire_payload *payload, struct hf_wire_metric *metric)
{
    struct hf_wire_field field;

    do {
        if (payload->rest.rest.size == 0 || payload->rest.failed)
            return false;
    } while (read_field(&payload->rest, &field) != PAYLOAD_METRIC);

    struct hf_scanner scanner = {.rest = field.bytes};
    *metric = (struct hf_wire_metric){0};
    while (scanner.rest.size > 0 && !scanner.failed) {
        const uint64_t number = read_field(&scanner, &field);
        if (number < HF_WIRE_NUMBERS)
            metric->at[number] = field;
    }
    payload->rest.failed |= scanner.failed;
    return !scanner.failed;
}

enum hf_wire_number hf_wire_place_of(uint64_t datatype)
{
    static const enum hf_wire_number places[] = {
        [HF_WIRE_TYPE_INT64] = HF_WIRE_LONG,    [HF_WIRE_TYPE_UINT64] = HF_WIRE_LONG,
        [HF_WIRE_TYPE_DOUBLE] = HF_WIRE_DOUBLE, [HF_WIRE_TYPE_BOOLEAN] = HF_WIRE_BOOLEAN,
        [HF_WIRE_TYPE_STRING] = HF_WIRE_STRING,
    };

    return datatype < HF_COUNT(places) ? places[datatype] : 0;
}

void hf_wire_print(struct hf_buffer *out, const struct hf_wire_metric *metric, uint64_t datatype)
{
    const struct hf_wire_field *value = &metric->at[hf_wire_place_of(datatype)];
    double real;

    memcpy(&real, &value->bits, sizeof real);
    if (metric->at[HF_WIRE_NULL].bits != 0)
        hf_buffer_printf(out, "null");
    else if (datatype == HF_WIRE_TYPE_INT64)
        hf_buffer_printf(out, "%" PRId64, (int64_t)value->bits);
    else if (datatype == HF_WIRE_TYPE_UINT64)
        hf_buffer_printf(out, "%" PRIu64, value->bits);
    else if (datatype == HF_WIRE_TYPE_DOUBLE)
        hf_buffer_printf(out, "%.16g", real);
    else if (datatype == HF_WIRE_TYPE_BOOLEAN)
        hf_buffer_printf(out, "%s", value->bits != 0 ? "true" : "false");
    else
        hf_buffer_printf(out, "'%.*s'", HF_BYTES_ARG(value->bytes));
}

struct hf_bytes hf_wire_rebirth(void)
{
    return hf_bytes_of("\x08\x01\x12\x1a\x0a\x14Node Control/Rebirth\x20\x0b\x70\x01");
}
