/* The MQTT uplink by itself, against Mosquitto. */
#include <mqtt_protocol.h>
#include <stdlib.h>

#include "support/broker.h"
#include "support/scratch.h"
#include "support/sender.h"
#include "support/subscriber.h"
#include "support/suite.h"

#define STATE_TOPIC "$SYS/broker/connection/sender/state"
/* With no limit, Mosquitto hangs up after each refusal. */
#define STAYS_AFTER_REFUSAL "max_queued_messages 1000"

static struct hf_broker *broker;
static struct hf_subscriber *subscriber;
static struct hf_sender *sender;

static void set_up(void)
{
    broker = hf_broker_new();
}

static void tear_down(void)
{
    hf_sender_free(sender);
    if (subscriber != NULL)
        hf_subscriber_free(subscriber);
    hf_broker_free(broker);
}

static struct hf_subscriber *subscribe(const char *pattern)
{
    return hf_subscriber_new(
        (struct hf_subscriber_options){.client.port = broker->port, .pattern = pattern});
}

static void make_sender(const char *lines)
{
    sender = hf_sender_new("address 127.0.0.1:%u\n%s", broker->port, lines);
}

static void start(const char *mosquitto_lines, const char *lines)
{
    hf_broker_mosquitto(broker, "%s", mosquitto_lines);
    hf_broker_start(broker);
    make_sender(lines);
    hf_assert_connects(sender);
}

static const struct {
    const char *line;
    const char *name;
    uint32_t max_inflight;
} versions[] = {
    {"", "MQTT 5", 20},
    {"bridge_protocol_version mqttv311", "MQTT 3.1.1", 8192},
    {"bridge_protocol_version mqttv31", "MQTT 3.1", 8192},
};

START_TEST(a_full_window_arrives_once_and_in_order)
{
    const size_t version = (size_t)_i / 2;

    start("", versions[version].line);
    subscriber = hf_subscriber_new((struct hf_subscriber_options){
        .client = {.port = broker->port, .v311 = true}, .pattern = "data/readings"});
    ck_assert_str_eq(sender->info.protocol, versions[version].name);
    ck_assert_uint_eq(sender->info.max_inflight, versions[version].max_inflight);
    ck_assert(sender->info.reports_refusals == (version == 0));
    sender->record.send_qos = (uint8_t)(1 + _i % 2);
    hf_sender_deliver(sender, 10000);
    ck_assert_uint_eq(sender->outcomes.oks, 10000);
    hf_assert_eventually(hf_subscriber_tally(subscriber).distinct == 10000);
    ck_assert_uint_eq(hf_subscriber_tally(subscriber).repeats, 0);
    ck_assert_uint_eq(hf_subscriber_tally(subscriber).late, 0);
    ck_assert_int_eq(hf_subscriber_message(subscriber, 0)->qos, sender->record.send_qos);
}
END_TEST

START_TEST(properties_and_the_retain_flag_travel)
{
    char *type = NULL;

    start("", "");
    subscriber = subscribe("data/#");
    sender->record.message.properties = (struct hf_bytes){(const uint8_t *)"\3\0\4json", 7};
    sender->record.message.retain = true;
    sender->padding = 1500000;
    hf_sender_deliver(sender, 2);
    hf_assert_eventually(hf_subscriber_message(subscriber, 1) != NULL);
    const struct hf_received *second = hf_subscriber_message(subscriber, 1);
    ck_assert_str_eq(second->topic, "data/readings");
    ck_assert_uint_eq(second->size, 1500009);
    ck_assert(second->retain);
    mosquitto_property_read_string(second->properties, MQTT_PROP_CONTENT_TYPE, &type, false);
    ck_assert_pstr_eq(type, "json");
    free(type);
}
END_TEST

/* Some of these make Mosquitto refuse the will, too. */
static const char *const limits[] = {"max_qos 1", "max_qos 0", "retain_available false",
                                     "max_inflight_messages 1",
                                     "max_qos 0\nretain_available false"};

START_TEST(a_limited_server_gets_everything)
{
    start(limits[_i], "");
    subscriber = subscribe("data/#");
    sender->record.send_qos = 2;
    sender->record.message.retain = true;
    hf_sender_deliver(sender, 200);
    ck_assert_uint_eq(sender->outcomes.oks, 200);
    ck_assert_uint_eq(sender->outcomes.downs, 0);
    hf_assert_eventually(hf_subscriber_tally(subscriber).distinct == 200);
}
END_TEST

