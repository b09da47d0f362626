#include "properties.h"

#include <mosquitto_broker.h>
#include <mqtt_protocol.h>
#include <stdlib.h>
#include <string.h>

#include "version.h"

/* Writes a value that a property reader has allocated, and releases it. Some versions give NULL for
 * an empty one. */
static void put_value(struct hf_buffer *out, void *value, size_t size)
{
    hf_buffer_put_uint(out, size, 2);
    hf_buffer_put(out, value, size);
    (hf_broker_is_2_1() ? mosquitto_free : free)(value);
}

static void put_text(struct hf_buffer *out, char *text)
{
    put_value(out, text, text != NULL ? strlen(text) : 0);
}

/* False if the reader ran out of memory. */
static bool encode(const mosquitto_property *property, struct hf_buffer *out)
{
    const int id = mosquitto_property_identifier(property);
    char *name = NULL;
    char *text = NULL;
    void *data = NULL;
    uint16_t size = 0;
    uint8_t byte = 0;

    switch (id) {
    case MQTT_PROP_PAYLOAD_FORMAT_INDICATOR:
        mosquitto_property_read_byte(property, id, &byte, false);
        hf_buffer_put_uint(out, (uint64_t)id, 1);
        hf_buffer_put_uint(out, byte, 1);
        return true;
    case MQTT_PROP_CONTENT_TYPE:
    case MQTT_PROP_RESPONSE_TOPIC:
        if (mosquitto_property_read_string(property, id, &text, false) == NULL)
            return false;
        hf_buffer_put_uint(out, (uint64_t)id, 1);
        put_text(out, text);
        return true;
    case MQTT_PROP_CORRELATION_DATA:
        if (mosquitto_property_read_binary(property, id, &data, &size, false) == NULL)
            return false;
        hf_buffer_put_uint(out, (uint64_t)id, 1);
        put_value(out, data, size);
        return true;
    case MQTT_PROP_USER_PROPERTY:
        if (mosquitto_property_read_string_pair(property, id, &name, &text, false) == NULL)
            return false;
        hf_buffer_put_uint(out, (uint64_t)id, 1);
        put_text(out, name);
        put_text(out, text);
        return true;
    default:
        return true;
    }
}

void hf_properties_encode(const mosquitto_property *list, struct hf_buffer *out)
{
    for (; list != NULL && !out->failed; list = mosquitto_property_next(list)) {
        if (!encode(list, out))
            out->failed = true;
    }
}
