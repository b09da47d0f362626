#include "records.h"

#include <string.h>

#include "holdfast/utf8.h"

#define MAX_VALUES 1000000

enum hf_status hf_records_read(struct hf_records *records, const struct hf_rule_config *rule,
                               struct hf_bytes payload, struct hf_error *err)
{
    struct hf_bytes text = hf_without_bom(payload);

    hf_records_clear(records);
    while (text.size > 0 && text.data[text.size - 1] == '\0')
        text.size--;
    if (text.size == 0)
        return HF_OK;
    if (memchr(text.data, '\0', text.size) != NULL || !hf_is_utf8(text))
        return hf_fail(err, HF_EFORMAT, "the payload is not UTF-8 text");
    return rule->records == HF_RECORDS_CSV ? hf_records_read_csv(records, rule, text, err)
                                           : hf_records_read_json(records, rule, text, err);
}

void hf_records_clear(struct hf_records *records)
{
    hf_buffer_clear(&records->values);
    hf_buffer_clear(&records->texts);
    records->count = 0;
}

void hf_records_free(struct hf_records *records)
{
    hf_buffer_free(&records->values);
    hf_buffer_free(&records->texts);
}

struct hf_value hf_records_keep(struct hf_records *records, enum hf_value_type type,
                                struct hf_bytes text)
{
    const struct hf_value value = {.type = type,
                                   .text = {(uint32_t)records->texts.size, (uint32_t)text.size}};

    hf_buffer_reserve(&records->texts, text.size);
    hf_buffer_put_bytes(&records->texts, text);
    if (records->texts.failed)
        return (struct hf_value){.type = HF_VALUE_NULL};
    return value;
}

struct hf_bytes hf_records_text(const struct hf_records *records, struct hf_value value)
{
    return (struct hf_bytes){records->texts.data + value.text.offset, value.text.size};
}

enum hf_status hf_records_add(struct hf_records *records, const struct hf_value *values,
                              size_t width, struct hf_error *err)
{
    if (++records->count * width > MAX_VALUES)
        return hf_fail(err, HF_EFORMAT, "the records have more than %d values", MAX_VALUES);
    hf_buffer_put(&records->values, values, width * sizeof *values);
    return records->values.failed || records->texts.failed ? hf_fail_memory(err) : HF_OK;
}
