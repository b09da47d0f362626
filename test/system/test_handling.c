/* requeue, purge, move, pause and resume, and the command line itself. A test with two rows runs
 * with the broker up, and then stopped. */
#include <mqtt_protocol.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "holdfast/control.h"
#include "holdfast/version.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/setup.h"

#define TOPIC "sensor_data/old"
#define COUNT 3000
#define PARKED_LINE                                                                         \
    "{\"topic\":\"sensor_data/p\",\"payload\":\"stuck\",\"time\":\"2026-01-01T00:00:01Z\"," \
    "\"reason\":\"not authorized\"}\n"

static void import(const char *connection, uint64_t count)
{
    hf_command("import", connection, "--topic", TOPIC, hf_payload_file(count, 100));
    hf_command("import", connection, hf_scratch_file("parked", PARKED_LINE));
}

static void stop_if(bool stopped)
{
    if (stopped)
        ck_assert(hf_broker_stop(site.gateway));
}

static void start_if(bool stopped)
{
    if (stopped)
        hf_broker_start(site.gateway);
}

START_TEST(purge_needs_yes_and_counts_as_dropped)
{
    hf_site_start((struct hf_site_plan){.link = HF_RELAY_CUT});
    import("cloud", COUNT);
    stop_if(_i);
    hf_assert_contains(hf_command_fails(2, "purge", "cloud")->errors, "3000 queued messages");
    ck_assert_uint_eq(hf_site_report().queued, COUNT);

    ck_assert_str_eq(hf_command("purge", "cloud", "--yes")->output, "purged 3000 messages\n");
    ck_assert_uint_eq(hf_site_report().parked, 1);
    ck_assert_str_eq(hf_command("purge", "cloud", "--parked", "--yes")->output,
                     "purged 1 message\n");
    start_if(_i);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_site_publish(1);
    hf_await(hf_site_report().queued == 0);
    ck_assert_uint_eq(hf_site_report().dropped, COUNT + 1);
    ck_assert_uint_eq(hf_site_report().delivered, 1);
}
END_TEST

START_TEST(parked_messages_are_listed_exported_and_requeued)
{
    json_t *request =
        json_pack("{ss ss si}", "command", "parked", "connection", "cloud", "limit", 1);
    json_t *wanted = json_pack("[{ss ss sI si}]", "topic", "sensor_data/p", "reason",
                               "not authorized", "time_ms", (json_int_t)1767225601000, "size", 5);
    json_t *listed = NULL;
    struct hf_error err;

    hf_site_start((struct hf_site_plan){0});
    import("cloud", 0);
    import("cloud", 0);
    ck_assert_ok(hf_control_ask(site.gateway->journal_dir, request, &listed, &err), &err);
    ck_assert(json_equal(listed, wanted));
    stop_if(_i);
    ck_assert_str_eq(hf_command("export", "cloud")->output, "");
    hf_assert_contains(hf_command("export", "cloud", "--parked")->output,
                       "\"reason\":\"not authorized\"");

    ck_assert_str_eq(hf_command("requeue", "cloud")->output, "requeued 2 messages\n");
    start_if(_i);
    hf_await(hf_site_report().delivered == 2);
    hf_await(hf_subscriber_sees(site.consumer, "sensor_data/p", "stuck"));
    ck_assert_uint_eq(hf_site_report().accepted, 2);
    json_decref(request);
    json_decref(wanted);
    json_decref(listed);
}
END_TEST

static struct hf_server_reply refuse(void *context, const struct hf_server_publish *publish)
{
    (void)context;
    (void)publish;
    return (struct hf_server_reply){HF_SERVER_ACKNOWLEDGE, MQTT_RC_PAYLOAD_FORMAT_INVALID};
}

START_TEST(requeue_leaves_alone_what_is_parked_again)
{
    struct hf_buffer lines = {0};

    hf_site_start((struct hf_site_plan){.script = &(struct hf_server_script){.reply = refuse},
                                        .connection = "replay_rate unlimited"});
    for (int i = 0; i < 20000; i++)
        hf_buffer_printf(&lines, PARKED_LINE);
    hf_command("import", "cloud", hf_scratch_file("parked", "%s", (const char *)lines.data));
    ck_assert_str_eq(hf_command("requeue", "cloud")->output, "requeued 20000 messages\n");
    ck_assert_uint_eq(hf_site_report().accepted, 20000);
    hf_buffer_free(&lines);
}
END_TEST

