/* The names that a gateway gives its messages, on a real journal. */
#include "holdfast/series.h"
#include "support/scratch.h"
#include "support/suite.h"

static struct hf_journal *journal;
static struct hf_error err;

static void begin(void)
{
    const struct hf_journal_options options = {.dir = hf_scratch_dir("series"), .sync_ms = 1000};

    ck_assert_ok(hf_journal_open(&options, NULL, &journal, &err), &err);
}

static void end(void)
{
    hf_journal_close(journal);
}

static uint64_t append_one(void)
{
    struct hf_append append = {.record = &(struct hf_record){.message.topic = hf_bytes_of("t")}};

    ck_assert_ok(hf_journal_queue(journal, "c", HF_LANE_NORMAL, &append.queue, &err), &err);
    ck_assert_ok(hf_journal_append(journal, &append, 1, false, &err), &err);
    return hf_queue_tail(append.queue) - 1;
}

START_TEST(a_name_outlasts_its_run_and_new_positions_get_a_new_series)
{
    uint64_t before = 0;

    for (int run = 0; run < 2 * HF_SERIES_KEPT; run++) {
        struct hf_series series;

        hf_series_init(&series, journal, "c");
        const uint64_t position = append_one();
        const uint64_t own = hf_series_of(&series, HF_LANE_NORMAL, position);

        ck_assert(own != 0 && own != before);
        if (run > 0)
            ck_assert_uint_eq(hf_series_of(&series, HF_LANE_NORMAL, position - 1), before);
        ck_assert_uint_eq(hf_series_of(&series, HF_LANE_NORMAL, append_one()), own);
        hf_series_save(&series);
        before = own;
    }
}
END_TEST

START_TEST(a_note_that_outlived_its_records_names_no_others)
{
    struct hf_series series;
    /* No span of high priority, and one of normal: series 9, to position 2. */
    const uint8_t note[] = {0, 1, 0, 0, 0, 0, 0, 0, 0, 9, 2, 0};

    ck_assert(hf_journal_set_note(journal, "pack:", "c", (struct hf_bytes){note, sizeof note}));
    hf_series_init(&series, journal, "c");
    append_one();
    ck_assert_uint_ne(hf_series_of(&series, HF_LANE_NORMAL, append_one()), 9);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("pack series");
    TCase *tcase = hf_test_case(suite, "series");

    tcase_add_checked_fixture(tcase, begin, end);
    tcase_add_test(tcase, a_name_outlasts_its_run_and_new_positions_get_a_new_series);
    tcase_add_test(tcase, a_note_that_outlived_its_records_names_no_others);
    return suite;
}
