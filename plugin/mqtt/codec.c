#include "codec.h"

#include <string.h>

#include "holdfast/properties.h"
#include "holdfast/topic.h"
#include "reason.h"

#define BRIDGE_FLAG 0x80U

enum property {
    SUBSCRIPTION_ID = 0x0B,
    SESSION_EXPIRY = 0x11,
    ASSIGNED_CLIENT_ID = 0x12,
    SERVER_KEEP_ALIVE = 0x13,
    AUTHENTICATION_METHOD = 0x15,
    AUTHENTICATION_DATA = 0x16,
    RESPONSE_INFORMATION = 0x1A,
    SERVER_REFERENCE = 0x1C,
    REASON_STRING = 0x1F,
    RECEIVE_MAXIMUM = 0x21,
    TOPIC_ALIAS_MAXIMUM = 0x22,
    TOPIC_ALIAS = 0x23,
    MAXIMUM_QOS = 0x24,
    RETAIN_AVAILABLE = 0x25,
    USER_PROPERTY = 0x26,
    MAXIMUM_PACKET_SIZE = 0x27,
    WILDCARDS_AVAILABLE = 0x28,
    SUBSCRIPTION_IDS_AVAILABLE = 0x29,
    SHARING_AVAILABLE = 0x2A,
};

static void put_header(struct hf_buffer *out, enum hf_mqtt_type type, unsigned flags,
                       uint64_t body_size)
{
    hf_buffer_put_uint(out, (unsigned)type << 4 | flags, 1);
    hf_buffer_put_varint(out, body_size);
}

static void put_string(struct hf_buffer *out, struct hf_bytes text)
{
    hf_buffer_put_uint(out, text.size, 2);
    hf_buffer_put_bytes(out, text);
}

static void put_connect_properties(struct hf_buffer *out, const struct hf_mqtt_options *options)
{
    const struct {
        enum property id;
        uint32_t value;
        size_t width;
    } numbers[] = {
        {SESSION_EXPIRY, options->session_expiry_s, 4},
        {RECEIVE_MAXIMUM, options->receive_maximum, 2},
        {TOPIC_ALIAS_MAXIMUM, options->max_alias, 2},
    };
    size_t size = 0;

    for (size_t i = 0; i < HF_COUNT(numbers); i++)
        size += numbers[i].value != 0 ? 1 + numbers[i].width : 0;
    hf_buffer_put_varint(out, size);
    for (size_t i = 0; i < HF_COUNT(numbers); i++) {
        if (numbers[i].value != 0) {
            hf_buffer_put_uint(out, numbers[i].id, 1);
            hf_buffer_put_uint(out, numbers[i].value, numbers[i].width);
        }
    }
}

static void put_connect_body(struct hf_buffer *out, const struct hf_mqtt_options *options)
{
    const struct hf_message *will = &options->will;
    const bool v5 = options->protocol == HF_PROTOCOL_V5;
    const bool v31 = options->protocol == HF_PROTOCOL_V31;
    /* Only MQTT 5 allows a password without a user name. */
    const bool password = options->password != NULL && (v5 || options->username != NULL);
    unsigned flags = (options->username != NULL ? 0x80U : 0) | (password ? 0x40U : 0) |
                     (options->clean_session ? 0x02U : 0);

    if (will->topic.size > 0)
        flags |= (will->retain ? 0x20U : 0) | (unsigned)will->qos << 3 | 0x04U;
    put_string(out, hf_bytes_of(v31 ? "MQIsdp" : "MQTT"));
    hf_buffer_put_uint(out, v5 ? 5U : (v31 ? 3U : 4U) | (options->bridge ? BRIDGE_FLAG : 0), 1);
    hf_buffer_put_uint(out, flags, 1);
    hf_buffer_put_uint(out, options->keepalive_s, 2);
    if (v5)
        put_connect_properties(out, options);
    put_string(out, hf_bytes_of(options->clientid));
    if (will->topic.size > 0) {
        if (v5) {
            hf_buffer_put_varint(out, will->properties.size);
            hf_buffer_put_bytes(out, will->properties);
        }
        put_string(out, will->topic);
        put_string(out, will->payload);
    }
    if (options->username != NULL)
        put_string(out, hf_bytes_of(options->username));
    if (password)
        put_string(out, hf_bytes_of(options->password));
}

