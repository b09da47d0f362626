#include "bench/load.h"

#include <inttypes.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench/rounds.h"
#include "mqtt/codec.h"
#include "support/port.h"
#include "support/readings.h"
#include "support/setup.h"

#define WINDOW 20
#define SEED 1
#define ANSWER_SIZE 4 /* Of a CONNACK, and of a PUBACK. */

void hf_load_message(struct hf_buffer *out, uint64_t number, const char *topic, const char *payload)
{
    hf_mqtt_put_publish(
        out, HF_PROTOCOL_V311,
        &(struct hf_mqtt_publish){
            .message = {.topic = hf_bytes_of(topic), .payload = hf_bytes_of(payload), .qos = 1},
            .id = (uint16_t)(number % UINT16_MAX + 1),
        });
    if (out->failed)
        hf_die("out of memory");
}

void hf_load_packet(struct hf_buffer *out, uint64_t number)
{
    struct hf_sample_reading reading;

    hf_sample_reading(SEED, number, &reading);
    hf_load_message(out, number, reading.topic, reading.payload);
}

static void send_all(int fd, struct hf_bytes bytes)
{
    if (send(fd, bytes.data, bytes.size, MSG_NOSIGNAL) != (ssize_t)bytes.size)
        hf_die("the broker hung up on the load");
}

static int join(uint16_t port)
{
    const int fd = hf_port_connect(port);
    struct hf_buffer out = {0};
    uint8_t answer[ANSWER_SIZE];

    hf_mqtt_put_connect(&out, &(struct hf_mqtt_options){.protocol = HF_PROTOCOL_V311,
                                                        .clientid = "load",
                                                        .clean_session = true});
    send_all(fd, hf_buffer_bytes(&out));
    if (recv(fd, answer, sizeof answer, MSG_WAITALL) != ANSWER_SIZE || answer[3] != 0)
        hf_die("the broker on port %u turned the load down", port);
    hf_buffer_free(&out);
    return fd;
}

static struct hf_bytes take_packets(struct hf_scanner *packets, uint64_t count)
{
    struct hf_scanner ahead = *packets;

    for (uint64_t i = 0; i < count; i++) {
        hf_scan_uint(&ahead, 1);
        hf_scan_bytes(&ahead, hf_scan_varint(&ahead));
    }
    return hf_scan_bytes(packets, packets->rest.size - ahead.rest.size);
}

/* ready is NULL, or holds all the packets. Returns the seconds taken. */
static double publish(uint16_t port, uint64_t count, struct hf_scanner *ready)
{
    const int fd = join(port);
    const double began = hf_seconds();
    struct hf_buffer fresh = {0};
    uint8_t answers[WINDOW * ANSWER_SIZE];

    for (uint64_t sent = 0, received = 0; received < count * ANSWER_SIZE;) {
        const uint64_t room = HF_MIN(count, received / ANSWER_SIZE + WINDOW) - sent;

        hf_buffer_clear(&fresh);
        for (uint64_t i = 0; ready == NULL && i < room; i++)
            hf_load_packet(&fresh, sent + i);
        send_all(fd, ready != NULL ? take_packets(ready, room) : hf_buffer_bytes(&fresh));
        sent += room;

        const ssize_t got = recv(fd, answers, sizeof answers, 0);
        if (got <= 0)
            hf_die("the broker hung up after %" PRIu64 " readings", received / ANSWER_SIZE);
        received += (uint64_t)got;
    }

    const double taken = hf_seconds() - began;
    hf_buffer_free(&fresh);
    close(fd);
    return taken;
}

double hf_load_rate(uint16_t port, uint64_t count)
{
    return hf_load_rate_of(port, count, hf_load_packet);
}

double hf_load_rate_of(uint16_t port, uint64_t count,
                       void (*put)(struct hf_buffer *out, uint64_t number))
{
    struct hf_buffer packets = {0};

    for (uint64_t number = 0; number < count; number++)
        put(&packets, number);

    const double taken =
        publish(port, count, &(struct hf_scanner){.rest = hf_buffer_bytes(&packets)});
    hf_buffer_free(&packets);
    return (double)count / taken;
}

void hf_load_fill(uint16_t port, uint64_t count)
{
    publish(port, count, NULL);
}
