/* A real gateway on a damaged journal, and the commands for it. Every harm to every file is tried
 * on the journal alone, in test/unit/test_journal_damage.c. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "holdfast/journal.h"
#include "support/command.h"
#include "support/harm.h"
#include "support/scratch.h"

#define COUNT 3000
#define NOBODY "65534:65534"

static const char *journal_file(const char *pattern)
{
    return hf_largest_file(site.gateway->journal_dir, pattern);
}

static uint64_t count_damaged(void)
{
    json_t *status = hf_status_json(site.gateway);
    const json_int_t count =
        json_integer_value(json_object_get(json_object_get(status, "journal"), "damaged"));

    json_decref(status);
    return (uint64_t)count;
}

/* Leaves the gateway stopped, with most messages in tables and the last in the log. */
static void queue_and_stop(const struct hf_disk *disk)
{
    hf_site_start((struct hf_site_plan){
        .journal = "journal_sync 100ms\njournal_max_size 8MiB\njournal_min_free 1MiB",
        .connection = "replay_rate unlimited",
        .disk = disk,
        .link = HF_RELAY_CUT});
    hf_site_publish(COUNT - 100);
    hf_site_restart();
    hf_site_publish(100);
    ck_assert(hf_broker_stop(site.gateway));
}

/* Checks that the gateway works, and that what does not arrive is counted. Returns that count. */
static uint64_t drain(void)
{
    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "local");

    hf_site_say("local", "alive");
    hf_await(hf_subscriber_sees(local, "local", "alive"));
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_site_publish(10);
    hf_await(hf_site_report().queued == 0);
    const uint64_t lost = hf_site_report().dropped;
    hf_await(hf_site_missing() == lost);
    ck_assert_uint_eq(hf_site_arrivals().late, 0);
    return lost;
}

static const struct {
    const char *file;
    enum hf_harm harm;
    bool is_shown;
    uint64_t least_lost;
    uint64_t most_lost;
} cases[] = {
    {"*.sst", HF_HARM_FLIP_FIRST, true, 1, 250},
    {"*.sst", HF_HARM_HALVE, true, 1, COUNT * 2 / 3},
    {"*.sst", HF_HARM_ZERO, true, 1, COUNT},
    {"*.sst", HF_HARM_DELETE, true, 1, COUNT},
    {"*.log", HF_HARM_FLIP_MIDDLE, true, 0, 1},
    {"*.log", HF_HARM_HALVE, true, 1, 55},
    {"*.log", HF_HARM_ZERO, true, 100, 100},
    {"*.log", HF_HARM_DELETE, true, 100, 100},
    {"MANIFEST-*", HF_HARM_FLIP_MIDDLE, true, 0, 0},
    {"MANIFEST-*", HF_HARM_DELETE, true, 0, 0},
    {"CURRENT", HF_HARM_ZERO, true, 0, 0},
    {"OPTIONS-*", HF_HARM_HALVE, false, 0, 0},
    {"IDENTITY", HF_HARM_EMPTY, false, 0, 0},
    {"LOCK", HF_HARM_DELETE, false, 0, 0},
    {"LOG", HF_HARM_FLIP_FIRST, false, 0, 0},
    {"FORMAT", HF_HARM_FLIP_FIRST, false, 0, 0},
    {"BALLAST", HF_HARM_HALVE, false, 0, 0},
    {"STATES", HF_HARM_ZERO, false, 0, 0},
};

START_TEST(the_gateway_starts_and_delivers_what_is_left)
{
    queue_and_stop(NULL);
    hf_harm(journal_file(cases[_i].file), cases[_i].harm);
    hf_broker_start(site.gateway);

    const uint64_t lost = drain();
    ck_assert_uint_ge(lost, cases[_i].least_lost);
    ck_assert_uint_le(lost, cases[_i].most_lost);
    ck_assert_uint_eq(hf_broker_logged(site.gateway, "has been rebuilt"), cases[_i].is_shown);
    if (cases[_i].is_shown)
        hf_assert_contains(hf_command_fails(1, "status")->output, "has met damage");
    hf_command("verify");
}
END_TEST

