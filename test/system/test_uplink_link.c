/* The MQTT uplink by itself, over bad links and to odd servers. */
#include <unistd.h>

#include "support/broker.h"
#include "support/port.h"
#include "support/relay.h"
#include "support/sender.h"
#include "support/server.h"
#include "support/subscriber.h"
#include "support/suite.h"

static struct hf_broker *broker;
static struct hf_subscriber *subscriber;
static struct hf_relay *relay;
static struct hf_sender *sender;

static void set_up_relay(void)
{
    broker = hf_broker_new();
    hf_broker_start(broker);
    subscriber = hf_subscriber_new((struct hf_subscriber_options){
        .client = {.port = broker->port, .v311 = true}, .pattern = "data/#"});
    relay = hf_relay_new(broker->port);
}

static void tear_down_sender(void)
{
    hf_sender_free(sender);
}

static void tear_down_relay(void)
{
    tear_down_sender();
    hf_relay_free(relay);
    hf_subscriber_free(subscriber);
    hf_broker_free(broker);
}

static void make_sender(uint16_t port, const char *lines)
{
    sender = hf_sender_new("address 127.0.0.1:%u\n%s", port, lines);
}

static const char *const versions[] = {"", "bridge_protocol_version mqttv311"};

START_TEST(qos_2_is_exactly_once_across_cuts)
{
    hf_relay_shape(
        relay, (struct hf_relay_shape){.min_life_bytes = 300, .max_life_bytes = 4000, .seed = 1});
    make_sender(hf_relay_port(relay), versions[_i]);
    sender->record.send_qos = 2;
    while (sender->outcomes.verdicts < 2000) {
        hf_sender_connect(sender);
        hf_sender_deliver(sender, 2000);
    }
    ck_assert_uint_eq(sender->outcomes.oks, 2000);
    ck_assert_uint_gt(sender->outcomes.downs, 10);
    hf_assert_eventually(hf_subscriber_tally(subscriber).distinct == 2000);
    ck_assert_uint_eq(hf_subscriber_tally(subscriber).repeats, 0);
    ck_assert_uint_eq(hf_subscriber_tally(subscriber).late, 0);
}
END_TEST

/* Mosquitto tells a reused id by the payload, so the second message has to equal the first. */
START_TEST(after_a_restart_a_reused_id_is_no_duplicate)
{
    struct pollfd answer;

    make_sender(broker->port, "notifications false");
    sender->record.send_qos = 2;
    hf_assert_connects(sender);
    sender->wanted = 1;
    hf_sender_turn(sender, 0);
    sender->uplink->ops->prepare(sender->uplink, &answer);
    ck_assert_int_eq(poll(&answer, 1, HF_PATIENCE_MS), 1);
    hf_sender_free(sender);

    make_sender(broker->port, "notifications false");
    sender->record.send_qos = 2;
    hf_assert_connects(sender);
    hf_sender_deliver(sender, 1);
    hf_assert_eventually(hf_subscriber_times(subscriber, 0) == 2);
}
END_TEST

START_TEST(silence_is_noticed_while_writing)
{
    make_sender(hf_relay_port(relay), "keepalive_interval 5\nbridge_protocol_version mqttv311");
    hf_assert_connects(sender);
    hf_relay_set(relay, HF_RELAY_SILENT);
    hf_turn_until(sender, (sender->wanted++, !sender->up));
    ck_assert_int_eq(sender->outcomes.blame, HF_BLAME_NONE);
    hf_assert_contains(sender->outcomes.cause.text, "the link went silent");
}
END_TEST

