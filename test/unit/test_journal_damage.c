/* Every kind of harm to every kind of file, and what healing itself must survive. */
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "holdfast/random.h"
#include "support/disk.h"
#include "support/harm.h"
#include "support/process.h"
#include "support/rig.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "support/wait.h"

#define IN_TABLES 12000
#define IN_LOG 150
#define DELIVERED 500
#define OTHERS 100
#define QUEUED (IN_TABLES + IN_LOG - DELIVERED)
/* The most readings in two blocks of a table, and in a page of a log and its neighbours. */
#define TWO_BLOCKS 500
#define A_PAGE 16

static struct hf_rig rig;

static bool is_damaged(void)
{
    bool damaged = false;

    ck_assert_ok(hf_journal_verify(rig.options.dir, &damaged, &rig.err), &rig.err);
    return damaged;
}

/* Records in tables at rest, in a flushed table and in the log, with states in the last two. */
static void prepare(void)
{
    rig.options.sync_ms = 100;
    rig.options.max_size = 4 * MIB;
    rig.options.patience_ms = HF_PATIENCE_MS;
    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, IN_TABLES);
    hf_rig_append(&rig, hf_rig_queue(&rig, "removed", HF_LANE_LOW), OTHERS);
    hf_journal_set_note(rig.journal, "a", "note", hf_bytes_of("old"));
    hf_rig_close(&rig);
    hf_rig_open(&rig);
    hf_rig_drain(&rig, rig.queue, DELIVERED);
    hf_journal_set_note(rig.journal, "a", "note", hf_bytes_of("new"));
    hf_rig_append(&rig, rig.queue, IN_LOG);
    hf_rig_close(&rig);
}

static void use_copy_of(const char *original)
{
    rig.options.dir = hf_path(hf_scratch_dir("copy"), "holdfast");
    hf_must_run(HF_ARGS("cp", "-a", original, rig.options.dir));
}

/* Reads all, through any healing, and settles nothing. */
static void read_through(struct hf_queue *queue)
{
    struct hf_reader *reader = hf_reader_new(queue);
    struct hf_record record;
    enum hf_status status = HF_OK;

    for (uint64_t position = 0; status != HF_ENOTFOUND; position++)
        hf_assert_eventually((status = hf_reader_read(reader, &position, &record, &rig.err)) ==
                                 HF_OK ||
                             status == HF_ENOTFOUND);
    hf_reader_free(reader);
}

/* Checks that all that was queued is either delivered or counted, and returns the count. */
static uint64_t drain_and_count_loss(void)
{
    struct hf_queue *other = hf_rig_queue(&rig, "removed", HF_LANE_LOW);

    read_through(rig.queue);
    read_through(other);
    hf_assert_eventually(hf_rig_offer(&rig, rig.queue) == HF_OK);
    const struct hf_drained drained = hf_rig_drain(&rig, rig.queue, UINT64_MAX);
    const uint64_t others = hf_rig_drain(&rig, other, UINT64_MAX).count;
    const uint64_t lost = hf_rig_tally(&rig).by_fate[HF_FATE_DAMAGED];
    const uint64_t others_lost = hf_journal_tally(rig.journal, "removed").dropped;

    ck_assert_uint_eq(drained.count, drained.distinct);
    ck_assert_uint_eq(drained.count + lost, QUEUED + 1);
    ck_assert_uint_eq(others + others_lost, OTHERS);
    return lost + others_lost;
}

static void expect_new_note(void)
{
    struct hf_buffer value = {0};

    hf_journal_get_note(rig.journal, "a", "note", &value);
    ck_assert(hf_bytes_equal(hf_buffer_bytes(&value), hf_bytes_of("new")));
    hf_buffer_free(&value);
}

static void expect_sound_from_now_on(void)
{
    const unsigned rebuilt = hf_rig_logged("rebuilt");

    hf_rig_close(&rig);
    ck_assert_msg(!is_damaged(), "%s", rig.err.text);
    hf_rig_open(&rig);
    ck_assert_uint_eq(hf_rig_tally(&rig).queued, 0);
    hf_rig_close(&rig);
    ck_assert_uint_eq(hf_rig_logged("rebuilt"), rebuilt);
}

