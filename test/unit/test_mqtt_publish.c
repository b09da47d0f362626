/* Publishes at QoS 0 and 1, and their verdicts. */
#include "support/dialogue.h"
#include "support/suite.h"

#define CONNACK "20 03 00 00 00"

static struct hf_dialogue *dialogue;

static void tear_down(void)
{
    hf_dialogue_free(dialogue);
}

static void send_on(const char *topic, uint64_t token, const char *payload)
{
    const struct hf_message message = {
        .topic = hf_bytes_of(topic), .payload = hf_bytes_of(payload), .qos = 1};

    ck_assert(hf_dialogue_send(dialogue, token, message));
}

static const struct {
    enum hf_protocol protocol;
    uint8_t qos;
    const char *connack;
    const char *bytes;
} publish_cases[] = {
    {HF_PROTOCOL_V5, 1, CONNACK, "33 09 0001't' 0041 02 0101 'x'"},
    {HF_PROTOCOL_V5, 0, CONNACK, "31 07 0001't' 02 0101 'x'"},
    {HF_PROTOCOL_V5, 2, CONNACK, "35 09 0001't' 0001 02 0101 'x'"},
    {HF_PROTOCOL_V5, 2, "20 07 00 00 04 2401 2500", "32 09 0001't' 0041 02 0101 'x'"},
    {HF_PROTOCOL_V311, 1, "20 02 00 00", "33 06 0001't' 0041 'x'"},
};

START_TEST(publish_is_encoded_within_the_limits)
{
    const struct hf_message message = {hf_bytes_of("t"), hf_bytes_of("x"), hf_bytes_of("\1\1"),
                                       publish_cases[_i].qos, true};

    dialogue = hf_dialogue_up(publish_cases[_i].protocol, publish_cases[_i].connack);
    hf_dialogue_send(dialogue, 0, message);
    hf_dialogue_expect(dialogue, "%s", publish_cases[_i].bytes);
}
END_TEST

START_TEST(sizes_are_foretold_at_every_length_boundary)
{
    static uint8_t payload[1 << 21];

    dialogue = hf_dialogue_up(HF_PROTOCOL_V5, CONNACK);
    for (size_t boundary = 1 << 7; boundary <= sizeof payload; boundary <<= 7) {
        for (size_t size = boundary - 8; size <= boundary; size++) {
            const struct hf_mqtt_publish publish = {.message = {hf_bytes_of("t"), {payload, size}}};
            struct hf_mqtt_header header;
            hf_dialogue_send(dialogue, 0, publish.message);
            const struct hf_bytes out = hf_mqtt_session_output(&dialogue->session);
            ck_assert_uint_eq(out.size, hf_mqtt_publish_size(HF_PROTOCOL_V5, &publish));
            ck_assert(hf_mqtt_read_header(out, &header));
            ck_assert_uint_eq(header.size + header.body_size, out.size);
            hf_dialogue_drain(dialogue);
        }
    }
}
END_TEST

static const struct {
    unsigned code;
    enum hf_verdict verdict;
} code_cases[] = {
    {0x00, HF_VERDICT_OK},      {0x10, HF_VERDICT_OK},      {0x91, HF_VERDICT_LATER},
    {0x97, HF_VERDICT_LATER},   {0x80, HF_VERDICT_SUSPECT}, {0x83, HF_VERDICT_SUSPECT},
    {0x87, HF_VERDICT_SUSPECT}, {0x01, HF_VERDICT_SUSPECT}, {0xEE, HF_VERDICT_SUSPECT},
    {0x90, HF_VERDICT_NEVER},   {0x95, HF_VERDICT_NEVER},   {0x99, HF_VERDICT_NEVER},
};

START_TEST(puback_codes_give_verdicts)
{
    dialogue = hf_dialogue_up(HF_PROTOCOL_V5, CONNACK);
    hf_dialogue_publish(dialogue, 5, 1);
    hf_dialogue_say(dialogue, "40 03 0041 %02x", code_cases[_i].code);
    ck_assert(dialogue->outcomes.answered[5]);
    ck_assert_int_eq(dialogue->outcomes.verdict[5], code_cases[_i].verdict);
    ck_assert((dialogue->outcomes.reason.text[0] == '\0') ==
              (code_cases[_i].verdict == HF_VERDICT_OK));
}
END_TEST

START_TEST(answers_match_by_id_within_the_receive_maximum)
{
    dialogue = hf_dialogue_up(HF_PROTOCOL_V5, "20 06 00 00 03 21 0002");
    ck_assert(hf_dialogue_publish(dialogue, 1, 1) && hf_dialogue_publish(dialogue, 2, 1));
    ck_assert(!hf_dialogue_publish(dialogue, 3, 1));
    ck_assert(hf_dialogue_publish(dialogue, 0, 0));
    hf_dialogue_say(dialogue, "4002 0000 4002 0001 4002 ffff 5002 0041 7002 0041 d000");
    ck_assert_uint_eq(dialogue->outcomes.verdicts, 0);
    hf_dialogue_say(dialogue, "4002 0042 4002 0042");
    ck_assert(dialogue->outcomes.answered[2] && !dialogue->outcomes.answered[1]);
    ck_assert(hf_dialogue_publish(dialogue, 3, 1) && !hf_dialogue_publish(dialogue, 4, 1));
}
END_TEST

