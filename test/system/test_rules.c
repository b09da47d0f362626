/* Rules and gates in a real broker, and in the holdfast command. */
#include <stdlib.h>

#include "support/command.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/watching.h"

#define DOOR(key)                                                     \
    "rule door\non door/+\nto cloud rows/${id}\npublish door/again\n" \
    "sql SELECT " key " AS id, clientid, username FROM message\n"
#define TRIGGER "rule trouble\non alarm\nsql SELECT 1 FROM message WHERE payload->>'on'\nopen g\n"

static void reload_with(const char *rules)
{
    const unsigned before = hf_broker_logged(site.gateway, "reloaded the configuration");

    site.plan.journal = rules;
    hf_site_configure();
    hf_broker_reload(site.gateway);
    hf_await(hf_broker_logged(site.gateway, "reloaded the configuration") > before);
}

static void say_as_lock(const char *topic, const char *payload)
{
    ck_assert(hf_is_success(hf_publish_once(
        (struct hf_client_options){.port = site.gateway->port, .session = "l7", .username = "ops"},
        (struct hf_publication){.topic = topic, .payload = hf_bytes_of(payload), .qos = 1})));
}

#define ROW "{\"id\":7,\"clientid\":\"l7\",\"username\":\"ops\"}"

START_TEST(rows_outlive_a_kill_and_a_local_publish_does_not_loop)
{
    hf_site_start((struct hf_site_plan){
        .journal = DOOR("payload->>'id'"), .topics = "topic door/again", .link = HF_RELAY_CUT});
    struct hf_subscriber *upstream = hf_site_subscribe(site.upstream, "#");
    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "door/again");
    struct hf_subscriber *figures = hf_site_subscribe(site.gateway, "$SYS/holdfast/rules/#");

    say_as_lock("door/front", "{\"id\":7}");
    hf_await(hf_subscriber_sees(local, "door/again", ROW));
    hf_await(hf_subscriber_sees(figures, "$SYS/holdfast/rules/door/produced", "1"));
    hf_assert_contains(hf_command_fails(1, "status")->output,
                       "rule door: 1 matched, 1 produced, 0 failed");
    hf_broker_kill(site.gateway);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_broker_start(site.gateway);
    hf_await(hf_subscriber_sees(upstream, "rows/7", ROW));
    ck_assert_uint_eq(hf_site_report().accepted, 1);
}
END_TEST

START_TEST(a_parked_message_leaves_only_through_its_rule)
{
    hf_site_start((struct hf_site_plan){.journal = DOOR("payload->>'id'")});
    struct hf_subscriber *upstream = hf_site_subscribe(site.upstream, "rows/#");

    say_as_lock("door/front", "{\"ID\":7}");
    hf_assert_contains(hf_site_report().last_parked, "rule door cannot read it: the column id is");
    hf_assert_contains(hf_command_fails(1, "requeue", "cloud")->errors, "1 left parked");

    const char *file =
        hf_scratch_file("parked.jsonl", "%s", hf_command("export", "cloud", "--parked")->output);
    ck_assert(hf_broker_stop(site.gateway));
    hf_command("purge", "cloud", "--parked", "--yes");
    hf_command("import", "cloud", file);
    hf_command_fails(1, "requeue", "cloud");
    hf_broker_start(site.gateway);
    ck_assert_uint_eq(hf_site_report().parked, 1);
    ck_assert_uint_eq(hf_site_report().delivered + hf_site_report().queued, 0);

    reload_with(DOOR("payload->>'ID'"));
    hf_assert_contains(hf_command("requeue", "cloud")->output, "requeued 1 message");
    hf_await(hf_subscriber_sees(upstream, "rows/7", ROW));
    hf_await(hf_site_report().delivered == 1);
    ck_assert_uint_eq(hf_site_report().accepted, 2);
    ck_assert_uint_eq(hf_site_report().parked, 0);
}
END_TEST

START_TEST(rules_see_what_comes_down_and_share_latest_with_local_messages)
{
    hf_site_start((struct hf_site_plan){
        .journal = "rule sum\non n/+\nsql SELECT sum(value) AS sum FROM latest\nto cloud sum",
        .topics = "topic $share/g/n/down in 1",
    });
    struct hf_subscriber *upstream = hf_site_subscribe(site.upstream, "sum");

    hf_site_say("n/local", "40");
    hf_await(hf_subscriber_sees(upstream, "sum", "{\"sum\":40}"));
    hf_publish_once((struct hf_client_options){.port = site.upstream->port},
                    (struct hf_publication){"n/down", hf_bytes_of("2"), .qos = 1});
    hf_await(hf_subscriber_sees(upstream, "sum", "{\"sum\":42}"));
}
END_TEST