void hf_mqtt_put_connect(struct hf_buffer *out, const struct hf_mqtt_options *options)
{
    struct hf_buffer body = {0};

    put_connect_body(&body, options);
    out->failed |= body.failed;
    put_header(out, HF_MQTT_CONNECT, 0, body.size);
    hf_buffer_put_bytes(out, hf_buffer_bytes(&body));
    hf_buffer_free(&body);
}

static uint64_t with_varint(uint64_t size)
{
    return size + (size < 1U << 7 ? 1 : size < 1U << 14 ? 2 : size < 1U << 21 ? 3 : 4);
}

static uint64_t properties_size(const struct hf_mqtt_publish *publish)
{
    return (uint64_t)publish->message.properties.size + (publish->alias ? HF_MQTT_ALIAS_SIZE : 0);
}

static uint64_t publish_body_size(enum hf_protocol protocol, const struct hf_mqtt_publish *publish)
{
    const struct hf_message *message = &publish->message;

    return (protocol == HF_PROTOCOL_V5 ? with_varint(properties_size(publish)) : 0) +
           (message->qos > 0 ? 4 : 2) + message->topic.size + message->payload.size;
}

uint64_t hf_mqtt_publish_size(enum hf_protocol protocol, const struct hf_mqtt_publish *publish)
{
    return 1 + with_varint(publish_body_size(protocol, publish));
}

void hf_mqtt_put_publish(struct hf_buffer *out, enum hf_protocol protocol,
                         const struct hf_mqtt_publish *publish)
{
    const struct hf_message *message = &publish->message;
    const unsigned flags = (publish->dup ? 8U : 0) | (unsigned)message->qos << 1 | message->retain;

    put_header(out, HF_MQTT_PUBLISH, flags, publish_body_size(protocol, publish));
    put_string(out, message->topic);
    if (message->qos > 0)
        hf_buffer_put_uint(out, publish->id, 2);
    if (protocol == HF_PROTOCOL_V5) {
        hf_buffer_put_varint(out, properties_size(publish));
        hf_buffer_put_bytes(out, message->properties);
        if (publish->alias != 0)
            hf_buffer_put_uint(out, (unsigned)TOPIC_ALIAS << 16 | publish->alias,
                               HF_MQTT_ALIAS_SIZE);
    }
    hf_buffer_put_bytes(out, message->payload);
}

void hf_mqtt_put_pubrel(struct hf_buffer *out, uint16_t id)
{
    put_header(out, HF_MQTT_PUBREL, 2, 2);
    hf_buffer_put_uint(out, id, 2);
}

void hf_mqtt_put_answer(struct hf_buffer *out, enum hf_mqtt_type type, uint16_t id, uint8_t code)
{
    put_header(out, type, 0, code != 0 ? 3 : 2);
    hf_buffer_put_uint(out, id, 2);
    if (code != 0)
        hf_buffer_put_uint(out, code, 1);
}

static unsigned subscription_flags(const struct hf_mqtt_limits *limits,
                                   const struct hf_mqtt_subscription *subscription)
{
    const unsigned qos = HF_MIN(subscription->qos, limits->max_qos);
    const bool shared = hf_is_shared_pattern(subscription->pattern);

    if (limits->protocol != HF_PROTOCOL_V5)
        return qos;
    return qos | (subscription->no_local && !shared ? 0x04U : 0) |
           (subscription->retain_as_published ? 0x08U : 0) | (unsigned)subscription->retained << 4;
}

void hf_mqtt_put_subscription(struct hf_buffer *out, const struct hf_mqtt_limits *limits,
                              uint16_t id, const struct hf_mqtt_subscription *subscription)
{
    const struct hf_bytes pattern = hf_bytes_of(subscription->pattern);
    const bool v5 = limits->protocol == HF_PROTOCOL_V5;

    put_header(out, subscription->cancel ? HF_MQTT_UNSUBSCRIBE : HF_MQTT_SUBSCRIBE, 2,
               4 + pattern.size + v5 + !subscription->cancel);
    hf_buffer_put_uint(out, id, 2);
    if (v5)
        hf_buffer_put_varint(out, 0);
    put_string(out, pattern);
    if (!subscription->cancel)
        hf_buffer_put_uint(out, subscription_flags(limits, subscription), 1);
}

