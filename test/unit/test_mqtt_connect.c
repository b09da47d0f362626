/* A session's start, its end and its timers. */
#include "holdfast/random.h"
#include "support/dialogue.h"
#include "support/suite.h"

#define CONNACK "20 03 00 00 00"
#define STATE(text)                                                                            \
    {                                                                                          \
        .topic = {(const uint8_t *)"s", 1}, .payload = {(const uint8_t *)(text), 1}, .qos = 1, \
        .retain = true                                                                         \
    }

static struct hf_dialogue *dialogue;
static const struct hf_mqtt_link *link;

static void begin(struct hf_dialogue *made)
{
    dialogue = made;
    link = &made->session.link;
}

static void tear_down(void)
{
    hf_dialogue_free(dialogue);
}

static const struct {
    struct hf_mqtt_options options;
    const char *bytes;
} connect_cases[] = {
    {{.session_expiry_s = UINT32_MAX}, "10 13 0004'MQTT' 05 00 000a 05 11ffffffff 0001'c'"},
    {{.bridge = true, .receive_maximum = 3, .max_alias = 4},
     "10 14 0004'MQTT' 05 00 000a 06 210003 220004 0001'c'"},
    {{.protocol = HF_PROTOCOL_V311, .bridge = true}, "10 0d 0004'MQTT' 84 00 000a 0001'c'"},
    {{.protocol = HF_PROTOCOL_V5, .clean_session = true, .password = "p"},
     "10 11 0004'MQTT' 05 42 000a 00 0001'c' 0001'p'"},
    {{.protocol = HF_PROTOCOL_V5, .clean_session = true, .will = STATE("0")},
     "10 15 0004'MQTT' 05 2e 000a 00 0001'c' 00 0001's' 0001'0'"},
    {{.protocol = HF_PROTOCOL_V311, .username = "u", .password = "p", .will = STATE("0")},
     "10 19 0004'MQTT' 04 ec 000a 0001'c' 0001's' 0001'0' 0001'u' 0001'p'"},
    {{.protocol = HF_PROTOCOL_V311, .password = "p"}, "10 0d 0004'MQTT' 04 00 000a 0001'c'"},
    {{.protocol = HF_PROTOCOL_V31}, "10 0f 0006'MQIsdp' 03 00 000a 0001'c'"},
};

START_TEST(connect_is_encoded)
{
    begin(hf_dialogue_new(connect_cases[_i].options));
    hf_dialogue_expect(dialogue, "%s", connect_cases[_i].bytes);
}
END_TEST

static const char *const version_refusals[] = {"20 02 00 01", "20 03 00 01 00", "20 03 00 84 00"};

START_TEST(a_refused_version_is_lowered_for_one_attempt)
{
    begin(hf_dialogue_new((struct hf_mqtt_options){0}));
    hf_dialogue_say(dialogue, "%s", version_refusals[_i]);
    ck_assert_int_eq(link->state, HF_MQTT_REDIAL);
    hf_dialogue_reconnect(dialogue, "20 02 00 00");
    ck_assert_int_eq(link->limits.protocol, HF_PROTOCOL_V311);
    hf_dialogue_reconnect(dialogue, CONNACK);
    ck_assert_int_eq(link->limits.protocol, HF_PROTOCOL_V5);
}
END_TEST

static const struct {
    enum hf_protocol protocol;
    const char *answer;
    const char *cause;
} failure_cases[] = {
    {HF_PROTOCOL_V5, "20 02 00 01", "bridge_protocol_version"},
    {HF_PROTOCOL_V311, "20 02 00 04", "bad user name or password"},
    {HF_PROTOCOL_V311, "20 02 00 05", "not authorised"},
    {HF_PROTOCOL_AUTO, "20 09 00 87 06 1f 0003'a'0a'b'", "not authorised (0x87); it says \"a?b\""},
    {HF_PROTOCOL_AUTO, "20 07 00 9d 04 1c 0001'h'", "server moved (0x9D); it points to \"h\""},
    {HF_PROTOCOL_AUTO, "20 02 00 00", "is not MQTT 5"},
    {HF_PROTOCOL_AUTO, "'HTTP/1.1 400 Bad Request'", "is not MQTT 5"},
    {HF_PROTOCOL_AUTO, "20 06 00 00 03 21 0000", "is not MQTT 5"},
    {HF_PROTOCOL_AUTO, "20 ff ff ff 7f", "is not MQTT 5"},
    {HF_PROTOCOL_AUTO, "20 80 80 80 80", "is not MQTT 5"},
    {HF_PROTOCOL_AUTO, "20", "did not answer in 10 s"},
};