/* A second connection, "old", behind the same link. */
static void start_with_old(const char *journal)
{
    static char lines[512];

    hf_site_prepare((struct hf_site_plan){.link = HF_RELAY_CUT});
    snprintf(lines, sizeof lines, "%s\nconnection old\naddress 127.0.0.1:%u\ntopic old/# out 1",
             journal, hf_relay_port(site.link));
    site.plan.journal = lines;
    hf_site_configure();
    hf_broker_start(site.gateway);
}

START_TEST(move_hands_over_what_a_removed_connection_left)
{
    start_with_old("");
    import("old", COUNT);
    import("cloud", 0);
    site.plan.journal = NULL;
    hf_site_restart();
    hf_assert_contains(hf_command_fails(1, "move", "cloud", "old")->errors, "there are: cloud");
    stop_if(_i);

    ck_assert_str_eq(hf_command("move", "old", "cloud")->output, "moved 3001 messages\n");
    ck_assert_uint_eq(hf_report(site.gateway, "old").accepted, 0);
    ck_assert_uint_eq(hf_site_report().accepted, COUNT + 2);
    ck_assert_uint_eq(hf_site_report().parked, 2);
    hf_assert_exports_numbers("cloud", COUNT);
    start_if(_i);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_arrivals().distinct == COUNT);
}
END_TEST

#define RETAINED_LINE(topic, more)                                  \
    "{\"topic\":\"" topic "\",\"payload\":\"old\",\"retain\":true," \
    "\"time\":\"2020-01-01T00:00:01Z\"" more "}\n"
#define RETAINED_LINES(more) \
    RETAINED_LINE("sensor_data/a", more) RETAINED_LINE("sensor_data/b", more)

static const struct {
    const char *connection;
    const char *lines;
    const char *then[4];
} late_comers[] = {
    {"cloud", RETAINED_LINES(""), {"resume", "cloud"}},
    {"cloud", RETAINED_LINES(",\"reason\":\"refused\""), {"requeue", "cloud"}},
    {"old", RETAINED_LINES(""), {"move", "old", "cloud"}},
};

START_TEST(an_old_retained_message_does_not_overwrite_a_newer_one)
{
    const char *file = hf_scratch_file("retained", "%s", late_comers[_i].lines);

    start_with_old("");
    hf_command("pause", "old");
    if (_i > 0)
        hf_command("import", late_comers[_i].connection, file);
    ck_assert(hf_is_success(hf_publish_once(
        (struct hf_client_options){.port = site.gateway->port},
        (struct hf_publication){
            .topic = "sensor_data/a", .payload = hf_bytes_of("new"), .qos = 1, .retain = true})));
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_report().delivered == 1);
    stop_if(true);
    if (_i == 0)
        hf_command("import", late_comers[_i].connection, file);
    hf_command_exits(0, late_comers[_i].then);
    start_if(true);
    hf_await(hf_subscriber_sees(site.consumer, "sensor_data/a", "old"));
    hf_await(hf_subscriber_sees(site.consumer, "sensor_data/b", "old"));

    struct hf_subscriber *late = hf_site_subscribe(site.upstream, "sensor_data/#");
    hf_await(hf_subscriber_sees(late, "sensor_data/a", "new"));
    hf_await(hf_subscriber_sees(late, "sensor_data/b", "old"));
}
END_TEST

START_TEST(move_works_on_a_full_journal)
{
    start_with_old("");
    hf_command("import", "old", "--topic", TOPIC, hf_payload_file(8000, 1000));
    site.plan.journal = "journal_max_size 4MiB";
    hf_site_restart();
    ck_assert_int_eq(hf_publish_once((struct hf_client_options){.port = site.gateway->port},
                                     (struct hf_publication){.topic = TOPIC, .qos = 1}),
                     HF_UNANSWERED);
    hf_command("move", "old", "cloud");
    hf_assert_exports_numbers("cloud", 8000);
}
END_TEST

START_TEST(a_full_disk_can_be_exported_and_purged)
{
    struct hf_disk disk;

    if (!hf_disk_make(&disk, HF_DISK_TMPFS, 32 << 20))
        return;
    hf_site_start((struct hf_site_plan){
        .link = HF_RELAY_CUT, .disk = &disk, .journal = "journal_min_free 1MiB"});
    import("cloud", COUNT);
    stop_if(_i);
    hf_disk_fill(&disk);
    hf_assert_exports_numbers("cloud", COUNT);
    hf_command("purge", "cloud", "--yes");
    ck_assert_uint_eq(hf_site_report().dropped, COUNT);
}
END_TEST