static void expect_set_aside(const char *pattern, enum hf_harm harm)
{
    const char *dir = hf_path(rig.options.dir, HF_JOURNAL_DAMAGED_DIR);

    hf_assert_eventually(hf_rig_stats(&rig).damaged_dir.text[0] != '\0');
    ck_assert_str_eq(hf_rig_stats(&rig).damaged_dir.text, dir);
    if (harm < HF_HARM_EMPTY)
        ck_assert_uint_ge(hf_count_files(dir, pattern), 1);
}

START_TEST(a_damaged_table_loses_only_its_bad_blocks)
{
    const enum hf_harm harm = (enum hf_harm)_i;

    prepare();
    hf_harm(hf_largest_file(rig.options.dir, "*.sst"), harm);
    ck_assert(is_damaged());
    hf_rig_open(&rig);
    const uint64_t lost = drain_and_count_loss();
    if (harm == HF_HARM_FLIP_NEAR_END || harm == HF_HARM_FLIP_LAST)
        ck_assert_uint_eq(lost, 0);
    else if (harm < HF_HARM_HALVE)
        ck_assert_uint_le(lost, TWO_BLOCKS);
    else
        ck_assert_uint_lt(lost, QUEUED / 2);
    expect_new_note();
    expect_set_aside("*.sst", harm);
    expect_sound_from_now_on();
}
END_TEST

START_TEST(a_damaged_log_loses_only_its_bad_writes)
{
    const enum hf_harm harm = (enum hf_harm)_i;

    prepare();
    hf_harm(hf_largest_file(rig.options.dir, "*.log"), harm);
    ck_assert(is_damaged());
    hf_rig_open(&rig);
    const uint64_t counted_at_once = hf_rig_tally(&rig).dropped;
    const uint64_t lost = drain_and_count_loss();
    ck_assert_uint_eq(counted_at_once, lost);
    ck_assert_uint_le(lost, harm < HF_HARM_ZERO_PAGE    ? 1
                            : harm == HF_HARM_ZERO_PAGE ? A_PAGE
                            : harm == HF_HARM_HALVE     ? IN_LOG / 2 + 2
                                                        : IN_LOG);
    expect_set_aside("*.log", harm);
    expect_sound_from_now_on();
}
END_TEST

static const char *const side_files[] = {"MANIFEST-*", "CURRENT", "OPTIONS-*", "IDENTITY", "LOCK",
                                         "LOG",        "FORMAT",  "BALLAST",   "STATES"};

START_TEST(damage_to_any_other_file_loses_nothing)
{
    prepare();
    const char *original = rig.options.dir;
    for (enum hf_harm harm = 0; harm < HF_HARM_COUNT; harm++) {
        use_copy_of(original);
        hf_harm(hf_largest_file(rig.options.dir, side_files[_i]), harm);
        hf_rig_open(&rig);
        ck_assert_msg(drain_and_count_loss() == 0, "%s, harm %d", side_files[_i], harm);
        expect_new_note();
        expect_sound_from_now_on();
    }
}
END_TEST

START_TEST(no_table_is_skipped_because_it_will_not_open)
{
    prepare();
    const char *original = rig.options.dir;
    for (size_t i = 0; i < hf_count_files(original, "*.sst"); i++) {
        use_copy_of(original);
        hf_harm(hf_nth_file(rig.options.dir, "*.sst", i), HF_HARM_FLIP_LAST);
        hf_rig_open(&rig);
        ck_assert_uint_eq(drain_and_count_loss(), 0);
        hf_rig_close(&rig);
    }
}
END_TEST