START_TEST(a_failed_attempt_names_its_cause)
{
    begin(hf_dialogue_new((struct hf_mqtt_options){.protocol = failure_cases[_i].protocol}));
    hf_dialogue_say(dialogue, "%s", failure_cases[_i].answer);
    hf_dialogue_wait(dialogue, 10000);
    ck_assert_int_eq(link->state, HF_MQTT_FAILED);
    ck_assert_int_eq(link->blame, HF_BLAME_NONE);
    hf_assert_contains(link->cause.text, failure_cases[_i].cause);
}
END_TEST

static void hang_up_on(enum hf_protocol expected)
{
    hf_mqtt_session_open(&dialogue->session, 0);
    ck_assert_int_eq(dialogue->session.offer.protocol, expected);
    hf_mqtt_session_lost(&dialogue->session, true, "closed", 0);
    ck_assert_int_eq(link->blame, HF_BLAME_NONE);
}

static void welcome_the_older_version(void)
{
    hf_mqtt_session_open(&dialogue->session, 0);
    ck_assert_int_eq(dialogue->session.offer.protocol, HF_PROTOCOL_V311);
    hf_dialogue_say(dialogue, "20 02 00 00");
}

START_TEST(a_bare_close_never_lowers_the_version_of_a_server_that_has_it)
{
    begin(hf_dialogue_new((struct hf_mqtt_options){0}));
    hang_up_on(HF_PROTOCOL_V5);
    welcome_the_older_version();
    ck_assert_int_eq(link->state, HF_MQTT_REDIAL);
    hf_dialogue_reconnect(dialogue, CONNACK);
    ck_assert_int_eq(link->limits.protocol, HF_PROTOCOL_V5);

    for (int closes = 0; closes < 10; closes++) {
        hang_up_on(HF_PROTOCOL_V5);
        ck_assert_int_eq(link->state, HF_MQTT_FAILED);
    }
}
END_TEST

START_TEST(a_server_that_always_hangs_up_on_mqtt_5_gets_the_older_version)
{
    begin(hf_dialogue_new((struct hf_mqtt_options){0}));
    for (int turn = 1; turn <= 5; turn++) {
        hang_up_on(HF_PROTOCOL_V5);
        welcome_the_older_version();
        ck_assert_int_eq(link->state, turn < 4 ? HF_MQTT_REDIAL : HF_MQTT_UP);
    }
    ck_assert_int_eq(link->limits.protocol, HF_PROTOCOL_V311);
}
END_TEST

START_TEST(an_assigned_client_id_is_kept)
{
    begin(hf_dialogue_new((struct hf_mqtt_options){.clientid = "", .clean_session = true}));
    hf_dialogue_say(dialogue, "20 08 00 00 05 12 0002'id'");
    hf_mqtt_session_open(&dialogue->session, 0);
    hf_dialogue_expect(dialogue, "10 0f 0004'MQTT' 05 02 000a 00 0002'id'");
}
END_TEST

START_TEST(birth_and_goodbye_get_no_verdict)
{
    begin(hf_dialogue_new((struct hf_mqtt_options){.birth = STATE("1"), .will = STATE("0")}));
    hf_dialogue_reconnect(dialogue, "20 06 00 00 03 21 0001");
    hf_dialogue_expect(dialogue, "33 07 0001's' 0041 00 '1'");
    ck_assert(!hf_dialogue_publish(dialogue, 0, 1));
    hf_dialogue_say(dialogue, "40 02 0041");
    ck_assert_uint_eq(dialogue->outcomes.verdicts, 0);
    ck_assert(hf_dialogue_publish(dialogue, 0, 1));
    hf_dialogue_drain(dialogue);
    hf_mqtt_session_goodbye(&dialogue->session);
    hf_dialogue_expect(dialogue, "31 05 0001's' 00 '0' e0 00");
}
END_TEST

static const struct {
    unsigned code;
    enum hf_blame blame;
} disconnect_cases[] = {
    {0x00, HF_BLAME_NONE},    {0x8B, HF_BLAME_NONE},    {0x8E, HF_BLAME_NONE},
    {0x97, HF_BLAME_NONE},    {0x80, HF_BLAME_MAYBE},   {0x81, HF_BLAME_MAYBE},
    {0x87, HF_BLAME_MAYBE},   {0xEE, HF_BLAME_MAYBE},   {0x90, HF_BLAME_MESSAGE},
    {0x95, HF_BLAME_MESSAGE}, {0x99, HF_BLAME_MESSAGE},
};

