/* The multi-packet formats that rows of types.c refer to. */
#include "notation.h"

// clang-format off

const struct hf_ncd_label hf_ncd_motion_labels[] = {
    {1, TEXT("motion")}, {HF_NCD_OTHER, TEXT("regular")}};

const struct hf_ncd_label hf_ncd_ppv_labels[] = {
    {0, TEXT("Regular")}, {1, TEXT("Cautionay")}, {2, TEXT("Artwork")}, {3, TEXT("Transient")},
    {HF_NCD_OTHER, TEXT("")}};

static const struct hf_ncd_label ranges[] = {
    {0, TEXT("2g")}, {1, TEXT("4g")}, {2, TEXT("8g")}, {3, TEXT("16g")}, {HF_NCD_OTHER, TEXT("")}};

#define SLOW_RATES {6, "50"}, {7, "100"}, {8, "200"}, {9, "400"}, {10, "800"}, {11, "1600"}
#define FAST_RATES {12, "3200"}, {13, "6400"}, {14, "12800"}, {15, "25600"}
#define G_SCALES .scales = {0.00006, 0.00012, 0.00024, 0.00049}

#define VIBRATION(clock) \
    .first = FIELDS( \
        {"time_id", AS(clock, 12, 2)}, {"en_axis", U8(HF_NCD_AT_AXES), .mask = 7}, \
        {"fsr", U8(11), .shift = 5, .labels = ranges}, \
        {"odr", U8(10), .labels = LABELS("0", SLOW_RATES, FAST_RATES)}, \
        {"device_temp", S16(14), .over = 100}), \
    .shape = HF_NCD_ROWS, .key = "data", .range_at = 11, .range_shift = 5, G_SCALES, .decimals = 2

const struct hf_ncd_stream_format hf_ncd_vibration_stream = {
    HF_NCD_CLOSE_GAPS, .total_at = 16, .index_width = 1, .samples_at = 18,
    .limit_s = 60, .publish_overdue = true, VIBRATION(CLOCK)};

const struct hf_ncd_stream_format hf_ncd_maintenance_stream = {
    HF_NCD_UNBROKEN, .total_at = 16, .index_width = 1, .samples_at = 18, VIBRATION(BARE_CLOCK)};

const struct hf_ncd_stream_format hf_ncd_vibration_adc_stream = {
    HF_NCD_UNBROKEN, .total_at = 20, .index_width = 1, .samples_at = 22, VIBRATION(BARE_CLOCK)};

#define VIBRATION_V4(range_labels) \
    .total_at = 17, .index_width = 2, .samples_at = 21, \
    .first = FIELDS( \
        {"mode", U8(9)}, {"time_id", AS(CLOCK, 13, 2)}, \
        {"fsr", U8(12), .shift = 5, .labels = (range_labels)}, {"odr", U16(10)}, \
        {"temperature", S16(15), .over = 100}), \
    .shape = HF_NCD_COLUMNS, .key = "data", .range_at = 12, .range_shift = 5

const struct hf_ncd_stream_format hf_ncd_vibration_v4_stream = {
    HF_NCD_CLOSE_GAPS, .limit_s = 60, .publish_overdue = true, VIBRATION_V4(ranges),
    .last = FIELDS({"msg_type", BIT(8, 4), .labels = hf_ncd_motion_labels}),
    G_SCALES, .decimals = 3};

const struct hf_ncd_stream_format hf_ncd_seismic_stream = {
    HF_NCD_UNBROKEN,
    VIBRATION_V4(LABELS(TEXT(""), {0, TEXT("2g")}, {1, TEXT("4g")}, {2, TEXT("8g")})),
    .last = FIELDS({"msg_type", IS(TEXT("regular"))}),
    .scales = {0.0000608, 0.0001216, 0.0002448}, .decimals = 2};

const struct hf_ncd_stream_format hf_ncd_ultrasound_stream = {
    HF_NCD_ANY_ORDER, .total_at = 16, .index_width = 2, .samples_at = 20,
    .last = FIELDS(
        {"mode", U8(9)}, {"sampling_frequency", U32(10)}, {"sensor_index", U8(14)},
        {"gain_db", U8(15)}),
    .shape = HF_NCD_COUNTS, .key = "adc"};

const struct hf_ncd_stream_format hf_ncd_noise_stream = {
    HF_NCD_UNBROKEN, .total_at = 11, .index_width = 1, .samples_at = 13, .limit_s = 30,
    .first = FIELDS({"sample_rate", U8(10)}), .shape = HF_NCD_COUNTS, .key = "data"};