/* RocksDB takes each of these for an earlier, sound manifest, and would delete the later tables. */
START_TEST(a_manifest_cut_anywhere_loses_nothing)
{
    rig.options = (struct hf_journal_options){.sync_ms = 100, .max_size = 8 * MIB};
    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, 2000);
    hf_rig_close(&rig);
    const char *original = rig.options.dir;
    const size_t size = hf_file_size(hf_largest_file(original, "MANIFEST-*"));
    for (size_t cut = 1; cut < size; cut += size / 12) {
        use_copy_of(original);
        ck_assert_int_eq(truncate(hf_largest_file(rig.options.dir, "MANIFEST-*"), (off_t)cut), 0);
        hf_rig_open(&rig);
        ck_assert_uint_eq(hf_rig_drain(&rig, rig.queue, UINT64_MAX).count, 2000);
        hf_rig_close(&rig);
    }
}
END_TEST

START_TEST(a_torn_tail_is_no_damage)
{
    prepare();
    const char *spare = hf_path(rig.options.dir, "STATES");
    const char *kept = hf_path(hf_scratch_dir("kept"), "STATES");
    hf_must_run(HF_ARGS("cp", spare, kept));
    hf_rig_open(&rig);
    hf_rig_append(&rig, hf_rig_queue(&rig, "unsynced", HF_LANE_LOW), 20);
    hf_rig_close(&rig);
    hf_must_run(HF_ARGS("cp", kept, spare));
    hf_harm(hf_largest_file(rig.options.dir, "*.log"), HF_HARM_HALVE);

    ck_assert_msg(!is_damaged(), "%s", rig.err.text);
    hf_rig_open(&rig);
    ck_assert_uint_eq(drain_and_count_loss(), 0);
    ck_assert_str_eq(hf_rig_stats(&rig).damaged_dir.text, "");
    hf_rig_close(&rig);
}
END_TEST

/* Synced logs end in zeroes, and so does one whose last page of writes has been wiped. */
START_TEST(zeroes_ahead_of_a_log_are_no_damage_and_hide_none)
{
    rig.options.max_size = 8 * MIB;
    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, 1500);
    hf_rig_close(&rig);
    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, 100);
    ck_assert_ok(hf_journal_sync(rig.journal, &rig.err), &rig.err);
    /* A clean close cuts the zeroes off. */
    const char *copy = hf_path(hf_scratch_dir("copy"), "holdfast");
    const char *script = "until rm -rf $1 && cp -a $0 $1 && diff -r $0 $1; do :; done";
    hf_must_run(HF_ARGS("sh", "-c", script, rig.options.dir, copy));
    hf_rig_close(&rig);
    rig.options.dir = copy;
    const char *log = hf_largest_file(rig.options.dir, "*.log");
    ck_assert_uint_eq(hf_file_size(log), 64 * KIB);
    ck_assert_msg(!is_damaged(), "%s", rig.err.text);

    ck_assert(truncate(log, 20 * KIB) == 0 && truncate(log, 64 * KIB) == 0);
    hf_rig_open(&rig);
    const uint64_t lost = hf_rig_tally(&rig).dropped;
    ck_assert(lost > 0 && lost < 50);
    ck_assert_uint_eq(hf_rig_drain(&rig, rig.queue, UINT64_MAX).distinct, 1600 - lost);
    hf_rig_close(&rig);
}
END_TEST

START_TEST(records_outlive_both_copies_of_their_state)
{
    rig.options = (struct hf_journal_options){.sync_ms = 100};
    hf_rig_open(&rig);
    ck_assert_ok(hf_journal_sync(rig.journal, &rig.err), &rig.err);
    hf_rig_append(&rig, rig.queue, 100);
    hf_rig_close(&rig);
    const char *log = hf_largest_file(rig.options.dir, "*.log");
    char *bytes = hf_read_file(log);
    for (size_t at = 0, size = hf_file_size(log); at + 5 <= size; at++) {
        if (hf_bytes_equal((struct hf_bytes){(uint8_t *)bytes + at, 5}, hf_bytes_of("cloud")))
            hf_flip_byte(log, at);
    }
    free(bytes);
    hf_harm(hf_path(rig.options.dir, "STATES"), HF_HARM_DELETE);

    hf_rig_open(&rig);
    ck_assert_uint_eq(hf_rig_tally(&rig).accepted, 0);
    ck_assert_uint_eq(
        hf_rig_drain(&rig, hf_rig_queue(&rig, "recovered-1", HF_LANE_NORMAL), UINT64_MAX).count,
        99);
    hf_rig_close(&rig);
}
END_TEST

