/* How fast the forwarder sends, and what goes first, in simulated time. */
#include <inttypes.h>

#include "support/sim_case.h"

#define MILLION 1000000

static const struct hf_sim_kind reading;

static void shape(uint64_t bits_per_s, int64_t round_trip_ms)
{
    sim->link.bits_per_s = bits_per_s;
    sim->link.round_trip_ms = round_trip_ms;
}

/* Leaves the link just up. */
static void replay(uint32_t count)
{
    hf_sim_publish(sim, count, reading);
    while (sim->link.phase != HF_SIM_UP)
        hf_sim_run(sim, 1);
}

static uint64_t arrivals_in(int64_t duration_ms)
{
    const uint64_t before = sim->server.distinct;

    hf_sim_run(sim, duration_ms);
    return sim->server.distinct - before;
}

static uint64_t percent_of_link_in(int64_t duration_ms)
{
    const uint64_t bits = arrivals_in(duration_ms) * 308 * 8;

    return bits * 100 * 1000 / (sim->link.bits_per_s * (uint64_t)duration_ms);
}

/* Publishes `count` at uneven times, and returns the longest that one took to arrive. */
static int64_t worst_delay_ms(unsigned count, struct hf_sim_kind kind)
{
    const uint64_t first = sim->journal.accepted;
    int64_t worst_ms = 0;

    for (unsigned i = 0; i < count; i++) {
        hf_sim_publish(sim, 1, kind);
        hf_sim_run(sim, hf_sim_between(sim, sim->link.round_trip_ms / 2 + 100,
                                       sim->link.round_trip_ms + 300));
    }
    hf_sim_run(sim, 10 * HF_SECOND);
    for (uint64_t number = first; number < first + count; number++) {
        const struct hf_sim_message *message = hf_sim_message(sim, number);
        hf_sim_check(sim, message->arrivals == 1, "message %" PRIu64 " did not arrive", number);
        worst_ms = HF_MAX(worst_ms, message->arrived_ms - message->born_ms);
    }
    return worst_ms;
}

static const struct {
    uint64_t bits_per_s;
    int64_t round_trip_ms;
    uint32_t receive_maximum;
    uint32_t replay_rate;
    uint64_t least_rate; /* At which the backlog must drain meanwhile. */
} links[] = {
    {0, 20, UINT16_MAX, 1000, 990},     {0, 20, UINT16_MAX, 1, 1},
    {64000, 800, UINT16_MAX, 1000, 21}, {64000, 800, 20, 1000, 19},
    {64000, 40, UINT16_MAX, 1000, 20},  {64000, 2000, UINT16_MAX, 1000, 21},
    {2000000, 600, UINT16_MAX, 0, 720}, {2000000, 800, 20, 1000, 20},
    {2000000, 4000, 20, 1000, 4},       {2000000, 2000, UINT16_MAX, 0, 650},
};

static void pass_a_million(int row, struct hf_sim_kind kind)
{
    shape(links[row].bits_per_s, links[row].round_trip_ms);
    sim->link.info.max_inflight = links[row].receive_maximum;
    sim->config.replay_rate = links[row].replay_rate;
    replay(MILLION);

    const int64_t began_ms = sim->now_ms;
    ck_assert_int_le(worst_delay_ms(200, kind), HF_SECOND + links[row].round_trip_ms);
    ck_assert_uint_ge(sim->server.distinct - 200,
                      links[row].least_rate * (uint64_t)((sim->now_ms - began_ms) / HF_SECOND));
    ck_assert_uint_eq(sim->server.repeats, 0);
}

START_TEST(under_live_first_a_new_message_passes_a_million)
{
    sim->config.live_first = true;
    pass_a_million(_i, reading);
}
END_TEST

START_TEST(a_message_of_high_priority_passes_a_million)
{
    sim->config.priority_count = 1;
    pass_a_million(_i, (struct hf_sim_kind){.high = true});
}
END_TEST

START_TEST(a_backlog_drains_by_priority_and_in_order_within_each)
{
    sim->config.priority_count = 2;
    for (int i = 0; i < 100; i++)
        hf_sim_publish(sim, 1, (struct hf_sim_kind){.low = i % 3 == 0, .high = i % 3 == 2});
    sim->link.info.max_inflight = 1;
    hf_sim_drain(sim, HF_MINUTE);
    ck_assert_int_lt(hf_sim_message(sim, 98)->arrived_ms, hf_sim_message(sim, 1)->arrived_ms);
    ck_assert_int_lt(hf_sim_message(sim, 97)->arrived_ms, hf_sim_message(sim, 0)->arrived_ms);
    ck_assert_uint_eq(sim->server.late, 0);
}
END_TEST

