/* Writes JSON straight into a buffer, with numbers as JavaScript would print them. A library's tree
 * would take many times the memory of a waveform, and lose digits of 64-bit totals.
 *
 * key is NULL inside an array. Keys and texts are the program's own, and are not escaped. */
#ifndef HOLDFAST_NCD_JSON_H
#define HOLDFAST_NCD_JSON_H

#include "holdfast/buffer.h"

/* Room for any number as text. */
#define HF_JSON_NUMBER_SIZE 32

/* bracket is '{' or '[', then '}' or ']'. */
void hf_json_open(struct hf_buffer *out, const char *key, char bracket);
void hf_json_close(struct hf_buffer *out, char bracket);

void hf_json_literal(struct hf_buffer *out, const char *key, const char *json);
void hf_json_text(struct hf_buffer *out, const char *key, const char *text);
void hf_json_bytes(struct hf_buffer *out, const char *key, struct hf_bytes bytes);
void hf_json_integer(struct hf_buffer *out, const char *key, int64_t value);
/* Exactly magnitude / 10^decimals. */
void hf_json_decimal(struct hf_buffer *out, const char *key, bool negative, uint64_t magnitude,
                     unsigned decimals);
/* As parseFloat(value.toFixed(decimals)). */
void hf_json_rounded(struct hf_buffer *out, const char *key, double value, unsigned decimals);
/* The shortest text that reads back as value. */
void hf_json_real(struct hf_buffer *out, const char *key, double value);

/* Both return a pointer into text. The second is value.toFixed(2), for a value of 0 or more. */
const char *hf_json_format_count(char text[HF_JSON_NUMBER_SIZE], uint64_t value);
const char *hf_json_format_hundredths(char text[HF_JSON_NUMBER_SIZE], double value);

#endif
