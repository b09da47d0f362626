/* Sparkplug B payloads. Protobuf joins messages that follow each other, so a payload is built by
 * appending its head and then each metric. */
#ifndef HOLDFAST_SPARKPLUG_PAYLOAD_H
#define HOLDFAST_SPARKPLUG_PAYLOAD_H

#include "holdfast/buffer.h"

#define HF_SP_REBIRTH "Node Control/Rebirth"
#define HF_SP_NO_SEQ (-1)
/* The most that a head takes. */
#define HF_SP_HEAD_SIZE 14

/* The specification's numbers, which are stored too. */
enum hf_sp_type {
    HF_SP_NULL = 0,
    HF_SP_INT64 = 4,
    HF_SP_UINT64 = 8,
    HF_SP_DOUBLE = 10,
    HF_SP_BOOLEAN = 11,
    HF_SP_STRING = 12,
};

struct hf_sp_value {
    enum hf_sp_type type;
    union {
        uint64_t bits; /* Of an integer or a Boolean. */
        double real;
    };
    struct hf_bytes text;
};

/* One metric as a payload has it. */
struct hf_sp_entry {
    const char *name; /* NULL in data, which then has no datatype either. */
    enum hf_sp_type datatype;
    uint64_t alias; /* 0 for none. */
    int64_t time_ms;
    bool historical;
    struct hf_sp_value value;
};

void hf_sp_put_head(struct hf_buffer *out, int64_t time_ms, int seq);
void hf_sp_put_entry(struct hf_buffer *out, const struct hf_sp_entry *entry);
size_t hf_sp_entry_size(const struct hf_sp_entry *entry);

#endif
