/* How Mosquitto loads the plugin, and what stops it. */
#include <stdlib.h>
#include <sys/stat.h>

#include "support/scratch.h"
#include "support/setup.h"
#include "support/site.h"

static const char command[] = HF_COMMAND_PATH;

static void assert_does_not_start(struct hf_broker *broker, const char *cause)
{
    ck_assert_msg(!hf_broker_try_start(broker), "it started");
    ck_assert_int_gt(broker->process.exit_code, 0);
    ck_assert_int_lt(broker->process.exit_code, 128);

    char *log = hf_read_file(broker->log_path);
    hf_assert_contains(log, cause);
    free(log);
}

static void assert_forwards(void)
{
    hf_broker_start(site.gateway);
    hf_site_publish(20);
    hf_assert_all_arrive();
}

static const struct {
    const char *line;
    const char *cause;
} bad_lines[] = {
    {"replay_rat 5", "replay_rate"},
    {"keepalive_interval soon", "keepalive_interval"},
    {"topic a/#/b out 1", "pattern"},
    {"log_type all", "mosquitto.conf"},
    {"include /nonexistent/more.conf", "No such file"},
};

START_TEST(a_bad_line_stops_the_broker_and_check_says_the_same)
{
    hf_site_prepare((struct hf_site_plan){0});
    hf_broker_holdfast(site.gateway, "connection cloud\naddress 127.0.0.1:%u\ntopic # out 1\n%s",
                       hf_relay_port(site.link), bad_lines[_i].line);

    char *place = hf_format("%s:5", site.gateway->holdfast_conf);
    assert_does_not_start(site.gateway, place);
    hf_assert_logged(bad_lines[_i].cause);

    struct hf_run run = hf_run(HF_ARGS(command, "check", site.gateway->mosquitto_conf));
    ck_assert_int_eq(run.exit_code, 1);
    hf_assert_contains(run.errors, place);
    hf_assert_contains(run.errors, bad_lines[_i].cause);
    hf_run_free(&run);
    free(place);
}
END_TEST

START_TEST(check_passes_what_the_broker_runs)
{
    hf_site_prepare((struct hf_site_plan){0});
    assert_forwards();

    struct hf_run run = hf_run(HF_ARGS(command, "check", site.gateway->mosquitto_conf));
    ck_assert_msg(run.exit_code == 0, "%s", run.errors);
    hf_run_free(&run);
}
END_TEST

START_TEST(per_listener_settings_is_refused)
{
    hf_site_prepare((struct hf_site_plan){.gateway = "per_listener_settings true"});
    assert_does_not_start(site.gateway, "per_listener_settings");
}
END_TEST

START_TEST(a_certificate_that_cannot_be_read_stops_the_broker)
{
    hf_site_prepare((struct hf_site_plan){.connection = "bridge_cafile /nonexistent/ca.crt"});
    assert_does_not_start(site.gateway, "/nonexistent/ca.crt");
}
END_TEST

START_TEST(a_journal_that_cannot_be_made_stops_the_broker)
{
    hf_site_prepare((struct hf_site_plan){0});
    site.gateway->journal_dir = hf_path(hf_scratch_file("plain", "a file"), "journal");
    assert_does_not_start(site.gateway, site.gateway->journal_dir);
}
END_TEST

START_TEST(a_second_broker_cannot_take_the_journal)
{
    struct hf_broker *second = hf_broker_new();

    hf_site_start((struct hf_site_plan){0});
    second->journal_dir = site.gateway->journal_dir;
    hf_broker_holdfast(second, "%s", site.gateway->holdfast_lines);
    assert_does_not_start(second, second->journal_dir);
    hf_broker_free(second);

    hf_site_publish(20);
    hf_assert_all_arrive();
    ck_assert(hf_site_report().running);
}
END_TEST

START_TEST(directives_can_stand_in_mosquitto_conf)
{
    hf_site_prepare((struct hf_site_plan){0});
    free(site.gateway->holdfast_lines);
    site.gateway->holdfast_lines = NULL;
    hf_broker_mosquitto(site.gateway,
                        "plugin %s\nplugin_opt_journal_dir %s\nplugin_opt_connection cloud\n"
                        "plugin_opt_address 127.0.0.1:%u\nplugin_opt_topic sensor_data/# out 1\n"
                        "plugin_opt_topic # out 1 local/ site/",
                        HF_PLUGIN_PATH, site.gateway->journal_dir, hf_relay_port(site.link));
    assert_forwards();
    hf_site_say("local/lamp", "on");
    hf_await(hf_subscriber_sees(site.consumer, "site/lamp", "on"));
}
END_TEST

START_TEST(an_included_file_saved_on_windows_works)
{
    hf_site_prepare((struct hf_site_plan){0});
    hf_broker_holdfast(site.gateway, "include %s",
                       hf_scratch_file("bridge.conf",
                                       "\xEF\xBB\xBF# The uplink\r\nconnection cloud \r\n"
                                       "\taddress\t127.0.0.1:%u\r\n  topic sensor_data/# out 1\t",
                                       hf_relay_port(site.link)));
    assert_forwards();
}
END_TEST

START_TEST(it_works_beside_the_brokers_own_persistence)
{
    char *lines = hf_format("persistence true\npersistence_location %s/", hf_scratch_dir("db"));

    hf_site_prepare((struct hf_site_plan){.gateway = lines});
    assert_forwards();
    hf_site_restart();
    hf_site_publish(20);
    hf_assert_all_arrive();
    ck_assert_uint_eq(hf_site_arrivals().repeats, 0);
    free(lines);
}
END_TEST

START_TEST(the_journal_is_private)
{
    struct stat info;

    hf_site_start((struct hf_site_plan){0});
    ck_assert_int_eq(stat(site.gateway->journal_dir, &info), 0);
    ck_assert_uint_eq(info.st_mode & 0777, 0700);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("loading");
    TCase *bad = hf_site_case(suite, "bad");
    TCase *good = hf_site_case(suite, "good");

    hf_add_table_test(bad, a_bad_line_stops_the_broker_and_check_says_the_same, bad_lines);
    tcase_add_test(bad, per_listener_settings_is_refused);
    tcase_add_test(bad, a_certificate_that_cannot_be_read_stops_the_broker);
    tcase_add_test(bad, a_journal_that_cannot_be_made_stops_the_broker);
    tcase_add_test(bad, a_second_broker_cannot_take_the_journal);
    tcase_add_test(good, check_passes_what_the_broker_runs);
    tcase_add_test(good, directives_can_stand_in_mosquitto_conf);
    tcase_add_test(good, an_included_file_saved_on_windows_works);
    tcase_add_test(good, it_works_beside_the_brokers_own_persistence);
    tcase_add_test(good, the_journal_is_private);
    return suite;
}
