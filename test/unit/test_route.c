/* Rules and gates on a real journal, in simulated time. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "holdfast/random.h"
#include "holdfast/sql.h"
#include "sql/latest.h"
#include "support/routing.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "support/wait.h"

#define SECOND_MS INT64_C(1000)
#define YEAR_MS (SECOND_MS * 86400 * 365)
#define LINK "connection up\naddress localhost\ntopic t/# out 1\n"
#define TRIGGER "rule r\non alarm\non t/alarm\nsql SELECT 1 FROM message WHERE value\nopen g\n"
#define GATED LINK "gate g t/# 60s 30s\ngate_except t/core\n" TRIGGER
#define SUM "rule sum\non s/#\non s/+\nsql SELECT sum(value) AS sum FROM latest\nto up\n"

static struct hf_routing routing;
static struct hf_buffer delivered;

static const char *conf(const char *text)
{
    return hf_scratch_file("holdfast.conf", "%s", text);
}

static void stop(void)
{
    hf_routing_stop(&routing);
    hf_buffer_free(&delivered);
}

#define say(topic, payload) ck_assert_int_eq(hf_routing_say(&routing, topic, payload), HF_OK)

static void pass(int64_t seconds)
{
    hf_routing_pass(&routing, seconds * SECOND_MS);
}

static void note_payload(void *context, const struct hf_record *record)
{
    (void)context;
    hf_buffer_printf(&delivered, "%s%.*s", delivered.size > 0 ? " " : "",
                     HF_BYTES_ARG(record->message.payload));
}

/* The payloads that have become ready to send since the last call. */
static const char *sent(const char *connection)
{
    hf_buffer_clear(&delivered);
    hf_buffer_printf(&delivered, "%s", "");
    hf_routing_move(&routing);
    hf_routing_deliver(&routing, connection, note_payload, NULL);
    return (const char *)delivered.data;
}

#define assert_sent(want) ck_assert_str_eq(sent("up"), want)

static struct hf_tally tally(const char *connection)
{
    return hf_journal_tally(routing.setup.journal, connection);
}

static struct hf_rule_figures figures(size_t rule)
{
    struct hf_rule_figures got;

    hf_rules_figures(routing.setup.rules, rule, &got);
    return got;
}

static void reboot(int64_t wall_step_ms, const char *text)
{
    hf_routing_stop(&routing);
    routing.now = (struct hf_moment){routing.now.wall_ms + wall_step_ms, 5 * SECOND_MS,
                                     routing.now.boot_id + 1};
    hf_routing_start(&routing, conf(text));
}

START_TEST(a_gate_sends_the_time_before_and_after_its_trigger)
{
    hf_routing_start(&routing, conf(GATED));
    say("t/a", "old");
    pass(1);
    say("t/a", "before");
    say("t/core", "core");
    say("alarm", "0");
    assert_sent("core");
    ck_assert_uint_eq(tally("up").held, 2);
    pass(60);
    say("t/alarm", "1");
    say("t/a", "during");
    assert_sent("before 1 during");
    pass(20);
    say("alarm", "1");
    pass(29);
    say("t/a", "extended");
    ck_assert_uint_eq(tally("up").held, 0);
    pass(1);
    say("t/a", "after");
    assert_sent("extended");
    pass(61);
    assert_sent("");
    ck_assert_uint_eq(tally("up").held, 0);
    ck_assert_uint_eq(tally("up").discarded, 2);
    ck_assert_uint_eq(tally("up").accepted, 5);
}
END_TEST

START_TEST(an_opening_releases_all_of_the_pack_that_it_comes_in)
{
    static const char *const said[][2] = {
        {"t/a", "a"}, {"t/a", "b"}, {"t/alarm", "1"}, {"t/a", "c"}, {"t/a", "d"}};
    struct hf_packed messages[HF_COUNT(said)];
    const struct hf_note note = {"pack/", "sender", hf_bytes_of("seen")};
    const struct hf_unpacked pack = {messages, HF_COUNT(said), .note = &note};
    struct hf_error err;

    for (size_t i = 0; i < HF_COUNT(said); i++)
        messages[i] = (struct hf_packed){
            .message = {hf_bytes_of(said[i][0]), hf_bytes_of(said[i][1]), .qos = 1}};
    hf_routing_start(&routing, conf(GATED));
    routing.now = hf_moment_now();
    say("t/a", "before");
    ck_assert_ok(hf_route_take_unpacked(routing.route, &pack, &err), &err);
    assert_sent("before a b 1 c d");
}
END_TEST

