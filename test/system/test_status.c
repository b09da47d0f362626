/* What an operator sees: `holdfast status`, $SYS and the log. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/scratch.h"
#include "support/site.h"

#define CLOUD "$SYS/holdfast/connections/cloud/"

static const char command[] = HF_COMMAND_PATH;

START_TEST(status_follows_the_link_and_the_queue)
{
    hf_site_start((struct hf_site_plan){0});
    hf_site_publish(70);
    hf_assert_all_arrive();
    hf_await_state("up");
    hf_relay_set(site.link, HF_RELAY_CUT);
    hf_await_state("down");
    hf_site_publish(123);

    const struct hf_report report = hf_site_report();
    ck_assert(report.running);
    ck_assert(!report.full);
    ck_assert_uint_gt(report.journal_bytes, 0);
    ck_assert_uint_eq(report.refused, 0);
    ck_assert_uint_eq(report.delivered, 70);
    ck_assert_uint_eq(report.queued, 123);
    ck_assert_str_ne(report.last_error, "");

    struct hf_run run = hf_run(HF_ARGS(command, "-d", site.gateway->journal_dir, "status"));
    hf_assert_contains(run.output, "cloud");
    hf_assert_contains(run.output, "down");
    hf_assert_contains(run.output, "123");
    hf_run_free(&run);
}
END_TEST

static const bool killed[] = {false, true};

START_TEST(status_reads_the_journal_of_a_stopped_broker)
{
    hf_site_start((struct hf_site_plan){.link = HF_RELAY_CUT});
    hf_site_publish(123);
    if (killed[_i])
        hf_broker_kill(site.gateway);
    else
        ck_assert(hf_broker_stop(site.gateway));

    const struct hf_report report = hf_site_report();
    ck_assert(!report.running);
    ck_assert_str_eq(report.state, "stopped");
    ck_assert_uint_eq(report.queued, 123);

    hf_broker_start(site.gateway);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_assert_all_arrive();
    ck_assert_uint_eq(hf_site_report().delivered, 123);
}
END_TEST

/* The broker runs as a user of its own, and must still be able to open all that is there. */
START_TEST(status_run_as_root_leaves_no_file_of_its_own)
{
    if (geteuid() != 0) {
        fprintf(stderr, "%s: skipped, as it needs root\n", tcase_name());
        return;
    }
    hf_site_start((struct hf_site_plan){.link = HF_RELAY_CUT});
    hf_site_publish(123);
    hf_broker_kill(site.gateway);

    const char *dir = site.gateway->journal_dir;
    ck_assert_int_eq(chmod(hf_path(site.gateway->dir, ".."), 0755), 0);
    hf_must_run(HF_ARGS("chown", "-R", "nobody", dir));
    ck_assert_uint_eq(hf_site_report().queued, 123);

    struct hf_run run = hf_run(HF_ARGS("find", dir, "!", "-user", "nobody"));
    ck_assert_int_eq(run.exit_code, 0);
    ck_assert_str_eq(run.output, "");
    hf_run_free(&run);
}
END_TEST

START_TEST(status_of_a_folder_with_no_journal_says_so_and_makes_none)
{
    const char *dir = hf_scratch_dir("empty");
    struct hf_run run = hf_run(HF_ARGS(command, "-d", dir, "status"));

    ck_assert_int_ne(run.exit_code, 0);
    hf_assert_contains(run.errors, dir);
    ck_assert_uint_eq(hf_dir_size(dir), 0);
    hf_run_free(&run);
}
END_TEST

START_TEST(the_counters_add_up_at_any_time)
{
    hf_site_start(
        (struct hf_site_plan){.journal = "journal_sync 100ms", .publisher = {.rate = 5000}});
    hf_publisher_send(site.publisher, HF_ENDLESS);
    for (int looks = 0; looks < 30; looks++) {
        const uint64_t acknowledged = hf_publisher_tally(site.publisher).acknowledged;

        ck_assert_uint_ge(hf_site_report().accepted, acknowledged);
    }
}
END_TEST

START_TEST(sys_has_the_same_figures_retained)
{
    static const char *const figures[][2] = {
        {CLOUD "state", "down"},
        {CLOUD "accepted", "12"},
        {CLOUD "delivered", "5"},
        {CLOUD "queued", "7"},
        {CLOUD "parked", "0"},
        {CLOUD "dropped", "0"},
        {"$SYS/holdfast/journal/refused", "0"},
    };

    hf_site_start((struct hf_site_plan){0});

    struct hf_subscriber *early = hf_site_subscribe(site.gateway, "$SYS/holdfast/#");
    hf_site_publish(5);
    hf_await(hf_subscriber_sees(early, CLOUD "state", "up"));
    hf_await(hf_subscriber_sees(early, CLOUD "delivered", "5"));
    hf_relay_set(site.link, HF_RELAY_CUT);
    hf_site_publish(7);
    hf_await(hf_subscriber_sees(early, CLOUD "queued", "7"));

    struct hf_subscriber *late = hf_site_subscribe(site.gateway, "$SYS/holdfast/#");
    for (size_t i = 0; i < HF_COUNT(figures); i++)
        hf_await(hf_subscriber_sees(late, figures[i][0], figures[i][1]));
    hf_await(hf_subscriber_latest(late, "$SYS/holdfast/journal/bytes") != NULL);
    ck_assert_uint_gt(
        strtoull(hf_subscriber_latest(late, "$SYS/holdfast/journal/bytes")->payload, NULL, 10), 0);
}
END_TEST

START_TEST(an_outage_does_not_fill_the_log)
{
    hf_site_start(
        (struct hf_site_plan){.script = &(struct hf_server_script){.connack_code = 0x88}});
    hf_await(hf_server_tally(site.server).connects >= 5);
    hf_assert_logged("cloud");

    const unsigned lines = hf_broker_logged(site.gateway, "holdfast: ");
    hf_await(hf_server_tally(site.server).connects >= 20);
    ck_assert_uint_le(hf_broker_logged(site.gateway, "holdfast: "), lines + 1);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("status");
    TCase *status = hf_site_case(suite, "command");
    TCase *broker = hf_site_case(suite, "broker");

    tcase_add_test(status, status_follows_the_link_and_the_queue);
    hf_add_table_test(status, status_reads_the_journal_of_a_stopped_broker, killed);
    tcase_add_test(status, status_run_as_root_leaves_no_file_of_its_own);
    tcase_add_test(status, status_of_a_folder_with_no_journal_says_so_and_makes_none);
    tcase_add_test(status, the_counters_add_up_at_any_time);
    tcase_add_test(broker, sys_has_the_same_figures_retained);
    tcase_add_test(broker, an_outage_does_not_fill_the_log);
    return suite;
}
