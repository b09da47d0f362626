/* What can still be read, from memory or at a second try, is never written off. */
#include <fcntl.h>
#include <unistd.h>

#include "holdfast/ranges.h"
#include "journal/salvage.h"
#include "support/harm.h"
#include "support/process.h"
#include "support/rig.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "support/wait.h"

#define IN_TABLES 6000
#define IN_LOG 100

static struct hf_rig rig;

/* Leaves it open, with too few tables for a compaction to come upon any harm first. */
static void prepare(void)
{
    rig.options = (struct hf_journal_options){.sync_ms = 100, .max_size = 64 * MIB};
    rig.options.patience_ms = HF_PATIENCE_MS;
    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, IN_TABLES);
    hf_rig_close(&rig);
    hf_rig_open(&rig);
    hf_rig_append(&rig, hf_rig_queue(&rig, "recent", HF_LANE_NORMAL), IN_LOG);
}

static uint64_t drain_recent(void)
{
    return hf_rig_drain(&rig, hf_rig_queue(&rig, "recent", HF_LANE_NORMAL), UINT64_MAX).distinct;
}

static void run_in_folder(const char *script)
{
    hf_must_run(HF_ARGS("sh", "-c", script, rig.options.dir));
}

/* An idle journal looks at its folder only once a minute. */
static bool has_noticed(const char *text)
{
    hf_rig_offer(&rig, hf_rig_queue(&rig, "live", HF_LANE_LOW));
    return hf_rig_logged(text) > 0;
}

START_TEST(a_log_that_is_deleted_in_use_loses_nothing)
{
    prepare();
    run_in_folder("rm $0/*.log");
    if (_i == 1)
        hf_assert_eventually(has_noticed("has been deleted"));
    hf_assert_eventually(hf_rig_offer(&rig, rig.queue) == HF_OK);
    hf_rig_close(&rig);

    hf_rig_open(&rig);
    ck_assert_uint_eq(drain_recent(), IN_LOG);
    ck_assert_uint_eq(hf_rig_drain(&rig, rig.queue, UINT64_MAX).distinct, IN_TABLES + 1);
    ck_assert_uint_eq(hf_rig_logged("rebuilt"), 0);
    hf_rig_close(&rig);
}
END_TEST

/* The journal may write a file meanwhile. */
static const char *const clearances[] = {"rm -rf $0/* || :", "rm -rf $0 || :"};

START_TEST(a_folder_that_is_cleared_in_use_is_made_anew)
{
    prepare();
    run_in_folder(clearances[_i]);
    hf_assert_eventually(has_noticed("refusing messages"));
    hf_assert_eventually(hf_rig_offer(&rig, rig.queue) == HF_OK);
    hf_rig_close(&rig);

    hf_rig_open(&rig);
    const uint64_t kept = hf_rig_drain(&rig, rig.queue, UINT64_MAX).distinct;
    ck_assert_uint_ge(kept, 1);
    ck_assert_uint_eq(kept + hf_rig_tally(&rig).dropped, IN_TABLES + 1);
    hf_rig_close(&rig);
}
END_TEST

START_TEST(healing_keeps_what_only_memory_has)
{
    struct hf_record record;

    prepare();
    hf_harm(hf_largest_file(rig.options.dir, "*.log"), HF_HARM_ZERO);
    hf_harm(hf_nth_file(rig.options.dir, "*.sst", 0), HF_HARM_FLIP_MIDDLE);
    struct hf_reader *reader = hf_reader_new(rig.queue);
    for (uint64_t position = 0; hf_reader_read(reader, &position, &record, &rig.err) == HF_OK;)
        position++;
    hf_reader_free(reader);
    hf_assert_eventually(hf_rig_logged("rebuilt") > 0);
    ck_assert_uint_eq(drain_recent(), IN_LOG);
    hf_rig_close(&rig);
}
END_TEST

/* Files with a worn cell, which reads one way in the survey and another way afterwards. */
struct fickle {
    const char *paths[2];
    bool has_turned;
    struct hf_ranges positions[2];
    uint64_t found;
};

static void turn(const struct fickle *fickle)
{
    for (size_t i = 0; i < HF_COUNT(fickle->paths) && fickle->paths[i] != NULL; i++)
        hf_flip_byte(fickle->paths[i], hf_file_size(fickle->paths[i]) / 2);
}

static void note_found(void *context, const struct hf_entry *entry)
{
    struct fickle *fickle = context;
    uint64_t added = 0;

    if (entry->key.kind == HF_KEY_RECORD) {
        hf_ranges_add(&fickle->positions[entry->key.queue % 2],
                      (struct hf_range){entry->key.position, entry->key.position + 1}, &added);
        fickle->found += added;
    } else if (!fickle->has_turned) {
        fickle->has_turned = true;
        turn(fickle);
    }
}

static enum hf_status rebuild(struct fickle *fickle)
{
    const struct hf_store_options options = {.dir = rig.options.dir, .unit = 128 * KIB};
    const int folder = open(rig.options.dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const enum hf_status status = hf_rebuild(folder, &options, note_found, fickle, &rig.err);

    close(folder);
    hf_ranges_free(&fickle->positions[0]);
    hf_ranges_free(&fickle->positions[1]);
    return status;
}

static const char *const kinds[] = {"*.sst", "*.log"};

START_TEST(what_a_second_reading_gives_is_found)
{
    prepare();
    hf_rig_close(&rig);
    struct fickle fickle = {.paths = {hf_largest_file(rig.options.dir, kinds[_i])}};
    turn(&fickle);
    ck_assert_ok(rebuild(&fickle), &rig.err);
    ck_assert_uint_eq(fickle.found, IN_TABLES + IN_LOG);
}
END_TEST

/* Of two tables with the same keys, one has to be rewritten. */
START_TEST(a_table_that_fails_its_second_reading_is_not_deleted)
{
    prepare();
    hf_rig_close(&rig);
    const struct hf_store_options options = {.dir = rig.options.dir, .unit = 128 * KIB};
    struct hf_table_writer *writer = hf_table_writer_new(&options, "900000.sst");
    for (uint64_t position = 0; position < 1000; position++)
        hf_table_writer_put(writer, (struct hf_key){HF_KEY_RECORD, 9, position},
                            (struct hf_bytes){(const uint8_t *)&position, sizeof position});
    ck_assert_ok(hf_table_writer_end(writer, &rig.err), &rig.err);
    run_in_folder("cp $0/900000.sst $0/900001.sst");

    struct fickle fickle = {
        .paths = {hf_path(rig.options.dir, "900000.sst"), hf_path(rig.options.dir, "900001.sst")}};
    ck_assert_int_eq(rebuild(&fickle), HF_EIO);
    ck_assert_uint_eq(hf_count_files(rig.options.dir, "90000[01].sst"), 2);
    ck_assert_ok(rebuild(&fickle), &rig.err);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("journal salvage");
    TCase *in_use = hf_test_case(suite, "in use");
    TCase *worn = hf_test_case(suite, "worn");

    tcase_add_loop_test(in_use, a_log_that_is_deleted_in_use_loses_nothing, 0, 2);
    hf_add_table_test(in_use, a_folder_that_is_cleared_in_use_is_made_anew, clearances);
    tcase_add_test(in_use, healing_keeps_what_only_memory_has);
    hf_add_table_test(worn, what_a_second_reading_gives_is_found, kinds);
    tcase_add_test(worn, a_table_that_fails_its_second_reading_is_not_deleted);
    return suite;
}