#define PRO_VIBRATION \
    .first = FIELDS( \
        {"time_id", AS(BARE_CLOCK, 12, 2)}, {"en_axis", U8(HF_NCD_AT_AXES), .mask = 7}, \
        {"odr", U8(10), .labels = LABELS("0", \
            {0, "4000"}, {1, "2000"}, {2, "1000"}, {3, "500"}, {4, "250"}, {5, "125"}, \
            {6, "62.5"}, {7, "31.25"}, {8, "15.625"}, {9, "7.813"}, {10, "3.906"})}, \
        {"device_temp", S16(14), .over = 100}, {"fsr", U8(11), .shift = 5}, \
        {"probe_temp", S16(16), .over = 100, .when = FIRMWARE_FROM(1)}), \
    .shape = HF_NCD_ROWS, .key = "data", .range_at = 11, .range_shift = 5, \
    .scales = {0.000305185, 0.00061037, 0.0012207}, .decimals = 5

const struct hf_ncd_stream_format hf_ncd_pro_stream = {
    HF_NCD_ANY_ORDER, .total_at = 18, .index_width = 1, .samples_at = 20, PRO_VIBRATION};

const struct hf_ncd_stream_format hf_ncd_early_pro_stream = {
    HF_NCD_ANY_ORDER, .total_at = 16, .index_width = 1, .samples_at = 18, PRO_VIBRATION};

const struct hf_ncd_stream_format hf_ncd_voltage_stream = {
    HF_NCD_ANY_ORDER, .total_at = 16, .index_width = 1, .samples_at = 18,
    .first = FIELDS(
        {"time_id", AS(BARE_CLOCK, 10, 2)}, {"odr", U8(9), .labels = LABELS("0", SLOW_RATES)},
        {"device_temp", S16(12), .over = 100}, {"probe_temp", S16(14), .over = 100}),
    .shape = HF_NCD_VOLTAGES, .key = "data", .scales = {0.00322}, .decimals = 5};

#define MOTION(range_labels, rate_labels) \
    HF_NCD_CLOSE_GAPS, .total_at = 20, .index_width = 2, .samples_at = 24, \
    .first = FIELDS( \
        {"mode", U8(10)}, {"sensor_type", U16(HF_NCD_AT_TYPE)}, \
        {"time_id", AS(BARE_CLOCK, 14, 2)}, {"en_axis", U8(13), .mask = 7}, \
        {"fsr", U8(13), .shift = 3, .labels = (range_labels)}, \
        {"odr", U8(12), .labels = (rate_labels)}, \
        {"device_temp", S16(16), .over = 100}, {"external_temp", S16(18), .over = 100}), \
    .last = FIELDS( \
        {"probe_type", U8(9), .labels = LABELS(NULL, {1, TEXT("Accel")}, {2, TEXT("gyro")})}, \
        {"msg_type", U8(11), .labels = LABELS(NULL, {1, TEXT("report")}, {2, TEXT("motion")})}), \
    .shape = HF_NCD_COLUMNS, .key = "data", .range_at = 13, .range_shift = 3, .decimals = 5

const struct hf_ncd_stream_format hf_ncd_accelerometer_stream = {
    MOTION(LABELS(TEXT(""), {0, "15"}, {1, "30"}, {2, "60"}),
           LABELS(NULL, {0, "8000"}, {1, "4000"}, {2, "1000"}, {3, "100"}, {4, "250"})),
    .scales = {0.00732, 0.01464, 0.02929}};

const struct hf_ncd_stream_format hf_ncd_gyro_stream = {
    MOTION(LABELS(TEXT(""), {0, TEXT("250dps")}, {1, TEXT("500dps")}, {2, TEXT("1000dps")},
                  {3, TEXT("2000dps")}),
           LABELS(NULL, {0, TEXT("125Hz")}, {1, TEXT("250Hz")}, {2, TEXT("500Hz")},
                  {3, TEXT("1000Hz")})),
    .scales = {0.0076, 0.015, 0.0305, 0.061}};

const struct hf_ncd_stream_format hf_ncd_ppv_stream = {
    HF_NCD_UNBROKEN, .total_at = 16, .index_width = 2, .samples_at = 20,
    .first = FIELDS(
        {"mode", U8(9)}, {"fsr", U8(13), .labels = ranges}, {"odr", U16(11)},
        {"device_temp", S16(14), .over = 100}),
    .last = FIELDS({"msg_type", U8(10), .labels = hf_ncd_ppv_labels}),
    .shape = HF_NCD_COLUMNS, .key = "data", .scales = {0.01}, .decimals = 2};

const struct hf_ncd_stream_format hf_ncd_current_stream = {
    HF_NCD_BANKS, .total_at = 9, .index_width = 1, .samples_at = 11, .shape = HF_NCD_CURRENTS};

/* Its packets have a header of their own: 7F, nodeId, a spare byte, the type, the rate. */
const struct hf_ncd_stream_format hf_ncd_time_domain_stream = {
    HF_NCD_COUNTED, .samples_at = 6,
    .last = FIELDS(
        {"odr", U8(5), .labels = LABELS("0", {5, "400"}, {6, "800"}, {7, "1600"}, FAST_RATES)},
        {"data_type", IS(TEXT("FFT"))}),
    .shape = HF_NCD_FLAT, .scales = {1.0 / 2048}, .decimals = 11};
