/* An NCD modem, simulated: real XBee frames on a pseudo-terminal or a TCP port. It answers the AT
 * commands DB, SL and ID. What it is given to send waits, in order, until a host takes it.
 *
 *     struct hf_modem *modem = hf_modem_new((struct hf_modem_options){.path = path});
 *     start holdfast-ncd with --device hf_modem_device(modem)
 *     hf_modem_send_counts(modem, 0, 1000, 40);
 *
 * Any thread may call. */
#ifndef HOLDFAST_TEST_MODEM_H
#define HOLDFAST_TEST_MODEM_H

#include "holdfast/buffer.h"

struct hf_modem;

/* Strings are borrowed for the modem's life. */
struct hf_modem_options {
    const char *path; /* Becomes a link to a pseudo-terminal. NULL for TCP. */
    const char *host; /* An IPv4 address to listen on: 127.0.0.1. */
    uint16_t port;    /* A free one. */
    bool escaped;     /* API mode 2. */
    uint8_t rssi;     /* The answer to DB; with 0 there is none. */
};

/* It starts plugged in. */
struct hf_modem *hf_modem_new(struct hf_modem_options options);
void hf_modem_free(struct hf_modem *modem);

/* What to give to --device. */
const char *hf_modem_device(const struct hf_modem *modem);
/* Unplugged, its path or port is gone, and so is what the host had not yet read. */
void hf_modem_plug(struct hf_modem *modem, bool plugged);

/* Sends these very bytes. */
void hf_modem_write(struct hf_modem *modem, struct hf_bytes bytes);
/* Sends a radio payload from a sensor. */
void hf_modem_send(struct hf_modem *modem, uint32_t sensor, struct hf_bytes payload);
/* Sends `count` readings numbered from `first`, from `sensors` pulse counters in turn. A reading's
 * number comes out as sensor_data.counts, so a consumer can tell gaps, repeats and disorder. */
void hf_modem_send_counts(struct hf_modem *modem, uint32_t first, uint32_t count, uint32_t sensors);

/* Bytes that the host has not yet been handed. */
size_t hf_modem_pending(struct hf_modem *modem);
/* Whether these bytes are among the last few thousand that the host has written. */
bool hf_modem_has_received(struct hf_modem *modem, struct hf_bytes bytes);

/* Appends the frame in which a modem hands over a payload. Sensor N has the address
 * 00:13:a2:00 followed by N. */
void hf_modem_frame(struct hf_buffer *out, uint32_t sensor, struct hf_bytes payload, bool escaped);
/* The same for one numbered reading. */
void hf_modem_count_frame(struct hf_buffer *out, uint32_t sensor, uint32_t number, bool escaped);
/* The number of such a reading in the shim's JSON, or -1. */
int64_t hf_modem_number(struct hf_bytes json);

#endif
