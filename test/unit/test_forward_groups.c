/* The forwarder with an uplink that puts many records into one request. */
#include "support/sim_case.h"

static const struct hf_sim_kind reading;
static const struct hf_sim_kind poison = {.poison = HF_SIM_SUSPECT};

static void adjust(void)
{
    sim->config.replay_rate = 0;
    sim->link.info.groups = true;
    sim->link.group_size = 1000;
    sim->link.group_delay_ms = HF_SECOND;
    sim->link.round_trip_ms = 100;
}

static const struct {
    uint32_t size;
    uint32_t window;
} windows[] = {{100, 32768}, {1022, 8193}};

START_TEST(the_window_is_deep_from_the_start_and_groups_are_full)
{
    hf_sim_publish(sim, 200000, (struct hf_sim_kind){.size = windows[_i].size});
    hf_sim_run(sim, 250);
    ck_assert_uint_eq(sim->link.inflight, windows[_i].window);
    hf_sim_drain(sim, HF_MINUTE);
    ck_assert_uint_eq(sim->link.requests, 200);
    ck_assert_uint_eq(sim->server.repeats, 0);
}
END_TEST

START_TEST(a_window_smaller_than_a_group_does_not_wait_for_company)
{
    sim->config.max_inflight = 100;
    hf_sim_publish(sim, 1000, reading);
    ck_assert_int_le(hf_sim_drain(sim, HF_MINUTE), 200 + 10 * 100 + HF_SECOND);
    ck_assert_uint_eq(sim->link.requests, 10);
}
END_TEST

START_TEST(only_high_priority_cuts_the_wait_for_company_short)
{
    sim->config.priority_count = 1;
    hf_sim_run(sim, HF_SECOND);
    hf_sim_publish(sim, 1, reading);
    ck_assert_int_eq(hf_sim_drain(sim, HF_MINUTE), HF_SECOND + 100);
    hf_sim_publish(sim, 1, (struct hf_sim_kind){.high = true});
    ck_assert_int_eq(hf_sim_drain(sim, HF_MINUTE), 100);
}
END_TEST

static const uint32_t places[] = {0, 1, 499, 500, 998};

START_TEST(one_culprit_in_a_thousand_is_found_by_halving)
{
    hf_sim_publish(sim, places[_i], reading);
    hf_sim_publish(sim, 1, poison);
    hf_sim_publish(sim, 999 - places[_i], reading);
    hf_sim_drain(sim, 5 * HF_SECOND);
    ck_assert_uint_eq(sim->journal.parked, 1);
    ck_assert_uint_eq(hf_sim_message(sim, places[_i])->fate, HF_FATE_TRANSFERRED);
    ck_assert_str_eq(sim->journal.last_parked.text, "t0: the server says no");
    ck_assert_uint_eq(sim->server.distinct, 999);
    ck_assert_uint_eq(sim->server.repeats, 0);
    ck_assert_uint_le(sim->link.requests, 2 * 10 + 6);
}
END_TEST

static const enum hf_sim_reply poisons[] = {HF_SIM_SUSPECT, HF_SIM_HANG_UP, HF_SIM_IGNORE};

START_TEST(scattered_culprits_are_parked_and_the_rest_go_through)
{
    for (int i = 0; i < 5; i++) {
        hf_sim_publish(sim, 1, (struct hf_sim_kind){.poison = poisons[_i]});
        hf_sim_publish(sim, 9999, reading);
    }
    sim->live_rate = 1;
    hf_sim_run(sim, poisons[_i] == HF_SIM_IGNORE ? 6 * HF_HOUR : 10 * HF_MINUTE);
    sim->live_rate = 0;
    hf_sim_drain(sim, HF_MINUTE);
    ck_assert_uint_eq(sim->journal.parked, 5);
    ck_assert_uint_eq(sim->server.distinct, sim->journal.accepted - 5);
}
END_TEST

static const struct {
    bool groups;
    uint32_t bad;
    int64_t held_ms;
    int64_t most_ms;
    bool in_order;
} runs[] = {
    {true, 2, 3 * HF_SECOND, 5 * HF_SECOND, true},
    {true, 60, 10 * HF_SECOND, 30 * HF_SECOND, true},
    {true, 1000, 20 * HF_SECOND, 4 * HF_MINUTE, false},
    {true, 10000, 80 * HF_SECOND, HF_HOUR, false},
    {false, 60, 10 * HF_SECOND, 30 * HF_SECOND, true},
    {false, 1000, 20 * HF_SECOND, HF_MINUTE, false},
};

