/* What the forwarder drops or changes, in simulated time: expire, max_size, stamp, retained flags.
 */
#include <stdlib.h>

#include "holdfast/properties.h"
#include "support/sim_case.h"

static const struct hf_sim_kind reading;
static const struct hf_sim_kind lasting = {.topic = 1};
static const struct hf_sim_kind retained = {.retain = true};

static void adjust(void)
{
    sim->link.unreachable = true;
}

static void expire_readings_after(int64_t after_ms)
{
    static char pattern[] = "t0";
    static struct hf_expire_config line;

    line = (struct hf_expire_config){after_ms, pattern};
    sim->config.expiries = &line;
    sim->config.expiry_count = 1;
}

static uint64_t expired(void)
{
    return sim->journal.by_fate[HF_FATE_EXPIRED];
}

static void reconnect_and_drain(void)
{
    sim->link.unreachable = false;
    hf_sim_drain(sim, HF_HOUR);
}

/* Of the latest send; its id is 0 if there is none. name is for a user property. */
static struct hf_property property(enum hf_property_id id, const char *name)
{
    struct hf_scanner scanner = {.rest = hf_buffer_bytes(&sim->link.properties)};
    struct hf_property found;

    while (hf_property_next(&scanner, &found)) {
        if (found.id == id && (name == NULL || hf_bytes_equal(found.name, hf_bytes_of(name))))
            return found;
    }
    return (struct hf_property){0};
}

static struct hf_error user(const char *name)
{
    const struct hf_bytes value = property(HF_PROPERTY_USER, name).value;
    struct hf_error text = {{0}};

    if (value.size > 0)
        hf_error_set(&text, "%.*s", HF_BYTES_ARG(value));
    return text;
}

static const int64_t clock_errors[][2] = {
    {0, 0}, {HF_SIM_UNSET_CLOCK, 0}, {0, HF_SIM_UNSET_CLOCK}, {0, 400 * HF_DAY}, {0, -HF_DAY}};

START_TEST(messages_expire_on_time_whatever_the_clock_does)
{
    expire_readings_after(HF_HOUR);
    sim->clock_error_ms = clock_errors[_i][0];
    hf_sim_publish(sim, 10000, reading);
    hf_sim_publish(sim, 10, lasting);
    hf_sim_run(sim, 30 * HF_MINUTE);
    hf_sim_publish(sim, 5, reading);
    sim->clock_error_ms = clock_errors[_i][1];
    hf_sim_run(sim, 30 * HF_MINUTE);
    ck_assert_uint_eq(expired(), 0);
    hf_sim_run(sim, HF_SECOND);
    ck_assert_uint_eq(expired(), 10000);
    reconnect_and_drain();
    ck_assert_uint_eq(sim->server.distinct, 15);
}
END_TEST

START_TEST(a_step_of_the_clock_stalls_nothing)
{
    sim->clock_error_ms = clock_errors[_i][0];
    sim->config.max_rate = 500;
    hf_sim_publish(sim, 10000, reading);
    sim->link.unreachable = false;
    hf_sim_run(sim, 10 * HF_SECOND);
    hf_sim_cut(sim);
    hf_sim_run(sim, 500);
    sim->clock_error_ms = clock_errors[_i][1];

    const int64_t took_ms = hf_sim_drain(sim, 12 * HF_SECOND);
    ck_assert_int_ge(took_ms, 10 * HF_SECOND);
}
END_TEST

static const struct {
    int64_t error_before_ms;
    int64_t off_ms;
    int64_t error_at_boot_ms;
    uint64_t expired;
} reboots[] = {
    {0, HF_DAY, 0, 100},
    {0, HF_MINUTE, 0, 0},
    {0, HF_DAY, HF_SIM_UNSET_CLOCK, 100},
    {0, HF_MINUTE, HF_SIM_UNSET_CLOCK, 0},
    {HF_SIM_UNSET_CLOCK, HF_MINUTE, HF_SIM_UNSET_CLOCK, 0},
    {HF_SIM_UNSET_CLOCK, HF_DAY, 0, 0}, /* Nobody knows how old they are. */
};

START_TEST(after_a_reboot_age_goes_by_the_wall_clock_once_it_is_set)
{
    expire_readings_after(HF_HOUR);
    sim->clock_error_ms = reboots[_i].error_before_ms;
    hf_sim_publish(sim, 100, reading);
    hf_sim_reboot(sim, reboots[_i].off_ms);
    sim->clock_error_ms = reboots[_i].error_at_boot_ms;
    hf_sim_run(sim, 5 * HF_MINUTE);
    sim->clock_error_ms = 0;
    hf_sim_run(sim, HF_MINUTE + 1);
    ck_assert_uint_eq(expired(), reboots[_i].expired);
    reconnect_and_drain();
    ck_assert_uint_eq(sim->server.distinct, 100 - reboots[_i].expired);
}
END_TEST