START_TEST(a_move_that_is_killed_loses_and_doubles_nothing)
{
    start_with_old("");
    import("old", 100000);
    import("cloud", 0);
    stop_if(_i);
    for (int64_t delay_ms = 20; delay_ms < 400; delay_ms *= 2) {
        struct hf_process command = hf_command_start(
            HF_ARGS("move", "old", "cloud"), (struct hf_process_options){.output = "/dev/null"});
        hf_sleep_ms(delay_ms);
        hf_process_end(&command, SIGKILL);
    }
    hf_command("move", "old", "cloud");
    hf_assert_exports_numbers("cloud", 100000);
    ck_assert_uint_eq(hf_report(site.gateway, "old").accepted, 0);
}
END_TEST

START_TEST(a_pause_holds_across_a_restart_until_it_is_resumed)
{
    hf_site_start((struct hf_site_plan){0});
    hf_site_publish(1);
    hf_assert_all_arrive();
    stop_if(_i);
    hf_command("pause", "cloud");
    start_if(_i);
    hf_site_publish(20);
    hf_site_restart();
    hf_await(strcasestr(hf_site_report().limit, "pause") != NULL);
    ck_assert_uint_eq(hf_site_report().queued, 20);

    stop_if(_i);
    hf_command("resume", "cloud");
    start_if(_i);
    hf_assert_all_arrive();
}
END_TEST

START_TEST(an_unknown_connection_is_an_error_that_lists_the_others)
{
    const char *const *const lines[] = {
        HF_ARGS("export", "clod", "--csv"), HF_ARGS("import", "clod"),
        HF_ARGS("requeue", "clod"),         HF_ARGS("purge", "clod", "--yes"),
        HF_ARGS("move", "clod", "cloud"),   HF_ARGS("move", "cloud", "clod"),
        HF_ARGS("pause", "clod"),
    };

    hf_site_start((struct hf_site_plan){.link = HF_RELAY_CUT});
    hf_site_publish(1);
    stop_if(_i);
    for (size_t i = 0; i < HF_COUNT(lines); i++) {
        const struct hf_run *run = hf_command_exits(1, lines[i]);
        hf_assert_contains(run->errors, "no connection \"clod\"; there are: cloud");
        ck_assert_str_eq(run->output, "");
    }
}
END_TEST

START_TEST(the_command_line_explains_itself)
{
    hf_site_start((struct hf_site_plan){0});
    ck_assert_str_eq(hf_command("--version")->output, "holdfast " HF_VERSION "\n");
    hf_assert_contains(hf_command("--help")->output, "requeue");
    hf_assert_contains(hf_command("export", "--help")->output, "--since");
    hf_assert_contains(hf_command("help", "import")->output, "--from-line");
    hf_assert_contains(hf_command_fails(2, "exprot")->errors, "no command \"exprot\"");
    hf_assert_contains(hf_command_fails(2, "move", "cloud")->errors, "move takes FROM TO");
    /* To pass over the filter would delete more than was meant. */
    hf_assert_contains(hf_command_fails(2, "purge", "cloud", "--yes", "--topic", "a")->errors,
                       "purge has no option --topic");
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("handling");
    TCase *tcase = hf_site_case(suite, "handling");

    tcase_add_loop_test(tcase, purge_needs_yes_and_counts_as_dropped, 0, 2);
    tcase_add_loop_test(tcase, parked_messages_are_listed_exported_and_requeued, 0, 2);
    tcase_add_test(tcase, requeue_leaves_alone_what_is_parked_again);
    tcase_add_loop_test(tcase, move_hands_over_what_a_removed_connection_left, 0, 2);
    hf_add_table_test(tcase, an_old_retained_message_does_not_overwrite_a_newer_one, late_comers);
    tcase_add_test(tcase, move_works_on_a_full_journal);
    tcase_add_loop_test(tcase, a_full_disk_can_be_exported_and_purged, 0, 2);
    tcase_add_loop_test(tcase, a_move_that_is_killed_loses_and_doubles_nothing, 0, 2);
    tcase_add_loop_test(tcase, an_unknown_connection_is_an_error_that_lists_the_others, 0, 2);
    tcase_add_loop_test(tcase, a_pause_holds_across_a_restart_until_it_is_resumed, 0, 2);
    tcase_add_test(tcase, the_command_line_explains_itself);
    return suite;
}