START_TEST(with_no_time_after_only_the_trigger_passes)
{
    hf_routing_start(&routing, conf(LINK "gate g t/# 0 0\n" TRIGGER));
    say("t/alarm", "1");
    say("t/a", "after");
    assert_sent("1");
}
END_TEST

static void expect_next_number(void *context, const struct hf_record *record)
{
    unsigned *next = context;
    char want[16];

    snprintf(want, sizeof want, "%u", (*next)++);
    if (!hf_bytes_equal(record->message.payload, hf_bytes_of(want)))
        ck_abort_msg("got %.*s for %s", HF_BYTES_ARG(record->message.payload), want);
}

static void say_numbers(unsigned *next, unsigned count)
{
    for (char text[16]; count > 0; count--) {
        snprintf(text, sizeof text, "%u", (*next)++);
        if (hf_routing_say(&routing, "t/a", text) != HF_OK)
            ck_abort_msg("%s was refused", text);
    }
}

static const int64_t wall_steps_ms[] = {10 * SECOND_MS, -YEAR_MS, YEAR_MS, -56 * YEAR_MS};

START_TEST(a_release_goes_in_batches_and_keeps_its_order_across_a_reboot)
{
    unsigned said = 0;
    unsigned got = 0;

    hf_routing_start(&routing, conf(GATED));
    say_numbers(&said, 5000);
    say("alarm", "1");
    ck_assert_uint_eq(tally("up").queued, 0);
    ck_assert(hf_gates_step(routing.setup.gates, routing.now));
    ck_assert_uint_gt(tally("up").queued, 0);
    ck_assert_uint_lt(tally("up").queued, 2500);
    say_numbers(&said, 10);
    reboot(wall_steps_ms[_i], GATED);
    if (wall_steps_ms[_i] != YEAR_MS)
        say_numbers(&said, 10);
    hf_routing_move(&routing);
    hf_routing_deliver(&routing, "up", expect_next_number, &got);
    ck_assert_uint_eq(got, said);

    pass(30);
    say("t/a", "closed");
    assert_sent("");
}
END_TEST

START_TEST(held_messages_outlive_a_reboot_and_a_step_of_the_clock)
{
    hf_routing_start(&routing, conf(GATED));
    say("t/a", "first");
    reboot(10 * SECOND_MS, GATED);
    say("t/a", "second");
    pass(1);
    say("alarm", "1");
    routing.now.wall_ms += YEAR_MS;
    say("t/a", "third");
    assert_sent("first second third");
}
END_TEST

START_TEST(a_closed_gate_stays_closed_on_a_box_without_a_clock)
{
    hf_routing_start(&routing, conf(GATED));
    say("alarm", "1");
    pass(31);
    hf_routing_move(&routing);
    reboot(-routing.now.wall_ms, GATED);
    say("t/a", "held");
    assert_sent("");
}
END_TEST

START_TEST(a_removed_gate_still_sends_what_it_had_released)
{
    hf_routing_start(&routing, conf(GATED));
    say("t/a", "released");
    say("alarm", "1");
    pass(31);
    say("t/a", "held");
    hf_routing_reload(&routing, conf(LINK));
    assert_sent("released");
    ck_assert_uint_eq(tally("up").held, 0);
}
END_TEST

START_TEST(rows_are_never_gated_and_qos_0_lines_are)
{
    hf_routing_start(&routing, conf(LINK "topic q/# out 0\ngate g # 1m 1m\n" SUM TRIGGER));
    say("s/a", "1");
    say("q/a", "1");
    assert_sent("{\"sum\":1}");
    ck_assert_uint_eq(routing.relayed, 0);
    say("alarm", "1");
    say("q/a", "1");
    ck_assert_uint_eq(routing.relayed, 1);
}
END_TEST

