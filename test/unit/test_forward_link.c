/* When the forwarder connects, and how it meets refusals, in simulated time. */
#include "support/sim_case.h"

static const struct hf_sim_kind reading;

static const struct hf_forward_status *status(void)
{
    return hf_forward_status(sim->forward);
}

START_TEST(a_lazy_link_comes_at_the_threshold_and_leaves_when_idle)
{
    sim->config.start_type = HF_START_LAZY;
    for (uint64_t round = 0; round < 2; round++) {
        hf_sim_publish(sim, 9, reading);
        hf_sim_run(sim, HF_DAY);
        ck_assert_uint_eq(sim->link.attempts, round);
        ck_assert_int_eq(status()->limit, HF_LIMIT_LAZY);

        hf_sim_publish(sim, 1, reading);
        hf_sim_drain(sim, HF_SECOND);
        hf_sim_run(sim, 59 * HF_SECOND);
        ck_assert(status()->up);
        hf_sim_run(sim, HF_SECOND);
        ck_assert(!status()->up);
        ck_assert_uint_eq(sim->link.goodbyes, round + 1);
    }
}
END_TEST

START_TEST(a_lazy_link_that_broke_comes_back_for_what_is_left)
{
    sim->config.start_type = HF_START_LAZY;
    sim->config.max_inflight = 1;
    hf_sim_publish(sim, 10, reading);
    hf_sim_run(sim, 150);
    hf_sim_cut(sim);
    hf_sim_drain(sim, 3 * HF_SECOND);
    ck_assert_uint_eq(sim->link.attempts, 2);
}
END_TEST

START_TEST(a_lazy_link_that_broke_while_idle_waits_for_the_threshold_again)
{
    sim->config.start_type = HF_START_LAZY;
    hf_sim_publish(sim, 10, reading);
    hf_sim_drain(sim, HF_SECOND);
    hf_sim_cut(sim);
    hf_sim_run(sim, HF_MINUTE);
    hf_sim_publish(sim, 9, reading);
    hf_sim_run(sim, HF_DAY);
    ck_assert_uint_eq(sim->link.attempts, 1);
}
END_TEST

START_TEST(start_type_once_does_not_connect_again_and_keeps_the_rest)
{
    sim->config.start_type = HF_START_ONCE;
    sim->link.unreachable = _i == 1;
    hf_sim_run(sim, HF_MINUTE);
    hf_sim_cut(sim);
    hf_sim_publish(sim, 10, reading);
    hf_sim_run(sim, HF_DAY);
    ck_assert_uint_eq(sim->link.attempts, 1);
    ck_assert_int_eq(status()->limit, HF_LIMIT_ONCE);
    ck_assert_uint_eq(sim->journal.queued, 10);
}
END_TEST

START_TEST(a_paused_link_stays_up_and_sends_nothing)
{
    sim->paused = true;
    sim->relays_waiting = 1;
    hf_sim_publish(sim, 10, reading);
    hf_sim_run(sim, HF_DAY);
    ck_assert(status()->up);
    ck_assert_int_eq(status()->limit, HF_LIMIT_PAUSED);
    ck_assert_uint_eq(sim->link.sends + sim->link.relays, 0);
    sim->paused = false;
    hf_sim_drain(sim, 100);
}
END_TEST

static const struct {
    int64_t stable_ms;
    uint64_t least_attempts;
    uint64_t most_attempts;
} stabilities[] = {{0, 200, 330}, {5 * HF_SECOND, 200, 330}, {HF_MINUTE, 70, 120}};

/* Each link delivers, and lasts 10 to 20 s. */
START_TEST(the_wait_starts_over_after_a_link_that_was_good)
{
    sim->config.restart_stable_ms = stabilities[_i].stable_ms;
    sim->link.life_ms = 10 * HF_SECOND;
    sim->live_rate = 1;
    hf_sim_run(sim, HF_HOUR);
    ck_assert_uint_ge(sim->link.attempts, stabilities[_i].least_attempts);
    ck_assert_uint_le(sim->link.attempts, stabilities[_i].most_attempts);
}
END_TEST

