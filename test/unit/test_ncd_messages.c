/* What the vectors leave out: the vendor's mistakes, modes, streams that go wrong, and RSSI. */
#include <stdlib.h>
#include <string.h>

#include "holdfast/random.h"
#include "ncd/json.h"
#include "ncd/layout.h"
#include "support/modem.h"
#include "support/ncd_capture.h"
#include "support/suite.h"

/* A reading's header up to the status byte, for a type in hex. */
#define HEAD(type) "7F 05 03 03FF 01 " type " "
#define ZEROS_18 "000000000000000000000000000000000000"

static struct hf_capture *capture;

static void use(struct hf_capture_options options)
{
    if (capture != NULL)
        hf_capture_free(capture);
    capture = hf_capture_new(options);
}

static void set_up(void)
{
    use((struct hf_capture_options){0});
}

static void tear_down(void)
{
    hf_capture_free(capture);
    capture = NULL;
}

static int readings(void)
{
    return hf_capture_count(capture, HF_NCD_READING);
}

static bool says(const char *part)
{
    return capture->text.size > 0 && strstr((const char *)capture->text.data, part) != NULL;
}

#define assert_says(part) \
    ck_assert_msg(says(part), "no %s in %.1000s", part, (const char *)capture->text.data)

static const struct {
    const char *payload;
    const char *json;
} value_cases[] = {
    {HEAD("0023") "00 FFFFFFFF", "\"counts\":4294967295}"},
    {HEAD("0079") "00 00 0000 0000 0000 FFFFFFFFFFFFFFFF", ":184467440737095516.15}"},
    {HEAD("007C") "00 00000000000000000000000000000000 8000000000000000" ZEROS_18 "00",
     "\"total_flow_1\":-92233720368547758.08,"},
    {HEAD("0206") "00 00008000 0000 0000", "\"pressure\":327.68,"},
    {HEAD("0209") "00 0000 FF9C 0000000000000000000000000000", "\"temp_1\":-1,"},
    {HEAD("0038") "00 FFFF 0000", "\"VDC1\":0,"},
    {"7F 00 01 02EA 01 0016 00 01", "\"battery\":\"2.40\",\"battery_percent\":\"0.00\""},
    {HEAD("0001") "00 0100 0100" ZEROS_18 ZEROS_18 ZEROS_18 ZEROS_18 ZEROS_18 ZEROS_18 ZEROS_18
         ZEROS_18 ZEROS_18 "0000000000", /* 180 bytes */
     "\"humidity\":2.56,"},
    {HEAD("0023") "00 464C5901", "\"counts\":1179408641}"},
    {HEAD("0023") "00 464C59" ZEROS_18, "\"mode\":\"FLY\""},
    {HEAD("0001") "00 464C5901", "\"mode\":\"FLY\""},
    {HEAD("0050") "00 07 01", "\"sensor_data\":{\"type\":\"unknown\",\"data\":[7,1]}"},
    {HEAD("FFFF") "00", "\"sensor_data\":{\"type\":\"unknown\",\"data\":[]}"},
    {"48 69", "{\"data\":[72,105],\"addr\":\"00:13:a2:00:00:00:00:01\","},
    {HEAD("006E") "00 01 0064 60 0102 FF9C 0001 0001 186A E796 0000",
     "{\"x\":[3.063],\"y\":[-3.063],\"z\":[0]}"},
    {HEAD("006F") "04 01 0064 60 0102 0000 0000 0000", "Check probe connection.\",\"probe\":2}"},
    {HEAD("0075") "00 01 02 0320 01 FF9C 0001 0001 0064 FF9C 0001",
     "{\"mode\":1,\"fsr\":\"4g\",\"odr\":800,\"device_temp\":-1,\"msg_type\":\"Artwork\","
     "\"mac_address\":\"00:13:a2:00:00:00:00:01\",\"total_samples\":1,"
     "\"data\":{\"x\":[1],\"y\":[-1],\"z\":[0.01]}}"},
    {"7F 00 00 03FF 01 0065 00 00 00 01 0102 0000 01 01 7FFF", "\"data\":{\"1\":{\"x\":10}}"},
    {"7C 00 00 001C 05 00 FF 01", "\"status\":255,\"data\":[255,1]"},
    {"7C 00 00 5000 00 FF", "{\"type\":80,\"nodeId\":0,\"mode\":\"ACK\",\"status\":255,\"mac\""},
    {"7C 00 00 0072 05 FF 4D4F464600", "\"mode\":\"MOFF\""},
};

