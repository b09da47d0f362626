/* export and import. A test with two rows runs with the broker up, and then stopped. */
#include <errno.h>
#include <fcntl.h>
#include <mqtt_protocol.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/command.h"
#include "support/scratch.h"
#include "support/setup.h"

#define TOPIC "sensor_data/old"
#define LARGE ((size_t)20 << 20)

/* The link is cut, and the connection's name is in the journal. */
static void start(bool stopped)
{
    hf_site_start((struct hf_site_plan){.link = HF_RELAY_CUT});
    hf_site_say(TOPIC, "first");
    hf_command("purge", "cloud", "--yes");
    if (stopped)
        ck_assert(hf_broker_stop(site.gateway));
}

static void publish(struct hf_publication publication)
{
    const int code =
        hf_publish_once((struct hf_client_options){.port = site.gateway->port}, publication);

    ck_assert(code == 0 || code == MQTT_RC_NO_MATCHING_SUBSCRIBERS);
}

START_TEST(every_kind_of_message_survives_a_round_trip)
{
    static const uint8_t binary[] = {0, 0xFF, 0x80, '\n'};
    uint8_t *large = hf_must_alloc(LARGE);
    mosquitto_property *properties = NULL;

    start(false);
    mosquitto_property_add_string(&properties, MQTT_PROP_CONTENT_TYPE, "text/plain");
    mosquitto_property_add_binary(&properties, MQTT_PROP_CORRELATION_DATA, binary, sizeof binary);
    mosquitto_property_add_string_pair(&properties, MQTT_PROP_USER_PROPERTY, "site", "Tromsø");
    publish((struct hf_publication){"sensor_data/t", hf_bytes_of("21 °C"), 2, true, properties});
    publish((struct hf_publication){"sensor_data/b", {binary, sizeof binary}, 1, false, NULL});
    publish((struct hf_publication){"sensor_data/e", {0}, 1, false, NULL});
    publish((struct hf_publication){"sensor_data/l", {large, LARGE}, 1, false, NULL});
    if (_i == 1)
        ck_assert(hf_broker_stop(site.gateway));

    char *before = strdup(hf_command("export", "cloud")->output);
    hf_assert_contains(before, "\"payload\":\"21 °C\",\"qos\":2,\"retain\":true");
    hf_assert_contains(before, "\"user_properties\":[[\"site\",\"Tromsø\"]]");
    hf_command("purge", "cloud", "--yes");
    ck_assert_str_eq(hf_command("import", "cloud", hf_scratch_file("a", "%s", before))->output,
                     "imported 4 messages\n");
    ck_assert(strcmp(hf_command("export", "cloud")->output, before) == 0);

    if (_i == 1)
        hf_broker_start(site.gateway);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_subscriber_latest(site.consumer, "sensor_data/l") != NULL);
    ck_assert_uint_eq(hf_subscriber_latest(site.consumer, "sensor_data/l")->size, LARGE);
    ck_assert_uint_eq(hf_subscriber_latest(site.consumer, "sensor_data/e")->size, 0);
    ck_assert_mem_eq(hf_subscriber_latest(site.consumer, "sensor_data/b")->payload, binary,
                     sizeof binary);
    ck_assert(hf_subscriber_latest(site.consumer, "sensor_data/t")->retain);
    ck_assert_ptr_nonnull(hf_subscriber_latest(site.consumer, "sensor_data/t")->properties);
    mosquitto_property_free_all(&properties);
    free(before);
    free(large);
}
END_TEST

static const struct {
    const char *flag;
    const char *value;
    const char *payloads;
} filters[] = {
    {"--topic", "a/+", "13"},
    {"--since", "2026-03-02 UTC", "23"},
    {"--until", "2026-03-02 UTC", "12"},
    {"--until", "2026-03-02 12:00 +01:00", "1"},
};

START_TEST(filters_choose_by_topic_and_time)
{
    start(false);
    hf_command("import", "cloud",
               hf_scratch_file(
                   "a", "{\"topic\":\"a/x\",\"payload\":\"1\",\"time\":\"2026-03-01T12:00Z\"}\n"
                        "{\"topic\":\"b/x\",\"payload\":\"2\",\"time\":\"2026-03-02T12:00Z\"}\n"
                        "{\"topic\":\"a/y\",\"payload\":\"3\",\"time\":\"2026-03-03T00:00Z\"}\n"));
    for (size_t i = 0; i < HF_COUNT(filters); i++) {
        const char *at = hf_command("export", "cloud", filters[i].flag, filters[i].value)->output;
        char found[8] = "";

        for (size_t count = 0; (at = strstr(at, "\"payload\":\"")) != NULL; at++)
            found[count++] = at[strlen("\"payload\":\"")];
        ck_assert_str_eq(found, filters[i].payloads);
    }
    hf_assert_contains(hf_command("export", "cloud", "--csv")->output, "Z,\"b/x\",\"2\",,1,");
    hf_assert_contains(hf_command_fails(2, "export", "cloud", "--since", "01/02/2026")->errors,
                       "day or the month");
}
END_TEST