START_TEST(a_rule_sees_a_will_once_on_a_topic_that_no_line_forwards)
{
    hf_site_start((struct hf_site_plan){
        .journal = "rule state\non state/+\nsql SELECT payload FROM message\nto cloud"});
    struct hf_subscriber *upstream = hf_site_subscribe(site.upstream, "state/#");

    hf_await_watch("up");
    const int fd =
        hf_device_connect(site.gateway->port, (struct hf_device){.will_topic = "state/7"});
    hf_device_say(fd, "state/7", "online", true);
    hf_device_die(fd);
    hf_await(hf_subscriber_sees(upstream, "state/7", "{\"payload\":\"offline\"}"));
    hf_assert_accepted(2);
}
END_TEST

START_TEST(a_gate_releases_in_order_under_load_and_stays_open_across_a_kill)
{
    hf_site_start((struct hf_site_plan){
        .journal = "journal_sync 100ms\n" TRIGGER,
        .connection = "gate g sensor_data/# 1h 1h\nreplay_rate unlimited",
        .publisher = {.rate = 4000},
    });
    hf_site_publish(2000);
    hf_broker_kill(site.gateway);
    hf_broker_start(site.gateway);
    ck_assert_uint_eq(hf_site_report().accepted, 0);

    hf_publisher_send(site.publisher, 2000);
    hf_await(hf_publisher_tally(site.publisher).acknowledged > 2000);
    hf_site_say("alarm", "{\"on\":true}");
    reload_with(site.plan.journal);
    ck_assert(hf_publisher_wait(site.publisher));
    hf_broker_kill(site.gateway);
    hf_broker_start(site.gateway);
    hf_site_publish(100);
    hf_assert_all_arrive();
    hf_assert_contains(hf_command("status")->output, "held         0, and 0 discarded");
    hf_assert_contains(hf_command("status")->output, "g is open");
}
END_TEST

START_TEST(a_rule_without_a_connection_parks_where_status_says)
{
    hf_site_start((struct hf_site_plan){.journal = TRIGGER, .connection = "gate g t 1m 1m"});
    hf_site_say("alarm", "{");
    hf_assert_contains(hf_command_fails(1, "status")->output, "purge them as '$rules'");
    hf_assert_contains(hf_command("export", "$rules", "--parked")->output, "malformed JSON");
    hf_command("purge", "$rules", "--parked", "--yes");
    hf_await_state("up");
    hf_command("status");
}
END_TEST

#define TRIGGERED "rule pump_off_under_pressure: 1 row\n  open trouble\n"
static const char requested[] =
    TRIGGERED "  publish poller/request {\"tags\":\"extra\",\"seconds\":300}\n";

static const struct {
    const char *example;
    const char *topic;
    const char *payload;
    int exit_code;
    const char *output;
} trials[] = {
    {"platform-tags.conf", "tags/pipe/pressure", "501\n", 0, TRIGGERED},
    {"platform-tags.conf", "tags/pipe/pressure", "500", 0,
     "rule pump_off_under_pressure: 0 rows\n"},
    {"platform-tags.conf", "other", "", 0, "no rule's on line matches other\n"},
    {"platform-csv.conf", "batches/core", "pump/status,1,0,Good\npipe/pressure,1,1000,Good\n", 0,
     requested},
    {"platform-csv.conf", "batches/core", "pump/status,1,0,Good\npipe/pressure,1,n/a,Good\n", 0,
     "rule pump_off_under_pressure: 0 rows\n"},
    {"platform-csv.conf", "batches/core", "pump/status,1,0\n", 1,
     "rule pump_off_under_pressure: fails: CSV record 1 has 3 fields, not 4\n  park in $rules\n"},
};

START_TEST(rule_test_says_what_would_be_done)
{
    const char *program = HF_COMMAND_PATH;
    const char *output = hf_scratch_file("output", "%s", "");
    struct hf_process command = hf_process_start(
        HF_ARGS(program, "rule", "test",
                hf_path(HF_SOURCE_DIR "/conf/examples", trials[_i].example), "--topic",
                trials[_i].topic, "--latest", hf_scratch_file("latest", "tags/pump/status 0\r\n")),
        (struct hf_process_options){.input = hf_scratch_file("payload", "%s", trials[_i].payload),
                                    .output = output});

    ck_assert_int_eq(hf_process_wait(&command), trials[_i].exit_code);
    char *text = hf_read_file(output);
    ck_assert_str_eq(text, trials[_i].output);
    free(text);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("rules");
    TCase *tcase = hf_site_case(suite, "broker");

    tcase_add_test(tcase, rows_outlive_a_kill_and_a_local_publish_does_not_loop);
    tcase_add_test(tcase, a_parked_message_leaves_only_through_its_rule);
    tcase_add_test(tcase, rules_see_what_comes_down_and_share_latest_with_local_messages);
    tcase_add_test(tcase, a_rule_sees_a_will_once_on_a_topic_that_no_line_forwards);
    tcase_add_test(tcase, a_gate_releases_in_order_under_load_and_stays_open_across_a_kill);
    tcase_add_test(tcase, a_rule_without_a_connection_parks_where_status_says);
    hf_add_table_test(hf_test_case(suite, "command"), rule_test_says_what_would_be_done, trials);
    return suite;
}
