/* An NCD decoder that keeps all that it says, on a clock that the test moves. */
#ifndef HOLDFAST_TEST_NCD_CAPTURE_H
#define HOLDFAST_TEST_NCD_CAPTURE_H

#include <jansson.h>

#include "holdfast/ncd.h"

struct hf_capture {
    struct hf_ncd_decoder *decoder;
    struct hf_moment now;
    json_t *messages[HF_NCD_KINDS]; /* An array for each kind. */
    struct hf_buffer text;          /* Of the latest message. */
    struct hf_buffer questions;     /* What it wrote to the modem. */
    struct hf_error fault;          /* The latest. */
};

struct hf_capture_options {
    enum hf_xbee_mode mode;
    bool original;
    bool rssi;
};

struct hf_capture *hf_capture_new(struct hf_capture_options options);
void hf_capture_free(struct hf_capture *capture);

void hf_capture_feed(struct hf_capture *capture, struct hf_bytes bytes);
/* Each feeds one frame: with this data, or with this payload from a sensor. Both are in hex. */
void hf_capture_frame(struct hf_capture *capture, const char *data);
void hf_capture_payload(struct hf_capture *capture, uint32_t sensor, const char *format, ...)
    HF_PRINTF(3, 4);
/* Lets time pass, ticking whenever the decoder has asked for it. */
void hf_capture_wait(struct hf_capture *capture, int64_t duration_ms);

int hf_capture_count(const struct hf_capture *capture, enum hf_ncd_kind kind);

/* As the messages are read: every number is a real, as in JavaScript. The caller owns it. */
json_t *hf_capture_parse(struct hf_bytes text);

/* Appends the bytes that the hex stands for. */
void hf_put_hex(struct hf_buffer *out, const char *hex);

#endif
