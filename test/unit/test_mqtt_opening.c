/* Subscriptions, notifications, and what a session learns from one link for the next. */
#include "support/dialogue.h"
#include "support/suite.h"

#define PING "c0 00"
#define PONG "d0 00"
#define BIRTH "32 06 0001's' 0041 00"
#define SUBSCRIBE_A "82 07 2041 00 0001'a' 01"
#define SUBSCRIBE_B "82 07 2042 00 0001'b' 01"
#define NOTICE                                       \
    {                                                \
        .topic = {(const uint8_t *)"s", 1}, .qos = 1 \
    }

static const struct hf_mqtt_subscription a_and_b[] = {{.pattern = "a", .qos = 1},
                                                      {.pattern = "b", .qos = 1}};
static const struct hf_mqtt_subscription cancel = {.pattern = "a", .cancel = true};
static struct hf_dialogue *dialogue;
static struct hf_mqtt_session *session;
static const struct hf_mqtt_link *link;

static void begin(struct hf_mqtt_options options)
{
    dialogue = hf_dialogue_new(options);
    session = &dialogue->session;
    link = &session->link;
}

static void tear_down(void)
{
    hf_dialogue_free(dialogue);
}

static void hang_up(void)
{
    hf_mqtt_session_lost(session, true, "closed", dialogue->now_ms);
}

static void answer_ping(void)
{
    hf_dialogue_wait(dialogue, 0);
    hf_dialogue_expect(dialogue, PING);
    hf_dialogue_say(dialogue, PONG);
}

static const struct {
    enum hf_protocol protocol;
    const char *connack;
    struct hf_mqtt_subscription subscription;
    const char *bytes;
} encodings[] = {
    {HF_PROTOCOL_V5,
     HF_FRESH,
     {.pattern = "a",
      .qos = 2,
      .no_local = true,
      .retain_as_published = true,
      .retained = HF_MQTT_RETAINED_NEVER},
     "82 07 2041 00 0001'a' 2e"},
    {HF_PROTOCOL_V5,
     "20 05 00 00 02 2401",
     {.pattern = "$share/g/a", .qos = 2, .no_local = true},
     "82 10 2041 00 000a'$share/g/a' 01"},
    {HF_PROTOCOL_V311,
     "20 02 00 00",
     {.pattern = "a", .qos = 1, .no_local = true},
     "82 06 2041 0001'a' 01"},
    {HF_PROTOCOL_V311, "20 02 01 00", {.pattern = "a", .cancel = true}, "a2 05 2041 0001'a'"},
    {HF_PROTOCOL_V5, HF_RESUMED, {.pattern = "a", .cancel = true}, "a2 06 2041 00 0001'a'"},
    {HF_PROTOCOL_V5, HF_FRESH, {.pattern = "a", .cancel = true}, " "},
};

START_TEST(subscriptions_are_encoded)
{
    begin((struct hf_mqtt_options){.protocol = encodings[_i].protocol,
                                   .subscriptions = &encodings[_i].subscription,
                                   .subscription_count = 1});
    hf_dialogue_reconnect(dialogue, encodings[_i].connack);
    hf_dialogue_expect(dialogue, "%s", encodings[_i].bytes);
}
END_TEST

START_TEST(each_answer_is_reported_and_a_refusal_holds_nothing_up)
{
    begin((struct hf_mqtt_options){.subscriptions = a_and_b, .subscription_count = 2});
    hf_dialogue_reconnect(dialogue, HF_FRESH);
    hf_dialogue_expect(dialogue, SUBSCRIBE_A SUBSCRIBE_B);
    hf_dialogue_say(dialogue, "90 04 2042 00 87");
    ck_assert_str_eq(dialogue->subscribed.text,
                     "b: the server refused to subscribe: not authorised (0x87)");
    hf_dialogue_say(dialogue, "90 04 2041 00 01  90 04 2043 00 01  90 04 2040 00 87");
    ck_assert_str_eq(dialogue->subscribed.text, "a: granted");
    ck_assert(hf_dialogue_publish(dialogue, 0, 1));
}
END_TEST

START_TEST(a_subscription_that_ends_links_is_found_left_out_and_tried_again)
{
    begin((struct hf_mqtt_options){
        .keepalive_s = 600, .subscriptions = a_and_b, .subscription_count = 2});
    hf_dialogue_reconnect(dialogue, HF_FRESH);
    hang_up();
    ck_assert_int_eq(link->blame, HF_BLAME_NONE);

    hf_dialogue_reconnect(dialogue, HF_FRESH);
    ck_assert(!hf_dialogue_publish(dialogue, 0, 1));
    answer_ping();
    hf_dialogue_expect(dialogue, SUBSCRIBE_A);
    hang_up();
    ck_assert_str_eq(link->cause.text, "closed when asked to subscribe to a");
    hf_assert_contains(dialogue->subscribed.text, "a: the server hangs up");

    hf_dialogue_reconnect(dialogue, HF_FRESH);
    answer_ping();
    hf_dialogue_expect(dialogue, SUBSCRIBE_B);
    hf_dialogue_say(dialogue, "90 04 2042 00 01");
    answer_ping();
    ck_assert(hf_dialogue_publish(dialogue, 0, 0));
    hf_dialogue_drain(dialogue);

    hf_dialogue_wait(dialogue, 60000);
    answer_ping();
    hf_dialogue_expect(dialogue, SUBSCRIBE_A);
    hang_up();
    hf_assert_contains(dialogue->subscribed.text, "in 4 min");
}
END_TEST