START_TEST(an_expired_message_is_never_sent_even_from_among_lasting_ones)
{
    expire_readings_after(HF_MINUTE);
    for (int i = 0; i < 10000; i++)
        hf_sim_publish(sim, 1, i % 2 == 0 ? reading : lasting);
    hf_sim_run(sim, HF_HOUR);
    reconnect_and_drain();
    ck_assert_uint_eq(expired(), 5000);
    ck_assert_uint_eq(sim->link.sends, 5000);
}
END_TEST

START_TEST(messages_expire_while_paused_after_a_cut)
{
    expire_readings_after(HF_HOUR);
    sim->link.unreachable = false;
    hf_sim_publish(sim, 10000, reading);
    hf_sim_run(sim, HF_SECOND);
    sim->paused = true;
    hf_sim_cut(sim);
    hf_sim_run(sim, HF_HOUR);
    ck_assert(hf_forward_status(sim->forward)->up);
    ck_assert_uint_eq(sim->journal.queued, 0);
}
END_TEST

START_TEST(the_time_left_travels_upstream)
{
    expire_readings_after(HF_HOUR);
    sim->paused = true;
    sim->link.unreachable = false;
    hf_sim_publish(sim, 1, reading);
    hf_sim_run(sim, 20 * HF_MINUTE);
    sim->paused = false;
    hf_sim_drain(sim, HF_SECOND);
    ck_assert_uint_eq(property(HF_PROPERTY_EXPIRY, NULL).number, 2400);
    hf_sim_publish(sim, 1, lasting);
    hf_sim_drain(sim, HF_SECOND);
    ck_assert_uint_eq(sim->link.properties.size, 0);
}
END_TEST

START_TEST(max_size_drops_the_oldest)
{
    sim->config.max_size = 302000;
    sim->live_rate = 100;
    for (int second = 0; second < 100; second++) {
        hf_sim_run(sim, HF_SECOND);
        ck_assert_uint_le(sim->journal.bytes, sim->config.max_size);
    }
    sim->live_rate = 0;

    const uint64_t kept = sim->journal.queued;
    ck_assert_uint_ge(kept, 980);
    ck_assert_uint_eq(sim->journal.by_fate[HF_FATE_MAX_SIZE], 10000 - kept);
    reconnect_and_drain();
    ck_assert_uint_eq(sim->server.distinct, kept);
    ck_assert_uint_eq(hf_sim_message(sim, 10000 - kept)->arrivals, 1);
    ck_assert_uint_le(sim->log_lines, 3);
}
END_TEST

START_TEST(max_size_drops_what_is_parked_and_then_by_priority)
{
    sim->config.max_size = 302000;
    sim->config.priority_count = 2;
    hf_sim_publish(sim, 50, (struct hf_sim_kind){.poison = HF_SIM_NEVER});
    reconnect_and_drain();
    sim->paused = true;

    const uint32_t high = hf_sim_publish(sim, 600, (struct hf_sim_kind){.high = true});
    const uint32_t normal = hf_sim_publish(sim, 600, reading);
    const uint32_t low = hf_sim_publish(sim, 600, (struct hf_sim_kind){.low = true});
    hf_sim_run(sim, 1);
    ck_assert_uint_eq(sim->journal.parked, 0);
    ck_assert_uint_eq(hf_sim_message(sim, low + 599)->fate, HF_FATE_MAX_SIZE);
    ck_assert_uint_eq(hf_sim_message(sim, normal + 199)->fate, HF_FATE_MAX_SIZE);
    ck_assert_uint_eq(hf_sim_message(sim, normal + 220)->fate, HF_SIM_QUEUED);
    ck_assert_uint_eq(hf_sim_message(sim, high)->fate, HF_SIM_QUEUED);
}
END_TEST

