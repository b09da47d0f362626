#include "text.h"

#include <string.h>

#include "holdfast/properties.h"
#include "holdfast/topic.h"

#define QOS_BITS 3U
#define RETAIN 4U
#define LANE_SHIFT 3
#define LIVE 128U

void hf_text_of(const struct hf_packed *packed, struct hf_buffer *text)
{
    const struct hf_message *message = &packed->message;
    const unsigned flags = message->qos | (message->retain ? RETAIN : 0) |
                           packed->lane << LANE_SHIFT | (packed->live ? LIVE : 0);

    hf_buffer_clear(text);
    hf_buffer_put_uint(text, flags, 1);
    hf_buffer_put_bytes(text, message->topic);
    hf_buffer_put_uint(text, 0, 1);
    hf_buffer_put_varint(text, message->properties.size);
    hf_buffer_put_bytes(text, message->properties);
    hf_buffer_put_bytes(text, message->payload);
}

const char *hf_text_read(struct hf_bytes text, struct hf_packed *packed)
{
    struct hf_message *message = &packed->message;
    struct hf_scanner in = {.rest = text};
    const uint64_t flags = hf_scan_uint(&in, 1);
    const uint64_t lane = (flags & ~LIVE) >> LANE_SHIFT;

    if (in.failed || (flags & QOS_BITS) > 2 || lane >= HF_SENT_LANES)
        return "a message has no valid QoS or priority";
    message->qos = (uint8_t)(flags & QOS_BITS);
    packed->lane = (enum hf_lane)lane;
    packed->live = (flags & LIVE) != 0;
    message->retain = (flags & RETAIN) != 0;
    message->topic = hf_scan_bytes(&in, strnlen((const char *)in.rest.data, in.rest.size));
    hf_scan_uint(&in, 1);
    message->properties = hf_scan_bytes(&in, hf_scan_varint(&in));
    message->payload = in.rest;
    if (in.failed || hf_topic_name_fault(message->topic) != NULL)
        return "a message has no valid topic";
    return hf_properties_are_valid(message->properties) ? NULL
                                                        : "a message has malformed properties";
}
