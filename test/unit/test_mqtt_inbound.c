/* Messages that come down. */
#include "support/dialogue.h"
#include "support/suite.h"

static const struct hf_mqtt_subscription state = {.pattern = "s", .qos = 1, .urgent = true};
static struct hf_dialogue *dialogue;
static struct hf_outcomes *outcomes;
static const struct hf_mqtt_link *link;

static void set_up(void)
{
    dialogue = hf_dialogue_new((struct hf_mqtt_options){
        .keepalive_s = 60, .max_alias = 2, .subscriptions = &state, .subscription_count = 1});
    outcomes = &dialogue->outcomes;
    link = &dialogue->session.link;
    hf_dialogue_reconnect(dialogue, HF_FRESH);
    hf_dialogue_drain(dialogue);
}

static void tear_down(void)
{
    hf_dialogue_free(dialogue);
}

static const struct {
    const char *packet;
    const char *message;
    const char *answer;
} sound_cases[] = {
    {"31 05 0001't' 00 'x'", "t x q0 r1 ", " "},
    {"32 06 0001't' 0007 00", "t  q1 r0 ", "40 02 0007"},
    {"34 07 0001't' ffff 00 'x'", "t x q2 r0 ", "50 02 ffff"},
    {"30 19 0001't' 14 0b8101 020000003c 230001 260001'k'0001'v' 0101 'x'",
     "t x q0 r0 020000003c2600016b0001760101", " "},
};

START_TEST(a_message_is_passed_on_and_answered)
{
    hf_dialogue_say(dialogue, "%s", sound_cases[_i].packet);
    ck_assert_str_eq(outcomes->inbound.text, sound_cases[_i].message);
    hf_dialogue_expect(dialogue, "%s", sound_cases[_i].answer);
}
END_TEST

static const char *const malformed[] = {
    "36 06 0001't' 0001 00", "32 06 0001't' 0000 00",   "30 03 0005't'",
    "30 06 0001't' 02 2401", "30 07 0001't' 03 230000", "30 07 0001't' 03 230003",
    "30 06 0000 03 230001",
};

START_TEST(a_malformed_message_ends_the_link)
{
    hf_dialogue_say(dialogue, "%s", malformed[_i]);
    ck_assert_int_eq(link->state, HF_MQTT_FAILED);
    ck_assert_int_eq(link->blame, HF_BLAME_NONE);
    ck_assert_uint_eq(outcomes->inbounds, 0);
}
END_TEST

START_TEST(an_invalid_topic_is_refused_and_the_link_goes_on)
{
    hf_dialogue_say(dialogue, "32 06 0001'#' 0007 00  34 06 0001 ff 0008 00  30 03 0000 00");
    hf_dialogue_expect(dialogue, "40 03 0007 90  50 03 0008 90");
    ck_assert_uint_eq(outcomes->inbounds, 0);
    ck_assert_uint_eq(outcomes->warnings, 3);
    ck_assert_int_eq(link->state, HF_MQTT_UP);
}
END_TEST

START_TEST(an_alias_stands_for_its_last_topic_on_one_link)
{
    hf_dialogue_say(dialogue, "30 07 0001'a' 03 230002  30 07 0001'b' 03 230002");
    hf_dialogue_say(dialogue, "30 07 0000 03 230002 'x'");
    ck_assert_str_eq(outcomes->inbound.text, "b x q0 r0 ");
    hf_dialogue_reconnect(dialogue, HF_RESUMED);
    hf_dialogue_say(dialogue, "30 07 0000 03 230002 'x'");
    hf_assert_contains(link->cause.text, "topic alias");
}
END_TEST

static const struct {
    const char *connack;
    bool moved;
    const char *before;
    const char *first_byte;
    unsigned deliveries;
} repeat_cases[] = {
    {HF_RESUMED, false, " ", "3c", 1},          {HF_FRESH, false, " ", "3c", 2},
    {HF_RESUMED, true, " ", "3c", 2},           {HF_RESUMED, false, " ", "34", 2},
    {HF_RESUMED, false, "62 02 0009", "3c", 2},
};

