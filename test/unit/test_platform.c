/* The send-on-exception examples, as shipped. `make bench` runs them with more frequent readings.
 */
#include <inttypes.h>
#include <stdio.h>

#include "support/platform.h"
#include "support/suite.h"

#define MINUTE_MS INT64_C(60000)
#define BEFORE_MS (10 * MINUTE_MS)
#define AFTER_MS (5 * MINUTE_MS)

static const struct {
    bool csv;
    int64_t period_ms;
    uint64_t core; /* Messages a period. */
    uint64_t extra;
} ways[] = {
    {false, 10 * MINUTE_MS, HF_PLATFORM_CORE_TAGS, HF_PLATFORM_TAGS - HF_PLATFORM_CORE_TAGS},
    {true, 5 * MINUTE_MS / 2, 1, 1},
};

START_TEST(the_extra_tags_go_only_around_the_trouble)
{
    const int64_t period_ms = ways[_i].period_ms;
    const struct hf_platform_report report = hf_platform_simulate(ways[_i].csv, period_ms);
    const int64_t first_ms = HF_TROUBLE_START_MS - BEFORE_MS;
    const int64_t last_trigger_ms = HF_TROUBLE_START_MS + HF_TROUBLE_MS - period_ms;
    const int64_t last_ms = last_trigger_ms + (AFTER_MS - 1) / period_ms * period_ms;

    printf("%s: %" PRIu64 " of %" PRIu64 " bytes sent, %.1f%% fewer\n",
           ways[_i].csv ? "CSV batches" : "one topic a tag", report.sent_bytes, report.all_bytes,
           100 - 100 * (double)report.sent_bytes / (double)report.all_bytes);
    ck_assert_uint_eq(report.core_messages, ways[_i].core * (uint64_t)(HF_PLATFORM_MS / period_ms));
    ck_assert_int_eq(report.first_extra_ms, first_ms);
    ck_assert_int_eq(report.last_extra_ms, last_ms);
    ck_assert_uint_eq(report.extra_messages,
                      ways[_i].extra * (uint64_t)((last_ms - first_ms) / period_ms + 1));
    ck_assert_uint_eq(report.late, 0);
    ck_assert_uint_eq(report.requests, ways[_i].csv ? (uint64_t)(HF_TROUBLE_MS / period_ms) : 0);
    ck_assert_uint_le(report.sent_bytes * 20, report.all_bytes);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("platform");

    hf_add_table_test(hf_test_case(suite, "three days"), the_extra_tags_go_only_around_the_trouble,
                      ways);
    return suite;
}
