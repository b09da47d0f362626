#include "text.h"

#include <openssl/evp.h>
#include <string.h>

#include "holdfast/json.h"

bool hf_base64_read(struct hf_buffer *out, struct hf_bytes text)
{
    if (text.size == 0)
        return true;

    /* OpenSSL takes "=" anywhere for zeroes, and passes over blanks at the ends. */
    const uint8_t *pad = memchr(text.data, '=', text.size);
    const size_t padding = pad != NULL ? (size_t)(text.data + text.size - pad) : 0;
    if (text.size % 4 != 0 || padding > 2 || (padding == 2 && pad[1] != '='))
        return false;
    uint8_t *place = hf_buffer_reserve(out, text.size / 4 * 3);
    if (place == NULL)
        return true;
    if (EVP_DecodeBlock(place, text.data, (int)text.size) != (int)(text.size / 4 * 3))
        return false;
    out->size += text.size / 4 * 3 - padding;
    return true;
}

json_t *hf_json_of(struct hf_bytes text)
{
    return json_stringn(text.size > 0 ? (const char *)text.data : "", text.size);
}

struct hf_bytes hf_json_bytes(const json_t *string)
{
    return (struct hf_bytes){(const uint8_t *)json_string_value(string),
                             json_string_length(string)};
}

void hf_json_put(struct hf_buffer *out, json_t *value)
{
    hf_json_dump(out, value);
    json_decref(value);
}