START_TEST(a_file_in_the_place_of_the_socket_is_replaced)
{
    queue_and_stop(NULL);
    hf_broker_start(site.gateway);
    const char *socket = hf_nth_file(site.gateway->journal_dir, "*sock*", 0);
    hf_broker_kill(site.gateway);
    hf_harm(socket, HF_HARM_DELETE);
    hf_write_file(socket, "junk");
    hf_broker_start(site.gateway);
    ck_assert(hf_site_report().running);
    ck_assert_uint_eq(drain(), 0);
}
END_TEST

START_TEST(damage_that_comes_while_it_runs_is_found_passed_and_cleared)
{
    queue_and_stop(NULL);
    hf_broker_start(site.gateway);
    hf_assert_contains(hf_command("verify")->output, "is sound");
    for (size_t i = 0; i < hf_count_files(site.gateway->journal_dir, "*.sst"); i++)
        hf_harm(hf_nth_file(site.gateway->journal_dir, "*.sst", i), HF_HARM_FLIP_MIDDLE);
    hf_assert_contains(hf_command_fails(1, "repair")->errors, "stop the broker");
    ck_assert_uint_gt(drain(), 0);

    hf_remove_dir(hf_path(site.gateway->journal_dir, HF_JOURNAL_DAMAGED_DIR));
    hf_site_publish(1);
    hf_site_restart();
    hf_await_state("up");
    hf_command("status");
}
END_TEST

START_TEST(a_socket_that_is_deleted_in_use_is_made_anew)
{
    hf_site_start((struct hf_site_plan){0});
    hf_await_state("up");
    hf_harm(hf_path(site.gateway->journal_dir, "control.sock"), HF_HARM_DELETE);
    hf_command("status");
}
END_TEST

static uint64_t count_lines(const char *text)
{
    uint64_t count = 0;

    for (; *text != '\0'; text++)
        count += *text == '\n';
    return count;
}

START_TEST(commands_carry_on_past_damage)
{
    queue_and_stop(NULL);
    hf_harm(hf_nth_file(site.gateway->journal_dir, "*.sst", 0), HF_HARM_FLIP_MIDDLE);
    hf_assert_contains(hf_command_fails(1, "export", "cloud")->errors, "holdfast repair");

    uint64_t count;
    if (_i == 0) {
        hf_broker_start(site.gateway);
        count = count_lines(hf_command("export", "cloud")->output);
    } else {
        count =
            strtoull(hf_command("purge", "cloud", "--yes")->output + strlen("purged"), NULL, 10);
    }
    ck_assert_uint_lt(count, COUNT);
    ck_assert_uint_eq(count + count_damaged(), COUNT);
}
END_TEST

START_TEST(held_messages_that_are_lost_are_counted)
{
    hf_site_start((struct hf_site_plan){
        .connection = "gate g sensor_data/# 1h 1h\nrule r\non trigger\nsql SELECT 1 AS a\nopen g"});
    hf_site_publish(50);
    ck_assert(hf_broker_stop(site.gateway));
    hf_harm(journal_file("*.log"), HF_HARM_ZERO);
    hf_broker_start(site.gateway);
    ck_assert_uint_eq(count_damaged(), 50);
}
END_TEST

START_TEST(verify_is_not_misled_by_a_busy_broker)
{
    hf_site_start((struct hf_site_plan){.journal = "journal_sync 100ms\njournal_max_size 8MiB",
                                        .connection = "replay_rate unlimited",
                                        .publisher.rate = 4000});
    hf_publisher_send(site.publisher, HF_ENDLESS);
    while (hf_publisher_tally(site.publisher).acknowledged < 10000)
        hf_command("verify");
}
END_TEST

static char *fingerprint(void)
{
    struct hf_run run =
        hf_run(HF_ARGS("find", site.gateway->journal_dir, "-printf", "%p %s %T@\n"));

    free(run.errors);
    return run.output;
}

static void expect_untouched(char *before)
{
    char *after = fingerprint();

    ck_assert_str_eq(before, after);
    free(before);
    free(after);
}

START_TEST(verify_changes_nothing_and_repair_heals)
{
    queue_and_stop(NULL);
    const char *log = journal_file("*.log");
    hf_harm(log, HF_HARM_ZERO_PAGE);
    char *before = fingerprint();
    hf_assert_contains(hf_command_fails(1, "verify")->output, strrchr(log, '/') + 1);
    hf_assert_contains(hf_command_fails(3, "status")->output, "holdfast repair");
    hf_assert_contains(hf_command_fails(1, "export", "cloud")->errors, "holdfast repair");
    expect_untouched(before);

    hf_assert_contains(hf_command("repair")->output, "messages lost: 1");
    hf_command("verify");
    const uint64_t counted = hf_site_report().dropped;
    hf_broker_start(site.gateway);
    ck_assert_uint_eq(drain(), counted);
}
END_TEST