START_TEST(payloads_give_the_right_value)
{
    hf_capture_payload(capture, 1, "%s", value_cases[_i].payload);
    assert_says(value_cases[_i].json);
}
END_TEST

START_TEST(a_padded_count_passes_through_fly)
{
    hf_capture_payload(capture, 1, HEAD("0023") "00 464C58FF 0000");
    hf_capture_payload(capture, 1, HEAD("0023") "00 464C5900 0000");
    assert_says("\"counts\":1179408640}");
}
END_TEST

static const struct {
    double value;
    unsigned decimals;
    const char *json;
} rounding_cases[] = {
    {0.125, 2, "0.13"}, {-0.125, 2, "-0.13"}, {1.005, 2, "1"},  {8.345, 2, "8.35"},
    {0.615, 2, "0.61"}, {2.5, 0, "3"},        {-0.001, 2, "0"}, {9.9999, 3, "10"},
};

START_TEST(rounding_is_javascripts)
{
    struct hf_buffer out = {0};

    hf_json_rounded(&out, NULL, rounding_cases[_i].value, rounding_cases[_i].decimals);
    ck_assert_msg(hf_bytes_equal(hf_buffer_bytes(&out), hf_bytes_of(rounding_cases[_i].json)),
                  "got %.*s, want %s", HF_BYTES_ARG(out), rounding_cases[_i].json);
    hf_buffer_free(&out);
}
END_TEST

static const struct {
    const char *payload;
    const char *cause;
} refusal_cases[] = {
    {HEAD("0001") "00 0100", "too short: 11 bytes, where 13 are needed"},
    {"7F 00", "too short"},
    {"7C 00", "too short"},
    {"7A 00 00 0001 0000 220A5C", "no known mode"},
    {HEAD("0203") "00 01 01 000000", "too short"},
    {HEAD("0050") "00 01 06 00 0102 0000 01 01 0000", "no axis"},
    {HEAD("0050") "00 01 06 01 0102 0000 02 03 0000", "no packet 3 of 2"},
    {HEAD("0050") "00 01 06 01 0102 0000 00 00 0000", "no packet 0 of 0"},
};

START_TEST(impossible_payloads_are_counted_and_named)
{
    hf_capture_payload(capture, 1, "%s", refusal_cases[_i].payload);
    ck_assert_uint_eq(capture->text.size, 0);
    ck_assert_uint_eq(hf_ncd_counters(capture->decoder).bad_payloads, 1);
    ck_assert_msg(strstr(capture->fault.text, refusal_cases[_i].cause), "%s", capture->fault.text);
}
END_TEST

/* The capture fails on what is not JSON, and sanitizers on a read past the payload. */
START_TEST(random_payloads_of_every_type_and_size_give_json_or_are_counted)
{
    uint64_t seed = (uint64_t)_i;
    uint8_t payload[128];
    uint32_t sent = 0;

    for (size_t row = 0; row < hf_ncd_type_count; row++) {
        for (size_t size = 1; size <= sizeof payload; size++) {
            struct hf_buffer frame = {0};
            for (size_t i = 0; i < sizeof payload; i++)
                payload[i] = (uint8_t)(hf_random_next(&seed) % (_i % 2 == 0 ? 256 : 3));
            payload[0] = 0x7F;
            payload[HF_NCD_AT_TYPE] = (uint8_t)(hf_ncd_types[row].id >> 8);
            payload[HF_NCD_AT_TYPE + 1] = (uint8_t)hf_ncd_types[row].id;
            hf_modem_frame(&frame, sent++, (struct hf_bytes){payload, size}, false);
            hf_capture_feed(capture, hf_buffer_bytes(&frame));
            hf_buffer_free(&frame);
        }
    }
    hf_ncd_end(capture->decoder, capture->now);
    const struct hf_ncd_counters counters = hf_ncd_counters(capture->decoder);
    ck_assert_uint_eq(counters.readings + counters.bad_payloads + counters.broken_streams, sent);
}
END_TEST

