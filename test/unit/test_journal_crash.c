/* Kills, power cuts, and records that the disk no longer has. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "holdfast/random.h"
#include "journal/format.h"
#include "journal/store.h"
#include "support/disk.h"
#include "support/rig.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "support/wait.h"

#define NOISE 200

/* What the writing process has been promised, in memory that it shares with the test. */
struct progress {
    _Atomic uint64_t accepted;
    _Atomic uint64_t delivered;
};

static struct progress *progress;

static void share_progress(void)
{
    progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(progress, MAP_FAILED);
}

/* RocksDB's threads do not survive a fork, so each use of the journal gets a process. */
static pid_t spawn(void (*run)(struct hf_rig *), struct hf_rig *rig)
{
    const pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        hf_rig_open(rig);
        run(rig);
        _exit(0);
    }
    return child;
}

static void kill_and_reap(pid_t child)
{
    int status;

    kill(child, SIGKILL);
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_msg(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL, "the writer ended by itself");
}

static void run_to_end(void (*run)(struct hf_rig *), struct hf_rig *rig)
{
    int status;

    ck_assert_int_gt(waitpid(spawn(run, rig), &status, 0), 0);
    ck_assert_int_eq(status, 0);
}

static void park_newest(struct hf_rig *rig, struct hf_reader *reader)
{
    struct hf_record record;
    struct hf_append park = {hf_rig_queue(rig, "cloud", HF_LANE_PARKED), &record, rig->queue,
                             hf_queue_tail(rig->queue) - 1};

    ck_assert_ok(hf_reader_read(reader, &park.source_position, &record, &rig->err), &rig->err);
    ck_assert_ok(hf_journal_append(rig->journal, &park, 1, false, &rig->err), &rig->err);
}

static void work_forever(struct hf_rig *rig)
{
    struct hf_reader *reader = hf_reader_new(rig->queue);

    for (rig->next = hf_queue_tail(rig->queue);;) {
        hf_rig_append(rig, rig->queue, 1);
        progress->accepted = rig->next;
        if (rig->next % 50 == 0)
            park_newest(rig, reader);
        if (rig->next % 100 == 0) {
            progress->delivered += 90;
            hf_rig_drain(rig, rig->queue, 90);
        }
    }
}

/* Every message is in exactly one place, and the counters say what reading finds. */
static void audit(struct hf_rig *rig)
{
    const struct hf_tally tally = hf_rig_tally(rig);
    const uint64_t queued = hf_rig_drain(rig, rig->queue, UINT64_MAX).distinct;
    const uint64_t bytes_parked = hf_rig_tally(rig).bytes;
    const struct hf_drained parked =
        hf_rig_drain(rig, hf_rig_queue(rig, "cloud", HF_LANE_PARKED), UINT64_MAX);

    ck_assert_uint_ge(tally.accepted, progress->accepted);
    ck_assert_uint_eq(tally.accepted, hf_queue_tail(rig->queue));
    ck_assert_uint_le(tally.delivered, progress->delivered);
    ck_assert_uint_eq(tally.queued, queued);
    ck_assert_uint_eq(tally.parked, parked.distinct);
    ck_assert_uint_eq(hf_rig_tally(rig).dropped, 0);
    /* All of the messages have one size. */
    ck_assert_uint_eq(tally.bytes * tally.parked, bytes_parked * (tally.queued + tally.parked));
}

static void audit_untouched(const struct hf_rig *rig)
{
    struct hf_rig auditor = *rig;

    auditor.options.read_only = true;
    run_to_end(audit, &auditor);
}

static pid_t work_a_while(struct hf_rig *rig, uint64_t *random)
{
    const pid_t writer = spawn(work_forever, rig);
    const uint64_t goal = progress->accepted + 200;

    hf_assert_eventually(progress->accepted >= goal);
    hf_sleep_ms(hf_random_between(random, 0, 600));
    return writer;
}

static const int64_t sync_modes[] = {0, 100};