/* Nothing reads, so it is a compaction that meets it. */
START_TEST(damage_met_by_a_compaction_is_healed)
{
    prepare();
    hf_rig_open(&rig);
    /* The oldest, since the opening may be replacing the newer ones. */
    hf_harm(hf_nth_file(rig.options.dir, "*.sst", 0), HF_HARM_FLIP_MIDDLE);
    /* Runs of trash all through the queue, so that a sweep has to rewrite every table. */
    for (uint64_t position = DELIVERED; position < IN_TABLES; position++) {
        if (position % 500 < 100)
            hf_queue_settle(rig.queue, position, 0, HF_FATE_PURGED);
    }
    struct hf_queue *flood = hf_rig_queue(&rig, "flood", HF_LANE_NORMAL);
    for (struct hf_wait wait = hf_wait_begin(HF_PATIENCE_MS); hf_rig_logged("rebuilt") == 0;) {
        if (hf_rig_offer(&rig, rig.next % 2 == 0 ? flood : rig.queue) != HF_OK)
            ck_assert(hf_wait_more(&wait));
    }
    hf_assert_eventually(hf_rig_offer(&rig, flood) == HF_OK);
    const struct hf_tally tally = hf_rig_tally(&rig);
    ck_assert_uint_gt(tally.by_fate[HF_FATE_DAMAGED], 0);
    ck_assert_uint_eq(hf_rig_drain(&rig, rig.queue, UINT64_MAX).distinct, tally.queued);
    hf_rig_close(&rig);
}
END_TEST

/* RocksDB's threads do not survive a fork, so the parent opens nothing until the last child ends.
 */
START_TEST(healing_survives_being_killed)
{
    uint64_t seed = (uint64_t)_i;
    int status;

    rig.options = (struct hf_journal_options){hf_path(hf_scratch_dir("journal"), "holdfast"),
                                              .sync_ms = 100, .max_size = 4 * MIB};
    if (fork() == 0) {
        prepare();
        hf_harm(hf_largest_file(rig.options.dir, "*.sst"), HF_HARM_FLIP_LAST);
        hf_harm(hf_largest_file(rig.options.dir, "*.log"), HF_HARM_FLIP_MIDDLE);
        _exit(0);
    }
    ck_assert(wait(&status) > 0 && status == 0);
    for (int64_t life_us = 1000; true; life_us += hf_random_between(&seed, 0, life_us / 8)) {
        const pid_t child = fork();
        if (child == 0) {
            hf_rig_open(&rig);
            _exit(0);
        }
        usleep((useconds_t)life_us);
        kill(child, SIGKILL);
        ck_assert_int_eq(waitpid(child, &status, 0), child);
        if (status == 0)
            break;
        ck_assert_int_eq(WTERMSIG(status), SIGKILL);
    }
    rig.next = IN_TABLES + OTHERS + IN_LOG;
    hf_rig_open(&rig);
    ck_assert_uint_le(drain_and_count_loss(), 1);
    expect_new_note();
    expect_sound_from_now_on();
}
END_TEST

START_TEST(the_ballast_is_room_enough_to_heal)
{
    struct hf_disk disk;

    if (!hf_disk_make(&disk, HF_DISK_EXT4, 16 * MIB))
        return;
    rig.options.dir = hf_path(disk.dir, "holdfast");
    prepare();
    hf_harm(hf_largest_file(rig.options.dir, "*.sst"), HF_HARM_FLIP_LAST);
    hf_harm(hf_largest_file(rig.options.dir, "*.log"), HF_HARM_FLIP_MIDDLE);
    hf_disk_fill(&disk);
    hf_rig_open(&rig);
    ck_assert_uint_ge(hf_rig_drain(&rig, rig.queue, UINT64_MAX).count, QUEUED - 1);
    hf_rig_close(&rig);
    hf_disk_remove(&disk);
}
END_TEST

