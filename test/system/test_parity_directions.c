/* Messages that come down or go both ways, and QoS 2, through the whole plugin. */
#include <mqtt_protocol.h>
#include <stdlib.h>

#include "support/command.h"
#include "support/setup.h"
#include "support/site.h"

#define LOG_SUBSCRIPTIONS "log_type subscribe\nlog_type notice\nlog_type information\n"
#define COMMANDS "topic sensor_data/# out 1\ntopic commands/# in 1"

static const char *const versions[] = {
    "bridge_protocol_version mqttv50",
    "bridge_protocol_version mqttv311",
    "bridge_protocol_version mqttv31",
};

static void say(const struct hf_broker *broker, struct hf_publication publication)
{
    publication.qos = publication.qos != 0 ? publication.qos : 1;
    ck_assert(hf_is_success(
        hf_publish_once((struct hf_client_options){.port = broker->port}, publication)));
}

static void say_there(const char *topic, const char *text)
{
    say(site.upstream, (struct hf_publication){.topic = topic, .payload = hf_bytes_of(text)});
}

static void start_subscribed(struct hf_site_plan plan, const char *pattern)
{
    plan.upstream = LOG_SUBSCRIPTIONS;
    hf_site_start(plan);
    hf_await(hf_broker_logged(site.upstream, pattern) > 0);
}

static struct hf_publisher *commander(uint64_t count)
{
    struct hf_publisher *publisher = hf_publisher_new(
        (struct hf_publisher_options){.client.port = site.upstream->port, .topic = "commands/go"});

    hf_publisher_send(publisher, count);
    return publisher;
}

START_TEST(both_ways_with_prefixes_has_no_echo)
{
    start_subscribed(
        (struct hf_site_plan){.topics = "topic # both 1 here/ there/", .connection = versions[_i]},
        "there/#");
    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "#");

    for (int round = 0; round < 3; round++) {
        const char text[] = {(char)('a' + round), '\0'};
        hf_site_say("here/up", text);
        hf_await(hf_subscriber_sees(site.consumer, "there/up", text));
        say(site.upstream, (struct hf_publication){.topic = "there/down",
                                                   .payload = hf_bytes_of(text),
                                                   .retain = true});
        hf_await(hf_subscriber_sees(local, "here/down", text));
    }
    ck_assert(hf_subscriber_latest(local, "here/down")->retain);
    ck_assert_uint_eq(hf_subscriber_tally(local).total, 6);
    ck_assert_uint_eq(hf_subscriber_tally(site.consumer).total, 6);
}
END_TEST

START_TEST(an_echo_is_passed_over_and_a_like_message_is_not)
{
    start_subscribed(
        (struct hf_site_plan){.topics = "topic # both 1 here/ there/",
                              .connection = "bridge_protocol_version mqttv311\ntry_private false"},
        "there/#");
    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "#");

    for (int i = 0; i < 3; i++)
        hf_site_say("here/lamp", "on");
    hf_await(hf_site_report().delivered == 3);
    say_there("there/lamp", "on");
    say_there("there/end", "end");
    hf_await(hf_subscriber_sees(local, "here/end", "end"));
    ck_assert_uint_eq(hf_subscriber_tally(local).total, 5);
}
END_TEST

static void retain(const struct hf_broker *broker, const char *topic, const char *text)
{
    say(broker,
        (struct hf_publication){.topic = topic, .payload = hf_bytes_of(text), .retain = true});
}

static void assert_retained(const struct hf_broker *broker, const char *topic, const char *text)
{
    struct hf_subscriber *late = hf_site_subscribe(broker, topic);

    hf_await(hf_subscriber_sees(late, topic, text));
}

START_TEST(a_value_retained_in_an_outage_ends_up_on_both_sides)
{
    start_subscribed(
        (struct hf_site_plan){.topics = "topic # both 1 here/ there/", .connection = versions[_i]},
        "there/#");
    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "#");

    retain(site.gateway, "here/lamp", "old");
    hf_await(hf_site_report().delivered == 1);
    hf_relay_set(site.link, HF_RELAY_CUT);
    hf_await_state("down");
    retain(site.gateway, "here/lamp", "new");
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_report().delivered == 2);
    say_there("there/end", "1");
    hf_await(hf_subscriber_sees(local, "here/end", "1"));
    assert_retained(site.gateway, "here/lamp", "new");
    assert_retained(site.upstream, "there/lamp", "new");

    retain(site.upstream, "there/lamp", "newest");
    say_there("there/end", "2");
    hf_await(hf_subscriber_sees(local, "here/end", "2"));
    assert_retained(site.gateway, "here/lamp", "newest");
}
END_TEST