START_TEST(a_failed_write_is_an_error)
{
    const struct hf_process_options options = {.output = "/dev/full",
                                               .errors = hf_scratch_file("errors", "%s", "")};

    start(false);
    hf_site_publish(1);
    struct hf_process command = hf_command_start(HF_ARGS("export", "cloud"), options);
    ck_assert_int_eq(hf_process_wait(&command), 1);

    char *errors = hf_read_file(options.errors);
    hf_assert_contains(errors, "No space left");
    free(errors);
}
END_TEST

START_TEST(closed_streams_are_errors)
{
    static const char *const scripts[] = {"exec \"$0\" -d \"$1\" import cloud <&-",
                                          "exec \"$0\" -d \"$1\" export cloud --csv >&-"};
    static const char command[] = HF_COMMAND_PATH;

    start(true);
    for (size_t i = 0; i < HF_COUNT(scripts); i++) {
        struct hf_run run =
            hf_run(HF_ARGS("sh", "-c", scripts[i], command, site.gateway->journal_dir));
        ck_assert_int_eq(run.exit_code, 1);
        hf_assert_contains(run.errors, strerror(EBADF));
        hf_run_free(&run);
    }
}
END_TEST

START_TEST(bare_payloads_go_in_byte_for_byte_around_bad_lines)
{
    start(_i == 1);
    const struct hf_run *run =
        hf_command_fails(1, "import", "cloud", "--topic", TOPIC,
                         hf_scratch_file("a", "\xEF\xBB\xBF{\"seq\":0}\r\n\r\n{\"seq\":9,\"te\n  \n"
                                              "{\"seq\":1, \"t\":1.10}\nnonsense\n{\"seq\":2}"));

    ck_assert_str_eq(run->output, "imported 3 messages\n");
    hf_assert_contains(run->errors, "line 3: ");
    hf_assert_contains(run->errors, "line 6: ");
    hf_assert_contains(run->errors, "2 bad lines");
    hf_assert_exports_numbers("cloud", 3);
    run = hf_command("export", "cloud");
    hf_assert_contains(run->output, "\"payload\":\"{\\\"seq\\\":0}\"");
    hf_assert_contains(run->output, "\"payload\":\"{\\\"seq\\\":1, \\\"t\\\":1.10}\"");
}
END_TEST

START_TEST(the_wrong_kind_of_file_is_refused_quickly)
{
    start(false);
    const struct hf_run *run = hf_command_fails(1, "import", "cloud", hf_payload_file(1000, 0));

    hf_assert_contains(run->errors, "use --topic");
    hf_assert_contains(run->errors, "100 bad lines in a row");
    run = hf_command_fails(1, "import", "cloud", hf_scratch_file("a", "\xFF\xFE{"));
    hf_assert_contains(run->errors, "UTF-16");
    ck_assert_uint_eq(hf_site_report().queued, 0);
}
END_TEST

/* Borrows from errors, which it cuts. */
static const char *resume_line(char *errors)
{
    hf_assert_contains(errors, "--from-line ");

    char *number = strstr(errors, "--from-line ") + strlen("--from-line ");
    return strsep(&number, "\n");
}

START_TEST(a_full_journal_says_where_to_resume)
{
    const char *file = hf_payload_file(8000, 1000);

    hf_site_start((struct hf_site_plan){.link = HF_RELAY_CUT, .journal = "journal_max_size 4MiB"});
    char *errors = strdup(hf_command_fails(1, "import", "cloud", "--topic", TOPIC, file)->errors);
    hf_assert_contains(errors, "full");
    ck_assert_uint_gt(hf_site_report().queued, 0);

    site.plan.journal = NULL;
    hf_site_restart();
    hf_command("import", "cloud", "--topic", TOPIC, "--from-line", resume_line(errors), file);
    hf_assert_exports_numbers("cloud", 8000);
    free(errors);
}
END_TEST

/* Starts an import from a pipe, and returns the pipe's other end. */
static int import_from_pipe(struct hf_process *command, const char *errors)
{
    const char *path = hf_path(hf_scratch_dir("pipe"), "pipe");

    ck_assert_int_eq(mkfifo(path, 0600), 0);
    const int fd = open(path, O_RDWR | O_CLOEXEC);
    *command = hf_command_start(
        HF_ARGS("import", "cloud", "--topic", TOPIC),
        (struct hf_process_options){.input = path, .output = "/dev/null", .errors = errors});
    return fd;
}

