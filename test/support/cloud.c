#include "support/cloud.h"

#include <mqtt_protocol.h>
#include <string.h>

#include "holdfast/clock.h"

#define U16(value) (uint8_t)((value) >> 8), (uint8_t)(value)
#define U32(value) U16((value) >> 16), U16(value)
#define LIMITS(receive, qos_limit, packet, aliases)                            \
    MQTT_PROP_RECEIVE_MAXIMUM, U16(receive), MQTT_PROP_MAXIMUM_QOS, qos_limit, \
        MQTT_PROP_MAXIMUM_PACKET_SIZE, U32(packet), MQTT_PROP_TOPIC_ALIAS_MAXIMUM, U16(aliases)

static const uint8_t aws_limits[] = {LIMITS(100, 1, 149504, 8)};
static const uint8_t grid_limits[] = {LIMITS(1000, 1, 524288, 10)};
static const uint8_t emqx_limits[] = {MQTT_PROP_RECEIVE_MAXIMUM, U16(32),
                                      MQTT_PROP_MAXIMUM_PACKET_SIZE, U32(1048576)};
static const uint8_t hivemq_limits[] = {MQTT_PROP_RECEIVE_MAXIMUM, U16(10),
                                        MQTT_PROP_TOPIC_ALIAS_MAXIMUM, U16(5)};

const struct hf_cloud_rules hf_aws_iot_core = {
    .unordered = true,
    .announces = {aws_limits, sizeof aws_limits},
    .most_payload = 131072,
    .most_slashes = 7,
    .messages_per_s = 100,
    .one_connect_a_second = true,
    .to_qos2 = {HF_SERVER_WITHHOLD, 0},
    .to_denied = {HF_SERVER_DISCONNECT, MQTT_RC_NOT_AUTHORIZED},
    .to_large = {HF_SERVER_HANG_UP, 0},
    .to_deep = {HF_SERVER_HANG_UP, 0},
    .to_excess = {HF_SERVER_ACKNOWLEDGE, MQTT_RC_QUOTA_EXCEEDED},
};

const struct hf_cloud_rules hf_azure_event_grid = {
    .unordered = true,
    .announces = {grid_limits, sizeof grid_limits},
    .most_payload = 524288,
    .most_slashes = 14,
    .messages_per_s = 1000,
    .most_keepalive_s = 1160,
    .one_connect_a_second = true,
    .to_qos2 = {HF_SERVER_HANG_UP, 0},
    .to_denied = {HF_SERVER_ACKNOWLEDGE, MQTT_RC_NOT_AUTHORIZED},
    .to_large = {HF_SERVER_DISCONNECT, MQTT_RC_PACKET_TOO_LARGE},
    .to_deep = {HF_SERVER_DISCONNECT, MQTT_RC_TOPIC_NAME_INVALID},
    .to_excess = {HF_SERVER_HANG_UP, 0},
};

const struct hf_cloud_rules hf_azure_iot_hub = {
    .v311_only = true,
    .only_topic = "devices/gateway-7/messages/events/",
    .most_payload = 262144,
    .messages_per_s = 100,
    .most_keepalive_s = 1177,
    .to_qos2 = {HF_SERVER_HANG_UP, 0},
    .to_denied = {HF_SERVER_HANG_UP, 0},
    .to_large = {HF_SERVER_HANG_UP, 0},
    .to_excess = {HF_SERVER_HANG_UP, 0},
};

const struct hf_cloud_rules hf_emqx = {
    .announces = {emqx_limits, sizeof emqx_limits},
    .to_denied = {HF_SERVER_ACKNOWLEDGE, MQTT_RC_NOT_AUTHORIZED},
};

const struct hf_cloud_rules hf_hivemq = {
    .announces = {hivemq_limits, sizeof hivemq_limits},
    .to_denied = {HF_SERVER_REFUSE_AND_HANG_UP, MQTT_RC_NOT_AUTHORIZED},
};

static bool exceeds(size_t value, size_t limit)
{
    return limit != 0 && value > limit;
}

static bool is_denied(const struct hf_cloud_rules *rules, struct hf_bytes topic)
{
    if (rules->only_topic != NULL)
        return !hf_bytes_equal(topic, hf_bytes_of(rules->only_topic));
    return topic.size == 0 || topic.data[0] == '$' ||
           memmem(topic.data, topic.size, "denied", strlen("denied")) != NULL;
}

static size_t count_slashes(struct hf_bytes topic)
{
    size_t count = 0;

    for (size_t i = 0; i < topic.size; i++)
        count += topic.data[i] == '/';
    return count;
}

static bool is_within_quota(struct hf_cloud *cloud)
{
    const int64_t now_us = hf_clock_ms() * 1000;

    if (cloud->rules->messages_per_s == 0)
        return true;
    if (cloud->spent_until_us > now_us) {
        cloud->excess_messages++;
        return false;
    }
    cloud->spent_until_us =
        HF_MAX(cloud->spent_until_us, now_us - 1000000) + 1000000 / cloud->rules->messages_per_s;
    return true;
}

static struct hf_server_reply judge(struct hf_cloud *cloud, const struct hf_message *message)
{
    const struct hf_cloud_rules *rules = cloud->rules;

    if (message->qos == 2)
        return rules->to_qos2;
    if (is_denied(rules, message->topic))
        return rules->to_denied;
    if (exceeds(message->payload.size, rules->most_payload))
        return rules->to_large;
    if (exceeds(count_slashes(message->topic), rules->most_slashes))
        return rules->to_deep;
    return is_within_quota(cloud) ? (struct hf_server_reply){0} : rules->to_excess;
}

static struct hf_server_reply on_publish(void *context, const struct hf_server_publish *publish)
{
    struct hf_cloud *cloud = context;
    const struct hf_server_reply reply = judge(cloud, &publish->message);

    return !cloud->v5 && reply.code != 0 ? (struct hf_server_reply){HF_SERVER_HANG_UP, 0} : reply;
}

static uint8_t on_connect(void *context, const struct hf_server_connect *connect)
{
    struct hf_cloud *cloud = context;
    const struct hf_cloud_rules *rules = cloud->rules;
    const int64_t now_ms = hf_clock_ms();
    uint8_t code = 0;

    /* The two sides' clocks are read in whole milliseconds, a little apart. */
    if (rules->one_connect_a_second && now_ms - cloud->connected_ms < 900)
        code = connect->v5 ? MQTT_RC_CONNECTION_RATE_EXCEEDED : CONNACK_REFUSED_SERVER_UNAVAILABLE;
    else if (exceeds(connect->keepalive_s, rules->most_keepalive_s))
        code = connect->v5 ? MQTT_RC_UNSPECIFIED : CONNACK_REFUSED_SERVER_UNAVAILABLE;
    else if (connect->will_topic.size > 0 && is_denied(rules, connect->will_topic))
        code = connect->v5 ? MQTT_RC_NOT_AUTHORIZED : CONNACK_REFUSED_NOT_AUTHORIZED;
    cloud->v5 = connect->v5;
    cloud->connected_ms = now_ms;
    cloud->refused_connects += code != 0;
    return code;
}

struct hf_server_script hf_cloud_script(struct hf_cloud *cloud)
{
    return (struct hf_server_script){.v311_only = cloud->rules->v311_only,
                                     .unordered = cloud->rules->unordered,
                                     .connack_properties = cloud->rules->announces,
                                     .connect = on_connect,
                                     .reply = on_publish,
                                     .context = cloud};
}