START_TEST(a_backlog_of_high_priority_is_paced_too)
{
    sim->config.priority_count = 1;
    hf_sim_publish(sim, 20000, (struct hf_sim_kind){.high = true});
    replay(0);
    ck_assert_uint_le(arrivals_in(10 * HF_SECOND), 10100);
}
END_TEST

/* Live messages come at twice what the link carries, and then stop. */
START_TEST(under_live_first_too_much_live_traffic_becomes_backlog)
{
    sim->config.live_first = true;
    shape(64000, 800);
    replay(1000);
    sim->live_rate = 52;
    hf_sim_run(sim, 5 * HF_MINUTE);
    sim->live_rate = 0;
    hf_sim_run(sim, 5 * HF_SECOND);
    ck_assert_uint_gt(sim->journal.queued, 5000);
    ck_assert_int_le(worst_delay_ms(20, reading), HF_SECOND + 800);
    hf_sim_drain(sim, 10 * HF_MINUTE);
    ck_assert_uint_eq(sim->server.repeats, 0);
}
END_TEST

static const struct {
    uint32_t rate;
    bool live_first;
    uint32_t live_rate;
} quotas[] = {{100, false, 0}, {100, true, 50}, {100, true, 500}, {20, false, 5}, {7000, false, 0}};

START_TEST(max_rate_holds_over_any_ten_seconds)
{
    const uint64_t rate = quotas[_i].rate;
    uint64_t sent[600];

    sim->config.max_rate = quotas[_i].rate;
    sim->config.replay_rate = 0;
    sim->config.live_first = quotas[_i].live_first;
    sim->live_rate = quotas[_i].live_rate;
    replay(quotas[_i].rate * 100);
    for (size_t tenth = 0; tenth < HF_COUNT(sent); tenth++) {
        sent[tenth] = sim->link.sends + sim->link.relays;
        sim->relays_waiting += tenth % 10 == 0;
        if (tenth == 300)
            hf_sim_cut(sim);
        hf_sim_run(sim, 100);
        if (tenth >= 100)
            ck_assert_uint_le(sent[tenth] - sent[tenth - 100], rate * 10 * 105 / 100);
        if (tenth >= 100 && (tenth < 300 || tenth > 450))
            ck_assert_uint_ge(sent[tenth] - sent[tenth - 100], rate * 10 * 95 / 100);
    }
    ck_assert_uint_ge(sim->link.relays, 57);
}
END_TEST

static const uint32_t live_rates[] = {0, 10, 5000};

START_TEST(a_backlog_shrinks_by_replay_rate_whatever_the_live_rate)
{
    sim->config.live_first = _i >= (int)HF_COUNT(live_rates);
    sim->live_rate = live_rates[(size_t)_i % HF_COUNT(live_rates)];
    replay(100000);
    hf_sim_run(sim, HF_SECOND);
    for (int second = 0; second < 30; second++) {
        const uint64_t before = sim->journal.queued;
        hf_sim_run(sim, HF_SECOND);
        ck_assert_uint_ge(before - sim->journal.queued, 980);
        ck_assert_uint_le(before - sim->journal.queued, 1020);
    }
}
END_TEST

START_TEST(a_live_burst_is_not_paced)
{
    sim->config.replay_rate = 10;
    sim->config.live_first = _i == 1;
    replay(0);
    hf_sim_run(sim, HF_MINUTE);
    hf_sim_publish(sim, 100000, reading);
    ck_assert_int_le(hf_sim_drain(sim, HF_DAY), 2 * HF_SECOND);
}
END_TEST

START_TEST(a_live_burst_on_a_thin_link_is_not_paced)
{
    sim->config.replay_rate = 10;
    sim->config.live_first = _i == 1;
    shape(2000000, 600);
    replay(0);
    hf_sim_run(sim, HF_MINUTE);
    hf_sim_publish(sim, 20000, reading);
    ck_assert_int_le(hf_sim_drain(sim, HF_DAY), 32 * HF_SECOND);
}
END_TEST

START_TEST(a_burst_during_a_replay_comes_on_top)
{
    replay(50000);
    hf_sim_run(sim, HF_SECOND);
    hf_sim_publish(sim, 30000, reading);

    const uint64_t arrived = arrivals_in(10 * HF_SECOND);
    ck_assert_uint_ge(arrived, 39000);
    ck_assert_uint_le(arrived, 40100);
}
END_TEST

START_TEST(what_is_imported_is_paced)
{
    sim->config.live_first = _i == 1;
    replay(0);
    hf_sim_run(sim, HF_SECOND);
    hf_sim_publish(sim, 50000, (struct hf_sim_kind){.imported = true});
    ck_assert_uint_le(arrivals_in(10 * HF_SECOND), 10100);
}
END_TEST

