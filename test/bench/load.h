/* The load: readings at QoS 1 over MQTT 3.1.1, 20 unanswered at a time. It writes to a bare socket,
 * since a client library costs about as much a message as the broker does. */
#ifndef HOLDFAST_BENCH_LOAD_H
#define HOLDFAST_BENCH_LOAD_H

#include "holdfast/buffer.h"

/* Appends the PUBLISH packet of the reading with this number. */
void hf_load_packet(struct hf_buffer *out, uint64_t number);
/* The same for any message. */
void hf_load_message(struct hf_buffer *out, uint64_t number, const char *topic,
                     const char *payload);

/* These return when all are acknowledged, and exit if the broker hangs up. */

/* Encodes all beforehand, and returns readings a second. */
double hf_load_rate(uint16_t port, uint64_t count);
/* The same, with put in the place of hf_load_packet(). */
double hf_load_rate_of(uint16_t port, uint64_t count,
                       void (*put)(struct hf_buffer *out, uint64_t number));
/* Encodes as it goes, for counts that would not fit in memory. */
void hf_load_fill(uint16_t port, uint64_t count);

#endif
