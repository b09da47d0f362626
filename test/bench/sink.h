/* An upstream that only counts and acknowledges, many packets to a system call, so that it is not
 * the limit. It speaks MQTT 3.1.1 and 5, sets no Receive Maximum, and runs in its caller. */
#ifndef HOLDFAST_BENCH_SINK_H
#define HOLDFAST_BENCH_SINK_H

#include "holdfast/buffer.h"

struct hf_sink {
    int listener;
    int fd;
    struct hf_buffer in;
    struct hf_buffer out;
    uint64_t arrived; /* Messages, less those on $ topics. */
    double connected_s;
    double arrived_s;
};

/* Listens on a reserved port, for one connection. */
struct hf_sink hf_sink_open(uint16_t port);
/* Serves it until this many have arrived in all. */
void hf_sink_await(struct hf_sink *sink, uint64_t count);
void hf_sink_close(struct hf_sink *sink);

/* All three. Returns messages a second, from the TCP connection to the last arrival. */
double hf_sink_drain(uint16_t port, uint64_t count);

#endif
