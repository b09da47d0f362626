#include "properties.h"

#include <mqtt_protocol.h>
#include <string.h>

#include "text.h"

#define LONGEST_VALUE 65535

enum kind {
    FLAG,
    TEXT,
    DATA,
    BASE64,
    PAIRS
};

static const struct property {
    const char *key;
    uint8_t id;
    enum kind kind;
} properties[] = {
    {"payload_format_indicator", MQTT_PROP_PAYLOAD_FORMAT_INDICATOR, FLAG},
    {"content_type", MQTT_PROP_CONTENT_TYPE, TEXT},
    {"response_topic", MQTT_PROP_RESPONSE_TOPIC, TEXT},
    {"correlation_data", MQTT_PROP_CORRELATION_DATA, DATA},
    {"correlation_data_base64", MQTT_PROP_CORRELATION_DATA, BASE64}, /* Follows its twin. */
    {"user_properties", MQTT_PROP_USER_PROPERTY, PAIRS},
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

static struct hf_bytes scan_value(struct hf_scanner *wire)
{
    return hf_scan_bytes(wire, hf_scan_uint(wire, 2));
}

static json_t *base64_of(struct hf_bytes bytes)
{
    struct hf_buffer text = {0};

    hf_base64_put(&text, bytes);
    json_t *string = text.failed ? NULL : hf_json_of(hf_buffer_bytes(&text));
    hf_buffer_free(&text);
    return string;
}

static bool scan_property(struct hf_scanner *wire, json_t *object)
{
    const struct property *property = find(NULL, hf_scan_uint(wire, 1));

    if (property == NULL)
        return false;
    if (property->kind == FLAG)
        return json_object_set_new(object, property->key,
                                   json_integer((json_int_t)hf_scan_uint(wire, 1))) == 0;

    const struct hf_bytes value = scan_value(wire);
    if (property->kind == DATA && !hf_is_text(value, ""))
        return json_object_set_new(object, property[1].key, base64_of(value)) == 0;
    if (property->kind != PAIRS)
        return json_object_set_new(object, property->key, hf_json_of(value)) == 0;

    if (json_object_get(object, property->key) == NULL)
        json_object_set_new(object, property->key, json_array());
    return json_array_append_new(
               json_object_get(object, property->key),
               json_pack("[oo]", hf_json_of(value), hf_json_of(scan_value(wire)))) == 0;
}

enum hf_status hf_properties_to_json(struct hf_buffer *out, struct hf_bytes wire,
                                     struct hf_error *err)
{
    struct hf_scanner scanner = {.rest = wire};
    json_t *object = json_object();

    while (scanner.rest.size > 0 && !scanner.failed) {
        if (!scan_property(&scanner, object))
            scanner.failed = true;
    }
    hf_json_put(out, object);
    return scanner.failed ? hf_fail(err, HF_EFORMAT, "cannot read a message's properties") : HF_OK;
}

static bool put_value(struct hf_buffer *out, const json_t *string, enum kind kind)
{
    struct hf_bytes value = hf_json_bytes(string);
    struct hf_buffer decoded = {0};
    bool ok = json_is_string(string);

    if (kind == BASE64) {
        ok = ok && hf_base64_read(&decoded, value);
        value = hf_buffer_bytes(&decoded);
        out->failed |= decoded.failed;
    } else if (kind != DATA) {
        ok = ok && hf_is_text(value, "");
    }
    hf_buffer_put_uint(out, value.size, 2);
    hf_buffer_put_bytes(out, value);
    hf_buffer_free(&decoded);
    return ok && value.size <= LONGEST_VALUE;
}

static bool put_property(struct hf_buffer *out, const struct property *property,
                         const json_t *value)
{
    if (property->kind == PAIRS) {
        bool ok = json_is_array(value);
        for (size_t i = 0; i < json_array_size(value) && ok; i++) {
            const json_t *pair = json_array_get(value, i);
            hf_buffer_put_uint(out, property->id, 1);
            ok = json_array_size(pair) == 2 && put_value(out, json_array_get(pair, 0), TEXT) &&
                 put_value(out, json_array_get(pair, 1), TEXT);
        }
        return ok;
    }
    hf_buffer_put_uint(out, property->id, 1);
    if (property->kind != FLAG)
        return put_value(out, value, property->kind);
    hf_buffer_put_uint(out, (uint64_t)json_integer_value(value), 1);
    return json_is_integer(value) && (uint64_t)json_integer_value(value) <= 1;
}

enum hf_status hf_properties_from_json(struct hf_buffer *out, json_t *object, struct hf_error *err)
{
    static const char *const wanted[] = {
        [FLAG] = "0 or 1",
        [TEXT] = "text of up to 65,535 bytes, without control characters",
        [DATA] = "text of up to 65,535 bytes",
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
