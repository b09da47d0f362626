/* What rows of types.c share, because their sensors, channels or firmwares have one layout. */
#ifndef HOLDFAST_NCD_FAMILIES_H
#define HOLDFAST_NCD_FAMILIES_H

#include "notation.h"

// clang-format off

/* Vibration. */

static const struct hf_ncd_label rates[] = {
    {6, TEXT("50Hz")}, {7, TEXT("100Hz")}, {8, TEXT("200Hz")}, {9, TEXT("400Hz")},
    {10, TEXT("800Hz")}, {11, TEXT("1600Hz")}, {12, TEXT("3200Hz")}, {13, TEXT("6400Hz")},
    {14, TEXT("12800Hz")}, {15, TEXT("25600Hz")}, {HF_NCD_OTHER, NULL}};

#define VIBRATION_AXIS(axis, at, per_hz) \
    {axis "_rms_ACC_G", U16(at), .over = 1000}, {axis "_max_ACC_G", U16((at) + 2), .over = 1000}, \
    {axis "_velocity_mm_sec", U16((at) + 4), .over = 100}, \
    {axis "_displacement_mm", U16((at) + 6), .over = 100}, PEAKS(axis, (at) + 8, per_hz)
#define VIBRATION_AXES(probe, at, per_hz) \
    VIBRATION_AXIS("x" probe, at, per_hz), VIBRATION_AXIS("y" probe, (at) + 14, per_hz), \
    VIBRATION_AXIS("z" probe, (at) + 28, per_hz)
#define PPV_AXIS(axis, at) \
    {axis "_max_acceleration", U16(at)}, {axis "_rms_acceleration", U16((at) + 2)}, \
    {axis "_max_velocity", U16((at) + 4), .over = 100}, \
    {axis "_rms_velocity", U16((at) + 6), .over = 100}, PEAKS(axis, (at) + 8, 1)
#define PEAKS(axis, at, per_hz) \
    {axis "_peak_one_Hz", U16(at), .over = (per_hz)}, \
    {axis "_peak_two_Hz", U16((at) + 2), .over = (per_hz)}, \
    {axis "_peak_three_Hz", U16((at) + 4), .over = (per_hz)}
#define XYZ(name, at) \
    {name "_x", S24(at), .over = 100}, {name "_y", S24((at) + 3), .over = 100}, \
    {name "_z", S24((at) + 6), .over = 100}
#define RMS_MAX_MIN XYZ("rms", 9), XYZ("max", 18), XYZ("min", 27)
#define PROBE(prefix, at) \
    {prefix "odr", U8(at), .labels = rates}, {prefix "temperature", S16((at) + 1), .over = 100}
#define UNATTACHED "Error found, Sensor Probe may be unattached"

/* These give all the layouts of a type. The last arguments are the fields after the probe's. */
#define ONE_PROBE(format, ...) EITHER( \
    FAILED(STATUS_ANY(0xFE), UNATTACHED), \
    STREAM(MODE_IS(1), format), \
    WHEN(MODE_0_OR(2), {"mode", U8(9)}, PROBE("", 10), __VA_ARGS__))
#define VIBRATION_PLUS(format) ONE_PROBE(format, VIBRATION_AXES("", 13, 1))
#define TWO_PROBE_VIBRATION_PLUS EITHER( \
    FAILED(STATUS_IS(0x06, 6), NULL), \
    STREAM(MODE_IS(1), vibration), \
    WHEN(MODE_0_OR(2), \
        {"mode", U8(9)}, PROBE("s1_", 10), VIBRATION_AXES("1", 13, 1), PROBE("s2_", 55), \
        VIBRATION_AXES("2", 58, 1))), \
    .traits = HF_NCD_TWO_PROBES

#define V4_MODE {"mode", U8(9)}, {"msg_type", BIT(8, 4), .labels = hf_ncd_motion_labels}
#define V4_TRAITS (HF_NCD_CURVED_BATTERY | HF_NCD_SAYS_MOFF)
#define ONE_PROBE_V4(...) EITHER( \
    FAILED(STATUS_ANY(0x02), UNATTACHED), \
    STREAM(MODE_IS(1), vibration_v4), \
    WHEN(MODE_UP_TO(3), V4_MODE, PROBE("", 10), __VA_ARGS__))
#define VIBRATION_PLUS_V4 \
    ONE_PROBE_V4(VIBRATION_AXES("", 13, 1), {"rpm", U16(55)}), \
    .traits = V4_TRAITS | HF_NCD_OTN_IS_INI

#define ACTIVITY \
    {"acc_x", S16(9)}, {"acc_y", S16(11)}, {"acc_z", S16(13)}, {"temp_change", S16(15)}

