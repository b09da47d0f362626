#include "bench/sink.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench/rounds.h"
#include "mqtt/codec.h"
#include "support/port.h"
#include "support/setup.h"

#define READ_SIZE ((size_t)256 * 1024)
#define QOS_BITS 0x06

struct hf_sink hf_sink_open(uint16_t port)
{
    return (struct hf_sink){.listener = hf_port_listen(port), .fd = -1};
}

static void answer(struct hf_sink *sink, const struct hf_mqtt_header *header, const uint8_t *bytes)
{
    struct hf_scanner body = {.rest = {bytes, header->body_size}};

    if (header->type == HF_MQTT_PUBLISH) {
        const struct hf_bytes topic = hf_scan_bytes(&body, hf_scan_uint(&body, 2));

        sink->arrived += topic.size > 0 && topic.data[0] != '$';
        if ((header->flags & QOS_BITS) != 0)
            hf_mqtt_put_answer(&sink->out, HF_MQTT_PUBACK, (uint16_t)hf_scan_uint(&body, 2), 0);
    } else if (header->type == HF_MQTT_CONNECT) {
        hf_scan_bytes(&body, hf_scan_uint(&body, 2));

        /* Flags and a code, and under MQTT 5 the length of no properties. */
        const size_t zeroes = hf_scan_uint(&body, 1) == 5 ? 3 : 2;
        hf_buffer_put_uint(&sink->out, HF_MQTT_CONNACK << 4, 1);
        hf_buffer_put_varint(&sink->out, zeroes);
        hf_buffer_put_uint(&sink->out, 0, zeroes);
    } else if (header->type == HF_MQTT_PINGREQ) {
        hf_mqtt_put_empty(&sink->out, HF_MQTT_PINGRESP);
    }
}

static void answer_all(struct hf_sink *sink)
{
    struct hf_mqtt_header header;
    struct hf_scanner in = {.rest = hf_buffer_bytes(&sink->in)};

    while (hf_mqtt_read_header(in.rest, &header) && header.size > 0 &&
           header.size + header.body_size <= in.rest.size)
        answer(sink, &header,
               hf_scan_bytes(&in, header.size + header.body_size).data + header.size);
    hf_buffer_consume(&sink->in, sink->in.size - in.rest.size);
}

static void receive(struct hf_sink *sink)
{
    const ssize_t got = recv(sink->fd, hf_buffer_reserve(&sink->in, READ_SIZE), READ_SIZE, 0);

    if (got <= 0)
        hf_die("the gateway hung up after %" PRIu64 " messages", sink->arrived);
    sink->arrived_s = hf_seconds();
    sink->in.size += (size_t)got;
    answer_all(sink);
}

void hf_sink_await(struct hf_sink *sink, uint64_t count)
{
    if (sink->fd < 0) {
        poll(&(struct pollfd){.fd = sink->listener, .events = POLLIN}, 1, -1);
        sink->fd = hf_port_accept(sink->listener);
        sink->connected_s = hf_seconds();
    }
    while (sink->arrived < count) {
        struct pollfd ready = {sink->fd, sink->out.size > 0 ? POLLIN | POLLOUT : POLLIN, 0};

        if (poll(&ready, 1, -1) > 0 && ready.revents != POLLOUT)
            receive(sink);

        /* It must not block, as a gateway may write for long without reading. */
        const ssize_t put =
            send(sink->fd, sink->out.data, sink->out.size, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (put > 0)
            hf_buffer_consume(&sink->out, (size_t)put);
    }
}

void hf_sink_close(struct hf_sink *sink)
{
    close(sink->listener);
    close(sink->fd);
    hf_buffer_free(&sink->in);
    hf_buffer_free(&sink->out);
}

double hf_sink_drain(uint16_t port, uint64_t count)
{
    struct hf_sink sink = hf_sink_open(port);

    hf_sink_await(&sink, count);
    hf_sink_close(&sink);
    return (double)count / (sink.arrived_s - sink.connected_s);
}
