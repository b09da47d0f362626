/* Damage on the line, and what it may cost. */
#include <string.h>

#include "holdfast/random.h"
#include "support/modem.h"
#include "support/ncd_capture.h"
#include "support/suite.h"

static struct hf_capture *capture;
static struct hf_buffer wire;

static void set_up(void)
{
    capture = hf_capture_new((struct hf_capture_options){0});
}

static void tear_down(void)
{
    hf_capture_free(capture);
    hf_buffer_free(&wire);
}

static void send_wire(void)
{
    hf_capture_feed(capture, hf_buffer_bytes(&wire));
    hf_buffer_clear(&wire);
}

/* The readings so far are exactly those numbered from 0 up to count. */
static void expect_counts(int count)
{
    const json_t *reading = NULL;
    size_t number = 0;

    json_array_foreach (capture->messages[HF_NCD_READING], number, reading) {
        const json_t *counts = json_object_get(json_object_get(reading, "sensor_data"), "counts");
        if (counts == NULL || json_number_value(counts) != (double)number)
            ck_abort_msg("reading %zu is %s", number, json_dumps(reading, JSON_COMPACT));
    }
    ck_assert_int_eq(hf_capture_count(capture, HF_NCD_READING), count);
}

static uint64_t bad_frames(void)
{
    return hf_ncd_counters(capture->decoder).bad_frames;
}

static size_t below(uint64_t *seed, size_t limit)
{
    return (size_t)(hf_random_next(seed) % limit);
}

/* Any damage that the checksum can see, or that shows in what follows. */
static void put_damaged_frame(uint64_t *seed, bool escaped)
{
    const size_t start = wire.size;

    hf_modem_count_frame(&wire, (uint32_t)hf_random_next(seed), 0x7E007E00, escaped);
    const size_t size = wire.size - start;
    switch (below(seed, 4)) {
    case 0:
        wire.size = start + 1 + below(seed, size - 1);
        break;
    case 1:
        wire.data[start + 1] = (uint8_t)(1 + below(seed, 255));
        break;
    case 2:
        wire.data[start + 2] = (uint8_t)(0x80 + below(seed, 0x80));
        break;
    default:
        *(uint8_t *)memchr(wire.data + start, 0xFE, size) ^= (uint8_t)(1 + below(seed, 15));
    }
}

/* With this many, dozens of damaged frames get a checksum that fits by chance. */
START_TEST(damage_costs_no_good_frame_and_makes_no_false_reading)
{
    const bool escaped = _i % 2 == 1;
    const int count = 20000;
    uint64_t seed = (uint64_t)_i;
    uint64_t damaged = 0;

    for (int number = 0; number < count; number++) {
        if (below(&seed, 2) == 0) {
            put_damaged_frame(&seed, escaped);
            damaged++;
        }
        hf_modem_count_frame(&wire, (uint32_t)hf_random_next(&seed), (uint32_t)number, escaped);
    }
    for (size_t at = 0, size = 0; at < wire.size; at += size) {
        size = 1 + below(&seed, _i < 4 ? 8 : 6000);
        size = HF_MIN(size, wire.size - at);
        hf_capture_feed(capture, (struct hf_bytes){wire.data + at, size});
    }
    hf_capture_wait(capture, HF_NCD_QUIET_MS);
    expect_counts(count);
    ck_assert_uint_eq(bad_frames(), damaged);
}
END_TEST

START_TEST(noise_between_frames_costs_none)
{
    uint64_t seed = (uint64_t)_i;

    for (uint32_t number = 0; number < 5000; number++) {
        for (size_t left = below(&seed, 40); left > 0; left--)
            hf_buffer_put_uint(&wire, (uint64_t[]){0x7E, 0, hf_random_next(&seed)}[below(&seed, 3)],
                               1);
        hf_modem_count_frame(&wire, 1, number, _i % 2 == 1);
    }
    send_wire();
    hf_capture_wait(capture, HF_NCD_QUIET_MS);
    expect_counts(5000);
}
END_TEST

START_TEST(a_corrupt_length_holds_good_frames_only_until_the_line_is_quiet)
{
    hf_put_hex(&wire, "7E 01 F0 90 00 13 A2 00");
    hf_modem_count_frame(&wire, 1, 0, false);
    hf_modem_count_frame(&wire, 1, 1, false);
    send_wire();
    hf_capture_wait(capture, HF_NCD_QUIET_MS);
    expect_counts(2);
    ck_assert_uint_eq(bad_frames(), 1);
}
END_TEST

START_TEST(a_frame_survives_any_pause_at_any_byte)
{
    hf_modem_count_frame(&wire, 0x7E000511, 0, _i == 1);
    for (size_t at = 0; at < wire.size; at++) {
        hf_capture_feed(capture, (struct hf_bytes){wire.data + at, 1});
        hf_capture_wait(capture, 3600000);
    }
    expect_counts(1);
    ck_assert_uint_eq(bad_frames(), 0);
}
END_TEST