/* Ultrasound. */

#define ULTRASOUND(channel, at) \
    {channel "raw_adc", U16(at)}, {channel "ma", U16((at) + 2), .over = 100}, \
    {channel "db", U16((at) + 4), .over = 100}
#define ULTRASOUND_GEN_4(mode) \
    {"mode", IS(TEXT(mode))}, {"rms_adc", U16(9)}, {"rms_mV", U32(11), .over = 1000}, \
    {"rms_ultrasound_dBuV", U16(15)}
#define ULTRASOUND_PEAKS(channel, at) \
    {channel "rms_mv", S32(at), .over = 1000}, {channel "freq_1", U16((at) + 4)}, \
    {channel "freq_2", U16((at) + 6)}, {channel "freq_3", U16((at) + 8)}
#define DYNAMIC_ULTRASOUND(...) EITHER( \
    STREAM(MODE_IS(1), ultrasound), \
    WHEN(MODE_IS(0), {"mode", U8(9)}, {"sampling_frequency", U32(10)}, __VA_ARGS__))

/* Counters and hour meters. */

static const struct hf_ncd_label reports[] = {
    {1, TEXT("Shift end")}, {2, TEXT("Interrupt")}, {3, TEXT("Threshold")},
    {HF_NCD_OTHER, TEXT("Regular")}};

#define REPORT(at) {"report_type", U8(at), .labels = reports}, {"rtc", AS(CLOCK, (at) + 1, 3)}
#define COUNTER(input, at) {input "_counter", U32(at)}, {input "_uptime", U32((at) + 4)}
#define THREE_COUNTERS(input) \
    COUNTER(input "_1", 9), COUNTER(input "_2", 17), COUNTER(input "_3", 25), \
    {"input_1", BIT(33, 0)}, {"input_2", BIT(33, 1)}, {"input_3", BIT(33, 2)}, REPORT(34)
#define MACHINE_UPTIME \
    COUNTER("digital_input", 9), COUNTER("ct_input", 17), COUNTER("opto_input", 25), \
    COUNTER("accelerometer", 33), COUNTER("magnetometer", 41), \
    {"input_di", BIT(49, 0)}, {"input_ct", BIT(49, 1)}, {"input_opto", BIT(49, 2)}, \
    {"input_acc", BIT(49, 3)}, {"input_mag", BIT(49, 4)}
#define NO_ACCELEROMETER TEXT("Error found, Accelerometer Probe may be unattached")
#define ACCELEROMETER_ERROR \
    {"error", .when = STATUS_ANY(0x02), \
     IS("{\"accelerometer_counter\":" NO_ACCELEROMETER \
        ",\"accelerometer_uptime\":" NO_ACCELEROMETER ",\"input_acc\":" NO_ACCELEROMETER "}")}
#define HOUR_METER(raw_data) \
    {"raw_data", IS(TEXT(raw_data))}, COUNTER("accelerometer", 9), COUNTER("magnetometer", 17), \
    {"input_acc", BIT(25, 0)}, {"input_mag", BIT(25, 1)}, REPORT(26), \
    {"temperature", S16(30), .over = 100}
#define HOUR_METER_ERROR \
    {"error", IS(TEXT("Error: Accelerometer communication failure")), .when = STATUS_ANY(0x02)}

/* Current and voltage. */

#define CT_CHANNEL(number, at) \
    {"ct" number "_rms", U32(at)}, {"ct" number "_peak_1", U16((at) + 4)}, \
    {"ct" number "_peak_2", U16((at) + 6)}, {"ct" number "_peak_3", U16((at) + 8)}
#define SAP_CHANNEL(number, at) \
    {"channel_" number "_rms", U24(at)}, {"channel_" number "_max", U24((at) + 4)}, \
    {"channel_" number "_min", U24((at) + 8)}
#define CURRENT_LOOP {"adc", S16(9)}, {"mA", S16(11), .over = 100}
#define TWO_CURRENT_LOOPS \
    {"adc1", S16(9)}, {"adc2", S16(11)}, {"mA1", S16(13), .over = 100}, \
    {"mA2", S16(15), .over = 100}
#define DC_VOLTAGE {"adc", S16(9)}, {"vdc", S16(11), .over = 100}

/* Temperature and air. */

#define THERMOCOUPLE(number) {"channel_" #number, S32(5 + 4 * (number)), .over = 100}
#define RTD(number) {"temperature_" #number, S32(5 + 4 * (number)), .over = 100}
#define CLIMATE {"humidity", U16(9), .over = 100}, {"temperature", S16(11), .over = 100}
#define AIR(resistance) \
    {"temperature", S16(9), .over = 100}, {"pressure", U32(11), .over = 100}, \
    {"humidity", U32(15), .over = 1000}, {resistance, U32(19)}, {"iaq", U16(23)}
