#include "holdfast/buffer.h"
#include "holdfast/clock.h"
#include "holdfast/log.h"
#include "holdfast/random.h"
#include "holdfast/ranges.h"
#include "holdfast/topic.h"
#include "support/suite.h"

static const struct {
    const char *pattern;
    const char *topic;
    bool matches;
} match_cases[] = {
    {"a/b", "a/b", true},    {"a/b", "a/bc", false},   {"a/b", "a", false},
    {"a/#", "a", true},      {"a/#", "a/", true},      {"a/#", "a/b/c", true},
    {"a/#", "ab", false},    {"a/+", "a/", true},      {"a/+", "a", false},
    {"a/+", "a/b/c", false}, {"+/+", "/x", true},      {"a/+/#", "a/b", true},
    {"#", "$SYS/x", false},  {"+/x", "$SYS/x", false}, {"$SYS/#", "$SYS/x", true},
};

START_TEST(patterns_match_as_subscriptions_do)
{
    const bool got =
        hf_topic_matches(hf_bytes_of(match_cases[_i].pattern), hf_bytes_of(match_cases[_i].topic));

    ck_assert_msg(got == match_cases[_i].matches, "%s against %s", match_cases[_i].pattern,
                  match_cases[_i].topic);
}
END_TEST

static const struct {
    const char *text;
    bool name;
    bool pattern;
} validity_cases[] = {
    {"a/b", true, true},        {"caf\xC3\xA9/\xF0\x9F\x94\x92", true, true},
    {"+/b/#", false, true},     {"", false, false},
    {"a#", false, false},       {"#/a", false, false},
    {"a+/b", false, false},     {"caf\xE9", false, false},
    {"a\nb", false, false},     {"\xC0\xAF", false, false},
    {"\xC2\x9B", false, false}, {"\xED\xA0\x80", false, false},
};

START_TEST(bad_topics_are_named)
{
    const struct hf_bytes text = hf_bytes_of(validity_cases[_i].text);

    ck_assert_int_eq(hf_topic_name_fault(text) == NULL, validity_cases[_i].name);
    ck_assert_int_eq(hf_topic_pattern_fault(text) == NULL, validity_cases[_i].pattern);
}
END_TEST

START_TEST(text_cannot_forge_a_log_line)
{
    char text[] = "caf\xC3\xA9\n\x1B[2J\xFF";

    hf_make_printable(text);
    ck_assert_str_eq(text, "caf\xC3\xA9??[2J?");
}
END_TEST

static const uint64_t integer_cases[] = {0, 127, 128, 268435455, UINT64_MAX};

START_TEST(integers_round_trip_and_a_short_read_fails)
{
    struct hf_buffer buffer = {0};

    hf_buffer_put_varint(&buffer, integer_cases[_i]);
    hf_buffer_put_uint(&buffer, integer_cases[_i], 8);
    struct hf_scanner scanner = {.rest = hf_buffer_bytes(&buffer)};
    ck_assert_uint_eq(hf_scan_varint(&scanner), integer_cases[_i]);
    ck_assert_uint_eq(hf_scan_uint(&scanner, 8), integer_cases[_i]);
    ck_assert(!scanner.failed);
    ck_assert_uint_eq(hf_scan_uint(&scanner, 1), 0);
    ck_assert(scanner.failed);
    hf_buffer_free(&buffer);
}
END_TEST

START_TEST(ranges_agree_with_a_bitmap)
{
    uint64_t seed = (uint64_t)_i;
    struct hf_ranges set = {0};
    bool bits[210] = {0};

    for (int step = 0; step < 60; step++) {
        const uint64_t begin = (uint64_t)hf_random_between(&seed, 0, 199);
        const uint64_t end = begin + (uint64_t)hf_random_between(&seed, 0, 8);
        uint64_t fresh = 0;
        uint64_t added = 0;
        for (uint64_t i = begin; i < end; i++) {
            fresh += !bits[i];
            bits[i] = true;
        }
        ck_assert(hf_ranges_add(&set, (struct hf_range){begin, end}, &added));
        ck_assert_uint_eq(added, fresh);
    }
    for (uint64_t i = 0; i < HF_COUNT(bits); i++)
        ck_assert_int_eq(hf_ranges_contain(&set, i), bits[i]);
    for (size_t i = 1; i < set.count; i++)
        ck_assert_uint_lt(set.items[i - 1].end, set.items[i].begin);
    hf_ranges_free(&set);
}
END_TEST

#define TODAY INT64_C(1800000000000)

static const struct {
    const char *name;
    struct hf_moment then;
    struct hf_moment now;
    int64_t age_ms;
} age_cases[] = {
    {"the clock is set during a boot", {5000, 5000, 1}, {TODAY, 9000, 1}, 4000},
    {"an earlier boot", {TODAY, 5000, 1}, {TODAY + 60000, 1000, 2}, 60000},
    {"an earlier boot that never had the time", {5000, 5000, 1}, {TODAY, 1000, 2}, 1000},
    {"this boot has no time yet", {TODAY, 5000, 1}, {1000, 1000, 2}, 0},
};

START_TEST(ages_survive_clock_steps)
{
    ck_assert_msg(hf_moment_age_ms(age_cases[_i].then, age_cases[_i].now) == age_cases[_i].age_ms,
                  "%s", age_cases[_i].name);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("base");
    TCase *tcase = hf_test_case(suite, "base");

    hf_add_table_test(tcase, patterns_match_as_subscriptions_do, match_cases);
    hf_add_table_test(tcase, bad_topics_are_named, validity_cases);
    tcase_add_test(tcase, text_cannot_forge_a_log_line);
    hf_add_table_test(tcase, integers_round_trip_and_a_short_read_fails, integer_cases);
    tcase_add_loop_test(tcase, ranges_agree_with_a_bitmap, 0, 10);
    hf_add_table_test(tcase, ages_survive_clock_steps, age_cases);
    return suite;
}