START_TEST(properties_and_a_large_payload_come_down)
{
    const size_t size = 1500000;
    uint8_t *payload = hf_must_alloc(size);
    mosquitto_property *properties = NULL;
    char *type = NULL;
    uint32_t expiry = 0;

    start_subscribed((struct hf_site_plan){.topics = COMMANDS}, "commands/#");
    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "#");
    mosquitto_property_add_string(&properties, MQTT_PROP_CONTENT_TYPE, "firmware");
    mosquitto_property_add_int32(&properties, MQTT_PROP_MESSAGE_EXPIRY_INTERVAL, 3600);
    say(site.upstream, (struct hf_publication){.topic = "commands/update",
                                               .payload = {payload, size},
                                               .properties = properties});
    hf_await(hf_subscriber_message(local, 0) != NULL);

    const struct hf_received *got = hf_subscriber_message(local, 0);
    ck_assert_uint_eq(got->size, size);
    mosquitto_property_read_string(got->properties, MQTT_PROP_CONTENT_TYPE, &type, false);
    ck_assert_pstr_eq(type, "firmware");
    mosquitto_property_read_int32(got->properties, MQTT_PROP_MESSAGE_EXPIRY_INTERVAL, &expiry,
                                  false);
    ck_assert_msg(expiry > 3000 && expiry <= 3600, "the expiry is %u", expiry);
    mosquitto_property_free_all(&properties);
    free(type);
    free(payload);
}
END_TEST

START_TEST(commands_sent_during_an_outage_come_down_afterwards)
{
    start_subscribed((struct hf_site_plan){.topics = COMMANDS, .connection = versions[_i]},
                     "commands/#");
    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "commands/#");

    hf_relay_set(site.link, HF_RELAY_CUT);
    struct hf_publisher *publisher = commander(300);
    ck_assert(hf_publisher_wait(publisher));
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_subscriber_missing(local, publisher) == 0);
    ck_assert_uint_eq(hf_subscriber_tally(local).late, 0);
    hf_publisher_free(publisher);
}
END_TEST

START_TEST(a_flood_from_above_does_not_stop_what_goes_up)
{
    start_subscribed((struct hf_site_plan){.topics = COMMANDS}, "commands/#");
    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "commands/#");
    struct hf_publisher *publisher = commander(HF_ENDLESS);

    hf_await(hf_subscriber_tally(local).total > 100);
    hf_site_say("sensor_data/alarm", "fire");
    hf_await(hf_subscriber_sees(site.consumer, "sensor_data/alarm", "fire"));
    ck_assert_uint_eq(hf_relay_tally(site.link).connections, 1);
    hf_publisher_free(publisher);
}
END_TEST

START_TEST(what_comes_down_one_connection_goes_up_another)
{
    struct hf_broker *other = hf_broker_new();
    char *block = hf_format("connection other\naddress 127.0.0.1:%u\n"
                            "topic commands/# out 1 \"\" passed/",
                            other->port);

    hf_broker_start(other);
    struct hf_subscriber *far = hf_subscriber_new(
        (struct hf_subscriber_options){.client.port = other->port, .pattern = "#"});
    start_subscribed((struct hf_site_plan){.journal = block, .topics = COMMANDS}, "commands/#");
    say_there("commands/on", "1");
    say_there("commands/on", "2");
    hf_await(hf_subscriber_sees(far, "passed/commands/on", "2"));
    ck_assert_uint_eq(hf_subscriber_tally(far).total, 2);
    hf_subscriber_free(far);
    hf_broker_free(other);
    free(block);
}
END_TEST

START_TEST(two_gateways_split_a_shared_subscription)
{
    static const char line[] = "topic $share/site/commands/# in 1";
    struct hf_broker *twin = hf_broker_new();

    start_subscribed((struct hf_site_plan){.topics = line, .connection = versions[_i]},
                     "commands/#");
    hf_broker_holdfast(twin, "connection twin\naddress 127.0.0.1:%u\n%s\n%s", site.upstream->port,
                       line, versions[_i]);
    hf_broker_start(twin);
    hf_await(hf_broker_logged(site.upstream, "commands/#") == 2);
    struct hf_subscriber *first = hf_site_subscribe(site.gateway, "commands/#");
    struct hf_subscriber *second = hf_site_subscribe(twin, "commands/#");

    struct hf_publisher *publisher = commander(100);
    hf_await(hf_subscriber_tally(first).total + hf_subscriber_tally(second).total >= 100);
    for (uint64_t number = 0; number < 100; number++)
        ck_assert_uint_eq(hf_subscriber_times(first, number) + hf_subscriber_times(second, number),
                          1);
    ck_assert(hf_subscriber_tally(first).total > 0 && hf_subscriber_tally(second).total > 0);
    hf_publisher_free(publisher);
    ck_assert(hf_broker_stop(twin));
    hf_broker_free(twin);
}
END_TEST

