/* Turns the bytes from an NCD modem into the JSON objects that NCD's Node-RED library makes of
 * them.
 *
 *     struct hf_ncd_decoder *decoder = hf_ncd_new(&(struct hf_ncd_options){.on_message = print});
 *     hf_ncd_feed(decoder, bytes, hf_moment_now());
 *     hf_ncd_end(decoder, hf_moment_now());
 *     hf_ncd_free(decoder);
 *
 * It does no I/O and reads no clock, and its memory is bounded whatever it is fed. One thread at a
 * time for each decoder; callbacks run on that thread and must not call the decoder. */
#ifndef HOLDFAST_NCD_H
#define HOLDFAST_NCD_H

#include "holdfast/clock.h"
#include "holdfast/ncd_xbee.h"

/* After this long without a byte, frames that wait behind a damaged one are let through. */
#define HF_NCD_QUIET_MS 200
/* How long a packet waits for its signal strength before it goes on without. */
#define HF_NCD_RSSI_WAIT_MS 500
/* The samples of one multi-packet stream, and all that unfinished streams hold together. */
#define HF_NCD_STREAM_MAX ((size_t)128 << 10)
#define HF_NCD_STREAMS_MAX ((size_t)1 << 20)
/* Sensors whose mode is remembered. One that was forgotten announces its mode again. */
#define HF_NCD_SENSORS_MAX 4096

enum hf_ncd_kind {
    HF_NCD_READING, /* sensor_data */
    HF_NCD_MODE,    /* sensor_mode */
    HF_NCD_FOREIGN, /* unknown_data: a radio packet that is not in NCD's format. */
    HF_NCD_KINDS
};

/* Borrowed for the call. */
struct hf_ncd_message {
    enum hf_ncd_kind kind;
    const char *addr; /* "00:13:a2:00:01:02:03:04" */
    unsigned sensor_type;
    unsigned node_id;
    struct hf_bytes json;
};

struct hf_ncd_options {
    enum hf_xbee_mode mode;
    bool original; /* Add the radio packet to each message. */
    void (*on_message)(void *context, const struct hf_ncd_message *message);
    /* Optional: input that had to be discarded. position counts the bytes fed before its frame. */
    void (*on_fault)(void *context, const char *cause, uint64_t position);
    /* Optional: sends a frame to the modem. With it, messages gain `rssi`. */
    void (*ask_rssi)(void *context, struct hf_bytes frame);
    void *context;
};

struct hf_ncd_counters {
    uint64_t frames; /* Good ones, of any type. */
    uint64_t readings;
    uint64_t unknown;        /* Readings published raw, for want of a layout. */
    uint64_t bad_frames;     /* Damaged frames, and runs of noise. */
    uint64_t bad_payloads;   /* Good frames whose content is too short or impossible. */
    uint64_t broken_streams; /* Multi-packet readings that could not be finished. */
};

struct hf_ncd_decoder;

/* Copies options. NULL when out of memory. */
struct hf_ncd_decoder *hf_ncd_new(const struct hf_ncd_options *options);
void hf_ncd_free(struct hf_ncd_decoder *decoder);

/* Takes bytes in pieces of any size. */
void hf_ncd_feed(struct hf_ncd_decoder *decoder, struct hf_bytes bytes, struct hf_moment now);

/* Does what is due, and returns the boot time at which to call it again, or HF_NEVER. Call it after
 * feeding, and only once all bytes that have arrived are fed. */
int64_t hf_ncd_tick(struct hf_ncd_decoder *decoder, struct hf_moment now);

/* The line was cut: nothing waits for further bytes. Unfinished streams may still go on. */
void hf_ncd_cut(struct hf_ncd_decoder *decoder, struct hf_moment now);

/* The input has ended: as hf_ncd_cut(), and unfinished streams end as if they had timed out. */
void hf_ncd_end(struct hf_ncd_decoder *decoder, struct hf_moment now);

struct hf_ncd_counters hf_ncd_counters(const struct hf_ncd_decoder *decoder);

#endif
