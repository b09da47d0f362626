/* journal_max_size, under both policies. */
#include <string.h>

#include "support/rig.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "support/wait.h"

/* Watches the folder's size from a thread of its own. */
struct gauge {
    pthread_t thread;
    const char *dir;
    atomic_bool stopping;
    uint64_t peak;
};

static void *watch_size(void *argument)
{
    struct gauge *gauge = argument;

    for (; !gauge->stopping; hf_sleep_ms(1)) {
        /* Adding up takes time, and may catch both a file and what replaced it. */
        const uint64_t size = hf_dir_size(gauge->dir);
        const uint64_t again = hf_dir_size(gauge->dir);
        gauge->peak = HF_MAX(gauge->peak, HF_MIN(size, again));
    }
    return NULL;
}

static void start_gauge(struct gauge *gauge, struct hf_rig *rig)
{
    *gauge = (struct gauge){.dir = rig->options.dir};
    ck_assert_ok(hf_thread_start(&gauge->thread, "gauge", watch_size, gauge, &rig->err), &rig->err);
}

static uint64_t stop_gauge(struct gauge *gauge)
{
    gauge->stopping = true;
    pthread_join(gauge->thread, NULL);
    return gauge->peak;
}

static struct hf_rig capped_rig(uint64_t cap, size_t noise, bool drop_oldest)
{
    return (struct hf_rig){.options = {.sync_ms = 100,
                                       .max_size = cap,
                                       .drop_oldest = drop_oldest,
                                       .patience_ms = HF_PATIENCE_MS},
                           .noise = noise};
}

static const struct {
    uint64_t cap;
    size_t noise;
    uint64_t least_held;
} cap_cases[] = {
    {MIB, 0, 5000},           {MIB, 1000, 180},        {4 * MIB, 0, 60000},
    {4 * MIB, 100 * KIB, 20}, {32 * MIB, 1000, 20000},
};

START_TEST(a_full_journal_refuses_keeps_all_and_resumes)
{
    struct hf_rig rig = capped_rig(cap_cases[_i].cap, cap_cases[_i].noise, false);
    struct gauge gauge;

    hf_rig_open(&rig);
    start_gauge(&gauge, &rig);
    hf_rig_fill(&rig);
    const uint64_t held = rig.next;
    ck_assert_uint_ge(held, cap_cases[_i].least_held);
    ck_assert_int_eq(hf_rig_offer(&rig, rig.queue), HF_EFULL);
    ck_assert_ptr_nonnull(strstr(rig.err.text, "journal_max_size"));
    ck_assert_uint_le(hf_rig_stats(&rig).room, 4 * rig.noise);

    ck_assert_uint_eq(hf_rig_drain(&rig, rig.queue, held / 2).count, held / 2);
    hf_assert_eventually(hf_rig_offer(&rig, rig.queue) == HF_OK);
    ck_assert_uint_eq(hf_rig_drain(&rig, rig.queue, UINT64_MAX).count, held - held / 2 + 1);
    ck_assert_uint_le(stop_gauge(&gauge), cap_cases[_i].cap);
    ck_assert_uint_ge(hf_rig_logged("refusing"), 1);
    ck_assert_uint_le(hf_rig_logged("refusing"), 2);

    const uint64_t refused = hf_rig_stats(&rig).refused;
    ck_assert_uint_ge(refused, 2);
    hf_rig_close(&rig);
    hf_rig_open(&rig);
    ck_assert_uint_eq(hf_rig_stats(&rig).refused, refused);
    hf_rig_close(&rig);
}
END_TEST

START_TEST(dropping_keeps_the_newest_under_lasting_overload)
{
    struct hf_rig rig = capped_rig(cap_cases[_i].cap, cap_cases[_i].noise, true);
    const uint64_t least_held = cap_cases[_i].least_held;
    struct gauge gauge;

    hf_rig_open(&rig);
    start_gauge(&gauge, &rig);
    hf_rig_append(&rig, rig.queue, 4 * least_held);
    ck_assert_uint_le(stop_gauge(&gauge), cap_cases[_i].cap);
    hf_rig_close(&rig);

    hf_rig_open(&rig);
    const struct hf_drained drained = hf_rig_drain(&rig, rig.queue, UINT64_MAX);
    ck_assert_uint_ge(drained.count, least_held / 2);
    ck_assert_uint_eq(drained.first + drained.count, rig.next);
    ck_assert_uint_eq(hf_rig_tally(&rig).by_fate[HF_FATE_JOURNAL_FULL], drained.first);
    ck_assert_uint_eq(hf_rig_tally(&rig).dropped, drained.first);
    ck_assert_uint_eq(hf_rig_logged("dropping the oldest"), 1);
    hf_rig_close(&rig);
}
END_TEST

START_TEST(the_cap_holds_with_many_queues)
{
    struct hf_rig rig = capped_rig(2 * MIB, 500, true);
    struct hf_queue *queues[12];
    struct gauge gauge;

    hf_rig_open(&rig);
    for (size_t i = 0; i < HF_COUNT(queues); i++)
        queues[i] = hf_rig_queue(&rig, (char[]){(char)('a' + i), '\0'}, HF_LANE_NORMAL);
    start_gauge(&gauge, &rig);
    while (rig.next < 10000)
        hf_rig_append(&rig, queues[rig.next % HF_COUNT(queues)], 1);
    ck_assert_uint_le(stop_gauge(&gauge), 2 * MIB);
    for (size_t i = 0; i < HF_COUNT(queues); i++)
        ck_assert_uint_ge(hf_rig_drain(&rig, queues[i], UINT64_MAX).count, 50);
    hf_rig_close(&rig);
}
END_TEST