START_TEST(a_server_that_drops_every_link_gets_nothing_left_out)
{
    begin((struct hf_mqtt_options){.birth = NOTICE});
    for (int i = 0; i < 5; i++) {
        hf_dialogue_reconnect(dialogue, HF_FRESH);
        hang_up();
    }
    hf_dialogue_reconnect(dialogue, HF_FRESH);
    answer_ping();
    hf_dialogue_expect(dialogue, BIRTH);

    /* Nor does one that ignores it hold messages back. */
    hf_dialogue_wait(dialogue, 5000);
    answer_ping();
    ck_assert(hf_dialogue_publish(dialogue, 0, 1));
    ck_assert_uint_eq(dialogue->outcomes.warnings, 0);
}
END_TEST

START_TEST(a_cancellation_is_made_once_at_each_address)
{
    begin((struct hf_mqtt_options){.subscriptions = &cancel, .subscription_count = 1});
    hf_dialogue_reconnect(dialogue, HF_RESUMED);
    hf_dialogue_say(dialogue, "b0 04 2041 00 11");
    hf_dialogue_reconnect(dialogue, HF_RESUMED);
    hf_dialogue_expect(dialogue, " ");
    session->moved = true;
    hf_dialogue_reconnect(dialogue, HF_RESUMED);
    hf_dialogue_expect(dialogue, "a2 06 2041 00 0001'a'");
}
END_TEST

static void assert_notifications_are_given_up(void)
{
    for (int i = 0; i < 3; i++) {
        hf_dialogue_reconnect(dialogue, HF_FRESH);
        hf_dialogue_expect(dialogue, " ");
        ck_assert_uint_eq(session->offer.will.topic.size, 0);
        ck_assert(hf_dialogue_publish(dialogue, 0, 1));
    }
    ck_assert_uint_eq(dialogue->outcomes.warnings, 1);
    hf_assert_contains(dialogue->outcomes.warning.text, "notification_topic");
}

START_TEST(a_refused_notification_is_given_up)
{
    begin((struct hf_mqtt_options){.birth = NOTICE, .will = NOTICE});
    hf_dialogue_reconnect(dialogue, HF_FRESH);
    hf_dialogue_say(dialogue, "40 03 0041 87 e0 01 87");
    ck_assert_int_eq(link->blame, HF_BLAME_NONE);
    assert_notifications_are_given_up();
}
END_TEST

START_TEST(a_notification_that_ends_links_is_given_up)
{
    begin((struct hf_mqtt_options){.birth = NOTICE, .will = NOTICE});
    hf_dialogue_reconnect(dialogue, HF_FRESH);
    hang_up();
    hf_dialogue_reconnect(dialogue, HF_FRESH);
    answer_ping();
    hf_dialogue_expect(dialogue, BIRTH);
    hang_up();
    assert_notifications_are_given_up();
}
END_TEST

START_TEST(a_refused_will_is_given_up)
{
    begin((struct hf_mqtt_options){.birth = NOTICE, .will = NOTICE});
    hf_dialogue_say(dialogue, "20 03 00 87 00");
    ck_assert_int_eq(link->state, HF_MQTT_REDIAL);
    assert_notifications_are_given_up();
}
END_TEST

START_TEST(a_will_is_given_up_at_the_second_close_over_it)
{
    begin((struct hf_mqtt_options){.birth = NOTICE, .will = NOTICE});
    hang_up();
    hf_dialogue_reconnect(dialogue, HF_FRESH);
    hf_mqtt_session_open(session, 0);
    ck_assert_uint_eq(session->offer.will.topic.size, 1);
    hang_up();
    assert_notifications_are_given_up();
}
END_TEST

START_TEST(a_wrong_login_does_not_cost_the_will)
{
    begin((struct hf_mqtt_options){.birth = NOTICE, .will = NOTICE});
    hf_dialogue_say(dialogue, "20 03 00 87 00");
    hf_mqtt_session_open(session, 0);
    hf_dialogue_say(dialogue, "20 03 00 87 00");
    ck_assert_int_eq(link->state, HF_MQTT_FAILED);
    hf_dialogue_reconnect(dialogue, HF_FRESH);
    hf_dialogue_expect(dialogue, BIRTH);
}
END_TEST

START_TEST(the_bridge_flag_is_dropped_for_one_attempt)
{
    begin((struct hf_mqtt_options){.protocol = HF_PROTOCOL_V311, .bridge = true});
    if (_i == 0)
        hf_dialogue_say(dialogue, "20 02 00 01");
    else
        hang_up();
    ck_assert_int_eq(link->state, HF_MQTT_REDIAL);
    hf_dialogue_reconnect(dialogue, "20 02 00 00");
    ck_assert(link->limits.may_echo);
    hf_dialogue_reconnect(dialogue, "20 02 00 00");
    ck_assert(!link->limits.may_echo);
}
END_TEST

