/* A message that can never pass is parked with its reason, and the rest flow. */
#include <mqtt_protocol.h>
#include <stdio.h>

#include "support/scratch.h"
#include "support/site.h"

#define GOOD_TOPIC "sensor_data/good"
#define BAD_TOPIC "sensor_data/bad"
#define BAD_SIZE 5000
#define COUNT UINT64_C(40)

static struct hf_server_reply refusal;

static struct hf_server_reply refuse_large(void *context, const struct hf_server_publish *publish)
{
    (void)context;
    return publish->message.payload.size == BAD_SIZE ? refusal : (struct hf_server_reply){0};
}

static void publish_bad_one(void)
{
    static char text[BAD_SIZE + 1];

    hf_site_say(BAD_TOPIC, memset(text, 'x', BAD_SIZE));
}

static void assert_one_parked(const char *reason)
{
    hf_await(hf_site_report().queued == 0);
    hf_await(hf_site_missing() == 0);

    const struct hf_report report = hf_site_report();
    ck_assert_uint_eq(report.parked, 1);
    ck_assert_uint_eq(report.delivered, report.accepted - 1);
    hf_assert_contains(report.last_parked, BAD_TOPIC);
    hf_assert_contains(report.last_parked, reason);
    hf_assert_logged("parked");
    hf_assert_logged(BAD_TOPIC);
}

static void replay_with_a_bad_one_amid(struct hf_site_plan plan)
{
    plan.link = HF_RELAY_CUT;
    hf_site_start(plan);
    hf_site_publish(COUNT);
    publish_bad_one();
    hf_site_publish(COUNT);
    hf_relay_set(site.link, HF_RELAY_OPEN);
}

static const struct {
    struct hf_server_reply reply;
    const char *reason;
} scripted[] = {
    {{HF_SERVER_ACKNOWLEDGE, MQTT_RC_TOPIC_NAME_INVALID}, "topic"},
    {{HF_SERVER_ACKNOWLEDGE, MQTT_RC_PAYLOAD_FORMAT_INVALID}, "payload"},
    {{HF_SERVER_ACKNOWLEDGE, MQTT_RC_PACKET_TOO_LARGE}, "large"},
    {{HF_SERVER_ACKNOWLEDGE, MQTT_RC_UNSPECIFIED}, "unspecified"},
    {{HF_SERVER_DISCONNECT, MQTT_RC_PACKET_TOO_LARGE}, "large"},
};

START_TEST(a_reason_code_parks)
{
    refusal = scripted[_i].reply;
    replay_with_a_bad_one_amid(
        (struct hf_site_plan){.script = &(struct hf_server_script){.reply = refuse_large}});
    assert_one_parked(scripted[_i].reason);
}
END_TEST

static const struct {
    const char *upstream;
    const char *connection;
    const char *reason;
} size_limits[] = {
    {"max_packet_size 2000", "", "2000"},
    {"message_size_limit 2000", "", "large"},
    {"max_packet_size 2000", "bridge_protocol_version mqttv311", "hangs up"},
};

START_TEST(a_message_over_the_upstreams_size_limit_is_parked)
{
    replay_with_a_bad_one_amid((struct hf_site_plan){.upstream = size_limits[_i].upstream,
                                                     .connection = size_limits[_i].connection});
    assert_one_parked(size_limits[_i].reason);
    ck_assert_uint_eq(hf_site_arrivals().late, 0);
}
END_TEST

START_TEST(a_hang_up_on_the_first_message_parks_it_under_live_traffic)
{
    refusal = (struct hf_server_reply){.action = HF_SERVER_HANG_UP};
    hf_site_start((struct hf_site_plan){
        .script = &(struct hf_server_script){.v311_only = true, .reply = refuse_large},
        .publisher = {.rate = 20}});
    publish_bad_one();
    hf_publisher_send(site.publisher, HF_ENDLESS);
    hf_await(hf_site_report().parked > 0);
    hf_publisher_halt(site.publisher);
    hf_site_publish(0);
    assert_one_parked("hangs up");
}
END_TEST

static const char *acl_of_one_topic(void)
{
    static char line[512];

    snprintf(line, sizeof line, "acl_file %s",
             hf_scratch_file("acl", "topic read #\ntopic write " GOOD_TOPIC "\n"));
    return line;
}

/* That ACL forbids the notification too, which must not keep the data back. */
static const char *const notifications[] = {"notifications false", "notifications true"};

START_TEST(a_forbidden_topic_is_parked_when_others_pass)
{
    replay_with_a_bad_one_amid((struct hf_site_plan){.connection = notifications[_i],
                                                     .upstream = acl_of_one_topic(),
                                                     .publisher = {.topic = GOOD_TOPIC}});
    assert_one_parked("not authori");
}
END_TEST

START_TEST(a_forbidden_topic_that_keeps_coming_does_not_stop_the_rest)
{
    hf_site_start((struct hf_site_plan){.connection = "notifications false",
                                        .upstream = acl_of_one_topic(),
                                        .link = HF_RELAY_CUT,
                                        .publisher = {.topic = GOOD_TOPIC}});
    for (int round = 0; round < 15; round++) {
        publish_bad_one();
        hf_site_publish(10);
    }
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_missing() == 0);
    hf_await(hf_site_report().queued == 0);
    ck_assert_uint_eq(hf_site_report().parked, 15);
    ck_assert_uint_eq(hf_site_arrivals().late, 0);
}
END_TEST

START_TEST(a_parked_message_outlives_a_restart_and_is_not_sent_again)
{
    refusal = (struct hf_server_reply){.code = MQTT_RC_PAYLOAD_FORMAT_INVALID};
    replay_with_a_bad_one_amid(
        (struct hf_site_plan){.script = &(struct hf_server_script){.reply = refuse_large}});
    assert_one_parked("payload");

    hf_site_restart();
    hf_site_publish(1);
    assert_one_parked("payload");
    ck_assert_uint_eq(hf_server_tally(site.server).seen.total, 2 * COUNT + 2);
}
END_TEST

START_TEST(a_limit_that_no_message_meets_does_not_park_them_all)
{
    hf_site_start((struct hf_site_plan){.upstream = "message_size_limit 100"});
    hf_site_publish(500);
    hf_await(hf_site_report().parked >= 100);
    HF_WAIT_UNTIL(went_on, 2000, hf_site_report().parked > 100);
    ck_assert(!went_on);
    ck_assert_uint_eq(hf_site_report().queued, 400);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("parking");
    TCase *script = hf_site_case(suite, "scripted");
    TCase *real = hf_site_case(suite, "mosquitto");

    hf_add_table_test(script, a_reason_code_parks, scripted);
    tcase_add_test(script, a_hang_up_on_the_first_message_parks_it_under_live_traffic);
    tcase_add_test(script, a_parked_message_outlives_a_restart_and_is_not_sent_again);
    hf_add_table_test(real, a_message_over_the_upstreams_size_limit_is_parked, size_limits);
    hf_add_table_test(real, a_forbidden_topic_is_parked_when_others_pass, notifications);
    tcase_add_test(real, a_forbidden_topic_that_keeps_coming_does_not_stop_the_rest);
    tcase_add_test(real, a_limit_that_no_message_meets_does_not_park_them_all);
    return suite;
}