START_TEST(a_week_without_a_link_logs_one_line)
{
    sim->link.unreachable = true;
    hf_sim_publish(sim, 10, reading);
    hf_sim_run(sim, 7 * HF_DAY);
    ck_assert_uint_eq(sim->log_lines, 1);
    ck_assert_uint_le(sim->link.attempts, 7 * HF_DAY / (15 * HF_SECOND));
    ck_assert_uint_le(sim->steps, 2 * sim->link.attempts + 1);
    sim->link.unreachable = false;
    hf_sim_drain(sim, 31 * HF_SECOND);
}
END_TEST

START_TEST(a_week_of_flapping_logs_a_line_in_ten_minutes_and_parks_nothing)
{
    sim->link.life_ms = 2 * HF_SECOND;
    sim->link.round_trip_ms = 800;
    sim->live_rate = 1;
    hf_sim_run(sim, 7 * HF_DAY);
    ck_assert_uint_le(sim->log_lines, 7 * 24 * 6 + 25);
    ck_assert_uint_eq(sim->journal.parked, 0);
    ck_assert_uint_le(sim->journal.queued, 100);
}
END_TEST

static const enum hf_sim_reply faults[] = {HF_SIM_LATER, HF_SIM_SUSPECT, HF_SIM_SUSPECT_AND_HANG_UP,
                                           HF_SIM_HANG_UP, HF_SIM_IGNORE};

START_TEST(a_week_of_refusals_costs_little_and_parks_nothing)
{
    sim->server.to_everything = faults[_i];
    hf_sim_publish(sim, 1000, reading);
    hf_sim_run(sim, 7 * HF_DAY);
    ck_assert(status()->held);
    ck_assert_uint_eq(sim->journal.queued, 1000);
    ck_assert_uint_le(sim->link.sends, 7 * 24 * 60 * 4 + 1000);
    ck_assert_uint_le(sim->log_lines, 7 * 24 * 6 + 25);
    sim->server.to_everything = HF_SIM_ACCEPT;
    hf_sim_drain(sim, faults[_i] == HF_SIM_IGNORE ? 6 * HF_MINUTE : 2 * HF_MINUTE);
    ck_assert_uint_eq(sim->server.distinct, 1000);
}
END_TEST

static const struct {
    enum hf_sim_reply poison;
    uint32_t sends;
    int64_t within_ms;
} poisons[] = {
    {HF_SIM_NEVER, 1, 2 * HF_SECOND},    {HF_SIM_NEVER_BY_HANGING_UP, 2, 6 * HF_SECOND},
    {HF_SIM_SUSPECT, 4, 2 * HF_SECOND},  {HF_SIM_SUSPECT_AND_HANG_UP, 4, 10 * HF_SECOND},
    {HF_SIM_HANG_UP, 7, 30 * HF_SECOND},
};

/* Each runs with a wide window, and then with room for one message. */
START_TEST(poison_is_parked_after_a_few_tries)
{
    const size_t row = (size_t)_i % HF_COUNT(poisons);

    sim->config.max_inflight = _i >= (int)HF_COUNT(poisons);
    hf_sim_publish(sim, 40, reading);
    hf_sim_publish(sim, 1, (struct hf_sim_kind){.poison = poisons[row].poison});
    hf_sim_publish(sim, 40, reading);
    hf_sim_drain(sim, poisons[row].within_ms);
    ck_assert_uint_eq(sim->journal.parked, 1);
    ck_assert_uint_eq(sim->server.distinct, 80);
    ck_assert_uint_le(hf_sim_message(sim, 40)->sends, poisons[row].sends);
}
END_TEST

/* With a wide window, and then with room for one message. */
START_TEST(a_message_that_is_never_acknowledged_is_parked_in_the_end)
{
    sim->config.max_inflight = (uint32_t)_i;
    hf_sim_publish(sim, 1, (struct hf_sim_kind){.poison = HF_SIM_IGNORE});
    for (int minute = 0; minute < 60; minute++) {
        const uint32_t number = hf_sim_publish(sim, 1, reading);
        hf_sim_run(sim, HF_MINUTE);
        ck_assert(_i == 1 || hf_sim_message(sim, number)->arrivals > 0);
    }
    ck_assert_uint_eq(sim->server.distinct, 60);
    ck_assert_str_eq(sim->journal.last_parked.text,
                     "t0: the server never acknowledges this message");
}
END_TEST

