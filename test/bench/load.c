#include "bench/load.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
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

int hf_load_join(uint16_t port, unsigned number)
{
    const int fd = hf_port_connect(port);
    struct hf_buffer out = {0};
    uint8_t answer[ANSWER_SIZE];
    char clientid[24];

    snprintf(clientid, sizeof clientid, "load-%u", number);
    hf_mqtt_put_connect(&out, &(struct hf_mqtt_options){.protocol = HF_PROTOCOL_V311,
                                                        .clientid = clientid,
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

struct publisher {
    int fd;
    uint64_t sent;
    uint64_t answer_bytes;
};

struct load {
    uint64_t count;
    uint64_t window;          /* Of each publisher. */
    struct hf_scanner *ready; /* NULL, or holds all the packets. */
    struct hf_buffer fresh;
    uint64_t sent;
    uint64_t answer_bytes;
};

static void fill_window(struct load *load, struct publisher *publisher)
{
    const uint64_t room = HF_MIN(load->count - load->sent, publisher->answer_bytes / ANSWER_SIZE +
                                                               load->window - publisher->sent);

    hf_buffer_clear(&load->fresh);
    for (uint64_t i = 0; load->ready == NULL && i < room; i++)
        hf_load_packet(&load->fresh, load->sent + i);
    send_all(publisher->fd,
             load->ready != NULL ? take_packets(load->ready, room) : hf_buffer_bytes(&load->fresh));
    publisher->sent += room;
    load->sent += room;
}

static void take_answers(struct load *load, struct publisher *publisher)
{
    uint8_t answers[WINDOW * ANSWER_SIZE];
    const ssize_t got = recv(publisher->fd, answers, sizeof answers, 0);

    if (got <= 0)
        hf_die("the broker hung up after %" PRIu64 " readings", load->answer_bytes / ANSWER_SIZE);
    publisher->answer_bytes += (uint64_t)got;
    load->answer_bytes += (uint64_t)got;
    fill_window(load, publisher);
}

static double publish(uint16_t port, uint64_t count, unsigned publishers, struct hf_scanner *ready)
{
    struct load load = {count, HF_MAX(WINDOW / publishers, 1), .ready = ready};
    struct publisher *all = hf_must_alloc(publishers * sizeof *all);
    const int poller = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event events[WINDOW];

    for (unsigned i = 0; i < publishers; i++) {
        all[i].fd = hf_load_join(port, i);
        if (publishers > 1)
            epoll_ctl(poller, EPOLL_CTL_ADD, all[i].fd, &(struct epoll_event){EPOLLIN, {&all[i]}});
    }

    const double began = hf_seconds();
    for (unsigned i = 0; i < publishers; i++)
        fill_window(&load, &all[i]);
    while (load.answer_bytes < count * ANSWER_SIZE) {
        if (publishers == 1) {
            take_answers(&load, all);
            continue;
        }
        for (int i = epoll_wait(poller, events, WINDOW, -1); i > 0; i--)
            take_answers(&load, events[i - 1].data.ptr);
    }

    const double taken = hf_seconds() - began;
    for (unsigned i = 0; i < publishers; i++)
        close(all[i].fd);
    close(poller);
    free(all);
    hf_buffer_free(&load.fresh);
    return (double)count / taken;
}

double hf_load_rate(uint16_t port, uint64_t count, unsigned publishers,
                    void (*put)(struct hf_buffer *out, uint64_t number))
{
    struct hf_buffer packets = {0};

    for (uint64_t number = 0; number < count; number++)
        put(&packets, number);

    const double rate =
        publish(port, count, publishers, &(struct hf_scanner){.rest = hf_buffer_bytes(&packets)});
    hf_buffer_free(&packets);
    return rate;
}

double hf_load_fill(uint16_t port, uint64_t count)
{
    return publish(port, count, 1, NULL);
}