START_TEST(only_a_true_repeat_at_qos_2_is_passed_over)
{
    hf_dialogue_say(dialogue, "34 06 0001't' 0009 00");
    dialogue->session.moved = repeat_cases[_i].moved;
    hf_dialogue_reconnect(dialogue, repeat_cases[_i].connack);
    hf_dialogue_say(dialogue, "%s", repeat_cases[_i].before);
    hf_dialogue_drain(dialogue);
    hf_dialogue_say(dialogue, "%s 06 0001't' 0009 00  62 02 0009", repeat_cases[_i].first_byte);
    hf_dialogue_expect(dialogue, "50 02 0009 70 02 0009");
    ck_assert_uint_eq(outcomes->inbounds, repeat_cases[_i].deliveries);
}
END_TEST

START_TEST(a_message_that_is_not_safe_stops_acknowledgements_and_nothing_else)
{
    outcomes->refuses_inbound = true;
    hf_dialogue_say(dialogue, "34 06 0001't' 0001 00");
    outcomes->refuses_inbound = false;
    hf_dialogue_say(dialogue, "32 06 0001't' 0002 00");
    ck_assert_uint_eq(outcomes->inbounds, 1);
    hf_dialogue_say(dialogue, "32 06 0001's' 0003 00  30 04 0001't' 00");
    ck_assert_uint_eq(outcomes->inbounds, 3);
    hf_dialogue_expect(dialogue, " ");

    ck_assert(hf_dialogue_publish(dialogue, 0, 1));
    hf_dialogue_drain(dialogue);
    hf_dialogue_say(dialogue, "40 02 0041");
    ck_assert_uint_eq(outcomes->oks, 1);
    hf_dialogue_wait(dialogue, 29999);
    ck_assert_int_eq(link->state, HF_MQTT_UP);
    hf_dialogue_wait(dialogue, 1);
    ck_assert_int_eq(link->blame, HF_BLAME_NONE);
    hf_assert_contains(link->cause.text, "could not be stored");

    hf_dialogue_reconnect(dialogue, HF_RESUMED);
    hf_dialogue_say(dialogue, "3c 06 0001't' 0001 00");
    ck_assert_uint_eq(outcomes->inbounds, 4);
}
END_TEST

/* Or a message that takes longer than the wait would never cross, and the journal stay full. */
START_TEST(a_link_is_not_ended_for_a_full_journal_before_a_message_has_crossed)
{
    outcomes->refuses_inbound = true;
    hf_dialogue_say(dialogue, "32 06 0001't' 0001 00");
    ck_assert(hf_dialogue_publish(dialogue, 0, 1) && hf_dialogue_publish(dialogue, 1, 1));
    hf_dialogue_wait(dialogue, 50000);
    ck_assert_int_eq(link->state, HF_MQTT_UP);
    hf_dialogue_drain(dialogue);
    hf_dialogue_say(dialogue, "40 02 0041");
    ck_assert_uint_eq(outcomes->oks, 1);
    hf_dialogue_wait(dialogue, 5000);
    hf_assert_contains(link->cause.text, "could not be stored");
}
END_TEST

START_TEST(acknowledgements_wait_for_one_sync_between_them)
{
    static const uint8_t packets[] = {0x32, 6, 0, 1, 't', 0, 1, 0, 0x34, 6, 0, 1, 't', 0, 2, 0};

    hf_mqtt_session_receive(&dialogue->session, (struct hf_bytes){packets, sizeof packets}, 0);
    hf_dialogue_expect(dialogue, " ");
    hf_dialogue_say(dialogue, "32 06 0001't' 0003 00");
    hf_dialogue_expect(dialogue, "40 02 0001  50 02 0002  40 02 0003");
    hf_dialogue_say(dialogue, "30 04 0001't' 00");
    ck_assert_uint_eq(outcomes->secures, 1);
}
END_TEST

/* The server may end the link in the same breath. */
static const char *const sequels[] = {" ", "e0 00"};

