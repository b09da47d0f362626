/* What the parts of the decoder share: a received packet, and the way out for messages. */
#ifndef HOLDFAST_NCD_OUTPUT_H
#define HOLDFAST_NCD_OUTPUT_H

#include "holdfast/ncd.h"
#include "layout.h"

#define HF_NCD_ADDR_SIZE sizeof "00:13:a2:00:01:02:03:04"
#define HF_NCD_NO_RSSI (-1)

struct hf_ncd_packet {
    uint64_t address;
    char addr[HF_NCD_ADDR_SIZE];
    uint8_t receive_options;
    int rssi;
    struct hf_moment received;
    uint64_t position;
    struct hf_bytes payload; /* Borrowed, and never empty. */
};

static inline unsigned hf_ncd_type_at(const struct hf_ncd_packet *packet, size_t at)
{
    return (unsigned)hf_ncd_uint(packet->payload.data + at, 2);
}

struct hf_ncd_sensor;

struct hf_ncd_output {
    struct hf_ncd_options options;
    struct hf_ncd_counters counters;
    struct hf_buffer json;
    struct hf_ncd_sensor *sensors; /* The one heard longest ago comes first. */
};

/* output.c */

/* Starts an object in output->json, and returns that buffer. */
struct hf_buffer *hf_ncd_begin(struct hf_ncd_output *output);
/* Adds what all messages of the kind end with, and hands the object over. */
void hf_ncd_emit(struct hf_ncd_output *output, enum hf_ncd_kind kind,
                 const struct hf_ncd_packet *packet, unsigned sensor_type);
/* Counts in *counter, and reports, input of packet's sensor that is being discarded. */
void hf_ncd_discard(struct hf_ncd_output *output, uint64_t *counter,
                    const struct hf_ncd_packet *packet, const char *format, ...) HF_PRINTF(4, 5);
/* Whether the payload has `size` bytes. If not, it is discarded. */
bool hf_ncd_require(struct hf_ncd_output *output, const struct hf_ncd_packet *packet, size_t size);
bool hf_ncd_spells(struct hf_bytes payload, size_t at, const char *word);

/* mode.c: sensor_mode events. */

void hf_ncd_on_power_up(struct hf_ncd_output *output, const struct hf_ncd_packet *packet);
void hf_ncd_on_config_reply(struct hf_ncd_output *output, const struct hf_ncd_packet *packet);
void hf_ncd_on_config_error(struct hf_ncd_output *output, const struct hf_ncd_packet *packet);
/* If the packet only has the header of a reading, handles it and returns true. layout may be NULL.
 */
bool hf_ncd_on_notice(struct hf_ncd_output *output, const struct hf_ncd_packet *packet,
                      const struct hf_ncd_layout *layout);
void hf_ncd_on_running(struct hf_ncd_output *output, const struct hf_ncd_packet *packet,
                       unsigned sensor_type);
void hf_ncd_forget_sensors(struct hf_ncd_output *output);

/* reading.c: sensor_data messages. */

/* Starts a reading with the keys of its header. type is NULL for one that is published raw. */
struct hf_buffer *hf_ncd_begin_reading(struct hf_ncd_output *output,
                                       const struct hf_ncd_packet *packet,
                                       const struct hf_ncd_type *type);
/* Publishes a reading of one packet; raw if layout is NULL. */
void hf_ncd_publish_reading(struct hf_ncd_output *output, const struct hf_ncd_packet *packet,
                            const struct hf_ncd_type *type, const struct hf_ncd_layout *layout);
/* Publishes a stream's packet that says that a probe has no samples to give. */
void hf_ncd_publish_unattached(struct hf_ncd_output *output, const struct hf_ncd_packet *packet,
                               const struct hf_ncd_type *type);

/* waveform.c: sensor_data messages from streams. */

struct hf_ncd_waveform {
    const struct hf_ncd_type *type;
    const struct hf_ncd_stream_format *format;
    struct hf_bytes first; /* The payload of its first packet. */
    unsigned probe;        /* 0 for a sensor that has only one. */
    unsigned total;        /* Packets that were sent... */
    unsigned count;        /* ...and that came. */
    /* Those that came, by rising index. */
    const struct hf_ncd_part {
        uint16_t index, size;
    } * parts;
    struct hf_bytes samples; /* Theirs, joined. */
    bool overdue;
};

void hf_ncd_publish_waveform(struct hf_ncd_output *output, const struct hf_ncd_packet *last,
                             const struct hf_ncd_waveform *waveform);

#endif
