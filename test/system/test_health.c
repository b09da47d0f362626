/* What `holdfast status` says of a backlog that is not moving, its exit code, and status_topic. */
#include "support/command.h"
#include "support/site.h"

static int status_exit_code(void)
{
    static const char command[] = HF_COMMAND_PATH;
    struct hf_run run = hf_run(HF_ARGS(command, "-d", site.gateway->journal_dir, "status"));

    hf_run_free(&run);
    return run.exit_code;
}

static const json_t *cloud_in(const json_t *report)
{
    return json_object_get(json_object_get(report, "connections"), "cloud");
}

static double number_at(const json_t *object, const char *key)
{
    const json_t *number = json_object_get(object, key);

    ck_assert_msg(json_is_number(number), "%s is no number", key);
    return json_number_value(number);
}

START_TEST(the_exit_code_suits_a_health_check)
{
    hf_site_start((struct hf_site_plan){0});
    hf_await_state("up");
    ck_assert_int_eq(status_exit_code(), 0);
    hf_relay_set(site.link, HF_RELAY_CUT);
    hf_await_state("down");
    ck_assert_int_eq(status_exit_code(), 1);
    ck_assert_ptr_null(strstr(hf_command_fails(1, "status")->output, "last error"));
    ck_assert(hf_broker_stop(site.gateway));
    ck_assert_int_eq(status_exit_code(), 3);
    hf_broker_start(site.gateway);
}
END_TEST

static const struct {
    struct hf_site_plan plan;
    const char *words;
} limits[] = {
    {{.script = &(struct hf_server_script){.connack_code = 0x88}}, "the link is down: "},
    {{.connection = "primary_host scada"}, "primary host scada is offline"},
    {{.connection = "replay_rate 1"}, "replay_rate"},
    {{.connection = "max_rate 1"}, "max_rate"},
    {{.connection = "bandwidth 8kbit"}, "bandwidth"},
    {{.connection = "start_type lazy\nthreshold 1000"}, "start_type lazy"},
    {{.connection = "max_inflight 2", .shape = {.round_trip_ms = 500}}, "max_inflight,"},
    {{.upstream = "max_inflight_messages 2", .shape = {.round_trip_ms = 500}},
     "raise max_inflight_messages"},
};

START_TEST(status_says_what_limits_a_backlog)
{
    struct hf_site_plan plan = limits[_i].plan;

    plan.link = HF_RELAY_CUT;
    hf_site_start(plan);
    hf_site_publish(300);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(strstr(hf_site_report().limit, limits[_i].words) != NULL);
}
END_TEST

START_TEST(drops_are_counted_by_cause_across_a_restart)
{
    hf_site_start(
        (struct hf_site_plan){.connection = "expire 1s sensor_data/#", .link = HF_RELAY_CUT});
    hf_site_publish(25);
    hf_await(hf_site_report().dropped == 25);
    hf_site_restart();

    json_t *report = hf_status_json(site.gateway);
    const json_t *causes = json_object_get(cloud_in(report), "dropped_by");
    ck_assert_double_eq(number_at(causes, "expired"), 25);
    ck_assert_double_eq(number_at(causes, "journal_full"), 0);
    json_decref(report);
}
END_TEST

START_TEST(room_for_under_three_minutes_is_not_shown_as_none)
{
    double hours = 1;

    hf_site_start((struct hf_site_plan){.journal = "journal_sync 100ms\njournal_max_size 32MiB",
                                        .link = HF_RELAY_CUT});
    const char *lines = hf_payload_file(200, 1000);
    for (struct hf_wait wait = hf_wait_begin(HF_PATIENCE_MS); hours >= 0.05;) {
        ck_assert(hf_wait_more(&wait));
        if (hf_site_report().queued < 8000)
            hf_command("import", "cloud", "--topic", "t", lines);
        json_t *report = hf_status_json(site.gateway);
        const json_t *room = json_object_get(json_object_get(report, "journal"), "room_hours");
        hours = json_is_number(room) ? json_number_value(room) : 1;
        json_decref(report);
    }
    ck_assert_double_gt(hours, 0);
}
END_TEST

START_TEST(status_topic_goes_ahead_of_the_backlog_and_is_retained)
{
    hf_site_start((struct hf_site_plan){.connection = "status_topic fleet/gw1 1h\nreplay_rate 1",
                                        .link = HF_RELAY_CUT});
    hf_site_publish(500);
    struct hf_subscriber *early = hf_site_subscribe(site.upstream, "fleet/#");
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_subscriber_latest(early, "fleet/gw1") != NULL);

    struct hf_subscriber *late = hf_site_subscribe(site.upstream, "fleet/#");
    hf_await(hf_subscriber_latest(late, "fleet/gw1") != NULL);
    json_t *report = json_loads(hf_subscriber_latest(late, "fleet/gw1")->payload, 0, NULL);
    ck_assert_double_eq(number_at(cloud_in(report), "accepted"), 500);
    ck_assert_double_gt(number_at(cloud_in(report), "queued"), 0);
    json_decref(report);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("health");
    TCase *tcase = hf_site_case(suite, "health");

    tcase_add_test(tcase, the_exit_code_suits_a_health_check);
    hf_add_table_test(tcase, status_says_what_limits_a_backlog, limits);
    tcase_add_test(tcase, drops_are_counted_by_cause_across_a_restart);
    tcase_add_test(hf_site_case(suite, "room"), room_for_under_three_minutes_is_not_shown_as_none);
    tcase_add_test(tcase, status_topic_goes_ahead_of_the_backlog_and_is_retained);
    return suite;
}
