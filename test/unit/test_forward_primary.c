/* primary_host, in simulated time. The host's keepalive is a minute, so its will is 90 s late. */
#include "support/sim_case.h"

#define LATE_MS (90 * HF_SECOND)

static const struct hf_sim_kind reading;

static void adjust(void)
{
    static char host[] = HF_SIM_HOST;

    sim->config.primary_host = host;
}

static void come_online(int64_t timestamp)
{
    sim->server.host_alive = true;
    hf_sim_state(sim, true, timestamp);
}

static void go_offline(int64_t timestamp)
{
    sim->server.host_alive = false;
    hf_sim_state(sim, false, timestamp);
}

/* Whether a message published now goes out. */
static bool is_forwarding(void)
{
    hf_sim_run(sim, 5 * HF_SECOND);

    const uint32_t number = hf_sim_publish(sim, 1, reading);
    hf_sim_run(sim, HF_SECOND);
    return hf_sim_message(sim, number)->arrivals > 0;
}

static uint64_t missed_by_host(void)
{
    uint64_t missed = 0;

    for (uint64_t number = 0; number < sim->journal.accepted; number++)
        missed += !hf_sim_message(sim, number)->host_has_it;
    return missed;
}

static void finish(void)
{
    sim->live_rate = 0;
    hf_sim_drain(sim, LATE_MS + 2 * HF_MINUTE);
}

/* Sparkplug 3.0, then 2.2. */
static const int64_t formats[] = {1, 0};

START_TEST(nothing_is_sent_until_the_host_is_online)
{
    hf_sim_publish(sim, 100, reading);
    hf_sim_run(sim, HF_MINUTE);
    go_offline(formats[_i]);
    sim->relays_waiting = 1;
    hf_sim_run(sim, HF_HOUR);
    ck_assert_uint_eq(sim->link.sends + sim->link.relays, 0);
    ck_assert_int_eq(hf_forward_status(sim->forward)->limit, HF_LIMIT_PRIMARY_HOST);

    come_online(formats[_i]);
    hf_sim_run(sim, LATE_MS);
    ck_assert_uint_eq(sim->server.distinct, 100);
    ck_assert_uint_eq(sim->journal.queued, 100);
    ck_assert_int_eq(hf_forward_status(sim->forward)->limit, HF_LIMIT_LINGER);
    hf_sim_drain(sim, HF_MINUTE);
    ck_assert_uint_eq(sim->server.repeats, 0);
}
END_TEST

static const struct {
    const char *first;
    const char *second;
    bool forwards;
} states[] = {
    {"{\"online\":true,\"timestamp\":5}", "{\"online\":false,\"timestamp\":4}", true},
    {"{\"online\":true,\"timestamp\":5}", "{\"online\":false,\"timestamp\":5}", false},
    {"{\"online\":true,\"timestamp\":5}", "{\"online\":false,\"timestamp\":6}", false},
    {"{\"online\":false,\"timestamp\":5}", "{\"online\":true,\"timestamp\":4}", false},
    {"{\"online\":false,\"timestamp\":5}", "{\"online\":true,\"timestamp\":5}", true},
    {"{\"online\":false,\"timestamp\":5}", "{ \"timestamp\": 1.8e12, \"online\": true, \"x\": 1 }",
     true},
    {"{\"online\":true,\"timestamp\":1800000000001}",
     "{\"online\":false,\"timestamp\":1800000000000}", true},
    {"{\"online\":false,\"timestamp\":5}", "{\"online\":\"true\",\"timestamp\":6}", false},
    {"{\"online\":false,\"timestamp\":5}", "{\"online\":true}", false},
    {"{\"online\":true,\"timestamp\":5}", "OFFLINE", true},
};

START_TEST(a_state_counts_if_it_is_valid_and_no_older_than_the_last)
{
    hf_sim_state_text(sim, false, states[_i].first);
    hf_sim_run(sim, HF_SECOND);
    hf_sim_state_text(sim, false, states[_i].second);
    ck_assert_int_eq(is_forwarding(), states[_i].forwards);
}
END_TEST

START_TEST(the_first_state_of_a_link_counts_whatever_its_timestamp)
{
    go_offline(2000);
    hf_sim_run(sim, HF_SECOND);
    come_online(1000);
    ck_assert(!is_forwarding());
    hf_sim_cut(sim);
    ck_assert(is_forwarding());
}
END_TEST

START_TEST(a_state_of_2_2_that_was_left_behind_does_not_count)
{
    hf_sim_state(sim, _i == 0, 0);
    hf_sim_state(sim, _i != 0, 5);
    ck_assert_int_eq(is_forwarding(), _i != 0);
}
END_TEST

START_TEST(a_new_link_waits_for_a_state)
{
    come_online(5);
    ck_assert(is_forwarding());
    hf_sim_state_text(sim, false, "");
    hf_sim_cut(sim);
    ck_assert(!is_forwarding());
}
END_TEST