START_TEST(disconnect_codes_give_blame)
{
    begin(hf_dialogue_up(HF_PROTOCOL_V5, CONNACK));
    hf_dialogue_say(dialogue, "e0 01 %02x", disconnect_cases[_i].code);
    ck_assert_int_eq(link->state, HF_MQTT_FAILED);
    ck_assert_int_eq(link->blame, disconnect_cases[_i].blame);
}
END_TEST

START_TEST(what_the_server_hangs_up_over_is_not_used_again)
{
    static const unsigned codes[] = {0x94, 0x9A, 0x9B};
    const char *connack = "20 06 00 00 03 22 000a";

    begin(hf_dialogue_up(HF_PROTOCOL_V5, connack));
    for (size_t i = 0; i < HF_COUNT(codes); i++) {
        hf_dialogue_say(dialogue, "e0 01 %02x", codes[i]);
        hf_dialogue_reconnect(dialogue, connack);
    }
    ck_assert(link->limits.max_alias == 0 && !link->limits.retain && link->limits.max_qos == 1);
}
END_TEST

START_TEST(an_idle_link_is_pinged_at_the_servers_keepalive)
{
    begin(hf_dialogue_up(HF_PROTOCOL_V5, "20 06 00 00 03 13 0004"));
    for (int i = 0; i < 3; i++) {
        hf_dialogue_wait(dialogue, 3999);
        hf_dialogue_expect(dialogue, " ");
        hf_dialogue_wait(dialogue, 1);
        hf_dialogue_expect(dialogue, "c0 00");
        hf_dialogue_say(dialogue, "d0 00");
    }
}
END_TEST

/* Returns how long the link lasts while a proxy swallows this message once a second. */
static int64_t life_ms(struct hf_bytes payload)
{
    const int64_t start_ms = dialogue->now_ms;

    while (link->state == HF_MQTT_UP) {
        hf_dialogue_send(
            dialogue, 0,
            (struct hf_message){.topic = hf_bytes_of("t"), .payload = payload, .qos = 1});
        hf_dialogue_drain(dialogue);
        hf_dialogue_wait(dialogue, 1000);
    }
    ck_assert_int_eq(link->blame, HF_BLAME_NONE);
    hf_dialogue_reconnect(dialogue, CONNACK);
    return dialogue->now_ms - start_ms;
}

static const uint8_t large[100000];

START_TEST(silence_is_noticed_while_writing)
{
    begin(hf_dialogue_up(HF_PROTOCOL_V5, CONNACK));
    ck_assert_int_eq(life_ms(hf_bytes_of("x")), 20000);
    ck_assert_int_eq(life_ms(hf_bytes_of("x")), 20000);
}
END_TEST

START_TEST(a_large_message_inside_a_proxy_gets_longer_each_time)
{
    begin(hf_dialogue_up(HF_PROTOCOL_V5, CONNACK));
    ck_assert_int_eq(life_ms((struct hf_bytes){large, sizeof large}), 20000);
    ck_assert_int_eq(life_ms((struct hf_bytes){large, sizeof large}), 30000);
    ck_assert_int_eq(life_ms((struct hf_bytes){large, sizeof large}), 50000);
    ck_assert_int_eq(life_ms(hf_bytes_of("x")), 20000);
}
END_TEST

START_TEST(bytes_that_leave_keep_a_link_alive)
{
    struct hf_mqtt_session *session = NULL;

    begin(hf_dialogue_up(HF_PROTOCOL_V5, CONNACK));
    session = &dialogue->session;
    hf_dialogue_send(
        dialogue, 7,
        (struct hf_message){.topic = hf_bytes_of("t"), .payload = {large, sizeof large}, .qos = 1});
    ck_assert(!hf_dialogue_publish(dialogue, 8, 1));
    hf_mqtt_session_wrote(session, hf_mqtt_session_output(session).size, 0);
    for (size_t behind = sizeof large; behind > 0; behind -= 1000) {
        hf_mqtt_session_progress(session, behind, dialogue->now_ms);
        hf_dialogue_wait(dialogue, 9000);
        ck_assert_int_eq(link->state, HF_MQTT_UP);
        ck_assert(hf_mqtt_session_is_sending(session, 7));
    }
    hf_dialogue_expect(dialogue, "c0 00");
    ck_assert(!hf_mqtt_session_is_sending(session, 7));
    hf_dialogue_wait(dialogue, 9999);
    ck_assert_int_eq(link->state, HF_MQTT_UP);
    hf_dialogue_wait(dialogue, 1);
    hf_assert_contains(link->cause.text, "a keepalive had no answer for 10 s");
}
END_TEST

