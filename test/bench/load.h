/* The load: readings at QoS 1 over MQTT 3.1.1, 20 unanswered at a time, or one for each of many
 * publishers. It writes to a bare socket, since a client library costs about as much a message as
 * the broker does. */
#ifndef HOLDFAST_BENCH_LOAD_H
#define HOLDFAST_BENCH_LOAD_H

#include "holdfast/buffer.h"

/* Appends the PUBLISH packet of the reading with this number. */
void hf_load_packet(struct hf_buffer *out, uint64_t number);
/* The same for any message. */
void hf_load_message(struct hf_buffer *out, uint64_t number, const char *topic,
                     const char *payload);

/* A socket that is logged in as the publisher with this number. */
int hf_load_join(uint16_t port, unsigned number);

/* These return readings a second when all are acknowledged, and exit if the broker hangs up. */

/* Encodes all beforehand, and shares them out among the publishers as they are answered. */
double hf_load_rate(uint16_t port, uint64_t count, unsigned publishers,
                    void (*put)(struct hf_buffer *out, uint64_t number));
/* Encodes as it goes, for counts that would not fit in memory. */
double hf_load_fill(uint16_t port, uint64_t count);

#endif
