/* Reads Sparkplug B payloads straight from protobuf's wire format, so that the tests share no
 * mistake with the plugin's encoder. */
#ifndef HOLDFAST_TEST_SPARKPLUG_WIRE_H
#define HOLDFAST_TEST_SPARKPLUG_WIRE_H

#include "holdfast/buffer.h"

enum hf_wire_number {
    HF_WIRE_NAME = 1,
    HF_WIRE_ALIAS = 2,
    HF_WIRE_TIME = 3,
    HF_WIRE_DATATYPE = 4,
    HF_WIRE_HISTORICAL = 5,
    HF_WIRE_NULL = 7,
    HF_WIRE_LONG = 11,
    HF_WIRE_DOUBLE = 13,
    HF_WIRE_BOOLEAN = 14,
    HF_WIRE_STRING = 15,
    HF_WIRE_NUMBERS
};

enum hf_wire_datatype {
    HF_WIRE_TYPE_INT64 = 4,
    HF_WIRE_TYPE_UINT64 = 8,
    HF_WIRE_TYPE_DOUBLE = 10,
    HF_WIRE_TYPE_BOOLEAN = 11,
    HF_WIRE_TYPE_STRING = 12,
};

struct hf_wire_field {
    bool given;
    uint64_t bits;
    struct hf_bytes bytes;
};

struct hf_wire_metric {
    struct hf_wire_field at[HF_WIRE_NUMBERS];
};

struct hf_wire_payload {
    struct hf_wire_field time;
    struct hf_wire_field seq;
    struct hf_scanner rest;
};

/* False if it is malformed. */
bool hf_wire_open(struct hf_bytes bytes, struct hf_wire_payload *payload);
/* False after the last. */
bool hf_wire_next(struct hf_wire_payload *payload, struct hf_wire_metric *metric);

/* The field in which a value of that datatype stands; 0 for an unknown one. */
enum hf_wire_number hf_wire_place_of(uint64_t datatype);
/* Appends the value as null, a number, true, false, or text in single quotes. */
void hf_wire_print(struct hf_buffer *out, const struct hf_wire_metric *metric, uint64_t datatype);

/* An NCMD's payload that asks for a rebirth. */
struct hf_bytes hf_wire_rebirth(void);

#endif
