#include "support/ncd_capture.h"

#include <stdlib.h>

#include "ncd/hex.h"
#include "support/modem.h"
#include "support/setup.h"

json_t *hf_capture_parse(struct hf_bytes text)
{
    json_error_t error;
    json_t *json =
        json_loadb((const char *)text.data, text.size,
                   JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);

    if (json == NULL)
        hf_die("%s in %.*s", error.text, HF_BYTES_ARG(text));
    return json;
}

static void on_message(void *context, const struct hf_ncd_message *message)
{
    struct hf_capture *capture = context;

    hf_buffer_clear(&capture->text);
    hf_buffer_printf(&capture->text, "%.*s", HF_BYTES_ARG(message->json));
    json_array_append_new(capture->messages[message->kind], hf_capture_parse(message->json));
}

static void on_fault(void *context, const char *cause, uint64_t position)
{
    (void)position;
    hf_error_set(&((struct hf_capture *)context)->fault, "%s", cause);
}

static void ask_rssi(void *context, struct hf_bytes frame)
{
    hf_buffer_put_bytes(&((struct hf_capture *)context)->questions, frame);
}

struct hf_capture *hf_capture_new(struct hf_capture_options options)
{
    struct hf_capture *capture = hf_must_alloc(sizeof *capture);

    capture->now = (struct hf_moment){.wall_ms = INT64_C(1800000000000), .boot_ms = 1000};
    for (size_t kind = 0; kind < HF_NCD_KINDS; kind++)
        capture->messages[kind] = json_array();
    capture->decoder =
        hf_ncd_new(&(struct hf_ncd_options){.mode = options.mode,
                                            .original = options.original,
                                            .on_message = on_message,
                                            .on_fault = on_fault,
                                            .ask_rssi = options.rssi ? ask_rssi : NULL,
                                            .context = capture});
    if (capture->decoder == NULL)
        hf_die("out of memory");
    return capture;
}

void hf_capture_free(struct hf_capture *capture)
{
    hf_ncd_free(capture->decoder);
    for (size_t kind = 0; kind < HF_NCD_KINDS; kind++)
        json_decref(capture->messages[kind]);
    hf_buffer_free(&capture->text);
    hf_buffer_free(&capture->questions);
    free(capture);
}

void hf_capture_feed(struct hf_capture *capture, struct hf_bytes bytes)
{
    hf_ncd_feed(capture->decoder, bytes, capture->now);
}

/* A frame that ends in what could start another waits for a pause. */
static void feed_and_free(struct hf_capture *capture, struct hf_buffer *frame)
{
    hf_capture_feed(capture, hf_buffer_bytes(frame));
    if (hf_ncd_tick(capture->decoder, capture->now) == capture->now.boot_ms + HF_NCD_QUIET_MS)
        hf_capture_wait(capture, HF_NCD_QUIET_MS);
    hf_buffer_free(frame);
}

void hf_capture_frame(struct hf_capture *capture, const char *data)
{
    struct hf_buffer bytes = {0};
    struct hf_buffer frame = {0};

    hf_put_hex(&bytes, data);
    hf_xbee_encode(&frame, hf_buffer_bytes(&bytes), false);
    feed_and_free(capture, &frame);
    hf_buffer_free(&bytes);
}

void hf_capture_payload(struct hf_capture *capture, uint32_t sensor, const char *format, ...)
{
    struct hf_buffer bytes = {0};
    struct hf_buffer frame = {0};
    va_list arguments;

    va_start(arguments, format);
    char *hex = hf_vformat(format, arguments);
    va_end(arguments);
    hf_put_hex(&bytes, hex);
    hf_modem_frame(&frame, sensor, hf_buffer_bytes(&bytes), false);
    feed_and_free(capture, &frame);
    hf_buffer_free(&bytes);
    free(hex);
}

void hf_capture_wait(struct hf_capture *capture, int64_t duration_ms)
{
    const int64_t end_ms = capture->now.boot_ms + duration_ms;

    for (int64_t due_ms; (due_ms = hf_ncd_tick(capture->decoder, capture->now)) <= end_ms;)
        capture->now.boot_ms = due_ms;
    capture->now.boot_ms = end_ms;
}

int hf_capture_count(const struct hf_capture *capture, enum hf_ncd_kind kind)
{
    return (int)json_array_size(capture->messages[kind]);
}

void hf_put_hex(struct hf_buffer *out, const char *hex)
{
    struct hf_error err;

    if (hf_ncd_read_hex(hf_bytes_of(hex), out, &err) != HF_OK)
        hf_die("%s: %s", hex, err.text);
}
