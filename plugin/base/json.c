#include "holdfast/json.h"

static int put_dumped(const char *text, size_t size, void *out)
{
    hf_buffer_put(out, text, size);
    return 0;
}

void hf_json_dump(struct hf_buffer *out, const json_t *value)
{
    if (json_dump_callback(value, put_dumped, out, JSON_ENCODE_ANY | JSON_COMPACT) != 0)
        out->failed = true;
}

const char *hf_json_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text != NULL ? text : "";
}