START_TEST(an_interrupted_import_says_where_to_resume)
{
    const char *errors_path = hf_scratch_file("errors", "%s", "");
    struct hf_process command;

    start(_i == 1);
    const int fd = import_from_pipe(&command, errors_path);
    dprintf(fd, "{\"seq\":0}\n{\"seq\":1}\n{\"se");
    hf_await(hf_site_report().queued == 2);
    ck_assert_int_eq(hf_process_end(&command, SIGTERM), 1);
    close(fd);

    char *errors = hf_read_file(errors_path);
    hf_command("import", "cloud", "--topic", TOPIC, "--from-line", resume_line(errors),
               hf_payload_file(5, 0));
    hf_assert_exports_numbers("cloud", 5);
    free(errors);
}
END_TEST

static bool is_locked(const char *dir)
{
    struct stat folder;
    char *locks = hf_read_file("/proc/locks");

    ck_assert_int_eq(stat(dir, &folder), 0);
    char *inode = hf_format(":%ju ", (uintmax_t)folder.st_ino);
    const bool found = strstr(locks, inode) != NULL;
    free(inode);
    free(locks);
    return found;
}

START_TEST(an_import_outlasts_the_start_and_the_stop_of_the_broker)
{
    struct hf_process command;

    start(true);
    const int fd = import_from_pipe(&command, NULL);
    dprintf(fd, "{\"seq\":0}\n");
    hf_await(is_locked(site.gateway->journal_dir));
    hf_broker_start(site.gateway);
    dprintf(fd, "{\"seq\":1}\n");
    hf_await(hf_site_report().queued == 2 && hf_site_report().running);
    ck_assert(hf_broker_stop(site.gateway));
    dprintf(fd, "{\"seq\":2}\n");
    close(fd);
    ck_assert_int_eq(hf_process_wait(&command), 0);
    hf_assert_exports_numbers("cloud", 3);
}
END_TEST

START_TEST(root_reads_its_own_file_and_leaves_none_in_the_journal)
{
    struct hf_disk disk;

    if (!hf_disk_make(&disk, HF_DISK_TMPFS, 256 << 20))
        return;
    hf_site_start((struct hf_site_plan){.link = HF_RELAY_CUT, .disk = &disk});
    hf_site_publish(1);
    ck_assert(hf_broker_stop(site.gateway));
    hf_must_run(HF_ARGS("chown", "-R", "65534:65534", site.gateway->journal_dir));

    const char *file = hf_scratch_file("a", "{\"seq\":1}\n");
    ck_assert_int_eq(chmod(file, 0600), 0);
    hf_command("import", "cloud", "--topic", TOPIC, file);
    hf_assert_exports_numbers("cloud", 2);

    struct hf_run found = hf_run(HF_ARGS("find", site.gateway->journal_dir, "!", "-uid", "65534"));
    ck_assert_str_eq(found.output, "");
    hf_run_free(&found);
}
END_TEST

START_TEST(what_was_imported_survives_a_power_cut)
{
    struct hf_disk disk;

    if (!hf_disk_make(&disk, HF_DISK_EXT4, 32 << 20))
        return;
    hf_site_start((struct hf_site_plan){
        .link = HF_RELAY_CUT, .disk = &disk, .journal = "journal_sync 1h\njournal_min_free 1MiB"});
    hf_command("import", "cloud", "--topic", TOPIC, hf_payload_file(100, 10));
    hf_disk_cut_power(&disk, site.gateway->process.pid);
    site.gateway->process.pid = 0;
    hf_assert_exports_numbers("cloud", 100);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("export and import");
    TCase *tcase = hf_site_case(suite, "files");

    tcase_add_loop_test(tcase, every_kind_of_message_survives_a_round_trip, 0, 2);
    tcase_add_test(tcase, filters_choose_by_topic_and_time);
    tcase_add_test(tcase, a_failed_write_is_an_error);
    tcase_add_test(tcase, closed_streams_are_errors);
    tcase_add_loop_test(tcase, bare_payloads_go_in_byte_for_byte_around_bad_lines, 0, 2);
    tcase_add_test(tcase, the_wrong_kind_of_file_is_refused_quickly);
    tcase_add_test(tcase, a_full_journal_says_where_to_resume);
    tcase_add_loop_test(tcase, an_interrupted_import_says_where_to_resume, 0, 2);
    tcase_add_test(tcase, an_import_outlasts_the_start_and_the_stop_of_the_broker);
    tcase_add_test(tcase, root_reads_its_own_file_and_leaves_none_in_the_journal);
    tcase_add_test(tcase, what_was_imported_survives_a_power_cut);
    return suite;
}