START_TEST(a_kill_loses_nothing_and_miscounts_nothing)
{
    struct hf_rig rig = {.options = {.dir = hf_scratch_dir("journal"),
                                     .sync_ms = sync_modes[_i],
                                     .patience_ms = HF_PATIENCE_MS},
                         .noise = NOISE};
    uint64_t random = 1;

    for (int round = 0; round < 6; round++) {
        kill_and_reap(work_a_while(&rig, &random));
        audit_untouched(&rig);
        /* And in the middle of recovering. */
        const pid_t starter = spawn(work_forever, &rig);
        hf_sleep_ms(hf_random_between(&random, 0, 20));
        kill_and_reap(starter);
    }
    run_to_end(audit, &rig);
}
END_TEST

START_TEST(a_power_cut_loses_nothing_acknowledged)
{
    struct hf_disk disk;
    uint64_t random = 2;

    if (!hf_disk_make(&disk, HF_DISK_EXT4, 64 * MIB))
        return;
    struct hf_rig rig = {
        .options = {.dir = hf_path(disk.dir, "a/journal"), .patience_ms = HF_PATIENCE_MS},
        .noise = NOISE};
    for (int round = 0; round < 6; round++) {
        hf_disk_cut_power(&disk, work_a_while(&rig, &random));
        audit_untouched(&rig);
    }
    hf_disk_remove(&disk);
}
END_TEST

static void append_and_rest(struct hf_rig *rig)
{
    /* A new queue is saved by itself, which would sync the messages too. */
    ck_assert_ok(hf_journal_sync(rig->journal, &rig->err), &rig->err);
    hf_rig_append(rig, rig->queue, 100);
    progress->delivered = hf_rig_drain(rig, rig->queue, progress->delivered).count;
    progress->accepted = rig->next;
    pause();
}

static const struct {
    const char *name;
    int64_t sync_ms;
    uint64_t delivered;
    uint64_t survivors;
} interval_cases[] = {
    {"the interval has passed", 100, 0, 100},
    {"settling is synced whatever the interval", 3600000, 40, 100},
    {"the control: what was not synced is lost", 3600000, 0, 0},
};

START_TEST(a_power_cut_keeps_what_the_background_has_synced)
{
    struct hf_disk disk;

    if (!hf_disk_make(&disk, HF_DISK_EXT4, 16 * MIB))
        return;
    struct hf_rig rig = {
        .options = {.dir = hf_path(disk.dir, "journal"), .sync_ms = interval_cases[_i].sync_ms}};
    progress->delivered = interval_cases[_i].delivered;
    const pid_t writer = spawn(append_and_rest, &rig);
    hf_assert_eventually(progress->accepted == 100);
    hf_sleep_ms(2000); /* The promise is one of time. */
    hf_disk_cut_power(&disk, writer);

    hf_rig_open(&rig);
    const struct hf_tally tally = hf_rig_tally(&rig);
    ck_assert_msg(tally.accepted == interval_cases[_i].survivors &&
                      tally.delivered == interval_cases[_i].delivered,
                  "%s", interval_cases[_i].name);
    hf_rig_close(&rig);
    hf_disk_remove(&disk);
}
END_TEST

static bool nothing_is_trash(void *context, struct hf_key key)
{
    (void)context, (void)key;
    return false;
}

/* Writes into a closed journal behind its back. */
static void overwrite(struct hf_rig *rig, struct hf_key key, struct hf_bytes value)
{
    const struct hf_store_options options = {rig->options.dir, true, MIB, nothing_is_trash, NULL};
    struct hf_store *store = NULL;

    ck_assert_ok(hf_store_open(&options, &store, &rig->err), &rig->err);
    hf_store_put(store, key, value, (struct hf_bytes){0});
    ck_assert_ok(hf_store_commit(store, false, &rig->err), &rig->err);
    hf_store_close(store);
}

static void overwrite_state(struct hf_rig *rig, uint32_t id, enum hf_lane lane,
                            const struct hf_queue_state *state)
{
    struct hf_buffer value = {0};

    hf_encode_queue(&value, (struct hf_queue_name){hf_bytes_of("cloud"), lane, {0}}, state);
    overwrite(rig, (struct hf_key){HF_KEY_QUEUE, id, 0}, hf_buffer_bytes(&value));
    hf_buffer_free(&value);
}