START_TEST(a_stalled_socket_ends_the_link)
{
    begin(hf_dialogue_up(HF_PROTOCOL_V5, CONNACK));
    hf_dialogue_wait(dialogue, 20000);
    hf_assert_contains(link->cause.text, "nothing could be sent");
}
END_TEST

/* The sanitizers watch over this one. */
START_TEST(damaged_input_ends_in_a_cause_or_is_ignored)
{
    static const uint8_t sound[] = {
        0x20, 30, 1,    0,    27,   0x21, 0,    9,   0x22, 0,    2,    0x24, 2,   0x27, 0,    0,
        1,    0,  0x13, 0,    5,    0x12, 0,    1,   'i',  0x26, 0,    1,    'k', 0,    1,    'v',
        0x40, 8,  0,    0x41, 0x97, 4,    0x1F, 0,   1,    'r',  0x50, 2,    0,   1,    0x70, 3,
        0,    1,  0x92, 0x30, 4,    0,    1,    't', 0,    0xD0, 0,    0xE0, 2,   0x8B, 0};
    uint64_t seed = 1;
    unsigned read_to_the_end = 0;

    begin(hf_dialogue_new((struct hf_mqtt_options){.clientid = ""}));
    for (int round = 0; round < 100000; round++) {
        uint8_t bytes[sizeof sound];
        memcpy(bytes, sound, sizeof bytes);
        for (int64_t i = hf_random_between(&seed, 1, 3); i > 0; i--)
            bytes[hf_random_next(&seed) % sizeof bytes] = (uint8_t)hf_random_next(&seed);
        hf_mqtt_session_open(&dialogue->session, 0);
        for (size_t at = 0; at < sizeof bytes; at += 8) {
            hf_mqtt_session_receive(&dialogue->session,
                                    (struct hf_bytes){bytes + at, HF_MIN(8, sizeof bytes - at)}, 0);
            hf_dialogue_publish(dialogue, at, (uint8_t)(hf_random_next(&seed) % 3));
            memset(dialogue->outcomes.answered, 0, sizeof bytes);
        }
        if (link->state == HF_MQTT_FAILED && link->cause.text[0] == '\0')
            ck_abort_msg("round %d failed with no cause", round);
        read_to_the_end += strstr(link->cause.text, "shutting down") != NULL;
    }
    ck_assert_uint_gt(read_to_the_end, 1000);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("mqtt_connect");
    TCase *tcase = hf_test_case(suite, "session");

    tcase_add_checked_fixture(tcase, NULL, tear_down);
    hf_add_table_test(tcase, connect_is_encoded, connect_cases);
    hf_add_table_test(tcase, a_refused_version_is_lowered_for_one_attempt, version_refusals);
    hf_add_table_test(tcase, a_failed_attempt_names_its_cause, failure_cases);
    hf_add_table_test(tcase, disconnect_codes_give_blame, disconnect_cases);
    tcase_add_test(tcase, a_bare_close_never_lowers_the_version_of_a_server_that_has_it);
    tcase_add_test(tcase, a_server_that_always_hangs_up_on_mqtt_5_gets_the_older_version);
    tcase_add_test(tcase, an_assigned_client_id_is_kept);
    tcase_add_test(tcase, birth_and_goodbye_get_no_verdict);
    tcase_add_test(tcase, what_the_server_hangs_up_over_is_not_used_again);
    tcase_add_test(tcase, an_idle_link_is_pinged_at_the_servers_keepalive);
    tcase_add_test(tcase, silence_is_noticed_while_writing);
    tcase_add_test(tcase, a_large_message_inside_a_proxy_gets_longer_each_time);
    tcase_add_test(tcase, bytes_that_leave_keep_a_link_alive);
    tcase_add_test(tcase, a_stalled_socket_ends_the_link);
    tcase_add_test(tcase, damaged_input_ends_in_a_cause_or_is_ignored);
    return suite;
}