START_TEST(a_forbidden_topic_does_not_bury_the_rest)
{
    hf_sim_publish(sim, 200000, (struct hf_sim_kind){.topic = 1, .poison = HF_SIM_SUSPECT});

    const uint32_t good = hf_sim_publish(sim, 1, reading);
    hf_sim_run(sim, 210 * HF_SECOND); /* Each is tried once, at replay_rate. */
    ck_assert_uint_eq(hf_sim_message(sim, good)->arrivals, 1);
    hf_sim_drain(sim, 5 * HF_MINUTE);
    ck_assert_uint_eq(sim->journal.parked, 200000);
    ck_assert_uint_le(sim->link.sends, 405000);
}
END_TEST

static const struct {
    enum hf_sim_reply poison;
    uint32_t bad;
} bad_runs[] = {
    {HF_SIM_SUSPECT, 30},
    {HF_SIM_SUSPECT, 3000},
    {HF_SIM_HANG_UP, 30},
    {HF_SIM_HANG_UP, 500},
    {HF_SIM_SUSPECT_AND_HANG_UP, 500},
};

/* The server checks the order. */
START_TEST(a_scout_passes_nothing_untried_on_a_refused_topic)
{
    hf_sim_publish(sim, bad_runs[_i].bad, (struct hf_sim_kind){.poison = bad_runs[_i].poison});
    hf_sim_publish(sim, 100, reading);
    hf_sim_publish(sim, 1, (struct hf_sim_kind){.topic = 1});
    hf_sim_run(sim, 5 * HF_MINUTE);
    ck_assert_uint_gt(sim->server.distinct, 0);
    hf_sim_drain(sim, HF_DAY);
    ck_assert_uint_eq(sim->server.distinct, 101);
}
END_TEST

START_TEST(a_server_that_refuses_everything_is_sent_the_backlog_once_at_most)
{
    sim->server.to_everything = faults[_i];
    for (uint8_t topic = 0; topic < 4; topic++)
        hf_sim_publish(sim, 5000, (struct hf_sim_kind){.topic = topic});
    hf_sim_run(sim, HF_DAY);
    ck_assert_uint_eq(sim->journal.queued, 20000);
    ck_assert_uint_le(sim->link.sends, 20000 + 24 * 60 * 5);
    sim->server.to_everything = HF_SIM_ACCEPT;
    hf_sim_drain(sim, 10 * HF_MINUTE);
    ck_assert_uint_eq(sim->server.distinct, 20000);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("forward, link");
    TCase *tcase = hf_sim_case(suite, "link", NULL);

    tcase_add_test(tcase, a_lazy_link_comes_at_the_threshold_and_leaves_when_idle);
    tcase_add_test(tcase, a_lazy_link_that_broke_comes_back_for_what_is_left);
    tcase_add_test(tcase, a_lazy_link_that_broke_while_idle_waits_for_the_threshold_again);
    tcase_add_loop_test(tcase, start_type_once_does_not_connect_again_and_keeps_the_rest, 0, 2);
    tcase_add_test(tcase, a_paused_link_stays_up_and_sends_nothing);
    hf_add_table_test(tcase, the_wait_starts_over_after_a_link_that_was_good, stabilities);
    tcase_add_test(tcase, a_week_without_a_link_logs_one_line);
    tcase_add_test(tcase, a_week_of_flapping_logs_a_line_in_ten_minutes_and_parks_nothing);
    hf_add_table_test(tcase, a_week_of_refusals_costs_little_and_parks_nothing, faults);
    tcase_add_loop_test(tcase, poison_is_parked_after_a_few_tries, 0, 2 * (int)HF_COUNT(poisons));
    tcase_add_loop_test(tcase, a_message_that_is_never_acknowledged_is_parked_in_the_end, 0, 2);
    tcase_add_test(tcase, a_forbidden_topic_does_not_bury_the_rest);
    hf_add_table_test(tcase, a_scout_passes_nothing_untried_on_a_refused_topic, bad_runs);
    hf_add_table_test(tcase, a_server_that_refuses_everything_is_sent_the_backlog_once_at_most,
                      faults);
    return suite;
}
