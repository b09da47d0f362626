#include "support/device.h"

#include <mqtt_protocol.h>
#include <sys/socket.h>
#include <unistd.h>

#include "holdfast/properties.h"
#include "mqtt/codec.h"
#include "support/port.h"
#include "support/site.h"

/* Sends and frees the packet, and reads the answer, which is short. */
static void exchange(int fd, struct hf_buffer *packet, enum hf_mqtt_type answer)
{
    uint8_t bytes[128];
    struct hf_mqtt_reply reply;

    ck_assert_int_eq(send(fd, packet->data, packet->size, MSG_NOSIGNAL), (ssize_t)packet->size);
    hf_buffer_free(packet);
    ck_assert_int_eq(recv(fd, bytes, 2, MSG_WAITALL), 2);
    ck_assert_uint_eq(bytes[0] >> 4, answer);

    const size_t size = bytes[1];
    ck_assert_uint_lt(size, sizeof bytes);
    ck_assert_int_eq(recv(fd, bytes, size, MSG_WAITALL), (ssize_t)size);
    ck_assert(hf_mqtt_read_reply(HF_PROTOCOL_V5, answer, (struct hf_bytes){bytes, size}, &reply));
    ck_assert(hf_is_success(reply.code));
}

int hf_device_connect(uint16_t port, struct hf_device device)
{
    const int fd = hf_port_connect(port);
    struct hf_buffer properties = {0};
    struct hf_buffer packet = {0};

    hf_property_put(&properties, &(struct hf_property){.id = HF_PROPERTY_CONTENT_TYPE,
                                                       .value = hf_bytes_of("text/plain")});
    hf_buffer_put_uint(&properties, MQTT_PROP_WILL_DELAY_INTERVAL, 1);
    hf_buffer_put_uint(&properties, device.delay_s, 4);
    hf_mqtt_put_connect(
        &packet,
        &(struct hf_mqtt_options){
            .protocol = HF_PROTOCOL_V5,
            .clientid = device.clientid != NULL ? device.clientid : "device",
            .username = site.plan.publisher.client.username,
            .password = site.plan.publisher.client.password,
            .keepalive_s = 600,
            .clean_session = device.session_s == 0,
            .session_expiry_s = device.session_s,
            .will = {.topic = hf_bytes_of(device.will_topic != NULL ? device.will_topic : ""),
                     .payload = hf_bytes_of("offline"),
                     .properties = hf_buffer_bytes(&properties),
                     .qos = 1,
                     .retain = !device.unretained},
        });
    hf_buffer_free(&properties);
    exchange(fd, &packet, HF_MQTT_CONNACK);
    return fd;
}

static void publish(int fd, const char *topic, const char *text, uint8_t qos, bool retain)
{
    const struct hf_message message = {
        .topic = hf_bytes_of(topic), .payload = hf_bytes_of(text), .qos = qos, .retain = retain};
    struct hf_buffer packet = {0};

    hf_mqtt_put_publish(&packet, HF_PROTOCOL_V5,
                        &(struct hf_mqtt_publish){.message = message, .id = qos});
    exchange(fd, &packet, qos == 1 ? HF_MQTT_PUBACK : HF_MQTT_PUBREC);
}

void hf_device_say(int fd, const char *topic, const char *text, bool retain)
{
    publish(fd, topic, text, 1, retain);
}

void hf_device_offer(int fd, const char *topic, const char *text)
{
    publish(fd, topic, text, 2, false);
}

void hf_device_release(int fd)
{
    struct hf_buffer packet = {0};

    hf_mqtt_put_pubrel(&packet, 2);
    exchange(fd, &packet, HF_MQTT_PUBCOMP);
}

void hf_device_die(int fd)
{
    close(fd);
}
