/* SIGHUP. */
#include <stdlib.h>

#include "support/certificates.h"
#include "support/port.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/site.h"

#define WINDOW 10

static void reload_expecting(const char *line)
{
    const unsigned before = hf_broker_logged(site.gateway, line);

    hf_broker_reload(site.gateway);
    hf_await(hf_broker_logged(site.gateway, line) > before);
}

static void reload_by_plan(void)
{
    hf_site_configure();
    reload_expecting("reloaded the configuration");
}

static void await_more_arrivals(void)
{
    const uint64_t before = hf_site_arrivals().distinct;

    hf_await(hf_site_arrivals().distinct > before + 50);
}

START_TEST(reloads_under_load_lose_nothing_and_repeat_a_window_at_most)
{
    static const char *const blocks[] = {"max_inflight 10", "max_inflight 10\nreplay_rate 5000"};
    const unsigned reloads = 6;

    hf_site_start((struct hf_site_plan){.connection = blocks[0], .publisher = {.rate = 1000}});
    hf_publisher_send(site.publisher, HF_ENDLESS);
    for (unsigned i = 1; i <= reloads; i++) {
        await_more_arrivals();
        site.plan.connection = blocks[i % 2];
        reload_by_plan();
    }
    await_more_arrivals();
    hf_publisher_halt(site.publisher);
    ck_assert(hf_publisher_wait(site.publisher));
    hf_assert_all_arrive();
    ck_assert_uint_le(hf_site_arrivals().repeats, (uint64_t)reloads * WINDOW);
    ck_assert_uint_ge(hf_relay_tally(site.link).connections, reloads + 1);
    ck_assert_uint_eq(hf_publisher_tally(site.publisher).connections, 1);
}
END_TEST

/* Log rotation sends a SIGHUP every day. */
START_TEST(a_connection_that_has_not_changed_keeps_its_link)
{
    hf_site_start((struct hf_site_plan){0});
    hf_await_state("up");
    site.plan.journal = "journal_sync 1s";
    reload_by_plan();
    reload_by_plan();
    hf_site_publish(20);
    hf_assert_all_arrive();
    ck_assert_uint_eq(hf_relay_tally(site.link).connections, 1);
}
END_TEST

START_TEST(new_topic_lines_take_effect)
{
    hf_site_start((struct hf_site_plan){0});
    struct hf_subscriber *upstream = hf_site_subscribe(site.upstream, "site/#");
    site.plan.topics = "topic # out 1 doors/ site/";
    reload_by_plan();
    hf_site_publish(5);
    hf_site_say("doors/front", "open");
    hf_await(hf_subscriber_sees(upstream, "site/front", "open"));
    ck_assert_uint_eq(hf_site_report().accepted, 1);
}
END_TEST

static const struct {
    const char *journal;
    const char *connection;
    const char *cause;
} bad_files[] = {
    {.connection = "replay_rat 5", .cause = "replay_rate"},
    {.connection = "bridge_cafile /nonexistent/ca.pem", .cause = "/nonexistent/ca.pem"},
    {.journal = "include /nonexistent/more.conf", .cause = "/nonexistent/more.conf"},
};

START_TEST(a_bad_file_is_logged_and_the_old_one_stays_in_force)
{
    hf_site_start((struct hf_site_plan){0});
    hf_await_state("up");
    site.plan.journal = bad_files[_i].journal;
    site.plan.connection = bad_files[_i].connection;
    hf_site_configure();
    reload_expecting("the old configuration stays in force");
    hf_assert_logged(bad_files[_i].cause);
    hf_site_publish(20);
    hf_assert_all_arrive();
    ck_assert_uint_eq(hf_relay_tally(site.link).connections, 1);
}
END_TEST

START_TEST(a_removed_connection_keeps_its_backlog_until_it_is_back)
{
    hf_site_start((struct hf_site_plan){.link = HF_RELAY_CUT});
    hf_site_publish(30);
    hf_broker_holdfast(site.gateway, "# none");
    reload_expecting("no longer configured");
    ck_assert_str_eq(hf_site_report().state, "removed");
    ck_assert_uint_eq(hf_site_report().queued, 30);

    hf_relay_set(site.link, HF_RELAY_OPEN);
    reload_by_plan();
    hf_assert_all_arrive();
}
END_TEST

START_TEST(a_removed_connection_does_not_stay_up_on_its_notification_topic)
{
    hf_site_start((struct hf_site_plan){.connection = "notification_topic site/online"});
    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "site/online");
    hf_await(hf_subscriber_sees(local, "site/online", "1"));
    const uint64_t before = hf_subscriber_tally(local).total;

    hf_broker_holdfast(site.gateway, "# none");
    reload_expecting("reloaded the configuration");
    hf_await(hf_subscriber_tally(local).total > before);
    ck_assert_mem_eq(hf_subscriber_latest(local, "site/online")->payload, "0", 1);
    reload_by_plan();
}
END_TEST

START_TEST(a_raised_cap_ends_the_refusals)
{
    hf_site_start((struct hf_site_plan){
        .journal = "journal_max_size 1MiB", .link = HF_RELAY_CUT, .publisher = {.noise = 10000}});
    hf_publisher_send(site.publisher, 300);
    hf_await(hf_site_report().full);
    site.plan.journal = "journal_max_size 64MiB";
    reload_by_plan();
    ck_assert(hf_publisher_wait(site.publisher));
    ck_assert_uint_eq(hf_site_report().queued, 300);
}
END_TEST

START_TEST(a_certificate_renewed_in_place_is_read_again)
{
    const struct hf_certificates own = hf_certificates_new("IP:127.0.0.1");
    const struct hf_certificates foreign = hf_certificates_new("IP:127.0.0.1");
    const uint16_t port = hf_port_reserve();
    char *address = hf_format("127.0.0.1:%u", port);
    char *block = hf_format("bridge_cafile %s", foreign.ca);
    char *upstream = hf_format("listener %u 127.0.0.1\ncafile %s\ncertfile %s\nkeyfile %s", port,
                               own.ca, own.server_cert, own.server_key);

    hf_site_start(
        (struct hf_site_plan){.address = address, .connection = block, .upstream = upstream});
    hf_site_publish(20);
    hf_await(strcasestr(hf_site_report().last_error, "certificate") != NULL);
    hf_must_run(HF_ARGS("cp", own.ca, foreign.ca));
    reload_by_plan();
    hf_assert_all_arrive();
    free(upstream);
    free(block);
    free(address);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("reload");
    TCase *tcase = hf_site_case(suite, "reload");

    tcase_add_test(tcase, reloads_under_load_lose_nothing_and_repeat_a_window_at_most);
    tcase_add_test(tcase, a_connection_that_has_not_changed_keeps_its_link);
    tcase_add_test(tcase, new_topic_lines_take_effect);
    hf_add_table_test(tcase, a_bad_file_is_logged_and_the_old_one_stays_in_force, bad_files);
    tcase_add_test(tcase, a_removed_connection_keeps_its_backlog_until_it_is_back);
    tcase_add_test(tcase, a_removed_connection_does_not_stay_up_on_its_notification_topic);
    tcase_add_test(tcase, a_raised_cap_ends_the_refusals);
    tcase_add_test(tcase, a_certificate_renewed_in_place_is_read_again);
    return suite;
}
