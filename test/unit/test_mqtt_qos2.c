/* QoS 2 across cuts and restarts. */
#include "holdfast/random.h"
#include "support/dialogue.h"
#include "support/suite.h"

static struct hf_dialogue *dialogue;

static void tear_down(void)
{
    hf_dialogue_free(dialogue);
}

/* Leaves token 1 released and token 2 published, and cuts the link. */
static void cut_midway(const char *connack)
{
    dialogue = hf_dialogue_up(HF_PROTOCOL_V5, HF_FRESH);
    hf_dialogue_publish(dialogue, 1, 2);
    hf_dialogue_publish(dialogue, 2, 2);
    hf_dialogue_drain(dialogue);
    hf_dialogue_say(dialogue, "50 02 0001");
    ck_assert(hf_mqtt_session_is_sending(&dialogue->session, 1));
    hf_dialogue_expect(dialogue, "62 02 0001");
    ck_assert_uint_eq(dialogue->outcomes.verdicts, 0);
    hf_dialogue_reconnect(dialogue, connack);
}

START_TEST(a_resumed_session_goes_on_where_it_was)
{
    cut_midway(HF_RESUMED);
    hf_dialogue_publish(dialogue, 1, 2);
    hf_dialogue_publish(dialogue, 2, 2);
    hf_dialogue_expect(dialogue, "6202 0001 3c07 0001't' 0002 00 'x'");
    hf_dialogue_say(dialogue, "7003 0001 92 5003 0002 91");
    hf_dialogue_expect(dialogue, "6202 0002");
    hf_dialogue_say(dialogue, "7002 0002");
    ck_assert_uint_eq(dialogue->outcomes.oks, 2);
}
END_TEST

START_TEST(a_lost_session_has_all_sent_anew)
{
    cut_midway(HF_FRESH);
    hf_dialogue_publish(dialogue, 1, 2);
    hf_dialogue_expect(dialogue, "3407 0001't' 0003 00 'x'");
}
END_TEST

START_TEST(a_forgotten_id_is_cleared_before_more_is_sent)
{
    cut_midway(HF_RESUMED);
    hf_mqtt_qos2_forget(&dialogue->session.qos2, 2);
    ck_assert(!hf_dialogue_publish(dialogue, 3, 2));
    hf_dialogue_expect(dialogue, "6202 0002");
    hf_dialogue_say(dialogue, "7002 0002");
    ck_assert(hf_dialogue_publish(dialogue, 3, 2));
    ck_assert_uint_eq(dialogue->outcomes.verdicts, 0);
}
END_TEST

START_TEST(a_shared_message_id_does_not_take_over_an_exchange)
{
    const struct hf_message twin = {.topic = hf_bytes_of("u")};

    cut_midway(HF_RESUMED);
    hf_mqtt_session_publish(&dialogue->session, 9, (struct hf_message_id){1, 1}, &twin, 2);
    hf_dialogue_expect(dialogue, "3406 0001'u' 0003 00");
}
END_TEST

START_TEST(a_first_try_has_no_excuse)
{
    dialogue = hf_dialogue_up(HF_PROTOCOL_V5, HF_FRESH);
    for (uint64_t token = 1; token <= 3; token++)
        hf_dialogue_publish(dialogue, token, 2);
    hf_dialogue_say(dialogue, "5003 0001 91 5002 0002 7003 0002 92 7002 0003 5003 0003 99");
    ck_assert_int_eq(dialogue->outcomes.verdict[1], HF_VERDICT_LATER);
    ck_assert_int_eq(dialogue->outcomes.verdict[2], HF_VERDICT_LATER);
    ck_assert_int_eq(dialogue->outcomes.verdict[3], HF_VERDICT_NEVER);
}
END_TEST

START_TEST(a_new_message_is_not_stuck_behind_ones_that_are_not_resent)
{
    const char *connack = "20 06 01 00 03 21 0001";

    dialogue = hf_dialogue_up(HF_PROTOCOL_V5, HF_FRESH);
    hf_dialogue_publish(dialogue, 1, 2);
    hf_dialogue_reconnect(dialogue, connack);
    ck_assert(!hf_dialogue_publish(dialogue, 2, 1));
    hf_dialogue_expect(dialogue, "6202 0001");
    hf_dialogue_say(dialogue, "7002 0001");
    ck_assert(hf_dialogue_publish(dialogue, 2, 1));
}
END_TEST