START_TEST(a_newer_format_is_refused_untouched)
{
    queue_and_stop(NULL);
    hf_write_file(journal_file("FORMAT"), "%d\n%d\n", HF_JOURNAL_FORMAT + 1, HF_JOURNAL_FORMAT + 1);
    hf_harm(journal_file("CURRENT"), HF_HARM_DELETE);
    char *before = fingerprint();
    ck_assert(!hf_broker_try_start(site.gateway));
    hf_assert_logged("install a newer one");
    hf_assert_contains(hf_command_fails(1, "verify")->errors, "install a newer one");
    hf_assert_contains(hf_command_fails(1, "repair")->errors, "install a newer one");
    expect_untouched(before);
}
END_TEST

static const char *const locked_out[] = {"*.sst",     "*.log",    "MANIFEST-*", "CURRENT",
                                         "OPTIONS-*", "IDENTITY", "LOCK",       "LOG",
                                         "FORMAT",    "BALLAST",  "STATES"};

/* A command that writes runs as the folder's owner, and opens the journal as a broker would. */
START_TEST(files_that_the_owner_cannot_read_stop_nothing_and_repair_brings_them_back)
{
    struct hf_disk disk;

    if (!hf_disk_make(&disk, HF_DISK_TMPFS, 32 << 20))
        return;
    queue_and_stop(&disk);
    const char *dir = site.gateway->journal_dir;
    hf_must_run(HF_ARGS("chown", "-R", NOBODY, dir));
    const char *file = journal_file(locked_out[_i]);
    ck_assert(chown(file, 0, 0) == 0 && chmod(file, 0600) == 0);
    hf_command("import", "cloud", "--topic", "t", hf_scratch_file("line", "{}\n"));
    ck_assert_uint_eq(hf_site_report().accepted, COUNT + 1);
    ck_assert_int_eq(hf_site_report().dropped > 0, locked_out[_i][0] == '*');

    hf_command("repair");
    hf_command("repair");
    ck_assert_uint_eq(hf_site_report().queued, COUNT + 1);
    struct hf_run found = hf_run(HF_ARGS("find", dir, "!", "-uid", "65534"));
    ck_assert_str_eq(found.output, "");
    hf_run_free(&found);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_broker_start(site.gateway);
    hf_await(hf_site_missing() == 0);
}
END_TEST

START_TEST(nothing_is_written_while_idle)
{
    hf_site_start((struct hf_site_plan){.link = _i == 0 ? HF_RELAY_CUT : HF_RELAY_OPEN});
    hf_site_publish(10);
    /* The promise is one of time: first for the last save, and then for the quiet. */
    hf_await(hf_site_report().queued == (_i == 0 ? 10 : 0));
    hf_sleep_ms(2500);
    char *before = fingerprint();
    hf_site_report();
    hf_sleep_ms(3000);
    expect_untouched(before);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("damage");
    TCase *files = hf_site_case(suite, "files");
    TCase *running = hf_site_case(suite, "running");
    TCase *commands = hf_site_case(suite, "commands");

    hf_add_table_test(files, the_gateway_starts_and_delivers_what_is_left, cases);
    tcase_add_test(files, a_file_in_the_place_of_the_socket_is_replaced);
    tcase_add_test(files, damage_that_comes_while_it_runs_is_found_passed_and_cleared);
    tcase_add_test(running, a_socket_that_is_deleted_in_use_is_made_anew);
    tcase_add_loop_test(running, commands_carry_on_past_damage, 0, 2);
    tcase_add_test(running, held_messages_that_are_lost_are_counted);
    tcase_add_test(commands, verify_is_not_misled_by_a_busy_broker);
    tcase_add_test(commands, verify_changes_nothing_and_repair_heals);
    tcase_add_test(commands, a_newer_format_is_refused_untouched);
    hf_add_table_test(commands,
                      files_that_the_owner_cannot_read_stop_nothing_and_repair_brings_them_back,
                      locked_out);
    tcase_add_loop_test(hf_site_case(suite, "wear"), nothing_is_written_while_idle, 0, 2);
    return suite;
}