START_TEST(an_unchanged_rule_keeps_its_memory_across_a_reload)
{
    hf_routing_start(&routing, conf(LINK SUM));
    say("s/a", "1");
    say("s/b", "2");
    hf_routing_reload(&routing, conf(GATED SUM));
    say("s/a", "10");
    assert_sent("{\"sum\":1} {\"sum\":3} {\"sum\":12}");
    ck_assert_uint_eq(figures(1).matched, 3);
    hf_routing_reload(&routing, conf(LINK SUM "publish copy"));
    say("s/a", "5");
    assert_sent("{\"sum\":5}");
    ck_assert_uint_eq(figures(0).matched, 1);
}
END_TEST

START_TEST(latest_is_found_by_topic_and_has_no_unreadable_message)
{
    hf_routing_start(&routing, conf(LINK "rule r\non s/#\nto up\n"
                                         "sql SELECT sum(payload->>'v') AS v FROM latest "
                                         "WHERE topic = 's/a' OR topic IN ('s/a', 's/b')"));
    say("s/a", "{\"v\":1}");
    say("s/a", "{");
    say("s/b", "{\"v\":2}");
    say("s/c", "{\"v\":4}");
    assert_sent("{\"v\":1} {\"v\":3} {\"v\":3}");
    ck_assert_uint_eq(figures(0).failed, 1);
    ck_assert_uint_eq(tally("up").parked, 1);
}
END_TEST

START_TEST(latest_forgets_the_topics_silent_for_longest)
{
    struct hf_latest *latest = NULL;
    char topic[16];

    for (unsigned i = 0; i <= HF_LATEST_MAX_TOPICS; i++) {
        snprintf(topic, sizeof topic, "%u", i);
        hf_latest_put(&latest, &(struct hf_arrival){.message.topic = hf_bytes_of(topic)});
        hf_latest_put(&latest, &(struct hf_arrival){.message.topic = hf_bytes_of("0")});
    }
    ck_assert_ptr_nonnull(hf_latest_find(latest, hf_bytes_of("0")));
    ck_assert_ptr_null(hf_latest_find(latest, hf_bytes_of("1")));
    ck_assert_ptr_nonnull(hf_latest_find(latest, hf_bytes_of("2")));
    hf_latest_free(latest);
}
END_TEST

static void collect_id(void *context, const struct hf_record *record)
{
    hf_buffer_put(context, &record->id, sizeof record->id);
}

START_TEST(a_rule_that_keeps_running_too_long_is_cut_short)
{
    hf_routing_start(&routing, conf(LINK "rule r\non n\nto up\nsql WITH RECURSIVE c(x) AS "
                                         "(SELECT value FROM message UNION ALL "
                                         "SELECT x - 1 FROM c WHERE x != 1) "
                                         "SELECT count(*) AS n FROM c"));
    say("n", "0");
    ck_assert_str_eq(figures(0).last_error.text, "the statement runs for more than 250 ms");
    while (strstr(figures(0).last_error.text, "cut short") == NULL) {
        ck_assert_uint_le(figures(0).failed, 5);
        say("n", "0");
    }
    say("n", "3");
    assert_sent("{\"n\":3}");
    ck_assert_uint_eq(tally("up").parked, figures(0).failed);
}
END_TEST

START_TEST(each_row_has_an_id_of_its_own)
{
    struct hf_buffer ids = {0};
    const size_t size = sizeof(struct hf_message_id);

    hf_routing_start(&routing, conf(LINK "rule r\non t/a\nsql VALUES (1), (2)\nto up"));
    say("t/a", "");
    hf_routing_deliver(&routing, "up", collect_id, &ids);
    ck_assert_uint_eq(ids.size, 3 * size);
    for (size_t i = 0; i < 3; i++)
        ck_assert_mem_ne(ids.data + i * size, ids.data + (i + 1) % 3 * size, size);
    hf_buffer_free(&ids);
}
END_TEST