START_TEST(a_server_that_ignores_qos_2_gets_qos_1)
{
    dialogue = hf_dialogue_up(HF_PROTOCOL_V5, HF_RESUMED);
    ck_assert(!hf_dialogue_publish(dialogue, 1, 2));
    for (int i = 0; i < 2; i++) {
        ck_assert_int_eq(dialogue->session.link.state, HF_MQTT_UP);
        hf_dialogue_wait(dialogue, 10000);
        hf_dialogue_drain(dialogue);
        hf_dialogue_say(dialogue, "d0 00");
    }
    hf_assert_contains(dialogue->session.link.cause.text, "does not answer QoS 2");
    hf_dialogue_reconnect(dialogue, HF_RESUMED);
    hf_dialogue_publish(dialogue, 1, 2);
    hf_dialogue_expect(dialogue, "3207 0001't' 0041 00 'x'");
}
END_TEST

#define MESSAGES 3000

/* An MQTT 3.1.1 server that delivers at PUBREL, and knows a duplicate by its id alone. */
struct model {
    uint64_t held[HF_MQTT_QOS2_IDS + 1]; /* The message's number plus 1. */
    unsigned held_count;
    uint64_t distinct;
    unsigned repeats;
    struct hf_buffer answers;
};

static void serve(struct model *model, struct hf_scanner *packets)
{
    const bool publish = hf_scan_uint(packets, 1) >> 4 == HF_MQTT_PUBLISH;
    struct hf_scanner body = {.rest = hf_scan_bytes(packets, hf_scan_varint(packets))};

    hf_scan_bytes(&body, publish ? 3 : 0);
    const uint64_t id = hf_scan_uint(&body, 2);
    uint64_t *held = &model->held[id];
    if (publish && *held == 0) {
        memcpy(held, body.rest.data, sizeof *held);
        ++*held;
        if (++model->held_count >= 20)
            ck_abort_msg("20 are open");
    } else if (!publish && *held != 0) {
        if (*held - 1 > model->distinct)
            ck_abort_msg("a message arrived out of order");
        model->repeats += *held - 1 < model->distinct;
        model->distinct = HF_MAX(model->distinct, *held);
        model->held_count--;
        *held = 0;
    }
    hf_buffer_put_uint(&model->answers, (publish ? 0x50020000U : 0x70020000U) | id, 4);
}

/* Odd runs restart the client too. */
START_TEST(random_cuts_lose_nothing_and_only_restarts_repeat)
{
    struct model model = {0};
    uint64_t seed = (uint64_t)_i;
    uint64_t floor = 0;
    uint64_t next = 0;

    dialogue = hf_dialogue_up(HF_PROTOCOL_V311, "20 02 00 00");
    while (floor < MESSAGES) {
        const struct hf_message message = {
            .topic = hf_bytes_of("t"), .payload = {(const uint8_t *)&next, sizeof next}, .qos = 2};
        while (next < MESSAGES && hf_dialogue_send(dialogue, next, message))
            next++;

        const bool cut = hf_random_between(&seed, 0, 3) == 0;
        struct hf_scanner packets = {.rest = hf_mqtt_session_output(&dialogue->session)};
        while (packets.rest.size > 0 && !(cut && hf_random_between(&seed, 0, 20) == 0))
            serve(&model, &packets);
        hf_dialogue_drain(dialogue);
        if (cut)
            model.answers.size = (size_t)hf_random_between(&seed, 0, (int64_t)model.answers.size);
        hf_mqtt_session_receive(&dialogue->session, hf_buffer_bytes(&model.answers), 0);
        hf_buffer_clear(&model.answers);
        while (dialogue->outcomes.answered[floor])
            floor++;
        ck_assert_uint_le(floor, model.distinct);
        if (!cut)
            continue;

        next = floor;
        if (_i % 2 == 1 && hf_random_between(&seed, 0, 2) == 0) {
            hf_dialogue_free(dialogue);
            dialogue = hf_dialogue_new((struct hf_mqtt_options){.protocol = HF_PROTOCOL_V311});
        }
        hf_dialogue_reconnect(dialogue, "20 02 01 00");
    }
    ck_assert_uint_eq(model.distinct, MESSAGES);
    ck_assert((model.repeats > 0) == (_i % 2 == 1));
    hf_buffer_free(&model.answers);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("mqtt_qos2");
    TCase *tcase = hf_test_case(suite, "session");

    tcase_add_checked_fixture(tcase, NULL, tear_down);
    tcase_add_test(tcase, a_resumed_session_goes_on_where_it_was);
    tcase_add_test(tcase, a_lost_session_has_all_sent_anew);
    tcase_add_test(tcase, a_forgotten_id_is_cleared_before_more_is_sent);
    tcase_add_test(tcase, a_shared_message_id_does_not_take_over_an_exchange);
    tcase_add_test(tcase, a_first_try_has_no_excuse);
    tcase_add_test(tcase, a_new_message_is_not_stuck_behind_ones_that_are_not_resent);
    tcase_add_test(tcase, a_server_that_ignores_qos_2_gets_qos_1);
    tcase_add_loop_test(tcase, random_cuts_lose_nothing_and_only_restarts_repeat, 0, 40);
    return suite;
}