void hf_mqtt_put_empty(struct hf_buffer *out, enum hf_mqtt_type type)
{
    put_header(out, type, 0, 0);
}

void hf_mqtt_put_disconnect_with_will(struct hf_buffer *out)
{
    put_header(out, HF_MQTT_DISCONNECT, 0, 1);
    hf_buffer_put_uint(out, 0x04, 1);
}

bool hf_mqtt_read_header(struct hf_bytes bytes, struct hf_mqtt_header *header)
{
    struct hf_scanner scanner = {.rest = {bytes.data, HF_MIN(bytes.size, 5)}};
    const size_t available = scanner.rest.size;
    const unsigned first = (unsigned)hf_scan_uint(&scanner, 1);

    header->type = first >> 4;
    header->flags = first & 0x0FU;
    header->body_size = (size_t)hf_scan_varint(&scanner);
    header->size = scanner.failed ? 0 : available - scanner.rest.size;
    return !scanner.failed || available < 5;
}

static struct hf_bytes scan_string(struct hf_scanner *scanner)
{
    return hf_scan_bytes(scanner, hf_scan_uint(scanner, 2));
}

static void scan_publish_property(struct hf_scanner *scanner, struct hf_buffer *kept,
                                  struct hf_mqtt_publish *publish)
{
    struct hf_property property;

    if (scanner->rest.data[0] == TOPIC_ALIAS) {
        publish->alias = (uint16_t)hf_scan_uint(scanner, HF_MQTT_ALIAS_SIZE);
        scanner->failed |= publish->alias == 0;
    } else if (scanner->rest.data[0] == SUBSCRIPTION_ID) {
        hf_scan_bytes(scanner, 1);
        hf_scan_varint(scanner);
    } else if (hf_property_next(scanner, &property)) {
        hf_property_put(kept, &property);
    }
}

bool hf_mqtt_read_publish(enum hf_protocol protocol, unsigned flags, struct hf_bytes body,
                          struct hf_buffer *properties, struct hf_mqtt_publish *publish)
{
    struct hf_scanner scanner = {.rest = body};
    struct hf_scanner listed = {0};
    struct hf_message *message = &publish->message;

    *publish = (struct hf_mqtt_publish){
        .message = {.qos = (flags >> 1) & 3U, .retain = (flags & 1U) != 0},
        .dup = (flags & 8U) != 0,
    };
    message->topic = scan_string(&scanner);
    if (message->qos > 0)
        publish->id = (uint16_t)hf_scan_uint(&scanner, 2);
    if (protocol == HF_PROTOCOL_V5)
        listed.rest = hf_scan_bytes(&scanner, hf_scan_varint(&scanner));
    hf_buffer_clear(properties);
    while (listed.rest.size > 0 && !listed.failed)
        scan_publish_property(&listed, properties, publish);
    message->properties = hf_buffer_bytes(properties);
    message->payload = scanner.rest;
    return !scanner.failed && !listed.failed && message->qos < 3 &&
           (message->qos == 0 || publish->id != 0);
}