START_TEST(what_piled_up_behind_a_stall_or_a_pause_is_paced)
{
    sim->config.live_first = _i / 2 == 1;
    sim->live_rate = 1000;
    replay(0);
    hf_sim_run(sim, HF_SECOND);
    sim->paused = _i % 2 == 0;
    sim->server.stalled_until_ms = sim->paused ? 0 : sim->now_ms + 15 * HF_SECOND;
    hf_sim_run(sim, 15 * HF_SECOND);
    sim->paused = false;
    sim->live_rate = 0;
    ck_assert_int_ge(hf_sim_drain(sim, HF_MINUTE), 10 * HF_SECOND);
}
END_TEST

START_TEST(the_window_fills_a_long_link_within_seconds)
{
    sim->config.replay_rate = 0;
    sim->config.live_first = _i == 1;
    shape(2000000, 600);
    replay(200000);
    hf_sim_run(sim, 5 * HF_SECOND);
    for (int i = 0; i < 20; i++)
        ck_assert_uint_ge(percent_of_link_in(5 * HF_SECOND), 90);
}
END_TEST

static const struct {
    uint64_t bits_per_s[2];
    int64_t round_trip_ms[2];
} changes[] = {
    {{64000, 2000000}, {600, 600}},   {{2000000, 128000}, {600, 600}},
    {{2000000, 2000000}, {40, 1200}}, {{2000000, 2000000}, {2000, 40}},
    {{64000, 64000}, {2000, 40}},     {{64000, 2000000}, {800, 40}},
};

START_TEST(the_window_follows_a_link_that_changes)
{
    sim->config.replay_rate = 0;
    sim->config.live_first = true;
    shape(changes[_i].bits_per_s[0], changes[_i].round_trip_ms[0]);
    replay(MILLION);
    hf_sim_run(sim, HF_MINUTE);
    shape(changes[_i].bits_per_s[1], changes[_i].round_trip_ms[1]);
    hf_sim_run(sim, 45 * HF_SECOND);
    ck_assert_uint_ge(percent_of_link_in(30 * HF_SECOND), 90);
    ck_assert_int_le(worst_delay_ms(50, reading), HF_SECOND + sim->link.round_trip_ms);
    ck_assert_uint_eq(sim->link.attempts, 1);
}
END_TEST

START_TEST(large_messages_fill_a_link_that_has_become_longer)
{
    shape(20000000, 20);
    hf_sim_publish(sim, 30000, (struct hf_sim_kind){.size = 20000});
    hf_sim_run(sim, 10 * HF_SECOND);
    shape(20000000, 1000);
    hf_sim_run(sim, HF_MINUTE);
    ck_assert_uint_ge(arrivals_in(10 * HF_SECOND), 1250 * 9 / 10);
}
END_TEST

START_TEST(a_message_that_takes_longer_than_a_keepalive_goes_once)
{
    sim->config.keepalive_s = 5;
    shape(64000, 800);
    hf_sim_publish(sim, 2, (struct hf_sim_kind){.size = 1000000});
    hf_sim_publish(sim, 10, reading);
    hf_sim_drain(sim, 260 * HF_SECOND);
    ck_assert_uint_eq(sim->link.attempts, 1);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("forward, pace");
    TCase *tcase = hf_sim_case(suite, "pace", NULL);

    hf_add_table_test(tcase, under_live_first_a_new_message_passes_a_million, links);
    hf_add_table_test(tcase, a_message_of_high_priority_passes_a_million, links);
    tcase_add_test(tcase, a_backlog_drains_by_priority_and_in_order_within_each);
    tcase_add_test(tcase, a_backlog_of_high_priority_is_paced_too);
    tcase_add_test(tcase, under_live_first_too_much_live_traffic_becomes_backlog);
    hf_add_table_test(tcase, max_rate_holds_over_any_ten_seconds, quotas);
    /* Those in loops run in order first, and then under live_first. */
    tcase_add_loop_test(tcase, a_backlog_shrinks_by_replay_rate_whatever_the_live_rate, 0,
                        2 * (int)HF_COUNT(live_rates));
    tcase_add_loop_test(tcase, a_live_burst_is_not_paced, 0, 2);
    tcase_add_loop_test(tcase, a_live_burst_on_a_thin_link_is_not_paced, 0, 2);
    tcase_add_test(tcase, a_burst_during_a_replay_comes_on_top);
    tcase_add_loop_test(tcase, what_is_imported_is_paced, 0, 2);
    tcase_add_loop_test(tcase, what_piled_up_behind_a_stall_or_a_pause_is_paced, 0, 4);
    tcase_add_loop_test(tcase, the_window_fills_a_long_link_within_seconds, 0, 2);
    hf_add_table_test(tcase, the_window_follows_a_link_that_changes, changes);
    tcase_add_test(tcase, large_messages_fill_a_link_that_has_become_longer);
    tcase_add_test(tcase, a_message_that_takes_longer_than_a_keepalive_goes_once);
    return suite;
}