START_TEST(a_stamp_is_the_same_on_every_send_and_marks_history)
{
    sim->config.stamp = true;
    sim->link.unreachable = false;
    hf_sim_run(sim, HF_SECOND);
    hf_sim_publish(sim, 1, reading);
    hf_sim_drain(sim, HF_SECOND);
    ck_assert_str_eq(user("hf-id").text, "0000000000000001-0");

    const int64_t wall_ms = hf_sim_moment(sim).wall_ms;
    hf_sim_publish(sim, 1, reading);
    for (uint32_t sends = 1; sends <= 3; sends++) {
        while (hf_sim_message(sim, 1)->sends < sends)
            hf_sim_run(sim, 1);
        ck_assert_str_eq(user("hf-id").text, "0000000000000001-1");
        ck_assert_int_eq(strtoll(user("hf-time").text, NULL, 10), wall_ms);
        ck_assert_str_eq(user("hf-historical").text, sends == 1 ? "" : "true");
        if (sends == 1)
            hf_sim_cut(sim);
        else
            hf_sim_reboot(sim, 0);
        sim->clock_error_ms = HF_SIM_UNSET_CLOCK;
    }
}
END_TEST

START_TEST(a_stamp_has_the_true_time_once_the_clock_is_set)
{
    const int64_t wall_ms = hf_sim_moment(sim).wall_ms;

    sim->config.stamp = true;
    sim->clock_error_ms = HF_SIM_UNSET_CLOCK;
    hf_sim_publish(sim, 1, reading);
    hf_sim_run(sim, HF_HOUR);
    sim->clock_error_ms = 0;
    reconnect_and_drain();
    ck_assert_int_eq(strtoll(user("hf-time").text, NULL, 10), wall_ms);
}
END_TEST

enum interruption {
    NONE,
    CUT,
    CRASH,
    CRASH_AND_IN_ORDER,
    INTERRUPTION_COUNT
};

START_TEST(a_replayed_retained_message_never_overwrites_a_newer_one)
{
    sim->config.live_first = true;
    hf_sim_publish(sim, 10000, retained);

    const uint32_t other = hf_sim_publish(sim, 1, (struct hf_sim_kind){.topic = 1, .retain = true});
    sim->link.unreachable = false;
    hf_sim_run(sim, HF_SECOND);

    const uint32_t newest = hf_sim_publish(sim, 1, retained);
    hf_sim_run(sim, HF_SECOND);
    ck_assert_int_eq(sim->server.retained[0], newest);
    if (_i == CUT)
        hf_sim_cut(sim);
    if (_i >= CRASH)
        hf_sim_crash(sim);
    sim->config.live_first = _i != CRASH_AND_IN_ORDER;
    hf_sim_drain(sim, HF_MINUTE);
    ck_assert_uint_eq(sim->server.distinct, 10002);
    ck_assert_int_eq(sim->server.retained[0], newest);
    ck_assert_int_eq(sim->server.retained[1], other);
    ck_assert_uint_eq(sim->server.overwrites, 0);
    ck_assert_uint_eq(sim->journal.note.size, 0);
}
END_TEST

START_TEST(a_refused_retained_message_does_not_overwrite_one_that_passed_it)
{
    hf_sim_publish(sim, 1, (struct hf_sim_kind){.retain = true, .poison = HF_SIM_LATER});
    hf_sim_publish(sim, 1, retained);
    sim->link.unreachable = false;
    hf_sim_run(sim, HF_SECOND);
    sim->server.cured = true;
    hf_sim_drain(sim, HF_MINUTE);
    ck_assert_uint_eq(sim->server.late, 1);
    ck_assert_int_eq(sim->server.retained[0], 1);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("forward, messages");
    TCase *tcase = hf_sim_case(suite, "messages", adjust);

    hf_add_table_test(tcase, messages_expire_on_time_whatever_the_clock_does, clock_errors);
    hf_add_table_test(tcase, a_step_of_the_clock_stalls_nothing, clock_errors);
    hf_add_table_test(tcase, after_a_reboot_age_goes_by_the_wall_clock_once_it_is_set, reboots);
    tcase_add_test(tcase, an_expired_message_is_never_sent_even_from_among_lasting_ones);
    tcase_add_test(tcase, messages_expire_while_paused_after_a_cut);
    tcase_add_test(tcase, the_time_left_travels_upstream);
    tcase_add_test(tcase, max_size_drops_the_oldest);
    tcase_add_test(tcase, max_size_drops_what_is_parked_and_then_by_priority);
    tcase_add_test(tcase, a_stamp_is_the_same_on_every_send_and_marks_history);
    tcase_add_test(tcase, a_stamp_has_the_true_time_once_the_clock_is_set);
    tcase_add_loop_test(tcase, a_replayed_retained_message_never_overwrites_a_newer_one, 0,
                        INTERRUPTION_COUNT);
    tcase_add_test(tcase, a_refused_retained_message_does_not_overwrite_one_that_passed_it);
    return suite;
}