START_TEST(a_message_that_takes_over_two_keepalives_gets_through)
{
    hf_relay_shape(relay, (struct hf_relay_shape){.bits_per_s = 800000});
    make_sender(hf_relay_port(relay), "keepalive_interval 5");
    hf_assert_connects(sender);
    sender->padding = 1300000;
    sender->wanted = 1;
    hf_sender_turn(sender, 0);
    ck_assert(sender->uplink->ops->is_sending(sender->uplink, 0));
    hf_sender_deliver(sender, 1);
    ck_assert_msg(sender->outcomes.oks == 1, "%s", sender->outcomes.cause.text);
    ck_assert(!sender->uplink->ops->is_sending(sender->uplink, 0));
}
END_TEST

START_TEST(a_closed_port_is_named)
{
    make_sender(hf_port_reserve(), "");
    ck_assert(!hf_sender_connect(sender));
    hf_assert_contains(sender->outcomes.cause.text, "cannot connect to 127.0.0.1 port");
    hf_assert_contains(sender->outcomes.cause.text, "refused");
}
END_TEST

START_TEST(a_server_that_never_answers_is_given_up)
{
    const uint16_t port = hf_port_reserve();
    const int listener = hf_port_listen(port);

    make_sender(port, "keepalive_interval 5");
    ck_assert(!hf_sender_connect(sender));
    hf_assert_contains(sender->outcomes.cause.text, "did not answer");
    close(listener);
}
END_TEST

START_TEST(each_connect_tries_mqtt_5_first)
{
    struct hf_server *server = hf_server_new((struct hf_server_script){.v311_only = true});

    make_sender(hf_server_port(server), "");
    hf_assert_connects(sender);
    ck_assert_str_eq(sender->info.protocol, "MQTT 3.1.1");
    hf_sender_deliver(sender, 10);
    ck_assert_uint_eq(sender->outcomes.oks, 10);
    hf_server_set(server, (struct hf_server_script){0});
    hf_assert_connects(sender);
    ck_assert_str_eq(sender->info.protocol, "MQTT 5");
    hf_server_free(server);
}
END_TEST

START_TEST(last_words_are_read_before_a_close_is_reported)
{
    static const uint8_t connack[] = {0x20, 3, 0, 0, 0};
    static const uint8_t last_words[] = {0x40, 2, 0, 0x41, 0xE0, 1, 0x95};
    const uint16_t port = hf_port_reserve();
    const int listener = hf_port_listen(port);
    int peer = -1;

    make_sender(port, "notifications false");
    sender->uplink->ops->connect(sender->uplink, hf_clock_ms());
    hf_turn_until(sender, (peer = hf_port_accept(listener)) >= 0);
    ck_assert_int_eq(write(peer, connack, sizeof connack), sizeof connack);
    hf_turn_until(sender, sender->up);
    sender->wanted = 1;
    hf_sender_turn(sender, 0);
    /* With input unread, the close is a reset. */
    ck_assert_int_eq(write(peer, last_words, sizeof last_words), sizeof last_words);
    close(peer);
    hf_sender_deliver(sender, 100);
    ck_assert_uint_eq(sender->outcomes.oks, 1);
    ck_assert_int_eq(sender->outcomes.blame, HF_BLAME_MESSAGE);
    close(listener);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("uplink_link");
    TCase *relayed = hf_test_case(suite, "relayed");
    TCase *tcase = hf_test_case(suite, "direct");

    tcase_add_checked_fixture(relayed, set_up_relay, tear_down_relay);
    hf_add_table_test(relayed, qos_2_is_exactly_once_across_cuts, versions);
    tcase_add_test(relayed, after_a_restart_a_reused_id_is_no_duplicate);
    tcase_add_test(relayed, silence_is_noticed_while_writing);
    tcase_add_test(relayed, a_message_that_takes_over_two_keepalives_gets_through);
    tcase_add_checked_fixture(tcase, NULL, tear_down_sender);
    tcase_add_test(tcase, a_closed_port_is_named);
    tcase_add_test(tcase, a_server_that_never_answers_is_given_up);
    tcase_add_test(tcase, each_connect_tries_mqtt_5_first);
    tcase_add_test(tcase, last_words_are_read_before_a_close_is_reported);
    return suite;
}
