/* An array of records, or records one after another as in JSON lines. They are parsed one at a
 * time, which bounds the memory. */
#include <jansson.h>
#include <string.h>

#include "holdfast/json.h"
#include "records.h"

#define MAX_RECORD_KIB 256

static struct hf_value convert(struct hf_records *records, const json_t *json)
{
    if (json == NULL || json_is_null(json))
        return (struct hf_value){.type = HF_VALUE_NULL};
    if (json_is_boolean(json))
        return (struct hf_value){.type = HF_VALUE_INTEGER, .integer = json_is_true(json)};
    if (json_is_integer(json))
        return (struct hf_value){.type = HF_VALUE_INTEGER, .integer = json_integer_value(json)};
    if (json_is_real(json))
        return (struct hf_value){.type = HF_VALUE_REAL, .real = json_real_value(json)};
    if (json_is_string(json))
        return hf_records_keep(
            records, HF_VALUE_TEXT,
            (struct hf_bytes){(const uint8_t *)json_string_value(json), json_string_length(json)});

    struct hf_buffer text = {0};
    hf_json_dump(&text, json);
    records->texts.failed |= text.failed;
    const struct hf_value value = hf_records_keep(records, HF_VALUE_JSON, hf_buffer_bytes(&text));
    hf_buffer_free(&text);
    return value;
}

/* An object's members go by name, and an array's by place. */
static enum hf_status add_record(struct hf_records *records, const struct hf_rule_config *rule,
                                 const json_t *record, struct hf_error *err)
{
    struct hf_value values[HF_SQL_MAX_COLUMNS];

    if (!json_is_object(record) && !json_is_array(record) && rule->column_count > 1)
        return hf_fail(err, HF_EFORMAT, "JSON record %zu is neither an object nor an array",
                       records->count + 1);
    for (size_t i = 0; i < rule->column_count; i++)
        values[i] =
            convert(records, json_is_object(record)  ? json_object_get(record, rule->columns[i])
                             : json_is_array(record) ? json_array_get(record, i)
                                                     : record);
    return hf_records_add(records, values, rule->column_count, err);
}

static enum hf_status take_record(struct hf_records *records, const struct hf_rule_config *rule,
                                  struct hf_scanner *text, struct hf_error *err)
{
    const size_t window = HF_MIN(text->rest.size, (size_t)MAX_RECORD_KIB << 10);
    json_error_t cause;
    json_t *record = json_loadb((const char *)text->rest.data, window,
                                JSON_DISABLE_EOF_CHECK | JSON_DECODE_ANY | JSON_ALLOW_NUL, &cause);

    if (record == NULL && window < text->rest.size && (size_t)cause.position >= window)
        return hf_fail(err, HF_EFORMAT, "JSON record %zu is larger than %d KiB", records->count + 1,
                       MAX_RECORD_KIB);
    if (record == NULL)
        return hf_fail(err, HF_EFORMAT, "JSON record %zu: %s", records->count + 1, cause.text);
    hf_scan_bytes(text, (size_t)cause.position);

    const enum hf_status status = add_record(records, rule, record, err);
    json_decref(record);
    return status;
}

static bool take_mark(struct hf_scanner *text, uint8_t mark)
{
    text->rest = hf_without_blanks(text->rest);
    return text->rest.size > 0 && text->rest.data[0] == mark && hf_scan_bytes(text, 1).size == 1;
}

static enum hf_status take_array(struct hf_records *records, const struct hf_rule_config *rule,
                                 struct hf_scanner *text, struct hf_error *err)
{
    enum hf_status status = HF_OK;

    while (status == HF_OK && !take_mark(text, ']')) {
        status = take_record(records, rule, text, err);
        if (status == HF_OK && !take_mark(text, ',') &&
            (text->rest.size == 0 || text->rest.data[0] != ']'))
            return hf_fail(err, HF_EFORMAT, "expected , or ] after JSON record %zu",
                           records->count);
    }
    return status;
}

/* An array that starts with a plain value is itself a record, unless such a value is one. */
static bool take_opening(struct hf_scanner *text, size_t width)
{
    struct hf_scanner inside = *text;

    if (!take_mark(&inside, '['))
        return false;
    inside.rest = hf_without_blanks(inside.rest);
    if (width > 1 && inside.rest.size > 0 && strchr("[{]", inside.rest.data[0]) == NULL)
        return false;
    *text = inside;
    return true;
}

enum hf_status hf_records_read_json(struct hf_records *records, const struct hf_rule_config *rule,
                                    struct hf_bytes text, struct hf_error *err)
{
    struct hf_scanner scanner = {.rest = text};
    enum hf_status status = HF_OK;

    while (status == HF_OK && (scanner.rest = hf_without_blanks(scanner.rest)).size > 0)
        status = take_opening(&scanner, rule->column_count)
                     ? take_array(records, rule, &scanner, err)
                     : take_record(records, rule, &scanner, err);
    return status;
}
