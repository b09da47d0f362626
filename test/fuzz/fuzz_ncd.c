/* The frame parser, the decoders and the hex reader. Random bytes would seldom pass a checksum or
 * name a known type, so the input is a list of steps, most of which wrap their bytes in a good
 * frame:
 *
 *     options | (step | size | bytes...)...
 */
#include <jansson.h>
#include <stdlib.h>

#include "fuzz.h"
#include "holdfast/ncd.h"
#include "ncd/hex.h"
#include "ncd/layout.h"

enum step {
    RAW,
    FRAME,
    PAYLOAD,
    READING,
    WAIT,
    CUT,
    HEX,
    STEPS
};

static void check_message(void *context, const struct hf_ncd_message *message)
{
    json_t *json = json_loadb((const char *)message->json.data, message->json.size,
                              JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);

    (void)context;
    if (!json_is_object(json))
        abort();
    json_decref(json);
}

static void check_fault(void *context, const char *cause, uint64_t position)
{
    if (cause[0] == '\0' || position >= *(const uint64_t *)context)
        abort();
}

static void check_question(void *context, struct hf_bytes frame)
{
    (void)context;
    if (frame.size < 8 || frame.data[0] != 0x7E)
        abort();
}

/* The step's high bits choose the sensor and the API mode. */
static void put_frame(struct hf_buffer *wire, unsigned step, struct hf_bytes bytes)
{
    struct hf_scanner scanner = {.rest = bytes};
    struct hf_buffer data = {0};

    if (step % STEPS != FRAME) {
        hf_buffer_put_uint(&data, 0x900013A200, 5);
        hf_buffer_put_uint(&data, step >> 7, 4);
        hf_buffer_put_uint(&data, 0xFFFEC2, 3);
    }
    if (step % STEPS == READING) {
        hf_buffer_put_uint(&data, 0x7F00, 2);
        hf_buffer_put_uint(&data, hf_scan_uint(&scanner, 4), 4);
        hf_buffer_put_uint(&data, hf_ncd_types[hf_scan_uint(&scanner, 1) % hf_ncd_type_count].id,
                           2);
    }
    hf_buffer_put_bytes(&data, scanner.rest);
    hf_xbee_encode(wire, hf_buffer_bytes(&data), step & 0x40);
    hf_buffer_free(&data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct hf_scanner input = {.rest = {data, size}};
    const uint64_t options = hf_scan_uint(&input, 1);
    uint64_t fed = 0;
    struct hf_ncd_decoder *decoder =
        hf_ncd_new(&(struct hf_ncd_options){.mode = (enum hf_xbee_mode)(options % 3),
                                            .original = options & 0x40,
                                            .on_message = check_message,
                                            .on_fault = check_fault,
                                            .ask_rssi = options & 0x80 ? check_question : NULL,
                                            .context = &fed});
    struct hf_moment now = {0};
    struct hf_buffer wire = {0};
    struct hf_error err;

    while (input.rest.size >= 2) {
        const unsigned step = (unsigned)hf_scan_uint(&input, 1);
        const uint64_t count = hf_scan_uint(&input, 1);
        const bool has_bytes = step % STEPS != WAIT && step % STEPS != CUT;
        const struct hf_bytes bytes =
            hf_scan_bytes(&input, has_bytes ? HF_MIN(count, input.rest.size) : 0);

        hf_buffer_clear(&wire);
        if (step % STEPS == RAW)
            hf_buffer_put_bytes(&wire, bytes);
        else if (step % STEPS == HEX)
            hf_ncd_read_hex(bytes, &wire, &err);
        else if (step % STEPS == WAIT)
            now.boot_ms += (int64_t)(count * count);
        else if (step % STEPS == CUT)
            hf_ncd_cut(decoder, now);
        else
            put_frame(&wire, step, bytes);
        fed += wire.size;
        if (wire.size > 0)
            hf_ncd_feed(decoder, hf_buffer_bytes(&wire), now);
        if (hf_ncd_tick(decoder, now) <= now.boot_ms)
            abort(); /* A poll loop would spin. */
    }
    hf_ncd_end(decoder, now);
    hf_ncd_free(decoder);
    hf_buffer_free(&wire);
    return 0;
}