START_TEST(at_another_address_no_qos_2_id_is_trusted)
{
    begin((struct hf_mqtt_options){0});
    hf_dialogue_reconnect(dialogue, HF_FRESH);
    hf_dialogue_publish(dialogue, 0, 2);
    hf_dialogue_say(dialogue, "50 02 0001");
    session->moved = true;
    hf_dialogue_reconnect(dialogue, HF_RESUMED);
    ck_assert(!hf_dialogue_publish(dialogue, 0, 2));
    hf_dialogue_drain(dialogue);
    for (unsigned id = 1; id <= HF_MQTT_QOS2_IDS; id++)
        hf_dialogue_say(dialogue, "70 02 %04x", id);
    ck_assert_uint_eq(dialogue->outcomes.verdicts, 0);
    ck_assert(hf_dialogue_publish(dialogue, 0, 2));
    hf_dialogue_expect(dialogue, "34 07 0001't' 0001 00 'x'");
}
END_TEST

static const uint8_t payload[100000];
static const struct hf_message large = {
    .topic = {(const uint8_t *)"t", 1}, .payload = {payload, sizeof payload}, .qos = 1};

START_TEST(a_server_that_tires_of_a_large_message_is_asked_for_more_time)
{
    begin((struct hf_mqtt_options){.bandwidth = 8000});
    for (int i = 0; i < 2; i++) {
        hf_dialogue_reconnect(dialogue, HF_FRESH);
        ck_assert_uint_eq(session->offer.keepalive_s, i == 0 ? 10 : 100);
        hf_dialogue_send(dialogue, 0, large);
        hf_dialogue_wait(dialogue, 15000);
        hang_up();
        ck_assert_int_eq(link->blame, i == 0 ? HF_BLAME_NONE : HF_BLAME_MAYBE);
    }
    hf_dialogue_reconnect(dialogue, HF_FRESH);
    hf_dialogue_send(dialogue, 0, large);
    hf_dialogue_say(dialogue, "40 02 0041");
    hf_dialogue_reconnect(dialogue, HF_FRESH);
    ck_assert_uint_eq(session->offer.keepalive_s, 10);
}
END_TEST

START_TEST(a_relayed_message_that_is_too_large_is_named)
{
    struct hf_message message = large;

    begin((struct hf_mqtt_options){.max_packet_size = 1000});
    hf_dialogue_reconnect(dialogue, HF_FRESH);
    message.qos = 0;
    hf_dialogue_send(dialogue, 0, message);
    hf_dialogue_wait(dialogue, 0);
    hf_assert_contains(dialogue->outcomes.warning.text, "on t was not sent");
    hf_assert_contains(dialogue->outcomes.warning.text, "bridge_max_packet_size is 1000");
    ck_assert_uint_eq(dialogue->outcomes.verdicts, 0);
}
END_TEST

START_TEST(a_vigil_follows_each_acknowledgement)
{
    begin((struct hf_mqtt_options){.keepalive_s = 60, .vigil_ms = 20000});
    hf_dialogue_reconnect(dialogue, HF_FRESH);
    hf_dialogue_publish(dialogue, 0, 1);
    hf_dialogue_drain(dialogue);
    hf_dialogue_say(dialogue, "40 02 0041");
    for (int i = 0; i < 4; i++) {
        hf_dialogue_wait(dialogue, 5000);
        answer_ping();
    }
    hf_dialogue_wait(dialogue, 59999);
    hf_dialogue_expect(dialogue, " ");
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("mqtt_opening");
    TCase *tcase = hf_test_case(suite, "session");

    tcase_add_checked_fixture(tcase, NULL, tear_down);
    hf_add_table_test(tcase, subscriptions_are_encoded, encodings);
    tcase_add_loop_test(tcase, the_bridge_flag_is_dropped_for_one_attempt, 0, 2);
    tcase_add_test(tcase, each_answer_is_reported_and_a_refusal_holds_nothing_up);
    tcase_add_test(tcase, a_subscription_that_ends_links_is_found_left_out_and_tried_again);
    tcase_add_test(tcase, a_server_that_drops_every_link_gets_nothing_left_out);
    tcase_add_test(tcase, a_cancellation_is_made_once_at_each_address);
    tcase_add_test(tcase, a_refused_notification_is_given_up);
    tcase_add_test(tcase, a_notification_that_ends_links_is_given_up);
    tcase_add_test(tcase, a_refused_will_is_given_up);
    tcase_add_test(tcase, a_will_is_given_up_at_the_second_close_over_it);
    tcase_add_test(tcase, a_wrong_login_does_not_cost_the_will);
    tcase_add_test(tcase, at_another_address_no_qos_2_id_is_trusted);
    tcase_add_test(tcase, a_server_that_tires_of_a_large_message_is_asked_for_more_time);
    tcase_add_test(tcase, a_relayed_message_that_is_too_large_is_named);
    tcase_add_test(tcase, a_vigil_follows_each_acknowledgement);
    return suite;
}
