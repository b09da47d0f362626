/* Shorthand for the tables in types.c and formats.c. */
#ifndef HOLDFAST_NCD_NOTATION_H
#define HOLDFAST_NCD_NOTATION_H

#include "layout.h"

// clang-format off

/* Where a field is and how to read it: {"humidity", U16(9), .over = 100}. */
#define AS(kind, offset, bytes) .form = HF_NCD_##kind, .at = (offset), .width = (bytes)
#define U8(offset) AS(UNSIGNED, offset, 1)
#define U16(offset) AS(UNSIGNED, offset, 2)
#define U24(offset) AS(UNSIGNED, offset, 3)
#define U32(offset) AS(UNSIGNED, offset, 4)
#define U64(offset) AS(UNSIGNED, offset, 8)
#define S8(offset) AS(SIGNED, offset, 1)
#define S16(offset) AS(SIGNED, offset, 2)
#define S24(offset) AS(SIGNED, offset, 3)
#define S32(offset) AS(SIGNED, offset, 4)
#define S64(offset) AS(SIGNED, offset, 8)
#define BIT(offset, bit) U8(offset), .shift = (bit), .mask = 1
#define REST(offset) AS(BYTES, offset, 0)
#define IS(value) .form = HF_NCD_CONSTANT, .json = (value)

#define TEXT(text) "\"" text "\""
/* Codes and their JSON, after what stands for all other codes: NULL to leave the key out. */
#define LABELS(other, ...) ((const struct hf_ncd_label[]){__VA_ARGS__, {HF_NCD_OTHER, other}})
#define FIELDS(...) ((const struct hf_ncd_field[]){__VA_ARGS__, {.key = NULL}})

/* Conditions. */
#define BYTE(offset, low, high) {offset, 0xFF, low, high}
#define FIRMWARE_FROM(version) BYTE(HF_NCD_AT_FIRMWARE, version, 0xFF)
#define STATUS_IS(bits, value) {HF_NCD_AT_STATUS, bits, value, value}
#define STATUS_ANY(bits) {HF_NCD_AT_STATUS, bits, 1, 0xFF}
#define MODE_IS(mode) BYTE(HF_NCD_AT_BODY, mode, mode)
#define MODE_0_OR(power_of_2) {HF_NCD_AT_BODY, 0xFF - (power_of_2), 0, 0}
#define MODE_UP_TO(mode) BYTE(HF_NCD_AT_BODY, 0, mode)

/* A type's layouts: ALWAYS(fields), or EITHER(WHEN(condition, fields), ..., ELSE(fields)). */
#define EITHER(...) .layouts = (const struct hf_ncd_layout[]){__VA_ARGS__, {.fields = NULL}}
#define WHEN(condition, ...) {.when = condition, .fields = FIELDS(__VA_ARGS__)}
#define ELSE(...) {.fields = FIELDS(__VA_ARGS__)}
#define ALWAYS(...) EITHER(ELSE(__VA_ARGS__))
#define FAILED(condition, text) {.when = condition, .failed = true, .error = (text)}
#define STREAM(condition, format) {.when = condition, .stream = &hf_ncd_##format##_stream}

// clang-format on

/* In formats.c. */
extern const struct hf_ncd_stream_format hf_ncd_vibration_stream, hf_ncd_maintenance_stream,
    hf_ncd_vibration_adc_stream, hf_ncd_vibration_v4_stream, hf_ncd_seismic_stream,
    hf_ncd_ultrasound_stream, hf_ncd_noise_stream, hf_ncd_pro_stream, hf_ncd_early_pro_stream,
    hf_ncd_voltage_stream, hf_ncd_accelerometer_stream, hf_ncd_gyro_stream, hf_ncd_ppv_stream,
    hf_ncd_current_stream;
extern const struct hf_ncd_label hf_ncd_motion_labels[], hf_ncd_ppv_labels[];

#endif
