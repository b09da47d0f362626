/* The journal on a healthy disk. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/rig.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "support/wait.h"

static const size_t payload_sizes[] = {0, 1, 270, 200 * KIB, 256 * MIB};

static void assert_same_record(const struct hf_record *got, const struct hf_record *want)
{
    ck_assert(hf_bytes_equal(got->message.topic, want->message.topic));
    ck_assert(hf_bytes_equal(got->message.payload, want->message.payload));
    ck_assert(hf_bytes_equal(got->message.properties, want->message.properties));
    ck_assert(hf_bytes_equal(got->reason, want->reason));
    ck_assert_uint_eq(got->message.qos, want->message.qos);
    ck_assert_uint_eq(got->message.retain, want->message.retain);
    ck_assert_uint_eq(got->send_qos, want->send_qos);
    ck_assert_uint_eq(got->id.origin, want->id.origin);
    ck_assert_uint_eq(got->id.serial, want->id.serial);
    ck_assert_int_eq(got->accepted.wall_ms, want->accepted.wall_ms);
    ck_assert_int_eq(got->accepted.boot_ms, want->accepted.boot_ms);
    ck_assert_uint_eq(got->accepted.boot_id, want->accepted.boot_id);
}

START_TEST(a_record_comes_back_whole_after_a_restart)
{
    struct hf_rig rig = {0};
    const size_t size = payload_sizes[_i];
    uint8_t *payload = malloc(size + 1);
    const struct hf_record want = {
        .message = {hf_bytes_of("a/b"), {payload, size}, hf_bytes_of("\x01\x01"), 2, true},
        .id = {UINT64_MAX, 0},
        .accepted = {.wall_ms = 5, .boot_ms = 9000, .boot_id = UINT32_MAX},
        .send_qos = 1,
        .reason = hf_bytes_of("too large"),
    };
    struct hf_record got;
    uint64_t position = 1;

    for (size_t i = 0; i < size; i++)
        payload[i] = (uint8_t)(i * 7);
    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, 1);
    const struct hf_append append = {.queue = rig.queue, .record = &want};
    ck_assert_ok(hf_journal_append(rig.journal, &append, 1, true, &rig.err), &rig.err);
    hf_rig_close(&rig);

    hf_rig_open(&rig);
    struct hf_reader *reader = hf_reader_new(rig.queue);
    ck_assert_ok(hf_reader_read(reader, &position, &got, &rig.err), &rig.err);
    assert_same_record(&got, &want);
    position++;
    ck_assert_int_eq(hf_reader_read(reader, &position, &got, &rig.err), HF_ENOTFOUND);
    hf_reader_free(reader);
    hf_rig_close(&rig);
    free(payload);
}
END_TEST

START_TEST(settling_out_of_order_survives_a_restart_and_keeps_the_first_fate)
{
    struct hf_rig rig = {.options.sync_ms = 100};
    struct hf_record record;

    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, 3000);
    for (uint64_t position = 0; position < 3000; position += 2) {
        hf_queue_settle(rig.queue, position, 0, HF_FATE_DELIVERED);
        hf_queue_settle(rig.queue, position, 0, HF_FATE_JOURNAL_FULL);
    }
    hf_queue_settle(rig.queue, 3000, 0, HF_FATE_DELIVERED);
    hf_rig_close(&rig);

    hf_rig_open(&rig);
    const struct hf_tally tally = hf_rig_tally(&rig);
    ck_assert_uint_eq(tally.accepted, 3000);
    ck_assert_uint_eq(tally.delivered, 1500);
    ck_assert_uint_eq(tally.queued, 1500);
    ck_assert_uint_eq(tally.dropped, 0);

    /* Backwards, as resends go. */
    struct hf_reader *reader = hf_reader_new(rig.queue);
    for (uint64_t from = 2998; from > 0; from -= 2) {
        uint64_t position = from;
        ck_assert_ok(hf_reader_read(reader, &position, &record, &rig.err), &rig.err);
        ck_assert(position == from + 1 && record.id.serial == position);
    }
    hf_reader_free(reader);
    hf_rig_close(&rig);
}
END_TEST

