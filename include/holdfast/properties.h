/* The MQTT 5 properties that travel end to end, as struct hf_message holds them. */
#ifndef HOLDFAST_PROPERTIES_H
#define HOLDFAST_PROPERTIES_H

#include "holdfast/buffer.h"

/* The user property by which `stamp` names a message, the same on every resend. */
#define HF_STAMP_ID "hf-id"

enum hf_property_id {
    HF_PROPERTY_PAYLOAD_FORMAT = 0x01, /* number */
    HF_PROPERTY_EXPIRY = 0x02,         /* number, in seconds */
    HF_PROPERTY_CONTENT_TYPE = 0x03,   /* value, as are the next two */
    HF_PROPERTY_RESPONSE_TOPIC = 0x08,
    HF_PROPERTY_CORRELATION_DATA = 0x09,
    HF_PROPERTY_USER = 0x26, /* name and value */
};

/* name and value are borrowed, and hold 65,535 bytes at most. */
struct hf_property {
    enum hf_property_id id;
    uint32_t number;
    struct hf_bytes name;
    struct hf_bytes value;
};

/* False at the end, and with scanner->failed set at anything that is not one of these. */
bool hf_property_next(struct hf_scanner *scanner, struct hf_property *property);
void hf_property_put(struct hf_buffer *buffer, const struct hf_property *property);
/* The value of the first user property of that name. False if there is none. */
bool hf_property_find_user(struct hf_bytes properties, const char *name, struct hf_bytes *value);

bool hf_property_is_user(const struct hf_property *property, const char *name);
/* Appends nothing if value is NULL. */
void hf_property_put_user(struct hf_buffer *buffer, const char *name, const char *value);

/* Whether a broker would take them from a client: each but the user's once, and texts printable. */
bool hf_properties_are_valid(struct hf_bytes properties);

#endif