START_TEST(ids_go_round_and_skip_one_that_is_unanswered)
{
    dialogue = hf_dialogue_up(HF_PROTOCOL_V311, "20 02 00 00");
    hf_dialogue_publish(dialogue, 0, 1);
    hf_dialogue_drain(dialogue);
    for (unsigned token = 1; token < HF_OUTCOME_TOKENS; token++) {
        const unsigned id = 0x42 + (token - 1) % (HF_MQTT_QOS1_IDS - 1);
        hf_dialogue_publish(dialogue, token, 1);
        hf_dialogue_expect(dialogue, "32 06 0001't' %04x 'x'", id);
        hf_dialogue_say(dialogue, "40 02 %04x", id);
    }
    ck_assert_uint_eq(dialogue->outcomes.oks, HF_OUTCOME_TOKENS - 1);
    ck_assert(!dialogue->outcomes.answered[0]);
}
END_TEST

static const struct {
    const char *topic;
    const char *payload;
    const char *reason;
} never_cases[] = {
    {"topic", "123456789", "it has 21 bytes, and the server takes 20"},
    {"", "", "it is empty"},
    {"a/#", "", "wildcard"},
};

START_TEST(what_cannot_pass_is_not_sent)
{
    dialogue = hf_dialogue_up(HF_PROTOCOL_V5, "20 0b 00 00 08 27 00000014 22 000a");
    send_on(never_cases[_i].topic, 1, never_cases[_i].payload);
    ck_assert_uint_eq(dialogue->outcomes.verdicts, 0);
    hf_dialogue_wait(dialogue, 0);
    ck_assert_int_eq(dialogue->outcomes.verdict[1], HF_VERDICT_NEVER);
    hf_assert_contains(dialogue->outcomes.reason.text, never_cases[_i].reason);
    /* This one just fits, but would not with an alias. */
    send_on("topic", 2, "12345678");
    hf_dialogue_expect(dialogue, "32 12 0005'topic' 0041 00 '12345678'");
}
END_TEST

START_TEST(aliases_keep_their_meaning_and_die_with_the_link)
{
    const char *connack = "20 06 00 00 03 22 0001";

    dialogue = hf_dialogue_up(HF_PROTOCOL_V5, connack);
    send_on("aaaa", 1, "");
    send_on("bbbb", 2, "");
    send_on("aaaa", 3, "");
    hf_dialogue_expect(
        dialogue,
        "320c 0004'aaaa' 0041 03 230001 3209 0004'bbbb' 0042 00 3208 0000 0043 03 230001");
    /* The server may not have read the alias of what it refused. */
    hf_dialogue_say(dialogue, "40 03 0041 97");
    send_on("aaaa", 4, "");
    hf_dialogue_expect(dialogue, "320c 0004'aaaa' 0044 03 230001");
    hf_dialogue_reconnect(dialogue, connack);
    send_on("bbbb", 2, "");
    hf_dialogue_expect(dialogue, "320c 0004'bbbb' 0041 03 230001");
}
END_TEST

START_TEST(under_qos_0_only_a_later_ping_vouches)
{
    dialogue = hf_dialogue_up(HF_PROTOCOL_V5, "20 05 00 00 02 24 00");
    hf_dialogue_publish(dialogue, 1, 1);
    hf_dialogue_say(dialogue, "d0 00");
    hf_dialogue_wait(dialogue, 0);
    hf_dialogue_say(dialogue, "d0 00");
    hf_dialogue_publish(dialogue, 2, 2);
    hf_dialogue_expect(dialogue, "3005 0001't' 00 'x' c000 3005 0001't' 00 'x'");
    ck_assert_uint_eq(dialogue->outcomes.verdicts, 0);
    hf_dialogue_say(dialogue, "d0 00");
    ck_assert(dialogue->outcomes.oks == 1 && dialogue->outcomes.answered[1]);
    hf_dialogue_wait(dialogue, 0);
    hf_dialogue_expect(dialogue, "c0 00");
    hf_dialogue_say(dialogue, "d0 00");
    ck_assert_uint_eq(dialogue->outcomes.oks, 2);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("mqtt_publish");
    TCase *tcase = hf_test_case(suite, "session");

    tcase_add_checked_fixture(tcase, NULL, tear_down);
    hf_add_table_test(tcase, publish_is_encoded_within_the_limits, publish_cases);
    hf_add_table_test(tcase, puback_codes_give_verdicts, code_cases);
    hf_add_table_test(tcase, what_cannot_pass_is_not_sent, never_cases);
    tcase_add_test(tcase, sizes_are_foretold_at_every_length_boundary);
    tcase_add_test(tcase, answers_match_by_id_within_the_receive_maximum);
    tcase_add_test(tcase, ids_go_round_and_skip_one_that_is_unanswered);
    tcase_add_test(tcase, aliases_keep_their_meaning_and_die_with_the_link);
    tcase_add_test(tcase, under_qos_0_only_a_later_ping_vouches);
    return suite;
}
