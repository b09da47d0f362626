/* The journal on a disk that fills up. */
#include <string.h>
#include <sys/statvfs.h>

#include "support/disk.h"
#include "support/rig.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "support/wait.h"

#define DISK_SIZE (24 * MIB)

static const struct {
    enum hf_disk_kind kind;
    int64_t sync_ms;
} disk_cases[] = {{HF_DISK_TMPFS, 0}, {HF_DISK_EXT4, 20}};

static struct hf_disk disk;
static struct hf_rig rig;

static bool set_up(int row)
{
    if (!hf_disk_make(&disk, disk_cases[row].kind, DISK_SIZE))
        return false;
    rig = (struct hf_rig){.options = {.dir = hf_path(disk.dir, "journal"),
                                      .sync_ms = disk_cases[row].sync_ms,
                                      .patience_ms = HF_PATIENCE_MS},
                          .noise = 1000};
    return true;
}

static void tear_down(void)
{
    hf_rig_close(&rig);
    hf_disk_remove(&disk);
}

static uint64_t free_space(void)
{
    struct statvfs space;

    ck_assert_int_eq(statvfs(disk.dir, &space), 0);
    return (uint64_t)space.f_bavail * space.f_frsize;
}

/* A write that was reported as failed may have reached the disk, so there may be repeats. */
static void assert_rest_drains(uint64_t first)
{
    const struct hf_drained drained = hf_rig_drain(&rig, rig.queue, UINT64_MAX);

    ck_assert_uint_eq(drained.first, first);
    ck_assert_uint_ge(drained.distinct, rig.next - first);
    ck_assert_uint_eq(drained.last + 1 - first, drained.distinct);
    ck_assert_uint_eq(hf_rig_tally(&rig).dropped, 0);
}

static const uint64_t floors[] = {0, 8 * MIB};

START_TEST(the_journal_stops_at_the_floor_and_resumes_after_a_drain)
{
    if (!set_up(_i))
        return;
    rig.options.min_free = floors[_i];
    hf_rig_open(&rig);
    hf_rig_fill(&rig);
    ck_assert_ptr_nonnull(strstr(hf_rig_stats(&rig).fault.text, "journal_min_free"));
    ck_assert_uint_ge(free_space() + MIB, floors[_i]);
    ck_assert_uint_le(free_space(), floors[_i] + 8 * MIB);

    assert_rest_drains(0);
    hf_assert_eventually(hf_rig_offer(&rig, rig.queue) == HF_OK);
    tear_down();
}
END_TEST

START_TEST(dropping_keeps_accepting_at_the_floor)
{
    if (!set_up(_i))
        return;
    rig.options.min_free = floors[_i];
    rig.options.drop_oldest = true;
    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, 60000);
    ck_assert_uint_ge(hf_rig_tally(&rig).queued, 5000);
    tear_down();
}
END_TEST

START_TEST(a_disk_filled_by_another_refuses_drops_nothing_and_resumes)
{
    if (!set_up(_i))
        return;
    rig.options.min_free = 8 * MIB;
    rig.options.drop_oldest = true;
    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, 2000);
    /* A journal in use would rightly drop messages while the disk is only nearly full. */
    hf_rig_close(&rig);
    hf_rig_open(&rig);
    hf_disk_fill(&disk);
    hf_rig_fill(&rig);
    ck_assert_uint_eq(hf_rig_drain(&rig, rig.queue, 500).count, 500);

    hf_disk_unfill(&disk);
    hf_assert_eventually(hf_rig_offer(&rig, rig.queue) == HF_OK);
    hf_assert_eventually(hf_rig_logged("accepts messages again") == 1);
    ck_assert_uint_eq(hf_rig_logged("refusing messages"), 1);
    hf_rig_close(&rig);
    hf_rig_open(&rig);
    assert_rest_drains(500);
    tear_down();
}
END_TEST

START_TEST(a_backlog_on_a_full_disk_drains_and_so_makes_room)
{
    if (!set_up(_i))
        return;
    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, 10000);
    hf_rig_close(&rig);
    hf_disk_fill(&disk);

    hf_rig_open(&rig);
    assert_rest_drains(0);
    hf_assert_eventually(hf_rig_offer(&rig, rig.queue) == HF_OK);
    hf_rig_close(&rig);
    hf_rig_open(&rig);
    assert_rest_drains(10000);
    tear_down();
}
END_TEST