START_TEST(what_a_dead_host_missed_is_sent_again)
{
    come_online(formats[_i]);
    sim->live_rate = 10;
    hf_sim_run(sim, 10 * HF_MINUTE);
    sim->server.host_alive = false;
    hf_sim_run(sim, LATE_MS);
    go_offline(formats[_i]);
    hf_sim_run(sim, HF_HOUR);
    come_online(formats[_i] * 2);
    finish();
    ck_assert_uint_eq(missed_by_host(), 0);
    ck_assert_uint_ge(sim->server.repeats, 900);
    ck_assert_uint_le(sim->server.repeats, 920);
}
END_TEST

START_TEST(a_host_that_comes_back_before_its_will_gets_what_it_missed)
{
    come_online(1);
    sim->live_rate = 10;
    hf_sim_run(sim, HF_MINUTE);
    sim->server.host_alive = false;
    hf_sim_run(sim, 30 * HF_SECOND);
    come_online(2);
    finish();
    ck_assert_uint_eq(missed_by_host(), 0);
}
END_TEST

static const struct {
    int64_t before;
    int64_t after;
    bool dies;
    bool silent;
    uint64_t repeats;
} outages[] = {
    {1, 1, false, false, 0}, {1, 1, false, true, 0},   {1, 2, true, false, 100},
    {1, 2, true, true, 100}, {0, 0, true, false, 100}, {0, 0, false, false, 100},
};

START_TEST(what_the_host_did_while_the_link_was_down_is_made_up_for)
{
    come_online(outages[_i].before);
    hf_sim_run(sim, HF_SECOND);
    sim->server.host_alive = !outages[_i].dies;
    hf_sim_publish(sim, 100, reading);
    hf_sim_run(sim, HF_SECOND);
    sim->link.unreachable = true;
    (outages[_i].silent ? hf_sim_silence : hf_sim_cut)(sim);
    hf_sim_run(sim, HF_HOUR);
    ck_assert_uint_eq(sim->journal.queued, 100);

    come_online(outages[_i].after);
    sim->link.unreachable = false;
    finish();
    ck_assert_uint_eq(missed_by_host(), 0);
    ck_assert_uint_eq(sim->server.repeats, outages[_i].repeats);
}
END_TEST

START_TEST(a_restart_sends_again_what_lingered)
{
    come_online(1);
    hf_sim_run(sim, HF_SECOND);
    sim->server.host_alive = false;
    hf_sim_publish(sim, 100, reading);
    hf_sim_run(sim, HF_MINUTE);
    hf_sim_crash(sim);
    come_online(2);
    finish();
    ck_assert_uint_eq(missed_by_host(), 0);
}
END_TEST

static const int64_t flaps_ms[] = {500, 5 * HF_SECOND, HF_MINUTE};

START_TEST(a_flapping_host_neither_multiplies_messages_nor_stops_them)
{
    uint64_t thrice = 0;
    uint64_t flaps = 0;

    hf_sim_publish(sim, 50000, reading);
    sim->live_rate = 10;
    while (sim->now_ms < HF_HOUR) {
        come_online((int64_t)++flaps);
        hf_sim_run(sim, flaps_ms[_i]);
        go_offline((int64_t)flaps);
        hf_sim_run(sim, flaps_ms[_i]);
    }
    ck_assert_uint_le(sim->journal.queued, 30 * (uint64_t)flaps_ms[_i] / HF_SECOND + 5);
    for (uint64_t number = 0; number < sim->journal.accepted; number++)
        thrice += hf_sim_message(sim, number)->arrivals > 2;
    /* Only what is in flight at a death goes a third time. */
    ck_assert_uint_le(thrice, 30 * flaps);
    ck_assert_uint_le(sim->server.repeats, sim->journal.accepted * 11 / 10);
    ck_assert_uint_le(sim->log_lines, 30);
}
END_TEST

START_TEST(a_retained_message_sent_again_does_not_overwrite_a_newer_one)
{
    come_online(1);
    hf_sim_publish(sim, 10, (struct hf_sim_kind){.retain = true});
    hf_sim_run(sim, HF_MINUTE);
    come_online(2);
    finish();
    ck_assert_uint_eq(sim->server.repeats, 10);
    ck_assert_uint_eq(sim->server.overwrites, 0);
    ck_assert_int_eq(sim->server.retained[0], 9);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("forward, primary host");
    TCase *tcase = hf_sim_case(suite, "primary", adjust);

    hf_add_table_test(tcase, nothing_is_sent_until_the_host_is_online, formats);
    hf_add_table_test(tcase, a_state_counts_if_it_is_valid_and_no_older_than_the_last, states);
    tcase_add_test(tcase, the_first_state_of_a_link_counts_whatever_its_timestamp);
    tcase_add_loop_test(tcase, a_state_of_2_2_that_was_left_behind_does_not_count, 0, 2);
    tcase_add_test(tcase, a_new_link_waits_for_a_state);
    hf_add_table_test(tcase, what_a_dead_host_missed_is_sent_again, formats);
    tcase_add_test(tcase, a_host_that_comes_back_before_its_will_gets_what_it_missed);
    hf_add_table_test(tcase, what_the_host_did_while_the_link_was_down_is_made_up_for, outages);
    tcase_add_test(tcase, a_restart_sends_again_what_lingered);
    hf_add_table_test(tcase, a_flapping_host_neither_multiplies_messages_nor_stops_them, flaps_ms);
    tcase_add_test(tcase, a_retained_message_sent_again_does_not_overwrite_a_newer_one);
    return suite;
}