START_TEST(after_a_failed_sync_nothing_is_acknowledged_or_passed_over)
{
    outcomes->fails_to_secure = true;
    hf_dialogue_say(dialogue, "34 06 0001't' 0001 00 %s", sequels[_i]);
    hf_dialogue_expect(dialogue, " ");
    ck_assert_int_eq(link->state, HF_MQTT_FAILED);
    ck_assert_int_eq(link->blame, HF_BLAME_NONE);

    outcomes->fails_to_secure = false;
    hf_dialogue_reconnect(dialogue, HF_RESUMED);
    hf_dialogue_say(dialogue, "3c 06 0001't' 0001 00");
    ck_assert_uint_eq(outcomes->inbounds, 2);
}
END_TEST

START_TEST(a_lost_qos_0_message_stops_nothing)
{
    outcomes->refuses_inbound = true;
    hf_dialogue_say(dialogue, "30 04 0001't' 00");
    outcomes->refuses_inbound = false;
    hf_dialogue_say(dialogue, "32 06 0001't' 0002 00");
    hf_dialogue_expect(dialogue, "40 02 0002");
}
END_TEST

START_TEST(a_flood_leaves_room_for_what_goes_up)
{
    static const uint8_t packet[] = {0x32, 6, 0, 1, 't', 0, 1, 0};
    struct hf_mqtt_session *session = &dialogue->session;
    struct hf_buffer flood = {0};

    for (int i = 0; i < 10000; i++)
        hf_buffer_put(&flood, packet, sizeof packet);
    hf_mqtt_session_receive(session, hf_buffer_bytes(&flood), 0);
    ck_assert_uint_lt(outcomes->inbounds, 1000);
    while (hf_mqtt_inbound_is_sated(&link->inbound)) {
        hf_mqtt_session_tick(session, 0);
        hf_mqtt_session_receive(session, (struct hf_bytes){0}, 0);
    }
    ck_assert_uint_eq(outcomes->inbounds, 10000);
    ck_assert(hf_dialogue_publish(dialogue, 0, 1));
    hf_buffer_free(&flood);
}
END_TEST

START_TEST(pings_go_on_while_a_large_message_comes_down)
{
    hf_dialogue_say(dialogue, "30 0e 0001't' 00");
    for (int i = 0; i < 5; i++) {
        hf_dialogue_wait(dialogue, 30000);
        hf_dialogue_say(dialogue, "'x'");
        hf_dialogue_wait(dialogue, 30000);
        hf_dialogue_expect(dialogue, "c0 00");
        hf_dialogue_say(dialogue, "'x'");
    }
    ck_assert_uint_eq(outcomes->inbounds, 1);

    /* The late answers to those must not pass for that of a later ping. */
    hf_dialogue_say(dialogue, "d0 00");
    hf_dialogue_wait(dialogue, 60000);
    hf_dialogue_expect(dialogue, "c0 00");
    hf_dialogue_say(dialogue, "d0 00 d0 00 d0 00 d0 00");
    ck_assert_uint_ne(link->keepalive.ping_end, 0);
    hf_dialogue_say(dialogue, "d0 00");
    ck_assert_uint_eq(link->keepalive.ping_end, 0);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("mqtt_inbound");
    TCase *tcase = hf_test_case(suite, "session");

    tcase_add_checked_fixture(tcase, set_up, tear_down);
    hf_add_table_test(tcase, a_message_is_passed_on_and_answered, sound_cases);
    hf_add_table_test(tcase, a_malformed_message_ends_the_link, malformed);
    hf_add_table_test(tcase, only_a_true_repeat_at_qos_2_is_passed_over, repeat_cases);
    tcase_add_test(tcase, an_invalid_topic_is_refused_and_the_link_goes_on);
    tcase_add_test(tcase, an_alias_stands_for_its_last_topic_on_one_link);
    tcase_add_test(tcase, a_message_that_is_not_safe_stops_acknowledgements_and_nothing_else);
    tcase_add_test(tcase, a_link_is_not_ended_for_a_full_journal_before_a_message_has_crossed);
    tcase_add_test(tcase, acknowledgements_wait_for_one_sync_between_them);
    hf_add_table_test(tcase, after_a_failed_sync_nothing_is_acknowledged_or_passed_over, sequels);
    tcase_add_test(tcase, a_lost_qos_0_message_stops_nothing);
    tcase_add_test(tcase, a_flood_leaves_room_for_what_goes_up);
    tcase_add_test(tcase, pings_go_on_while_a_large_message_comes_down);
    return suite;
}
