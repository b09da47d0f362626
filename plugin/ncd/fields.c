/* Writes the fields of a layout as JSON. */
#include <string.h>

#include "json.h"
#include "layout.h"

void hf_ncd_write_columns(struct hf_buffer *out, const char *key, struct hf_bytes samples,
                          double scale, unsigned decimals)
{
    static const char *const axes[] = {"x", "y", "z"};

    hf_json_open(out, key, '{');
    for (size_t axis = 0; axis < HF_COUNT(axes); axis++) {
        hf_json_open(out, axes[axis], '[');
        for (size_t at = 0; at + 6 <= samples.size; at += 6)
            hf_json_rounded(out, NULL, hf_ncd_s16(samples.data + at + 2 * axis) * scale, decimals);
        hf_json_close(out, ']');
    }
    hf_json_close(out, '}');
}

static void write_label(struct hf_buffer *out, const struct hf_ncd_field *field, int code)
{
    const struct hf_ncd_label *label = field->labels;

    while (label->code != code && label->code != HF_NCD_OTHER)
        label++;
    if (label->json != NULL)
        hf_json_literal(out, field->key, label->json);
}

static void write_scaled(struct hf_buffer *out, const struct hf_ncd_field *field, bool negative,
                         uint64_t magnitude)
{
    unsigned over = HF_MAX(field->over, 1U);
    unsigned decimals = 0;

    for (; over % 10 == 0; over /= 10)
        decimals++;
    if (over == 1 && field->times == 0 && !field->percent) {
        hf_json_decimal(out, field->key, negative, magnitude, decimals);
        return;
    }

    double value = negative ? -(double)magnitude : (double)magnitude;
    if (field->times != 0)
        value *= field->times;
    if (field->over != 0)
        value /= field->over;
    if (field->percent)
        value *= 100;
    if (field->decimals != 0)
        hf_json_rounded(out, field->key, value, field->decimals);
    else
        hf_json_real(out, field->key, value);
}

static void write_number(struct hf_buffer *out, const struct hf_ncd_field *field,
                         const uint8_t *bytes)
{
    const bool negative = field->form == HF_NCD_SIGNED && bytes[0] >= 0x80;
    uint64_t value = negative ? UINT64_MAX : 0;

    for (size_t i = 0; i < field->width; i++)
        value = value << 8 | bytes[field->form == HF_NCD_LITTLE_ENDIAN ? field->width - 1 - i : i];
    value = (negative ? -value : value) >> field->shift;
    if (field->mask != 0)
        value &= field->mask;
    if (field->labels != NULL)
        write_label(out, field, (int)value);
    else
        write_scaled(out, field, negative, value);
}

static void write_clock(struct hf_buffer *out, const struct hf_ncd_field *field,
                        const uint8_t *bytes)
{
    char text[sizeof "255:255:255"];
    char digits[HF_JSON_NUMBER_SIZE];
    char *end = text;

    for (size_t i = 0; i < field->width; i++) {
        if (i > 0)
            *end++ = ':';
        if (bytes[i] < 10 && field->form == HF_NCD_CLOCK)
            *end++ = '0';
        end = stpcpy(end, hf_json_format_count(digits, bytes[i]));
    }
    *end = '\0';
    hf_json_text(out, field->key, text);
}

static void write_rtd_fault(struct hf_buffer *out, const struct hf_ncd_field *field, uint8_t status)
{
    static const char *const faults[16] = {[1] = "over_under_voltage",
                                           [2] = "rtd_in_force_open",
                                           [4] = "ref_in_force_close",
                                           [8] = "ref_in_vbias"};
    static const char *const channels[] = {"", "_ch1", "_ch2", "_ch3"};
    const unsigned code = status >> 1;
    const char *fault = faults[code >> 2 & 15];
    const unsigned channel = field->channels > 1 && (code & 3) <= field->channels ? code & 3 : 0;
    char text[32];

    snprintf(text, sizeof text, "%s%s", fault != NULL ? fault : "", channels[channel]);
    hf_json_text(out, field->key, code == 0 ? "data_valid" : code == 15 ? "data_invalid" : text);
}

static void write_flow_flags(struct hf_buffer *out, const char *key, uint8_t bits)
{
    static const char names[8][12] = {"pwr_up",     "flw_hi_lim", "flw_lo_lim",  "tmp_hi_lim",
                                      "tmp_lo_lim", "sensor_oor", "gas_mix_err", "inc_set"};
    char text[sizeof names + 2 * HF_COUNT(names)] = "ready";
    char *end = text;

    for (size_t bit = 0; bit < HF_COUNT(names); bit++) {
        if (bits >> bit & 1)
            end = stpcpy(stpcpy(end, end == text ? "" : ", "), names[bit]);
    }
    hf_json_text(out, key, text);
}

static void write_co2_flags(struct hf_buffer *out, const char *key, uint8_t bits)
{
    static const char *const names[] = {"fatal",           "offset_reg",   "algorithm", "output",
                                        "self_diagnostic", "out_of_range", "memory"};

    if (bits == 0) {
        hf_json_text(out, key, "valid_data");
        return;
    }
    hf_json_open(out, key, '[');
    for (size_t bit = 0; bit < HF_COUNT(names); bit++) {
        if (bits >> bit & 1)
            hf_json_text(out, NULL, names[bit]);
    }
    hf_json_close(out, ']');
}

static const char *flow_verdict(uint64_t hundredths)
{
    return hundredths < 80 ? "pass" : hundredths <= 100 ? "warning" : "fail";
}

static void write_field(struct hf_buffer *out, const struct hf_ncd_field *field,
                        struct hf_bytes payload)
{
    const struct hf_bytes bytes = {payload.data + field->at,
                                   field->width > 0 ? field->width : payload.size - field->at};

    switch (field->form) {
    case HF_NCD_UNSIGNED:
    case HF_NCD_SIGNED:
    case HF_NCD_LITTLE_ENDIAN:
        write_number(out, field, bytes.data);
        break;
    case HF_NCD_CONSTANT:
        hf_json_literal(out, field->key, field->json);
        break;
    case HF_NCD_BYTES:
        hf_json_bytes(out, field->key, bytes);
        break;
    case HF_NCD_CLOCK:
    case HF_NCD_BARE_CLOCK:
        write_clock(out, field, bytes.data);
        break;
    case HF_NCD_TRIPLES:
        hf_ncd_write_columns(out, field->key, bytes, 0.01, 2);
        break;
    case HF_NCD_SOIL_PERCENT:
        hf_json_rounded(out, field->key, HF_MIN((double)hf_ncd_uint(bytes.data, 2) / 8.7, 100), 0);
        break;
    case HF_NCD_RTD_FAULT:
        write_rtd_fault(out, field, bytes.data[0]);
        break;
    case HF_NCD_FLOW_FLAGS:
        write_flow_flags(out, field->key, bytes.data[0]);
        break;
    case HF_NCD_FLOW_CHECK:
        hf_json_text(out, field->key, flow_verdict(hf_ncd_uint(bytes.data, 2)));
        break;
    case HF_NCD_CO2_FLAGS:
        write_co2_flags(out, field->key, bytes.data[0]);
        break;
    }
}

void hf_ncd_write_fields(struct hf_buffer *out, const struct hf_ncd_field *fields,
                         struct hf_bytes payload)
{
    for (const struct hf_ncd_field *field = fields; field != NULL && field->key != NULL; field++) {
        if (hf_ncd_holds(field->when, payload))
            write_field(out, field, payload);
    }
}