START_TEST(a_run_of_culprits_of_one_kind_is_soon_passed)
{
    sim->link.info.groups = runs[_i].groups;
    sim->config.max_inflight = sim->link.group_size; /* One request at a time, as over HTTP. */
    hf_sim_publish(sim, runs[_i].bad, poison);
    hf_sim_publish(sim, 1000, reading);
    hf_sim_run(sim, runs[_i].held_ms);
    ck_assert_uint_gt(sim->server.distinct, 0);
    hf_sim_drain(sim, runs[_i].most_ms);
    ck_assert_uint_eq(sim->journal.parked, runs[_i].bad);
    ck_assert_uint_eq(sim->server.distinct, 1000);
    for (uint32_t i = runs[_i].bad + 1; runs[_i].in_order && i < sim->journal.accepted; i++)
        ck_assert_int_le(hf_sim_message(sim, i - 1)->arrived_ms,
                         hf_sim_message(sim, i)->arrived_ms);
}
END_TEST

START_TEST(a_fault_that_hits_every_record_holds_the_queue)
{
    sim->server.to_everything = HF_SIM_SUSPECT;
    hf_sim_publish(sim, 100000, reading);
    hf_sim_run(sim, HF_HOUR);
    ck_assert(hf_forward_status(sim->forward)->held);
    ck_assert_uint_eq(sim->journal.queued, 100000);
    ck_assert_uint_le(sim->link.requests, 500);

    const uint64_t requests = sim->link.requests;
    sim->server.to_everything = HF_SIM_ACCEPT;
    hf_sim_drain(sim, HF_MINUTE);
    ck_assert_uint_eq(sim->server.distinct, 100000);
    ck_assert_uint_eq(sim->server.late, 0);
    ck_assert_uint_le(sim->link.requests - requests, 150);
}
END_TEST

static const struct {
    int64_t asked_ms;
    int64_t waits_ms;
} waits[] = {{2 * HF_MINUTE, 2 * HF_MINUTE}, {HF_DAY, HF_HOUR}};

START_TEST(retry_after_is_obeyed)
{
    sim->server.to_everything = HF_SIM_LATER;
    sim->server.retry_after_ms = waits[_i].asked_ms;
    hf_sim_publish(sim, 1000, reading);
    hf_sim_run(sim, 301);
    sim->server.to_everything = HF_SIM_ACCEPT;
    if (_i == 1)
        hf_sim_cut(sim);
    hf_sim_run(sim, waits[_i].waits_ms - 1);
    ck_assert_uint_eq(sim->link.requests, 1);
    ck_assert_uint_eq(sim->link.attempts, 1);
    hf_sim_drain(sim, 2 * HF_SECOND);
}
END_TEST

static const struct {
    int64_t answer_ms;
    int64_t patience_ms;
} timeouts[] = {{0, 20 * HF_SECOND}, {10 * HF_MINUTE, 10 * HF_MINUTE}, {HF_NEVER, HF_DAY}};

START_TEST(an_uplink_chooses_its_answer_timeout)
{
    sim->link.info.answer_ms = timeouts[_i].answer_ms;
    sim->server.to_everything = HF_SIM_IGNORE;
    hf_sim_publish(sim, 1000, reading);
    hf_sim_run(sim, timeouts[_i].patience_ms);
    ck_assert_uint_eq(sim->link.inflight, 1000);
    ck_assert_uint_eq(sim->link.attempts, 1);
    hf_sim_run(sim, 4 * HF_SECOND);
    ck_assert_uint_eq(sim->link.attempts, timeouts[_i].answer_ms == HF_NEVER ? 1 : 2);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("forward, groups");
    TCase *tcase = hf_sim_case(suite, "groups", adjust);

    hf_add_table_test(tcase, the_window_is_deep_from_the_start_and_groups_are_full, windows);
    tcase_add_test(tcase, a_window_smaller_than_a_group_does_not_wait_for_company);
    tcase_add_test(tcase, only_high_priority_cuts_the_wait_for_company_short);
    hf_add_table_test(tcase, one_culprit_in_a_thousand_is_found_by_halving, places);
    hf_add_table_test(tcase, scattered_culprits_are_parked_and_the_rest_go_through, poisons);
    hf_add_table_test(tcase, a_run_of_culprits_of_one_kind_is_soon_passed, runs);
    tcase_add_test(tcase, a_fault_that_hits_every_record_holds_the_queue);
    hf_add_table_test(tcase, retry_after_is_obeyed, waits);
    hf_add_table_test(tcase, an_uplink_chooses_its_answer_timeout, timeouts);
    return suite;
}
