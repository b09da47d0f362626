#include "properties.h"

#include <mosquitto_broker.h>
#include <mqtt_protocol.h>
#include <stdlib.h>
#include <string.h>

#include "holdfast/properties.h"
#include "version.h"

/* Some versions of the readers give NULL for an empty text. */
static struct hf_bytes bytes_of(const char *text)
{
    return text != NULL ? hf_bytes_of(text) : (struct hf_bytes){0};
}

/* False if a reader ran out of memory. */
static bool encode(const mosquitto_property *item, struct hf_buffer *out)
{
    const int id = mosquitto_property_identifier(item);
    void (*const release)(void *) = hf_broker_is_2_1() ? mosquitto_free : free;
    const mosquitto_property *read = NULL;
    char *name = NULL;
    char *text = NULL;
    void *data = NULL;
    uint16_t size = 0;
    uint8_t byte = 0;

    if (id == MQTT_PROP_PAYLOAD_FORMAT_INDICATOR)
        read = mosquitto_property_read_byte(item, id, &byte, false);
    else if (id == MQTT_PROP_CONTENT_TYPE || id == MQTT_PROP_RESPONSE_TOPIC)
        read = mosquitto_property_read_string(item, id, &text, false);
    else if (id == MQTT_PROP_CORRELATION_DATA)
        read = mosquitto_property_read_binary(item, id, &data, &size, false);
    else if (id == MQTT_PROP_USER_PROPERTY)
        read = mosquitto_property_read_string_pair(item, id, &name, &text, false);
    else
        return true;
    if (read == NULL)
        return false;
    hf_property_put(out, &(struct hf_property){
                             .id = (enum hf_property_id)id,
                             .number = byte,
                             .name = bytes_of(name),
                             .value = data != NULL ? (struct hf_bytes){data, size} : bytes_of(text),
                         });
    release(name);
    release(text);
    release(data);
    return true;
}

void hf_properties_encode(const mosquitto_property *list, struct hf_buffer *out)
{
    for (; list != NULL && !out->failed; list = mosquitto_property_next(list)) {
        if (!encode(list, out))
            out->failed = true;
    }
}

static char *text_of(struct hf_bytes bytes)
{
    return strndup(bytes.size > 0 ? (const char *)bytes.data : "", bytes.size);
}

static int decode(const struct hf_property *property, mosquitto_property **list)
{
    const int id = (int)property->id;

    if (id == MQTT_PROP_PAYLOAD_FORMAT_INDICATOR)
        return mosquitto_property_add_byte(list, id, (uint8_t)property->number);
    if (id == MQTT_PROP_MESSAGE_EXPIRY_INTERVAL)
        return mosquitto_property_add_int32(list, id, property->number);
    if (id == MQTT_PROP_CORRELATION_DATA)
        return mosquitto_property_add_binary(list, id, property->value.data,
                                             (uint16_t)property->value.size);

    char *name = text_of(property->name);
    char *value = text_of(property->value);
    int cause = MOSQ_ERR_NOMEM;
    if (name != NULL && value != NULL)
        cause = id == MQTT_PROP_USER_PROPERTY
                    ? mosquitto_property_add_string_pair(list, id, name, value)
                    : mosquitto_property_add_string(list, id, value);
    free(name);
    free(value);
    return cause;
}

int hf_properties_decode(struct hf_bytes properties, mosquitto_property **list)
{
    struct hf_scanner scanner = {.rest = properties};
    /* Mosquitto walks a list to its end for each addition, so it is shown only the end. */
    union {
        const mosquitto_property *found;
        mosquitto_property *item;
    } last = {*list};

    for (struct hf_property property; hf_property_next(&scanner, &property);) {
        if (decode(&property, &last.item) == MOSQ_ERR_NOMEM)
            return MOSQ_ERR_NOMEM;
        if (*list == NULL)
            *list = last.item;
        else if (mosquitto_property_next(last.found) != NULL)
            last.found = mosquitto_property_next(last.found);
    }
    return MOSQ_ERR_SUCCESS;
}