START_TEST(modes_are_announced_when_the_vendor_would)
{
    static const char *const steps[][2] = {
        {HEAD("0016") "00 01", "RUN"},          {HEAD("0016") "00 01", NULL},
        {"7A 00 00 0016 0000 52554E", "RUN"},   {"7A 00 00 0016 0000 50474D", "PGM"},
        {"7D 00 00 0016 0000 01", NULL},        {"7C 00 00 0016 05 FF 00", "ACK"},
        {"7C 00 00 0016 05 FF 00", "ACK"},      {"7C 00 00 0016 05 FF 494E49", NULL},
        {"7C 00 00 006E 0A FF 4F544E", NULL},   {"7C 00 00 006E 0B FF 4F544E", "OTN"},
        {"6F 00 00 00 05 0016 00", NULL},       {HEAD("0016") "00 464C59 0000", "FLY"},
        {HEAD("0016") "00 464C59 0000", NULL},  {HEAD("0016") "00 01", NULL},
        {HEAD("0016") "00 464C59 0000", "FLY"},
    };

    for (size_t i = 0; i < HF_COUNT(steps); i++) {
        hf_capture_payload(capture, 1, "%s", steps[i][0]);
        const json_t *event = json_array_get(capture->messages[HF_NCD_MODE], 0);
        ck_assert_pstr_eq(json_string_value(json_object_get(event, "mode")), steps[i][1]);
        json_array_remove(capture->messages[HF_NCD_MODE], 0);
    }
    ck_assert_int_eq(readings(), 3);
}
END_TEST

START_TEST(the_sensor_heard_longest_ago_is_forgotten)
{
    for (uint32_t sensor = 0; sensor <= HF_NCD_SENSORS_MAX; sensor++)
        hf_capture_payload(capture, sensor, HEAD("0016") "00 01");
    hf_capture_payload(capture, 1, HEAD("0016") "00 01");
    ck_assert_int_eq(hf_capture_count(capture, HF_NCD_MODE), HF_NCD_SENSORS_MAX + 1);
    hf_capture_payload(capture, 0, HEAD("0016") "00 01");
    ck_assert_int_eq(hf_capture_count(capture, HF_NCD_MODE), HF_NCD_SENSORS_MAX + 2);
}
END_TEST

/* Each packet has one sample, which comes out as its index. */
static void send_packet(uint32_t sensor, unsigned type, unsigned total, unsigned index)
{
    if (type == 531)
        hf_capture_payload(capture, sensor, HEAD("0213") "00 01 10 %02X %02X %04X", total, index,
                           index);
    else if (type == 97)
        hf_capture_payload(capture, sensor, HEAD("0061") "00 01 00000001 01 01 %04X %04X %04X",
                           total, index, index);
    else if (type == 515)
        hf_capture_payload(
            capture, sensor,
            HEAD("0203") "00 %02X %02X %06X 000000000000000000000000000000" ZEROS_18 ZEROS_18,
            total, index, index);
    else
        hf_capture_payload(capture, sensor, HEAD("%04X") "00 01 06 61 0102 0000 %02X %02X %04X",
                           type, total, index, index * 2041);
}