START_TEST(a_line_that_no_longer_comes_in_is_unsubscribed)
{
    start_subscribed((struct hf_site_plan){.topics = "topic old/# both 1\ntopic commands/# in 1"},
                     "commands/#");
    site.plan.topics = "topic old/# out 1\ntopic commands/# in 1";
    hf_site_restart();
    hf_site_say("old/up", "x");
    hf_await(hf_subscriber_sees(site.consumer, "old/up", "x"));

    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "#");
    char *bulk = hf_format("%*s", 100000, "");
    say_there("old/down", bulk);
    say_there("commands/on", "1");
    hf_await(hf_subscriber_sees(local, "commands/on", "1"));
    ck_assert_uint_lt(hf_relay_tally(site.link).bytes_down, strlen(bulk));
    free(bulk);
}
END_TEST

static const struct {
    struct hf_server_reply reply;
    const char *logged;
} refusals[] = {
    {{.code = MQTT_RC_NOT_AUTHORIZED}, "commands/#: the server refused to subscribe: not auth"},
    {{.action = HF_SERVER_HANG_UP}, "commands/#: the server hangs up on that subscription"},
};

static struct hf_server_reply refuse(void *context, struct hf_bytes pattern)
{
    (void)pattern;
    return *(const struct hf_server_reply *)context;
}

START_TEST(a_forbidden_subscription_is_logged_and_data_flows)
{
    struct hf_server_reply reply = refusals[_i].reply;
    const struct hf_server_script script = {.subscribe = refuse, .context = &reply};

    hf_site_start((struct hf_site_plan){.topics = COMMANDS, .script = &script});
    hf_site_publish(50);
    hf_assert_all_arrive();
    hf_assert_logged(refusals[_i].logged);
    hf_await(strstr(hf_site_report().inbound_error, refusals[_i].logged) != NULL);
    hf_assert_contains(hf_command_fails(1, "status")->output, refusals[_i].logged);
    ck_assert_uint_le(hf_server_tally(site.server).connects, 3);
}
END_TEST

START_TEST(qos_2_is_exactly_once_across_cuts)
{
    hf_site_start((struct hf_site_plan){
        .topics = "topic sensor_data/# out 2",
        .connection = versions[_i],
        .shape = {.min_life_bytes = 10000, .max_life_bytes = 30000, .seed = 1}});
    hf_site_publish(500);
    hf_assert_all_arrive();
    ck_assert_uint_eq(hf_site_arrivals().repeats, 0);
    ck_assert_uint_gt(hf_relay_tally(site.link).connections, 3);
}
END_TEST

START_TEST(qos_2_is_at_least_once_across_kills)
{
    hf_site_start((struct hf_site_plan){.topics = "topic sensor_data/# out 2",
                                        .connection = versions[_i],
                                        .shape.round_trip_ms = 20});
    hf_publisher_send(site.publisher, 600);
    for (uint64_t kill = 1; kill <= 3; kill++) {
        hf_await(hf_site_arrivals().distinct >= kill * 110);
        hf_broker_kill(site.gateway);
        hf_broker_start(site.gateway);
    }
    hf_site_publish(10);
    hf_assert_all_arrive();
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("parity_directions");
    TCase *tcase = hf_site_case(suite, "directions");

    hf_add_table_test(tcase, both_ways_with_prefixes_has_no_echo, versions);
    hf_add_table_test(tcase, a_value_retained_in_an_outage_ends_up_on_both_sides, versions);
    tcase_add_test(tcase, an_echo_is_passed_over_and_a_like_message_is_not);
    hf_add_table_test(tcase, a_forbidden_subscription_is_logged_and_data_flows, refusals);
    tcase_add_loop_test(tcase, commands_sent_during_an_outage_come_down_afterwards, 0, 2);
    tcase_add_loop_test(tcase, two_gateways_split_a_shared_subscription, 0, 2);
    tcase_add_loop_test(tcase, qos_2_is_exactly_once_across_cuts, 0, 2);
    tcase_add_loop_test(tcase, qos_2_is_at_least_once_across_kills, 0, 2);
    tcase_add_test(tcase, properties_and_a_large_payload_come_down);
    tcase_add_test(tcase, a_flood_from_above_does_not_stop_what_goes_up);
    tcase_add_test(tcase, what_comes_down_one_connection_goes_up_another);
    tcase_add_test(tcase, a_line_that_no_longer_comes_in_is_unsubscribed);
    return suite;
}
