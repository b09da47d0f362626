#include "holdfast/properties.h"

#include "holdfast/utf8.h"

static struct hf_bytes scan_counted(struct hf_scanner *scanner)
{
    return hf_scan_bytes(scanner, hf_scan_uint(scanner, 2));
}

static void put_counted(struct hf_buffer *buffer, struct hf_bytes bytes)
{
    hf_buffer_put_uint(buffer, bytes.size, 2);
    hf_buffer_put_bytes(buffer, bytes);
}

/* The size of a number property, or 0 for any other. */
static size_t number_width(enum hf_property_id id)
{
    return id == HF_PROPERTY_PAYLOAD_FORMAT ? 1 : id == HF_PROPERTY_EXPIRY ? 4 : 0;
}

bool hf_property_next(struct hf_scanner *scanner, struct hf_property *property)
{
    if (scanner->rest.size == 0)
        return false;
    *property = (struct hf_property){.id = (enum hf_property_id)hf_scan_uint(scanner, 1)};
    switch (property->id) {
    case HF_PROPERTY_PAYLOAD_FORMAT:
    case HF_PROPERTY_EXPIRY:
        property->number = (uint32_t)hf_scan_uint(scanner, number_width(property->id));
        break;
    case HF_PROPERTY_USER:
        property->name = scan_counted(scanner);
        property->value = scan_counted(scanner);
        break;
    case HF_PROPERTY_CONTENT_TYPE:
    case HF_PROPERTY_RESPONSE_TOPIC:
    case HF_PROPERTY_CORRELATION_DATA:
        property->value = scan_counted(scanner);
        break;
    default:
        scanner->failed = true;
    }
    return !scanner->failed;
}

bool hf_property_find_user(struct hf_bytes properties, const char *name, struct hf_bytes *value)
{
    struct hf_scanner scanner = {.rest = properties};

    for (struct hf_property property; hf_property_next(&scanner, &property);) {
        if (hf_property_is_user(&property, name)) {
            *value = property.value;
            return true;
        }
    }
    return false;
}

void hf_property_put(struct hf_buffer *buffer, const struct hf_property *property)
{
    const size_t width = number_width(property->id);

    hf_buffer_put_uint(buffer, property->id, 1);
    if (property->id == HF_PROPERTY_USER)
        put_counted(buffer, property->name);
    if (width > 0)
        hf_buffer_put_uint(buffer, property->number, width);
    else
        put_counted(buffer, property->value);
}

bool hf_properties_are_valid(struct hf_bytes properties)
{
    struct hf_scanner scanner = {.rest = properties};
    uint64_t seen = 0;

    for (struct hf_property property; hf_property_next(&scanner, &property);) {
        const uint64_t bit = property.id == HF_PROPERTY_USER ? 0 : UINT64_C(1) << property.id;

        if ((seen & bit) != 0 || !hf_is_text(property.name, "") ||
            (property.id != HF_PROPERTY_CORRELATION_DATA && !hf_is_text(property.value, "")))
            return false;
        seen |= bit;
    }
    return !scanner.failed;
}

bool hf_property_is_user(const struct hf_property *property, const char *name)
{
    return property->id == HF_PROPERTY_USER && hf_bytes_equal(property->name, hf_bytes_of(name));
}

void hf_property_put_user(struct hf_buffer *buffer, const char *name, const char *value)
{
    if (value != NULL)
        hf_property_put(buffer, &(struct hf_property){HF_PROPERTY_USER, .name = hf_bytes_of(name),
                                                      .value = hf_bytes_of(value)});
}
