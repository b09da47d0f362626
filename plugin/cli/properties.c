#include "properties.h"

#include <string.h>

#include "holdfast/properties.h"
#include "holdfast/utf8.h"
#include "text.h"

#define LONGEST_VALUE 65535

enum kind {
    FLAG,
    SECONDS,
    TEXT,
    DATA,
    BASE64,
    PAIRS
};

static const struct property {
    const char *key;
    enum hf_property_id id;
    enum kind kind;
} properties[] = {
    {"payload_format_indicator", HF_PROPERTY_PAYLOAD_FORMAT, FLAG},
    {"message_expiry_interval", HF_PROPERTY_EXPIRY, SECONDS},
    {"content_type", HF_PROPERTY_CONTENT_TYPE, TEXT},
    {"response_topic", HF_PROPERTY_RESPONSE_TOPIC, TEXT},
    {"correlation_data", HF_PROPERTY_CORRELATION_DATA, DATA},
    {"correlation_data_base64", HF_PROPERTY_CORRELATION_DATA, BASE64}, /* Follows its twin. */
    {"user_properties", HF_PROPERTY_USER, PAIRS},
};

/* By key, or if that is NULL by id. */
static const struct property *find(const char *key, uint64_t id)
{
    for (size_t i = 0; i < HF_COUNT(properties); i++) {
        if (key != NULL ? strcmp(properties[i].key, key) == 0 : properties[i].id == id)
            return &properties[i];
    }
    return NULL;
}

static json_t *base64_of(struct hf_bytes bytes)
{
    struct hf_buffer text = {0};

    hf_base64_put(&text, bytes);
    json_t *string = text.failed ? NULL : hf_json_of(hf_buffer_bytes(&text));
    hf_buffer_free(&text);
    return string;
}

static bool add_property(json_t *object, const struct hf_property *given)
{
    const struct property *property = find(NULL, given->id);

    if (property == NULL)
        return false;
    if (property->kind == FLAG || property->kind == SECONDS)
        return json_object_set_new(object, property->key, json_integer(given->number)) == 0;
    if (property->kind == DATA && !hf_is_text(given->value, ""))
        return json_object_set_new(object, property[1].key, base64_of(given->value)) == 0;
    if (property->kind != PAIRS)
        return json_object_set_new(object, property->key, hf_json_of(given->value)) == 0;

    if (json_object_get(object, property->key) == NULL)
        json_object_set_new(object, property->key, json_array());
    return json_array_append_new(
               json_object_get(object, property->key),
               json_pack("[oo]", hf_json_of(given->name), hf_json_of(given->value))) == 0;
}

enum hf_status hf_properties_to_json(struct hf_buffer *out, struct hf_bytes wire,
                                     struct hf_error *err)
{
    struct hf_scanner scanner = {.rest = wire};
    struct hf_property property;
    json_t *object = json_object();
    bool ok = true;

    while (ok && hf_property_next(&scanner, &property))
        ok = add_property(object, &property);
    hf_json_put(out, object);
    if (!ok || scanner.failed)
        return hf_fail(err, HF_EFORMAT, "cannot read a message's properties");
    return HF_OK;
}

static bool take_text(const json_t *string, struct hf_bytes *text)
{
    *text = hf_json_bytes(string);
    return json_is_string(string) && text->size <= LONGEST_VALUE && hf_is_text(*text, "");
}

static bool put_pairs(struct hf_buffer *out, const json_t *pairs)
{
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        struct hf_property made = {.id = HF_PROPERTY_USER};

        if (json_array_size(pair) != 2 || !take_text(json_array_get(pair, 0), &made.name) ||
            !take_text(json_array_get(pair, 1), &made.value))
            return false;
        hf_property_put(out, &made);
    }
    return json_is_array(pairs);
}

static bool put_property(struct hf_buffer *out, const struct property *property,
                         const json_t *value)
{
    const uint64_t number = (uint64_t)json_integer_value(value);
    struct hf_property made = {.id = property->id, .number = (uint32_t)number};
    struct hf_buffer decoded = {0};
    bool ok;

    if (property->kind == PAIRS)
        return put_pairs(out, value);
    if (property->kind == FLAG || property->kind == SECONDS) {
        ok = json_is_integer(value) && number <= (property->kind == FLAG ? 1 : UINT32_MAX);
    } else if (property->kind == BASE64) {
        ok = json_is_string(value) && hf_base64_read(&decoded, hf_json_bytes(value)) &&
             decoded.size <= LONGEST_VALUE;
        made.value = hf_buffer_bytes(&decoded);
        out->failed |= decoded.failed;
    } else {
        ok = take_text(value, &made.value);
    }
    if (ok)
        hf_property_put(out, &made);
    hf_buffer_free(&decoded);
    return ok;
}

enum hf_status hf_properties_from_json(struct hf_buffer *out, json_t *object, struct hf_error *err)
{
    static const char *const wanted[] = {
        [FLAG] = "0 or 1",
        [SECONDS] = "a whole number of seconds",
        [TEXT] = "text of up to 65,535 bytes, without control characters",
        [DATA] = "text of up to 65,535 bytes; other data goes in base64",
        [BASE64] = "base64 of up to 65,535 bytes",
        [PAIRS] = "a list of [\"name\",\"value\"] pairs of text, without control characters",
    };
    uint64_t seen = 0;
    const char *key;
    const json_t *value;

    if (!json_is_object(object))
        return hf_fail(err, HF_EINVAL, "\"properties\" must be an object");
    json_object_foreach (object, key, value) {
        const struct property *property = find(key, 0);

        if (property == NULL)
            return hf_fail(err, HF_EINVAL, "there is no property \"%.60s\"", key);
        if ((seen >> property->id & 1) != 0)
            return hf_fail(err, HF_EINVAL, "\"%s\" is given in two forms", key);
        if (!put_property(out, property, value))
            return hf_fail(err, HF_EINVAL, "\"%s\" must be %s", key, wanted[property->kind]);
        seen |= UINT64_C(1) << property->id;
    }
    return HF_OK;
}
