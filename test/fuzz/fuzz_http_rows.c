/* Any payload, in each format. What is taken for JSON must be JSON to Jansson too, and a line of
 * format json must be one line of JSON. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "uplink/http_format.h"

static void get_note(void *context, const char *name, struct hf_buffer *value)
{
    (void)context;
    (void)name;
    hf_buffer_clear(value);
}

static bool is_json(struct hf_bytes text)
{
    json_error_t error;
    json_t *json = json_loadb((const char *)text.data, text.size,
                              JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);

    json_decref(json);
    return json != NULL || json_error_code(&error) == json_error_numeric_overflow ||
           json_error_code(&error) == json_error_null_byte_in_key;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char key[] = "a";
    static char *keys[] = {key};
    static struct hf_name_part table = {key, true};
    static struct hf_connection_config config = {.http = {.database = key,
                                                          .super_table = key,
                                                          .table = &table,
                                                          .table_part_count = 1,
                                                          .tags = {keys, 1}}};
    static struct hf_http_row row = {.config = &config};
    const struct hf_record record = {.message = {hf_bytes_of("t"), {data, size}}, .send_qos = 1};
    const struct hf_bytes value = hf_json_value_in(record.message.payload);
    struct hf_error err;

    if (row.claims == NULL)
        row.claims = hf_claims_new(1, &(struct hf_uplink_notes){.get = get_note});
    for (config.format = HF_FORMAT_TDENGINE; config.format <= HF_FORMAT_JSON; config.format++)
        hf_http_row_write(&row, &record, &err);
    if ((value.size > 0 && !is_json(value)) || !is_json(hf_buffer_bytes(&row.text)) ||
        memchr(row.text.data, '\n', row.text.size - 1) != NULL)
        abort();
    return 0;
}