START_TEST(a_transfer_moves_a_message_and_its_count_once)
{
    struct hf_rig rig = {0};
    const struct hf_record record = {.message.topic = hf_bytes_of("t"), .send_qos = 1};

    hf_rig_open(&rig);
    struct hf_queue *parked = hf_rig_queue(&rig, "cloud", HF_LANE_PARKED);
    struct hf_queue *other = hf_rig_queue(&rig, "other", HF_LANE_NORMAL);
    const struct hf_append news[] = {{.queue = rig.queue, .record = &record},
                                     {.queue = rig.queue, .record = &record},
                                     {.queue = rig.queue, .record = &record}};
    const struct hf_append transfers[] = {{parked, &record, rig.queue, 0},
                                          {other, &record, rig.queue, 2}};
    ck_assert_ok(hf_journal_append(rig.journal, news, 3, true, &rig.err), &rig.err);
    for (int i = 0; i < 2; i++)
        ck_assert_ok(hf_journal_append(rig.journal, transfers, 2, true, &rig.err), &rig.err);
    hf_rig_close(&rig);

    hf_rig_open(&rig);
    const struct hf_tally tally = hf_rig_tally(&rig);
    ck_assert_uint_eq(tally.accepted, 2);
    ck_assert_uint_eq(tally.queued, 1);
    ck_assert_uint_eq(tally.parked, 1);
    ck_assert_uint_eq(tally.bytes, 2);
    ck_assert_uint_eq(hf_journal_tally(rig.journal, "other").accepted, 1);
    hf_rig_close(&rig);
}
END_TEST

START_TEST(queues_are_remembered_even_if_they_never_held_anything)
{
    struct hf_rig rig = {0};

    hf_rig_open(&rig);
    hf_rig_queue(&rig, "unused", HF_LANE_HIGH);
    hf_rig_append(&rig, hf_rig_queue(&rig, "renamed", HF_LANE_LOW), 2);
    hf_rig_close(&rig);

    hf_rig_open(&rig);
    ck_assert_ptr_eq(hf_journal_next_queue(rig.journal, NULL), rig.queue);
    struct hf_queue *found = hf_journal_next_queue(rig.journal, rig.queue);
    ck_assert_str_eq(hf_queue_connection(found), "unused");
    found = hf_journal_next_queue(rig.journal, found);
    ck_assert_str_eq(hf_queue_connection(found), "renamed");
    ck_assert_int_eq(hf_queue_lane(found), HF_LANE_LOW);
    ck_assert_ptr_null(hf_journal_next_queue(rig.journal, found));
    ck_assert_uint_eq(hf_rig_drain(&rig, rig.queue, UINT64_MAX).count, 0);
    ck_assert_uint_eq(hf_rig_drain(&rig, found, UINT64_MAX).count, 2);
    hf_rig_close(&rig);
}
END_TEST

START_TEST(an_append_rings_the_bell)
{
    struct hf_rig rig = {0};
    struct hf_bell bell;

    hf_rig_open(&rig);
    ck_assert_ok(hf_bell_init(&bell, &rig.err), &rig.err);
    hf_queue_set_bell(rig.queue, &bell);
    hf_rig_append(&rig, rig.queue, 1);
    ck_assert(bell.rung);
    hf_bell_answer(&bell);
    hf_queue_set_bell(rig.queue, NULL);
    hf_rig_append(&rig, rig.queue, 1);
    ck_assert(!bell.rung);
    hf_bell_fini(&bell);
    hf_rig_close(&rig);
}
END_TEST

static int watch_changes(const char *dir)
{
    const int fd = inotify_init1(IN_CLOEXEC);

    ck_assert_int_ge(inotify_add_watch(fd, dir, IN_MODIFY | IN_CREATE | IN_DELETE | IN_MOVE), 0);
    return fd;
}

/* Ends the watch. */
static bool changes_within(int watch, int timeout_ms)
{
    struct pollfd fd = {watch, POLLIN, 0};
    const bool changed = poll(&fd, 1, timeout_ms) > 0;

    close(watch);
    return changed;
}

START_TEST(opening_says_why_it_cannot)
{
    struct hf_rig rig = {.options.dir = hf_path(hf_scratch_dir("journal"), "two/deep")};
    const struct hf_journal_options existing = {.dir = rig.options.dir, .existing_only = true};
    struct hf_journal *second;
    struct stat folder;

    ck_assert_int_eq(hf_journal_open(&existing, NULL, &second, &rig.err), HF_ENOTFOUND);
    hf_rig_open(&rig);
    ck_assert_int_eq(stat(rig.options.dir, &folder), 0);
    ck_assert_uint_eq(folder.st_mode & 0777, 0700);
    ck_assert_int_eq(hf_journal_open(&existing, NULL, &second, &rig.err), HF_EBUSY);
    hf_rig_close(&rig);

    const char *mark = hf_path(rig.options.dir, "FORMAT");
    hf_write_file(mark, "%d\n%d\n", HF_JOURNAL_FORMAT + 1, HF_JOURNAL_FORMAT + 1);
    const int watch = watch_changes(rig.options.dir);
    ck_assert_int_eq(hf_journal_open(&rig.options, NULL, &second, &rig.err), HF_EFORMAT);
    ck_assert_ptr_nonnull(strstr(rig.err.text, "newer"));
    ck_assert(!changes_within(watch, 0));

    rig.options.dir = mark;
    ck_assert_int_eq(hf_journal_open(&rig.options, NULL, &second, &rig.err), HF_EIO);
    ck_assert_ptr_nonnull(strstr(rig.err.text, mark));
}
END_TEST