static const struct {
    const char *name;
    unsigned type;
    const char *indexes; /* Of four packets. A dot is a pause of 61 s. */
    int readings;
    unsigned broken;
    const char *json;
} stream_cases[] = {
    {"the last packet comes twice", 80, "12344", 1, 0, "\"100.00%\""},
    {"the first packet is lost", 80, "234", 1, 0, "\"75.00%\",\"mac"},
    {"the end never comes", 80, "12.", 1, 0, "\"2\":{\"x\":2}},\"error\":\"Time Series"},
    {"an overdue stream is published once", 80, "12...", 1, 0, "\"50.00%\""},
    {"an old stream is not continued", 80, "12.34", 2, 0, "{\"1\":{\"x\":3},\"2\":{\"x\":4}}}"},
    {"a gap discards, once", 82, "134", 0, 1, NULL},
    {"a repeat discards", 82, "12234", 0, 1, NULL},
    {"a lost start is counted", 82, "234", 0, 1, NULL},
    {"the next stream is whole", 82, "1341234", 1, 1, "\"4\":{\"x\":4}}"},
    {"a repeat after the end costs nothing", 82, "12344", 1, 0, NULL},
    {"an unfinished stream is counted", 531, "12.34", 0, 2, NULL},
    {"packets come in any order", 97, "14332", 1, 0, "{\"1\":1,\"2\":2,\"3\":3,\"4\":4}"},
    {"a falling bank ends a report", 515, "13.1", 1, 0, "\"7\":{\"rms\":-1,"},
    {"banks keep their place", 515, "134", 1, 0, "\"13\":{\"rms\":3,"},
    {"a repeated bank ends nothing", 515, "11234", 1, 0, "\"7\":{\"rms\":2,"},
    {"banks of two reports are not joined", 515, "12.3", 1, 0, "\"13\":{\"rms\":-1,"},
};

START_TEST(streams_follow_their_rules)
{
    for (const char *index = stream_cases[_i].indexes; *index != '\0'; index++) {
        if (*index == '.')
            hf_capture_wait(capture, 61000);
        else
            send_packet(1, stream_cases[_i].type, 4, (unsigned)(*index - '0'));
    }
    const unsigned broken = (unsigned)hf_ncd_counters(capture->decoder).broken_streams;
    ck_assert_msg(readings() == stream_cases[_i].readings && broken == stream_cases[_i].broken,
                  "%s: %d readings, %u broken", stream_cases[_i].name, readings(), broken);
    if (stream_cases[_i].json != NULL)
        assert_says(stream_cases[_i].json);
}
END_TEST

START_TEST(a_report_of_one_bank_is_not_lost_to_the_next)
{
    for (unsigned counter = 1; counter <= 2; counter++)
        hf_capture_payload(capture, 1, "7F 05 03 03FF %02X 0203 00 02 01 %06X %0102d", counter,
                           counter, 0);
    ck_assert_int_eq(readings(), 1);
    assert_says("{\"1\":{\"rms\":1,");
}
END_TEST

START_TEST(long_streams_of_many_sensors_interleave)
{
    for (unsigned index = 1; index <= 255; index++) {
        for (uint32_t sensor = 0; sensor < 50; sensor++)
            send_packet(sensor, 531, 255, index);
    }
    ck_assert_int_eq(readings(), 50);
    assert_says("\"128\":128,\"129\":129,");
}
END_TEST

START_TEST(two_probes_keep_their_streams_apart)
{
    for (unsigned packet = 0; packet < 4; packet++)
        hf_capture_payload(capture, 1, HEAD("0051") "%02X 01 06 61 0102 0000 02 %02X %04X",
                           packet % 2 * 8, 1 + packet / 2, packet * 2041);
    ck_assert_int_eq(readings(), 2);
    assert_says("\"probe\":2,");
    assert_says("{\"1\":{\"x\":1},\"2\":{\"x\":3}}");
}
END_TEST

START_TEST(a_stream_past_the_limit_is_discarded_once)
{
    const unsigned total = HF_NCD_STREAM_MAX / 240 + 100;

    for (unsigned index = 1; index <= total; index++)
        hf_capture_payload(capture, 1, HEAD("006E") "00 01 0064 60 0102 0000 %04X %04X %0480d",
                           total, index, 0);
    ck_assert_int_eq(readings(), 0);
    ck_assert_uint_eq(hf_ncd_counters(capture->decoder).broken_streams, 1);
    ck_assert_ptr_nonnull(strstr(capture->fault.text, "too large"));
}
END_TEST

