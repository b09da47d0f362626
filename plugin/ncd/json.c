#include "json.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Writes a comma if one is due, the key, and value between two optional quotes. */
static void put(struct hf_buffer *out, const char *key, const char *value, bool quoted)
{
    const size_t key_size = key != NULL ? strlen(key) : 0;
    const size_t value_size = strlen(value);
    uint8_t *place = hf_buffer_reserve(out, key_size + value_size + sizeof ",\"\":\"\"");

    if (place == NULL)
        return;
    if (out->size > 0 && place[-1] != '{' && place[-1] != '[')
        *place++ = ',';
    if (key != NULL) {
        *place++ = '"';
        place = mempcpy(place, key, key_size);
        place = mempcpy(place, "\":", 2);
    }
    if (quoted)
        *place++ = '"';
    place = mempcpy(place, value, value_size);
    if (quoted)
        *place++ = '"';
    out->size = (size_t)(place - out->data);
}

void hf_json_open(struct hf_buffer *out, const char *key, char bracket)
{
    put(out, key, (const char[]){bracket, '\0'}, false);
}

void hf_json_close(struct hf_buffer *out, char bracket)
{
    hf_buffer_put(out, &bracket, 1);
}

void hf_json_literal(struct hf_buffer *out, const char *key, const char *json)
{
    put(out, key, json, false);
}

void hf_json_text(struct hf_buffer *out, const char *key, const char *text)
{
    put(out, key, text, true);
}

void hf_json_bytes(struct hf_buffer *out, const char *key, struct hf_bytes bytes)
{
    hf_json_open(out, key, '[');
    for (size_t i = 0; i < bytes.size; i++)
        hf_json_integer(out, NULL, bytes.data[i]);
    hf_json_close(out, ']');
}

/* Fills text from its end, and returns where the number starts. */
static char *format_decimal(char text[HF_JSON_NUMBER_SIZE], uint64_t magnitude, unsigned decimals)
{
    char *start = &text[HF_JSON_NUMBER_SIZE - 1];

    *start = '\0';
    for (unsigned digits = 0; magnitude > 0 || digits <= decimals; digits++, magnitude /= 10) {
        if (digits == decimals && decimals > 0)
            *--start = '.';
        *--start = (char)('0' + magnitude % 10);
    }
    return start;
}

void hf_json_decimal(struct hf_buffer *out, const char *key, bool negative, uint64_t magnitude,
                     unsigned decimals)
{
    char text[HF_JSON_NUMBER_SIZE];

    for (; decimals > 0 && magnitude % 10 == 0; decimals--)
        magnitude /= 10;
    char *start = format_decimal(text, magnitude, decimals);
    if (negative && magnitude > 0)
        *--start = '-';
    put(out, key, start, false);
}

void hf_json_integer(struct hf_buffer *out, const char *key, int64_t value)
{
    hf_json_decimal(out, key, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
}

/* |value| x 10^decimals, to the nearest integer. toFixed() goes by the exact binary value, and on
 * an exact tie away from zero, where printf() would go to the even digit. The product can round
 * onto a tie; fma() recovers which side it came from. */
static uint64_t round_as_to_fixed(double value, unsigned decimals)
{
    double scale = 1;

    while (decimals-- > 0)
        scale *= 10;
    const double scaled = fabs(value) * scale;
    const uint64_t whole = (uint64_t)scaled;
    const double rest = scaled - (double)whole;
    return whole + (rest > 0.5 || (rest == 0.5 && fma(fabs(value), scale, -scaled) >= 0));
}

void hf_json_rounded(struct hf_buffer *out, const char *key, double value, unsigned decimals)
{
    hf_json_decimal(out, key, value < 0, round_as_to_fixed(value, decimals), decimals);
}

void hf_json_real(struct hf_buffer *out, const char *key, double value)
{
    char text[HF_JSON_NUMBER_SIZE];

    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    put(out, key, text, false);
}

const char *hf_json_format_count(char text[HF_JSON_NUMBER_SIZE], uint64_t value)
{
    return format_decimal(text, value, 0);
}

const char *hf_json_format_hundredths(char text[HF_JSON_NUMBER_SIZE], double value)
{
    return format_decimal(text, round_as_to_fixed(value, 2), 2);
}