START_TEST(a_frame_inside_a_payload_stays_data)
{
    struct hf_buffer payload = {0};

    hf_put_hex(&payload, "7F 00 01 03FF 01 03F2 00");
    hf_modem_count_frame(&payload, 2, 7, false);
    hf_modem_frame(&wire, 1, hf_buffer_bytes(&payload), false);
    hf_modem_frame(&wire, 1, hf_buffer_bytes(&payload), false);
    send_wire();
    hf_capture_wait(capture, HF_NCD_QUIET_MS);
    ck_assert_int_eq(hf_capture_count(capture, HF_NCD_READING), 2);
    ck_assert_ptr_nonnull(strstr((const char *)capture->text.data, "\"data\":[126,0,25,144,"));
    ck_assert_uint_eq(bad_frames(), 0);
    hf_buffer_free(&payload);
}
END_TEST

START_TEST(the_mode_may_change_with_any_packet)
{
    uint64_t seed = 1;

    for (uint32_t number = 0; number < 5000; number++)
        hf_modem_count_frame(&wire, 0x7D7E1113, number, below(&seed, 2) == 0);
    send_wire();
    hf_capture_wait(capture, HF_NCD_QUIET_MS);
    expect_counts(5000);
    ck_assert_uint_eq(bad_frames(), 0);
}
END_TEST

START_TEST(every_length_works_in_both_modes)
{
    uint8_t payload[256] = {0x7F, 0, 1, 3, 0xFF, 0, 0, 35};

    for (size_t size = 13; size <= sizeof payload; size++) {
        payload[12] = (uint8_t)(size - 13);
        hf_modem_frame(&wire, 1, (struct hf_bytes){payload, size}, (size + (size_t)_i) % 2 == 0);
    }
    send_wire();
    hf_capture_wait(capture, HF_NCD_QUIET_MS);
    expect_counts(sizeof payload - 12);
}
END_TEST

START_TEST(a_forced_mode_reads_only_its_own_frames)
{
    hf_capture_free(capture);
    capture = hf_capture_new((struct hf_capture_options){.mode = (enum hf_xbee_mode)_i});
    hf_modem_count_frame(&wire, 1, 9, _i != HF_XBEE_ESCAPED);
    wire.data[wire.size - 2] = 0x7E;
    hf_modem_count_frame(&wire, 1, 0, _i == HF_XBEE_ESCAPED);
    hf_modem_count_frame(&wire, 0x7E, 9, _i != HF_XBEE_ESCAPED);
    send_wire();
    hf_ncd_end(capture->decoder, capture->now);
    expect_counts(1);
    ck_assert_uint_eq(bad_frames(), 2);
}
END_TEST

START_TEST(half_a_frame_does_not_outlive_a_cut)
{
    hf_modem_count_frame(&wire, 1, 9, false);
    wire.size /= 2;
    send_wire();
    hf_ncd_cut(capture->decoder, capture->now);
    ck_assert_str_eq(capture->fault.text, "the frame is cut short");
    hf_modem_count_frame(&wire, 1, 0, false);
    send_wire();
    expect_counts(1);
}
END_TEST

START_TEST(other_frame_types_are_passed_over)
{
    hf_capture_frame(capture, "8A 55");
    hf_capture_frame(capture, "8B 01 FFFE 00 00 00");
    hf_capture_frame(capture, "88 01 4442 00 28");
    hf_capture_frame(capture, "F3 01 02");
    hf_capture_frame(capture, "91 0013A20000000001 FFFE E6E6 0094 C105 01 0013A20000000002");
    hf_capture_frame(capture,
                     "91 0013A20000000001 FFFE E8E8 0011 C105 01 7F000103FF01002300 00000000");
    expect_counts(1);
    ck_assert_int_eq(hf_capture_count(capture, HF_NCD_FOREIGN), 0);
    ck_assert_uint_eq(hf_ncd_counters(capture->decoder).frames, 6);
    ck_assert_uint_eq(bad_frames(), 0);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("ncd_xbee");
    TCase *tcase = hf_test_case(suite, "xbee");

    tcase_add_checked_fixture(tcase, set_up, tear_down);
    tcase_add_loop_test(tcase, damage_costs_no_good_frame_and_makes_no_false_reading, 0, 8);
    tcase_add_loop_test(tcase, noise_between_frames_costs_none, 0, 4);
    tcase_add_test(tcase, a_corrupt_length_holds_good_frames_only_until_the_line_is_quiet);
    tcase_add_loop_test(tcase, a_frame_survives_any_pause_at_any_byte, 0, 2);
    tcase_add_test(tcase, a_frame_inside_a_payload_stays_data);
    tcase_add_test(tcase, the_mode_may_change_with_any_packet);
    tcase_add_loop_test(tcase, every_length_works_in_both_modes, 0, 2);
    tcase_add_loop_test(tcase, a_forced_mode_reads_only_its_own_frames, HF_XBEE_PLAIN,
                        HF_XBEE_ESCAPED + 1);
    tcase_add_test(tcase, half_a_frame_does_not_outlive_a_cut);
    tcase_add_test(tcase, other_frame_types_are_passed_over);
    return suite;
}