#define AIR_V2(static_iaq_form) \
    AIR("resistance"), {"co2_eqv", U16(25)}, {"breath_voc", U32(27), .over = 100}, \
    {"static_iaq", AS(static_iaq_form, 31, 4), .over = 100}, {"iaq_accuracy", U8(35)}
#define PARTICULATES \
    {"mass_concentration_1_0", U32(9), .over = 100}, \
    {"mass_concentration_2_5", U32(13), .over = 100}, \
    {"mass_concentration_4_0", U32(17), .over = 100}, \
    {"mass_concentration_10_0", U32(21), .over = 100}, \
    {"number_concentration_0_5", U32(25), .over = 100}, \
    {"number_concentration_1_0", U32(29), .over = 100}, \
    {"number_concentration_2_5", U32(33), .over = 100}, \
    {"number_concentration_4_0", U32(37), .over = 100}, \
    {"number_concentration_10_0", U32(41), .over = 100}, {"typical_size", U32(45), .over = 100}, \
    {"Humidity", U16(49), .over = 100}, {"Temperature", S16(51), .over = 100}

/* Soil, water, oil, gas and weight. */

#define SOIL_PROBE(number, at) \
    {"Moisture" number, S32(at), .over = 100}, {"Temperature" number, S32((at) + 4), .over = 100}, \
    {"EC" number, S32((at) + 8), .over = 100}, {"Salinity" number, S32((at) + 12), .over = 100}
#define SDI_PROBE(suffix, at) \
    {"Temperature" suffix, S16(at), .over = 100}, \
    {"Soil_Moisture" suffix, S16((at) + 2), .over = 100}, {"Bulk_EC" suffix, S16((at) + 4)}, \
    {"Pore_EC" suffix, S16((at) + 6)}, {"Permittivity" suffix, S16((at) + 8), .over = 100}
#define CONDUCTIVITY \
    {"EC", S32(9), .over = 100}, {"TDS", S32(13), .over = 100}, \
    {"Salinity", S32(17), .over = 100}, {"Temp", S16(21), .over = 100}
#define OXYGEN(at) \
    {"temperature", S16(at)}, {"oxygen_saturation_percent", U32((at) + 2)}, \
    {"oxygen_ppm", U32((at) + 6)}, {"oxygen_mg_l", U32((at) + 10)}
#define SOLENOID(status) \
    {"msg_type", IS(TEXT("threshold"))}, {"solenoid_number", U8(10)}, \
    {"solenoid_status", IS(TEXT(status))}
#define OIL_PARTICLES \
    {"ferro_particles_30_50_um", U32(9), .over = 100}, \
    {"ferro_particles_50_100_um", U32(13), .over = 100}, \
    {"ferro_particles_100_200_um", U32(17), .over = 100}, \
    {"ferro_particles_200_400_um", U32(21), .over = 100}, \
    {"ferro_particles_400_800_um", U32(25), .over = 100}, \
    {"ferro_particles_gt_800_um", U32(29), .over = 100}, \
    {"ferro_particles_total", U32(33), .over = 100}, \
    {"non_ferro_particles_120_200_um", U32(37), .over = 100}, \
    {"non_ferro_particles_200_400_um", U32(41), .over = 100}, \
    {"non_ferro_particles_400_800_um", U32(45), .over = 100}
#define OIL_ERRORS(text) "{\"temperature\":" TEXT(text) ",\"dielectic_const\":" TEXT(text) "}"
#define THERMAL_FLOW \
    {"sensor_status", AS(FLOW_FLAGS, 9, 1)}, {"calcv_value", U16(10), .over = 100}, \
    {"calcv_status", AS(FLOW_CHECK, 10, 2)}, {"flow", U32(12), .over = 100}, \
    {"ghv", U32(16), .over = 100}, {"total_flow", U64(20), .over = 100}, \
    {"temperature", S16(28), .over = 100}, {"density", U16(30), .over = 100}
#define SCALE \
    {"weight", S32(9), .over = 100}, \
    {"unit", U8(13), .labels = LABELS(TEXT("Lb"), {1, TEXT("Kg")})}, {"raw_adc", S32(14)}, \
    {"weight_factor_mult", S32(18)}
#define LOAD_CELL_ERROR(condition) \
    {"error", IS(TEXT("Error found, Load cell comm error")), .when = condition}

// clang-format on

#endif
