/* XBee API frames, as NCD's modems speak them:
 *
 *     7E | length (2) | data (length bytes; the first is the frame type) | checksum
 *
 * API mode 1 sends these bytes as they are, so 7E also occurs inside frames. Mode 2 escapes.
 * No I/O, no allocation; one thread at a time for each parser. */
#ifndef HOLDFAST_NCD_XBEE_H
#define HOLDFAST_NCD_XBEE_H

#include "holdfast/buffer.h"

/* A radio payload has at most 256 bytes; a frame that claims more than this is damaged. */
#define HF_XBEE_DATA_MAX 512
/* The most bytes that a parser holds back. */
#define HF_XBEE_WINDOW 4096

enum hf_xbee_type {
    HF_XBEE_AT_COMMAND = 0x08,
    HF_XBEE_AT_REPLY = 0x88,
    HF_XBEE_RECEIVED = 0x90,
    HF_XBEE_RECEIVED_EXPLICIT = 0x91,
};

enum hf_xbee_mode {
    /* Every XBee address starts 00 13, which mode 2 must send as 00 7D 33. So each received packet
     * shows its own mode, and other frames are read in the mode of the latest packet. */
    HF_XBEE_AUTO,
    HF_XBEE_PLAIN,   /* API mode 1. */
    HF_XBEE_ESCAPED, /* API mode 2. */
};

/* Set the first four fields and zero the rest. A position counts the bytes fed before it. */
struct hf_xbee_parser {
    enum hf_xbee_mode mode;
    /* data starts with the frame type, and is borrowed for the call. */
    void (*on_frame)(void *context, struct hf_bytes data, uint64_t position);
    /* Once for each damaged frame or run of noise. cause is static. */
    void (*on_damage)(void *context, const char *cause, uint64_t position);
    void *context;

    bool escaped;      /* Whether the latest good frame was read in mode 2. */
    bool searching;    /* Damage has been reported, and no good frame has followed. */
    uint64_t position; /* Of window[0]. */
    size_t size;
    uint8_t window[HF_XBEE_WINDOW];
};

void hf_xbee_feed(struct hf_xbee_parser *parser, struct hf_bytes bytes);

/* The line has gone quiet: hands over every whole frame that is held back, such as those behind a
 * damaged length. A frame that has merely begun keeps waiting. */
void hf_xbee_quiet(struct hf_xbee_parser *parser);

/* The input has ended: as hf_xbee_quiet(), and what is left counts as damage. Feeding may go on. */
void hf_xbee_end(struct hf_xbee_parser *parser);

/* Appends the frame that carries data. */
void hf_xbee_encode(struct hf_buffer *out, struct hf_bytes data, bool escaped);

#endif