static uint64_t dropped_of(const struct hf_rig *rig, const char *connection)
{
    return hf_journal_tally(rig->journal, connection).dropped;
}

START_TEST(the_lowest_priority_goes_first_and_then_the_oldest_of_any_connection)
{
    struct hf_rig rig = capped_rig(8 * MIB, 1000, true);

    hf_rig_open(&rig);
    hf_rig_append(&rig, hf_rig_queue(&rig, "high", HF_LANE_HIGH), 500);
    hf_rig_append(&rig, hf_rig_queue(&rig, "old", HF_LANE_NORMAL), 1500);
    hf_rig_append(&rig, hf_rig_queue(&rig, "low", HF_LANE_LOW), 1500);

    while (dropped_of(&rig, "old") == 0)
        hf_rig_append(&rig, rig.queue, 1);
    ck_assert_uint_eq(dropped_of(&rig, "low"), 1500);
    while (dropped_of(&rig, "cloud") == 0)
        hf_rig_append(&rig, rig.queue, 1);
    ck_assert_uint_eq(dropped_of(&rig, "old"), 1500);
    ck_assert_uint_eq(dropped_of(&rig, "high"), 0);
    hf_rig_close(&rig);
}
END_TEST

START_TEST(a_message_too_large_for_the_cap_is_refused_alone)
{
    struct hf_rig rig = capped_rig(2 * MIB, 0, _i == 1);

    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, 100);
    rig.noise = 3 * MIB;
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(hf_rig_offer(&rig, rig.queue), HF_EFULL);
    ck_assert_uint_eq(hf_rig_logged("more than the journal can take"), 1);
    rig.noise = 0;
    hf_rig_append(&rig, rig.queue, 1);
    ck_assert_uint_eq(hf_rig_tally(&rig).queued, 101);
    ck_assert_uint_eq(hf_rig_stats(&rig).refused, 3);
    hf_rig_close(&rig);
}
END_TEST

START_TEST(the_largest_message_that_fits_pushes_out_the_rest)
{
    struct hf_rig rig = capped_rig(4 * MIB, 1000, true);
    struct gauge gauge;

    hf_rig_open(&rig);
    start_gauge(&gauge, &rig);
    for (int round = 0; round < 3; round++) {
        rig.noise = 1000;
        hf_rig_append(&rig, rig.queue, 2000);
        rig.noise = 1000 * KIB;
        hf_rig_append(&rig, rig.queue, 2);
    }
    ck_assert_uint_le(stop_gauge(&gauge), 4 * MIB);
    hf_rig_close(&rig);
}
END_TEST

START_TEST(a_message_too_large_for_the_room_left_does_not_stop_small_ones)
{
    struct hf_rig rig = capped_rig(8 * MIB, 1000, false);

    rig.options.patience_ms = 24 * INT64_C(3600000);
    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, 4000);
    rig.noise = 2 * MIB;
    ck_assert_int_eq(hf_rig_offer(&rig, rig.queue), HF_EFULL);
    ck_assert_ptr_nonnull(strstr(hf_rig_stats(&rig).fault.text, "journal_max_size"));
    rig.noise = 1000;
    hf_rig_append(&rig, rig.queue, 100);
    hf_rig_close(&rig);
}
END_TEST

START_TEST(a_message_can_be_parked_in_a_full_journal)
{
    struct hf_rig rig = capped_rig(MIB, 1000, false);
    const struct hf_record record = {.message.topic = hf_bytes_of("t"), .send_qos = 1};

    hf_rig_open(&rig);
    hf_rig_fill(&rig);
    const struct hf_append park = {hf_rig_queue(&rig, "cloud", HF_LANE_PARKED), &record, rig.queue,
                                   0};
    ck_assert_ok(hf_journal_append(rig.journal, &park, 1, true, &rig.err), &rig.err);
    ck_assert_uint_eq(hf_rig_tally(&rig).parked, 1);
    hf_rig_close(&rig);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("journal cap");
    TCase *refuse = hf_test_case(suite, "refuse");
    TCase *drop = hf_test_case(suite, "drop");

    hf_add_table_test(refuse, a_full_journal_refuses_keeps_all_and_resumes, cap_cases);
    tcase_add_loop_test(refuse, a_message_too_large_for_the_cap_is_refused_alone, 0, 2);
    tcase_add_test(refuse, a_message_too_large_for_the_room_left_does_not_stop_small_ones);
    tcase_add_test(refuse, a_message_can_be_parked_in_a_full_journal);
    hf_add_table_test(drop, dropping_keeps_the_newest_under_lasting_overload, cap_cases);
    tcase_add_test(drop, the_cap_holds_with_many_queues);
    tcase_add_test(drop, the_lowest_priority_goes_first_and_then_the_oldest_of_any_connection);
    tcase_add_test(drop, the_largest_message_that_fits_pushes_out_the_rest);
    return suite;
}