static char *noise(size_t size, uint64_t *state)
{
    char *text = calloc(size + 1, 1);

    for (size_t i = 0; i < size; i++)
        text[i] = (char)(1 + hf_random_next(state) % 255);
    return text;
}

START_TEST(a_refused_message_leaves_no_trace)
{
    uint64_t state = 1;
    char *large = noise(3 << 20, &state);

    hf_routing_start(&routing, conf("journal_max_size 1MiB\n" LINK "gate g t/a 1m 1m\n"
                                    "rule r\non t/big/#\nopen g\nto up\n"
                                    "sql SELECT count(*) AS n FROM latest"));
    ck_assert_int_eq(hf_routing_say(&routing, "t/big/1", large), HF_EFULL);
    ck_assert_uint_eq(figures(0).matched, 0);
    ck_assert(!hf_gates_is_open(routing.setup.gates, 0, 0, routing.now));
    hf_assert_eventually(hf_routing_say(&routing, "t/big/2", "small") == HF_OK);
    assert_sent("{\"n\":1} small");
    ck_assert(hf_gates_is_open(routing.setup.gates, 0, 0, routing.now));
    free(large);
}
END_TEST

START_TEST(held_messages_make_room_in_a_full_journal)
{
    uint64_t state = 1;

    hf_routing_start(&routing, conf("journal_max_size 4MiB\n" GATED));
    say("t/core", "kept");
    for (unsigned i = 0; i < 600; i++) {
        char *payload = noise(10000, &state);
        hf_assert_eventually(hf_routing_say(&routing, "t/a", payload) == HF_OK);
        free(payload);
    }
    ck_assert_uint_gt(tally("up").discarded, 0);
    assert_sent("kept");
}
END_TEST

/* They are left unmoved, as by a gates' thread that has fallen behind. */
START_TEST(released_messages_never_make_room)
{
    uint64_t state = 1;
    uint64_t accepted = 0;

    hf_routing_start(&routing, conf("journal_max_size 4MiB\n" GATED));
    say("t/a", "before");
    say("t/alarm", "1");
    if (_i == 1)
        reboot(0, "journal_max_size 4MiB\n" GATED);
    for (enum hf_status status = HF_OK; status == HF_OK; accepted += status == HF_OK) {
        char *payload = noise(10000, &state);
        status = hf_routing_say(&routing, "t/a", payload);
        free(payload);
        ck_assert_uint_eq(tally("up").discarded, 0);
    }
    hf_routing_move(&routing);
    ck_assert_uint_eq(tally("up").queued, accepted + 2);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("route");
    TCase *tcase = hf_test_case(suite, "route");

    tcase_add_checked_fixture(tcase, NULL, stop);
    tcase_add_test(tcase, a_gate_sends_the_time_before_and_after_its_trigger);
    tcase_add_test(tcase, an_opening_releases_all_of_the_pack_that_it_comes_in);
    tcase_add_test(tcase, with_no_time_after_only_the_trigger_passes);
    hf_add_table_test(tcase, a_release_goes_in_batches_and_keeps_its_order_across_a_reboot,
                      wall_steps_ms);
    tcase_add_test(tcase, held_messages_outlive_a_reboot_and_a_step_of_the_clock);
    tcase_add_test(tcase, a_closed_gate_stays_closed_on_a_box_without_a_clock);
    tcase_add_test(tcase, a_removed_gate_still_sends_what_it_had_released);
    tcase_add_test(tcase, rows_are_never_gated_and_qos_0_lines_are);
    tcase_add_test(tcase, an_unchanged_rule_keeps_its_memory_across_a_reload);
    tcase_add_test(tcase, latest_is_found_by_topic_and_has_no_unreadable_message);
    tcase_add_test(tcase, latest_forgets_the_topics_silent_for_longest);
    tcase_add_test(tcase, a_rule_that_keeps_running_too_long_is_cut_short);
    tcase_add_test(tcase, each_row_has_an_id_of_its_own);
    tcase_add_test(tcase, a_refused_message_leaves_no_trace);
    tcase_add_test(tcase, held_messages_make_room_in_a_full_journal);
    tcase_add_loop_test(tcase, released_messages_never_make_room, 0, 2);
    return suite;
}