START_TEST(a_backlog_drains_even_when_the_ballast_was_taken)
{
    if (!set_up(_i))
        return;
    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, 3000);
    hf_rig_close(&rig);
    hf_write_file(hf_path(rig.options.dir, "BALLAST"), "%s", "");
    hf_disk_fill(&disk);

    hf_rig_open(&rig);
    ck_assert_int_eq(hf_rig_offer(&rig, rig.queue), HF_EFULL);
    assert_rest_drains(0);
    hf_disk_unfill(&disk);
    hf_assert_eventually(hf_rig_offer(&rig, rig.queue) == HF_OK);
    hf_rig_close(&rig);
    hf_rig_open(&rig);
    assert_rest_drains(3000);
    tear_down();
}
END_TEST

START_TEST(the_first_start_on_a_full_disk_waits_for_room)
{
    if (!set_up(_i))
        return;
    hf_disk_fill(&disk);
    hf_rig_open(&rig);
    ck_assert_int_eq(hf_rig_offer(&rig, rig.queue), HF_EFULL);
    ck_assert_uint_eq(hf_rig_drain(&rig, rig.queue, UINT64_MAX).count, 0);
    hf_disk_unfill(&disk);
    hf_assert_eventually(hf_rig_offer(&rig, rig.queue) == HF_OK);
    hf_rig_close(&rig);
    hf_rig_open(&rig);
    assert_rest_drains(0);
    ck_assert_uint_ge(hf_rig_stats(&rig).refused, 1);
    tear_down();
}
END_TEST

static atomic_bool stopping;
static _Atomic uint64_t accepted;

static void *keep_offering(void *unused)
{
    while (!stopping) {
        if (hf_rig_offer(&rig, rig.queue) != HF_OK)
            hf_sleep_ms(1);
        else if (++accepted % 50 == 0)
            hf_rig_drain(&rig, rig.queue, 49);
    }
    return unused;
}

START_TEST(a_disk_that_fills_in_the_middle_of_writes_loses_nothing)
{
    pthread_t thread;
    struct hf_error err;

    if (!set_up(_i))
        return;
    rig.noise = 0;
    hf_rig_open(&rig);
    ck_assert_ok(hf_thread_start(&thread, "offer", keep_offering, NULL, &err), &err);
    for (uint64_t round = 0; round < 3; round++) {
        const uint64_t goal = accepted + 2000 + round * 3000;
        hf_assert_eventually(accepted >= goal);
        hf_disk_fill(&disk);
        hf_assert_eventually((hf_disk_fill(&disk), hf_rig_stats(&rig).fault.text[0] != '\0'));
        hf_disk_unfill(&disk);
    }
    hf_assert_eventually(hf_rig_stats(&rig).fault.text[0] == '\0');
    stopping = true;
    pthread_join(thread, NULL);
    hf_rig_close(&rig);

    hf_rig_open(&rig);
    const struct hf_drained drained = hf_rig_drain(&rig, rig.queue, UINT64_MAX);
    ck_assert_uint_ge(drained.last + 1, rig.next);
    ck_assert_uint_eq(drained.last + 1 - drained.first, drained.distinct);
    ck_assert_uint_ge(hf_rig_tally(&rig).delivered, rig.next);
    ck_assert_uint_eq(hf_rig_tally(&rig).dropped, 0);
    tear_down();
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("journal disk");
    TCase *floor = hf_test_case(suite, "floor");
    TCase *full = hf_test_case(suite, "full");
    TCase *race = hf_test_case(suite, "race");

    hf_add_table_test(floor, the_journal_stops_at_the_floor_and_resumes_after_a_drain, disk_cases);
    hf_add_table_test(floor, dropping_keeps_accepting_at_the_floor, disk_cases);
    hf_add_table_test(full, a_disk_filled_by_another_refuses_drops_nothing_and_resumes, disk_cases);
    hf_add_table_test(full, a_backlog_on_a_full_disk_drains_and_so_makes_room, disk_cases);
    hf_add_table_test(full, a_backlog_drains_even_when_the_ballast_was_taken, disk_cases);
    hf_add_table_test(full, the_first_start_on_a_full_disk_waits_for_room, disk_cases);
    hf_add_table_test(race, a_disk_that_fills_in_the_middle_of_writes_loses_nothing, disk_cases);
    return suite;
}
