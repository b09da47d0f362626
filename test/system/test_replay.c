/* How a backlog drains: its pace, its window, and the space that it gives back. */
#include "support/scratch.h"
#include "support/site.h"

#define MIB ((uint64_t)1 << 20)

static void replay(struct hf_site_plan plan, uint64_t count)
{
    plan.journal = "journal_sync 100ms";
    plan.link = HF_RELAY_CUT;
    hf_site_start(plan);
    hf_site_publish(count);
    hf_relay_set(site.link, HF_RELAY_OPEN);
}

static const struct {
    const char *connection;
    int64_t rate;
} paces[] = {{"", 1000}, {"replay_rate 100", 100}};

START_TEST(a_backlog_drains_no_faster_than_replay_rate)
{
    const int64_t rate = paces[_i].rate;

    hf_site_start((struct hf_site_plan){.connection = paces[_i].connection, .link = HF_RELAY_CUT});
    hf_site_publish((uint64_t)rate * 2);

    const int64_t opened_ms = hf_clock_ms();
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_assert_all_arrive();
    for (int64_t number = 0; number < rate * 2; number++) {
        const int64_t after_ms =
            hf_subscriber_message(site.consumer, (size_t)number)->at_ms - opened_ms;

        ck_assert_int_le(number, rate * after_ms / 1000 + rate / 4);
    }
}
END_TEST

/* Held to 10 a second in all, the queue would grow for ever. */
START_TEST(replay_rate_comes_on_top_of_live_traffic)
{
    replay((struct hf_site_plan){.connection = "replay_rate 10", .publisher = {.rate = 300}}, 30);
    hf_publisher_send(site.publisher, HF_ENDLESS);
    hf_await(hf_site_arrivals().distinct > 1000 && hf_site_missing() < 10);
    hf_publisher_halt(site.publisher);
    hf_site_publish(0);
    hf_assert_all_arrive();
}
END_TEST

/* At the replay rate this would take well over an hour. */
START_TEST(a_live_burst_is_not_paced)
{
    hf_site_start(
        (struct hf_site_plan){.journal = "journal_sync 100ms", .connection = "replay_rate 1"});
    hf_await_state("up");
    hf_site_publish(5000);
    hf_assert_all_arrive();
}
END_TEST

static struct hf_server_reply withhold(void *context, const struct hf_server_publish *publish)
{
    (void)context;
    (void)publish;
    return (struct hf_server_reply){.action = HF_SERVER_WITHHOLD};
}

static const uint8_t receive_maximum_3[] = {0x21, 0, 3};

static const struct {
    const char *connection;
    struct hf_bytes connack;
    unsigned window;
} windows[] = {
    {"max_inflight 1", {0}, 1},
    {"max_inflight 5", {0}, 5},
    {"", {receive_maximum_3, sizeof receive_maximum_3}, 3},
    {"max_inflight 5", {receive_maximum_3, sizeof receive_maximum_3}, 3},
};

START_TEST(the_window_fills_to_its_limit_and_no_further)
{
    const unsigned window = windows[_i].window;

    replay((struct hf_site_plan){.connection = windows[_i].connection,
                                 .script = &(struct hf_server_script){.connack_properties =
                                                                          windows[_i].connack,
                                                                      .reply = withhold}},
           UINT64_C(4) * window);
    for (uint64_t round = 0; round < 4; round++) {
        hf_await(hf_server_tally(site.server).withheld >= window);
        hf_await(hf_site_report().inflight == window);
        ck_assert_uint_eq(hf_site_report().delivered, round * window);
        hf_server_release(site.server);
    }
    hf_assert_all_arrive();
    ck_assert_uint_eq(hf_server_tally(site.server).most_withheld, window);
}
END_TEST

START_TEST(the_window_grows_on_a_long_link)
{
    replay((struct hf_site_plan){.connection = "replay_rate unlimited",
                                 .script = &(struct hf_server_script){0},
                                 .shape = {.round_trip_ms = 300}},
           5000);
    hf_await(hf_site_report().inflight > 200);
    hf_assert_all_arrive();
}
END_TEST

START_TEST(space_comes_back_within_a_minute_of_a_drain)
{
    hf_site_start((struct hf_site_plan){.connection = "replay_rate unlimited",
                                        .script = &(struct hf_server_script){0},
                                        .link = HF_RELAY_CUT,
                                        .publisher = {.noise = 20000}});

    const uint64_t empty = hf_dir_size(site.gateway->journal_dir);
    hf_site_publish(1500);
    ck_assert_uint_gt(hf_dir_size(site.gateway->journal_dir), empty + 25 * MIB);
    hf_await(hf_site_report().journal_bytes > 25 * MIB);

    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_assert_all_arrive();
    hf_await_within(60000, hf_dir_size(site.gateway->journal_dir) < empty + MIB);
    hf_await(hf_site_report().journal_bytes < empty + 2 * MIB);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("replay");
    TCase *pace = hf_site_case(suite, "pace");
    TCase *window = hf_site_case(suite, "window");
    TCase *space = hf_site_case(suite, "space");

    hf_add_table_test(pace, a_backlog_drains_no_faster_than_replay_rate, paces);
    tcase_add_test(pace, replay_rate_comes_on_top_of_live_traffic);
    tcase_add_test(pace, a_live_burst_is_not_paced);
    hf_add_table_test(window, the_window_fills_to_its_limit_and_no_further, windows);
    tcase_add_test(window, the_window_grows_on_a_long_link);
    tcase_add_test(space, space_comes_back_within_a_minute_of_a_drain);
    return suite;
}