START_TEST(reading_only_changes_no_file)
{
    struct hf_rig rig = {0};

    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, 50);
    hf_rig_close(&rig);

    const int watch = watch_changes(rig.options.dir);
    rig.options.read_only = true;
    hf_rig_open(&rig);
    ck_assert_uint_gt(hf_rig_stats(&rig).bytes, 0);
    ck_assert_int_eq(hf_rig_offer(&rig, rig.queue), HF_EINVAL);
    ck_assert_uint_eq(hf_rig_drain(&rig, rig.queue, UINT64_MAX).count, 50);
    hf_rig_close(&rig);
    ck_assert(!changes_within(watch, 0));
}
END_TEST

START_TEST(no_thread_of_the_journal_takes_signals)
{
    struct hf_rig rig = {.options.sync_ms = 100};
    sigset_t signals;
    int taken;

    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, 40000);
    /* Any thread that had not blocked it would end the process. */
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    kill(getpid(), SIGUSR1);
    ck_assert_int_eq(sigwait(&signals, &taken), 0);
    hf_rig_close(&rig);
}
END_TEST

START_TEST(space_comes_back_during_a_drain_and_then_nothing_is_written)
{
    struct hf_rig rig = {.options = {.sync_ms = 100, .patience_ms = HF_PATIENCE_MS}, .noise = 1000};

    hf_rig_open(&rig);
    const uint64_t empty = hf_dir_size(rig.options.dir);
    /* Neither another connection's backlog nor a message that is stuck holds the space. */
    hf_rig_append(&rig, hf_rig_queue(&rig, "dead", HF_LANE_NORMAL), 10);
    hf_rig_append(&rig, rig.queue, 60000);
    for (uint64_t position = 1; position < 40000; position++)
        hf_queue_settle(rig.queue, position, 1035, HF_FATE_DELIVERED);
    hf_assert_eventually(hf_dir_size(rig.options.dir) < empty + 35 * MIB);

    ck_assert_uint_eq(hf_rig_drain(&rig, rig.queue, UINT64_MAX).count, 20001);
    hf_assert_eventually(hf_dir_size(rig.options.dir) < empty + 100 * KIB);
    hf_assert_eventually(hf_rig_stats(&rig).bytes < empty + 200 * KIB);
    hf_assert_eventually(!changes_within(watch_changes(rig.options.dir), 2000));
    ck_assert_uint_eq(hf_rig_drain(&rig, hf_rig_queue(&rig, "dead", HF_LANE_NORMAL), 99).count, 10);
    hf_rig_close(&rig);
}
END_TEST

START_TEST(live_traffic_leaves_the_folder_small)
{
    struct hf_rig rig = {.options = {.sync_ms = 100, .patience_ms = HF_PATIENCE_MS}, .noise = 1000};

    hf_rig_open(&rig);
    for (int round = 0; round < 5000; round++) {
        hf_rig_append(&rig, rig.queue, 20);
        ck_assert_uint_eq(hf_rig_drain(&rig, rig.queue, UINT64_MAX).count, 20);
    }
    hf_assert_eventually(hf_dir_size(rig.options.dir) < 24 * MIB);
    ck_assert_uint_eq(hf_rig_tally(&rig).bytes, 0);
    hf_rig_close(&rig);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("journal");
    TCase *queues = hf_test_case(suite, "queues");
    TCase *space = hf_test_case(suite, "space");

    hf_add_table_test(queues, a_record_comes_back_whole_after_a_restart, payload_sizes);
    tcase_add_test(queues, settling_out_of_order_survives_a_restart_and_keeps_the_first_fate);
    tcase_add_test(queues, a_transfer_moves_a_message_and_its_count_once);
    tcase_add_test(queues, queues_are_remembered_even_if_they_never_held_anything);
    tcase_add_test(queues, an_append_rings_the_bell);
    tcase_add_test(queues, opening_says_why_it_cannot);
    tcase_add_test(queues, reading_only_changes_no_file);
    tcase_add_test(queues, no_thread_of_the_journal_takes_signals);
    tcase_add_test(space, space_comes_back_during_a_drain_and_then_nothing_is_written);
    tcase_add_test(space, live_traffic_leaves_the_folder_small);
    return suite;
}