START_TEST(too_many_streams_end_the_oldest)
{
    for (uint32_t sensor = 0; sensor < 10000; sensor++)
        send_packet(sensor, 82, 2, 1);
    ck_assert_uint_gt(hf_ncd_counters(capture->decoder).broken_streams, 5000);
    send_packet(9500, 82, 2, 2);
    ck_assert_int_eq(readings(), 1);
}
END_TEST

START_TEST(the_original_has_the_true_receive_options)
{
    use((struct hf_capture_options){.original = true});
    hf_capture_payload(capture, 1, HEAD("0016") "00 01");
    assert_says("\"original\":{\"mac\":\"00:13:a2:00:00:00:00:01\",\"receive_options\":{\"ack\":0,"
                "\"broadcast\":1,\"type\":\"DigiMesh\"},\"data\":[127,5,3,3,255,1,0,22,0,1],"
                "\"type\":\"receive_packet\"}");
}
END_TEST

START_TEST(rssi_is_matched_by_frame_id_and_never_costs_a_reading)
{
    static const int want[] = {40, -1, 42, -1, -1};

    use((struct hf_capture_options){.rssi = true});
    for (unsigned i = 0; i < HF_COUNT(want); i++)
        hf_capture_payload(capture, 1, HEAD("0023") "00 %08X", i);
    ck_assert_mem_eq(capture->questions.data, "\x7E\x00\x04\x08\x01\x44\x42\x70", 8);
    hf_capture_frame(capture, "88 63 4442 00 63");
    ck_assert_int_eq(readings(), 0);
    hf_capture_frame(capture, "88 01 4442 00 28");
    hf_capture_frame(capture, "88 03 4442 00 2A");
    hf_capture_frame(capture, "88 04 4442 01");
    ck_assert_int_eq(readings(), 4);
    hf_capture_wait(capture, HF_NCD_RSSI_WAIT_MS);
    ck_assert_int_eq(readings(), HF_COUNT(want));
    for (int i = 0; i < readings(); i++) {
        const json_t *rssi =
            json_object_get(json_array_get(capture->messages[HF_NCD_READING], (size_t)i), "rssi");
        ck_assert_int_eq(rssi != NULL ? (int)json_number_value(rssi) : -1, want[i]);
    }

    for (unsigned i = 0; i < 1000; i++)
        hf_capture_payload(capture, 1, HEAD("0023") "00 %08X", i);
    hf_ncd_end(capture->decoder, capture->now);
    ck_assert_int_eq(readings(), 1000 + HF_COUNT(want));
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("ncd_messages");
    TCase *tcase = hf_test_case(suite, "messages");

    tcase_add_checked_fixture(tcase, set_up, tear_down);
    hf_add_table_test(tcase, payloads_give_the_right_value, value_cases);
    tcase_add_test(tcase, a_padded_count_passes_through_fly);
    hf_add_table_test(tcase, rounding_is_javascripts, rounding_cases);
    hf_add_table_test(tcase, impossible_payloads_are_counted_and_named, refusal_cases);
    tcase_add_loop_test(tcase, random_payloads_of_every_type_and_size_give_json_or_are_counted, 0,
                        4);
    tcase_add_test(tcase, modes_are_announced_when_the_vendor_would);
    tcase_add_test(tcase, the_sensor_heard_longest_ago_is_forgotten);
    hf_add_table_test(tcase, streams_follow_their_rules, stream_cases);
    tcase_add_test(tcase, a_report_of_one_bank_is_not_lost_to_the_next);
    tcase_add_test(tcase, long_streams_of_many_sensors_interleave);
    tcase_add_test(tcase, two_probes_keep_their_streams_apart);
    tcase_add_test(tcase, a_stream_past_the_limit_is_discarded_once);
    tcase_add_test(tcase, too_many_streams_end_the_oldest);
    tcase_add_test(tcase, the_original_has_the_true_receive_options);
    tcase_add_test(tcase, rssi_is_matched_by_frame_id_and_never_costs_a_reading);
    return suite;
}