static const uint64_t gap_sizes[] = {1, 5000};

START_TEST(missing_and_garbled_records_are_counted_and_passed)
{
    struct hf_rig rig = {.options.sync_ms = 100};

    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, 100);
    hf_rig_close(&rig);
    overwrite(&rig, (struct hf_key){HF_KEY_RECORD, 1, 7}, hf_bytes_of("junk"));
    overwrite_state(&rig, 1, HF_LANE_NORMAL, &(struct hf_queue_state){.tail = 100 + gap_sizes[_i]});

    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, 10);
    ck_assert_uint_eq(hf_rig_drain(&rig, rig.queue, UINT64_MAX).distinct, 109);
    ck_assert_uint_eq(hf_rig_tally(&rig).by_fate[HF_FATE_DAMAGED], 1 + gap_sizes[_i]);
    ck_assert_uint_eq(hf_rig_tally(&rig).queued, 0);
    ck_assert_uint_eq(hf_rig_logged("damaged"), 1);
    hf_rig_close(&rig);
}
END_TEST

START_TEST(fates_lanes_and_keys_of_a_later_version_are_carried_along)
{
    struct hf_rig rig = {0};
    struct hf_range settled = {0, 3};
    struct hf_queue_state state = {.tail = 3, .settled = {&settled, 1, 1}};

    hf_rig_open(&rig);
    hf_rig_close(&rig);
    state.fates[HF_FATE_SLOTS - 1] = 3;
    overwrite_state(&rig, 1, HF_LANE_NORMAL, &state);
    overwrite_state(&rig, 2, HF_LANE_HELD + 1, &(struct hf_queue_state){0});
    overwrite(&rig, (struct hf_key){HF_KEY_QUEUE + 1, 1, 0}, hf_bytes_of("new"));

    for (int start = 0; start < 2; start++) {
        hf_rig_open(&rig);
        hf_rig_append(&rig, rig.queue, 1);
        ck_assert_uint_eq(hf_rig_tally(&rig).dropped, 3);
        ck_assert_ptr_null(hf_journal_next_queue(rig.journal, rig.queue));
        hf_rig_close(&rig);
    }
}
END_TEST

START_TEST(the_stored_form_of_a_record_is_fixed_and_no_cut_of_it_decodes)
{
    static const uint8_t want[] = {0x39, 0, 0, 0, 0, 0, 0, 0,   1, 0,   0, 0,
                                   2,    3, 4, 5, 6, 7, 1, 'r', 1, 'p', 1, 't'};
    struct hf_record record = {{hf_bytes_of("t"), {0}, hf_bytes_of("p"), 1, true},
                               {1, 13},
                               {9, 5, 2},
                               2,
                               .reason = hf_bytes_of("r")};
    struct hf_source source = {6, 7};
    struct hf_buffer head = {0};

    hf_encode_record_head(&head, 10, &record, source);
    ck_assert(hf_bytes_equal(hf_buffer_bytes(&head), (struct hf_bytes){want, sizeof want}));
    for (size_t size = 0; size < sizeof want; size++)
        ck_assert(!hf_decode_record((struct hf_bytes){want, size}, 10, &record, &source));
    hf_buffer_free(&head);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("journal crash");
    TCase *crash = hf_test_case(suite, "crash");
    TCase *format = hf_test_case(suite, "format");

    tcase_add_checked_fixture(crash, share_progress, NULL);
    hf_add_table_test(crash, a_kill_loses_nothing_and_miscounts_nothing, sync_modes);
    tcase_add_test(crash, a_power_cut_loses_nothing_acknowledged);
    hf_add_table_test(crash, a_power_cut_keeps_what_the_background_has_synced, interval_cases);
    hf_add_table_test(format, missing_and_garbled_records_are_counted_and_passed, gap_sizes);
    tcase_add_test(format, fates_lanes_and_keys_of_a_later_version_are_carried_along);
    tcase_add_test(format, the_stored_form_of_a_record_is_fixed_and_no_cut_of_it_decodes);
    return suite;
}
