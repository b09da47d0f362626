#include <string.h>

#include "json.h"
#include "output.h"

/* The rest of the last packet is padding. */
#define FLAT_TRIPLES 344

static double scale_of(const struct hf_ncd_waveform *waveform)
{
    const struct hf_ncd_stream_format *format = waveform->format;
    const size_t range = waveform->first.data[format->range_at] >> format->range_shift;

    return range < HF_COUNT(format->scales) && format->scales[range] != 0 ? format->scales[range]
                                                                          : format->scales[0];
}

/* Each row takes a sample for each of names whose bit is set in `present`. */
static void write_rows(struct hf_buffer *out, const struct hf_ncd_waveform *waveform,
                       const char *const names[3], unsigned present)
{
    const size_t row_size = 2 * (size_t)__builtin_popcount(present);
    const double scale = scale_of(waveform);
    const uint8_t *sample = waveform->samples.data;
    char digits[HF_JSON_NUMBER_SIZE];

    hf_json_open(out, waveform->format->key, '{');
    for (size_t row = 1; row <= waveform->samples.size / row_size; row++) {
        hf_json_open(out, hf_json_format_count(digits, row), '{');
        for (unsigned i = 0; i < 3; i++) {
            if (present >> i & 1) {
                hf_json_rounded(out, names[i], hf_ncd_s16(sample) * scale,
                                waveform->format->decimals);
                sample += 2;
            }
        }
        hf_json_close(out, '}');
    }
    hf_json_close(out, '}');
}

static void write_counts(struct hf_buffer *out, const struct hf_ncd_waveform *waveform)
{
    char digits[HF_JSON_NUMBER_SIZE];

    hf_json_open(out, waveform->format->key, '{');
    for (size_t i = 0; i < waveform->samples.size / 2; i++)
        hf_json_integer(out, hf_json_format_count(digits, i + 1),
                        (int64_t)hf_ncd_uint(waveform->samples.data + 2 * i, 2));
    hf_json_close(out, '}');
}

static void write_currents(struct hf_buffer *out, const struct hf_ncd_waveform *waveform)
{
    static const char *const names[] = {"rms", "max", "min"};
    const uint8_t *samples = waveform->samples.data;
    char digits[HF_JSON_NUMBER_SIZE];
    unsigned channel = 0;

    for (unsigned bank = 1, part = 0; bank <= waveform->total; bank++) {
        const bool came = part < waveform->count && waveform->parts[part].index == bank;
        for (size_t at = 0; at < HF_NCD_BANK_SIZE;) {
            hf_json_open(out, hf_json_format_count(digits, ++channel), '{');
            for (size_t i = 0; i < HF_COUNT(names); i++, at += 3)
                hf_json_integer(out, names[i], came ? (int64_t)hf_ncd_uint(samples + at, 3) : -1);
            hf_json_close(out, '}');
        }
        if (came)
            samples += waveform->parts[part++].size;
    }
}

static void write_flat(struct hf_buffer *out, const struct hf_ncd_waveform *waveform)
{
    const size_t count = 3 * HF_MIN(waveform->samples.size / 6, FLAT_TRIPLES);
    const double scale = scale_of(waveform);
    char digits[HF_JSON_NUMBER_SIZE];
    char key[1 + HF_JSON_NUMBER_SIZE];

    for (size_t i = 0; i < count; i++) {
        key[0] = "xyz"[i % 3];
        stpcpy(key + 1, hf_json_format_count(digits, i / 3 + 1));
        hf_json_rounded(out, key, hf_ncd_s16(waveform->samples.data + 2 * i) * scale,
                        waveform->format->decimals);
    }
}

static void write_samples(struct hf_buffer *out, const struct hf_ncd_waveform *waveform,
                          const char *addr)
{
    const struct hf_ncd_stream_format *format = waveform->format;

    switch (format->shape) {
    case HF_NCD_ROWS:
        hf_json_text(out, "mac_address", addr);
        write_rows(out, waveform, (const char *const[]){"x", "y", "z"},
                   waveform->first.data[HF_NCD_AT_AXES] & 7U);
        break;
    case HF_NCD_VOLTAGES:
        hf_json_text(out, "mac_address", addr);
        write_rows(out, waveform, (const char *const[3]){"v"}, 1);
        break;
    case HF_NCD_COLUMNS:
        hf_json_text(out, "mac_address", addr);
        hf_json_integer(out, "total_samples", (int64_t)(waveform->samples.size / 6));
        hf_ncd_write_columns(out, format->key, waveform->samples, scale_of(waveform),
                             format->decimals);
        break;
    case HF_NCD_COUNTS:
        write_counts(out, waveform);
        break;
    case HF_NCD_CURRENTS:
        write_currents(out, waveform);
        break;
    case HF_NCD_FLAT:
        write_flat(out, waveform);
        break;
    }
}

static void write_confidence(struct hf_buffer *out, const struct hf_ncd_waveform *waveform)
{
    char digits[HF_JSON_NUMBER_SIZE];
    char text[HF_JSON_NUMBER_SIZE + 1];

    snprintf(text, sizeof text, "%s%%",
             hf_json_format_hundredths(digits, (double)waveform->count / waveform->total * 100));
    hf_json_text(out, "fft_confidence", text);
}

/* Packets that are merely counted have no battery, firmware or counter. */
static struct hf_buffer *begin_bare_reading(struct hf_ncd_output *output,
                                            const struct hf_ncd_packet *packet,
                                            const struct hf_ncd_type *type)
{
    hf_ncd_on_running(output, packet, type->id);
    struct hf_buffer *out = hf_ncd_begin(output);
    hf_json_integer(out, "nodeId", packet->payload.data[HF_NCD_AT_NODE_ID]);
    hf_json_integer(out, "sensor_type", type->id);
    return out;
}

void hf_ncd_publish_waveform(struct hf_ncd_output *output, const struct hf_ncd_packet *last,
                             const struct hf_ncd_waveform *waveform)
{
    const struct hf_ncd_stream_format *format = waveform->format;
    struct hf_buffer *out = format->assembly == HF_NCD_COUNTED
                                ? begin_bare_reading(output, last, waveform->type)
                                : hf_ncd_begin_reading(output, last, waveform->type);

    hf_json_open(out, "sensor_data", '{');
    if (waveform->probe != 0)
        hf_json_integer(out, "probe", waveform->probe);
    hf_ncd_write_fields(out, format->first, waveform->first);
    hf_ncd_write_fields(out, format->last, last->payload);
    if (format->assembly == HF_NCD_CLOSE_GAPS)
        write_confidence(out, waveform);
    write_samples(out, waveform, last->addr);
    if (waveform->overdue)
        hf_json_text(out, "error", "Time Series Data Stream Timeout - incomplete data received");
    hf_json_close(out, '}');
    hf_ncd_emit(output, HF_NCD_READING, last, waveform->type->id);
}