static void scan_property(struct hf_scanner *scanner, struct hf_mqtt_reply *reply)
{
    struct hf_mqtt_limits *limits = &reply->limits;

    switch (hf_scan_varint(scanner)) {
    case ASSIGNED_CLIENT_ID:
        reply->clientid = scan_string(scanner);
        break;
    case REASON_STRING:
        reply->reason = scan_string(scanner);
        break;
    case SERVER_REFERENCE:
        reply->other_server = scan_string(scanner);
        break;
    case SERVER_KEEP_ALIVE:
        limits->keepalive_s = (uint16_t)hf_scan_uint(scanner, 2);
        break;
    case RECEIVE_MAXIMUM:
        limits->max_inflight = (uint32_t)hf_scan_uint(scanner, 2);
        scanner->failed |= limits->max_inflight == 0;
        break;
    case TOPIC_ALIAS_MAXIMUM:
        limits->max_alias = (uint16_t)hf_scan_uint(scanner, 2);
        break;
    case MAXIMUM_QOS:
        limits->max_qos = (uint8_t)hf_scan_uint(scanner, 1);
        scanner->failed |= limits->max_qos > 2;
        break;
    case RETAIN_AVAILABLE:
        limits->retain = hf_scan_uint(scanner, 1) != 0;
        break;
    case MAXIMUM_PACKET_SIZE:
        limits->max_packet_size = (uint32_t)hf_scan_uint(scanner, 4);
        limits->max_packet_size = HF_MIN(limits->max_packet_size, HF_MQTT_MAX_PACKET);
        scanner->failed |= limits->max_packet_size == 0;
        break;
    case WILDCARDS_AVAILABLE:
    case SUBSCRIPTION_IDS_AVAILABLE:
    case SHARING_AVAILABLE:
        hf_scan_bytes(scanner, 1);
        break;
    case SESSION_EXPIRY:
        hf_scan_bytes(scanner, 4);
        break;
    case USER_PROPERTY:
        scan_string(scanner);
        scan_string(scanner);
        break;
    case AUTHENTICATION_METHOD:
    case AUTHENTICATION_DATA:
    case RESPONSE_INFORMATION:
        scan_string(scanner);
        break;
    default:
        scanner->failed = true;
    }
}

static void scan_properties(struct hf_scanner *scanner, struct hf_mqtt_reply *reply)
{
    struct hf_scanner properties = {.rest = hf_scan_bytes(scanner, hf_scan_varint(scanner))};

    while (properties.rest.size > 0 && !properties.failed)
        scan_property(&properties, reply);
    scanner->failed |= properties.failed;
}

static void scan_connack(struct hf_scanner *scanner, enum hf_protocol protocol,
                         struct hf_mqtt_reply *reply)
{
    /* A server that lacks MQTT 5 refuses it with a code of MQTT 3, in a packet of either form. */
    static const uint8_t old_codes[] = {0x00, HF_MQTT_BAD_VERSION, 0x85, 0x88, 0x86, 0x87};

    reply->limits = (struct hf_mqtt_limits){.protocol = protocol,
                                            .max_inflight = UINT16_MAX,
                                            .max_packet_size = HF_MQTT_MAX_PACKET,
                                            .max_qos = 2,
                                            .retain = true};
    reply->session_present = (hf_scan_uint(scanner, 1) & 1) != 0;
    reply->code = (uint8_t)hf_scan_uint(scanner, 1);
    if (reply->code < HF_COUNT(old_codes))
        reply->code = old_codes[reply->code];
    if (scanner->rest.size > 0 ? protocol == HF_PROTOCOL_V5 || reply->code != 0
                               : protocol == HF_PROTOCOL_V5 && reply->code == 0)
        scan_properties(scanner, reply);
}

bool hf_mqtt_read_reply(enum hf_protocol protocol, unsigned type, struct hf_bytes body,
                        struct hf_mqtt_reply *reply)
{
    struct hf_scanner scanner = {.rest = body};

    *reply = (struct hf_mqtt_reply){0};
    if (type == HF_MQTT_CONNACK) {
        scan_connack(&scanner, protocol, reply);
    } else if (type == HF_MQTT_SUBACK || type == HF_MQTT_UNSUBACK) {
        reply->id = (uint16_t)hf_scan_uint(&scanner, 2);
        if (protocol == HF_PROTOCOL_V5)
            scan_properties(&scanner, reply);
        if (type == HF_MQTT_SUBACK || scanner.rest.size > 0)
            reply->code = (uint8_t)hf_scan_uint(&scanner, 1);
    } else {
        if (type != HF_MQTT_DISCONNECT)
            reply->id = (uint16_t)hf_scan_uint(&scanner, 2);
        if (protocol == HF_PROTOCOL_V5 && scanner.rest.size > 0)
            reply->code = (uint8_t)hf_scan_uint(&scanner, 1);
        if (protocol == HF_PROTOCOL_V5 && scanner.rest.size > 0)
            scan_properties(&scanner, reply);
    }
    return !scanner.failed && scanner.rest.size == 0;
}

const char *hf_mqtt_protocol_name(enum hf_protocol protocol)
{
    return protocol == HF_PROTOCOL_V31    ? "MQTT 3.1"
           : protocol == HF_PROTOCOL_V311 ? "MQTT 3.1.1"
                                          : "MQTT 5";
}