START_TEST(with_no_room_at_all_healing_waits_and_loses_nothing)
{
    struct hf_disk disk;

    if (!hf_disk_make(&disk, HF_DISK_TMPFS, 16 * MIB))
        return;
    rig.options.dir = hf_path(disk.dir, "holdfast");
    prepare();
    hf_harm(hf_path(rig.options.dir, "CURRENT"), HF_HARM_ZERO);
    hf_harm(hf_path(rig.options.dir, "BALLAST"), HF_HARM_DELETE);
    hf_harm(hf_path(rig.options.dir, "STATES"), HF_HARM_DELETE);
    hf_disk_fill(&disk);
    hf_rig_open(&rig);
    hf_rig_queue(&rig, "takes an id", HF_LANE_NORMAL);
    hf_journal_set_note(rig.journal, "takes", "an id", hf_bytes_of("too"));
    expect_new_note();
    ck_assert_uint_eq(hf_rig_tally(&rig).queued, QUEUED);
    ck_assert_int_eq(hf_rig_offer(&rig, rig.queue), HF_EFULL);
    hf_disk_unfill(&disk);
    hf_assert_eventually(hf_rig_stats(&rig).fault.text[0] == '\0');
    ck_assert_uint_eq(drain_and_count_loss(), 0);
    hf_rig_close(&rig);
    hf_rig_open(&rig);
    expect_new_note();
    hf_rig_close(&rig);
    hf_disk_remove(&disk);
}
END_TEST

START_TEST(what_is_set_aside_takes_no_room_from_the_cap)
{
    rig = (struct hf_rig){{.sync_ms = 100, .max_size = 2 * MIB}, .noise = 1000};
    hf_rig_open(&rig);
    hf_rig_fill(&rig);
    const uint64_t fitted = rig.next;
    hf_rig_close(&rig);
    for (size_t i = 0; i < hf_count_files(rig.options.dir, "*.sst"); i++)
        hf_harm(hf_nth_file(rig.options.dir, "*.sst", i), HF_HARM_ZERO);
    hf_rig_open(&rig);
    hf_assert_eventually(hf_rig_offer(&rig, rig.queue) == HF_OK);
    hf_rig_fill(&rig);
    ck_assert_uint_gt(rig.next, fitted * 3 / 2);
    hf_rig_close(&rig);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("journal damage");
    TCase *files = hf_test_case(suite, "files");
    TCase *healing = hf_test_case(suite, "healing");

    tcase_add_loop_test(files, a_damaged_table_loses_only_its_bad_blocks, 0, HF_HARM_COUNT);
    tcase_add_loop_test(files, a_damaged_log_loses_only_its_bad_writes, 0, HF_HARM_COUNT);
    hf_add_table_test(files, damage_to_any_other_file_loses_nothing, side_files);
    tcase_add_test(files, a_manifest_cut_anywhere_loses_nothing);
    tcase_add_test(files, no_table_is_skipped_because_it_will_not_open);
    tcase_add_test(files, a_torn_tail_is_no_damage);
    tcase_add_test(hf_test_case(suite, "runway"),
                   zeroes_ahead_of_a_log_are_no_damage_and_hide_none);
    tcase_add_test(files, records_outlive_both_copies_of_their_state);
    tcase_add_test(healing, damage_met_by_a_compaction_is_healed);
    tcase_add_loop_test(healing, healing_survives_being_killed, 0, 3);
    tcase_add_test(healing, the_ballast_is_room_enough_to_heal);
    tcase_add_test(healing, with_no_room_at_all_healing_waits_and_loses_nothing);
    tcase_add_test(healing, what_is_set_aside_takes_no_room_from_the_cap);
    return suite;
}