static const struct {
    const char *line;
    const char *reason;
} size_limits[] = {
    {"max_packet_size 500", "it has 1030 bytes, and the server takes 500"},
    {"message_size_limit 500\n" STAYS_AFTER_REFUSAL, "packet too large (0x95)"},
};

START_TEST(too_large_never_passes_and_the_rest_do)
{
    start(size_limits[_i].line, "");
    sender->padding = 1000;
    hf_sender_deliver(sender, 1);
    ck_assert_int_eq(sender->outcomes.verdict[0], HF_VERDICT_NEVER);
    hf_assert_contains(sender->outcomes.reason.text, size_limits[_i].reason);
    sender->padding = 0;
    hf_sender_deliver(sender, 3);
    ck_assert_uint_eq(sender->outcomes.oks, 2);
}
END_TEST

START_TEST(a_hang_up_in_mid_write_follows_the_acknowledgements)
{
    start("max_packet_size 500", "bridge_protocol_version mqttv311\nnotifications false");
    sender->wanted = 1;
    hf_sender_turn(sender, 0);
    sender->padding = 8000000;
    hf_sender_deliver(sender, 2);
    ck_assert_uint_eq(sender->outcomes.oks, 1);
    ck_assert_int_eq(sender->outcomes.blame, HF_BLAME_MAYBE);
    ck_assert_str_eq(sender->outcomes.cause.text, "the server closed the connection");
}
END_TEST

START_TEST(passwords_and_acls_are_reported)
{
    hf_broker_mosquitto(
        broker, STAYS_AFTER_REFUSAL "\nallow_anonymous false\npassword_file %s\nacl_file %s",
        hf_password_file("user", "right"), hf_scratch_file("acl", "user user\ntopic data/open\n"));
    hf_broker_start(broker);
    make_sender("remote_username user\nremote_password wrong");
    ck_assert(!hf_sender_connect(sender));
    ck_assert_str_eq(sender->outcomes.cause.text,
                     "the server refused the connection: not authorised (0x87)");
    hf_sender_free(sender);

    make_sender("remote_username user\nremote_password right");
    hf_assert_connects(sender);
    hf_sender_deliver(sender, 1);
    ck_assert_int_eq(sender->outcomes.verdict[0], HF_VERDICT_SUSPECT);
    sender->record.message.topic = hf_bytes_of("data/open");
    hf_sender_deliver(sender, 2);
    ck_assert_uint_eq(sender->outcomes.oks, 1);
}
END_TEST

START_TEST(notifications_follow_the_link)
{
    start("", versions[_i].line);
    subscriber = subscribe(STATE_TOPIC);
    hf_turn_until(sender, hf_subscriber_sees(subscriber, STATE_TOPIC, "1"));
    sender->uplink->ops->hang_up(sender->uplink);
    hf_assert_eventually(hf_subscriber_sees(subscriber, STATE_TOPIC, "0"));
    hf_assert_connects(sender);
    hf_turn_until(sender, hf_subscriber_sees(subscriber, STATE_TOPIC, "1"));
    ck_assert_uint_eq(sender->outcomes.verdicts + sender->outcomes.downs, 0);

    hf_sender_free(sender);
    make_sender("");
    hf_assert_eventually(hf_subscriber_sees(subscriber, STATE_TOPIC, "0"));
    hf_subscriber_free(subscriber);
    subscriber = subscribe(STATE_TOPIC);
    hf_assert_eventually(hf_subscriber_sees(subscriber, STATE_TOPIC, "0"));
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("uplink");
    TCase *tcase = hf_test_case(suite, "mosquitto");

    tcase_add_checked_fixture(tcase, set_up, tear_down);
    tcase_add_loop_test(tcase, a_full_window_arrives_once_and_in_order, 0, 2 * HF_COUNT(versions));
    hf_add_table_test(tcase, a_limited_server_gets_everything, limits);
    hf_add_table_test(tcase, too_large_never_passes_and_the_rest_do, size_limits);
    hf_add_table_test(tcase, notifications_follow_the_link, versions);
    tcase_add_test(tcase, properties_and_the_retain_flag_travel);
    tcase_add_test(tcase, a_hang_up_in_mid_write_follows_the_acknowledgements);
    tcase_add_test(tcase, passwords_and_acls_are_reported);
    return suite;
}
