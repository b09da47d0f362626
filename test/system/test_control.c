/* The controls of a thin link, each once through the plugin and real brokers. Their finer points
 * are tested in simulated time, in test/unit/test_forward_*.c. */
#include <mqtt_protocol.h>
#include <stdlib.h>

#include "support/site.h"

#define ALARM "sensor_data/alarm"
#define BACKLOG 2000

static void queue_up(struct hf_site_plan plan, uint64_t count)
{
    plan.journal = "journal_sync 100ms";
    plan.link = HF_RELAY_CUT;
    hf_site_start(plan);
    hf_site_publish(count);
}

static void say_retained(const struct hf_broker *broker, const char *topic, const char *text)
{
    const struct hf_publication publication = {
        .topic = topic, .payload = hf_bytes_of(text), .qos = 1, .retain = true};

    ck_assert(hf_is_success(
        hf_publish_once((struct hf_client_options){.port = broker->port}, publication)));
}

static const struct hf_received *await_message(struct hf_subscriber *subscriber, const char *topic)
{
    hf_await(hf_subscriber_latest(subscriber, topic) != NULL);
    return hf_subscriber_latest(subscriber, topic);
}

static void replay_the_rest_at_once(const char *connection)
{
    site.plan.connection = connection;
    hf_site_restart();
    hf_assert_all_arrive_in_any_order();
}

static const char *const overtakers[] = {"replay_rate 5\nreplay_order live_first",
                                         "replay_rate 5\npriority high " ALARM};

/* In order, the alarm would take longer than the test waits. */
START_TEST(an_urgent_message_passes_the_backlog)
{
    queue_up((struct hf_site_plan){.connection = overtakers[_i],
                                   .shape = {.bits_per_s = 64000, .round_trip_ms = 100}},
             BACKLOG);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_arrivals().distinct > 0);
    hf_site_say(ALARM, "fire");
    await_message(site.consumer, ALARM);
    ck_assert_uint_lt(hf_site_arrivals().distinct, BACKLOG / 2);

    hf_relay_shape(site.link, (struct hf_relay_shape){0});
    replay_the_rest_at_once("");
    ck_assert_uint_eq(hf_site_arrivals().late, 0);
}
END_TEST

START_TEST(a_backlog_goes_by_priority)
{
    static const char *const topics[] = {ALARM, "sensor_data/plain", "sensor_data/log"};

    queue_up((struct hf_site_plan){.connection =
                                       "priority high " ALARM "\npriority low sensor_data/log"},
             0);
    for (size_t i = HF_COUNT(topics); i-- > 0;)
        hf_site_say(topics[i], "x");
    hf_relay_set(site.link, HF_RELAY_OPEN);
    await_message(site.consumer, "sensor_data/log");
    for (size_t i = 0; i < HF_COUNT(topics); i++)
        ck_assert_str_eq(hf_subscriber_message(site.consumer, i)->topic, topics[i]);
}
END_TEST

START_TEST(a_replayed_retained_message_does_not_overwrite_a_newer_one_after_a_restart)
{
    queue_up((struct hf_site_plan){.connection = "replay_rate 5\nreplay_order live_first"},
             BACKLOG);
    say_retained(site.gateway, ALARM, "old");
    say_retained(site.gateway, "sensor_data/other", "only");
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_arrivals().distinct > 0);
    say_retained(site.gateway, ALARM, "new");
    ck_assert_str_eq(await_message(site.consumer, ALARM)->payload, "new");

    replay_the_rest_at_once("replay_rate unlimited\nreplay_order live_first");
    hf_await(hf_subscriber_sees(site.consumer, "sensor_data/other", "only"));

    struct hf_subscriber *newcomer = hf_site_subscribe(site.upstream, "sensor_data/#");
    ck_assert_str_eq(await_message(newcomer, ALARM)->payload, "new");
    ck_assert_str_eq(await_message(newcomer, "sensor_data/other")->payload, "only");
}
END_TEST

/* A busy machine can only make it slower, so the caps are checked from one side. */
START_TEST(max_rate_caps_live_messages)
{
    hf_site_start((struct hf_site_plan){.connection = "max_rate 100"});
    hf_await_state("up");

    const int64_t began_ms = hf_clock_ms();
    hf_site_publish(300);
    hf_assert_all_arrive();
    for (int64_t number = 0; number < 300; number++)
        ck_assert_int_le(
            number,
            (hf_subscriber_message(site.consumer, (size_t)number)->at_ms - began_ms) / 10 + 10);
}
END_TEST

START_TEST(bandwidth_caps_the_bytes_on_the_wire)
{
    queue_up((struct hf_site_plan){.connection = "bandwidth 256kbit"}, 400);

    const int64_t began_ms = hf_clock_ms();
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_assert_all_arrive();

    const uint64_t bytes = hf_relay_tally(site.link).bytes_up;
    ck_assert_uint_le(bytes, (uint64_t)(hf_clock_ms() - began_ms) * 32 * 105 / 100);
    ck_assert_uint_eq(hf_site_arrivals().total, 400);
}
END_TEST

START_TEST(a_message_that_bandwidth_holds_for_longer_than_a_keepalive_goes_once)
{
    hf_site_start((struct hf_site_plan){.connection = "bandwidth 256kbit\nkeepalive_interval 5",
                                        .publisher = {.noise = 320000}});
    hf_site_publish(1);
    hf_assert_all_arrive();
    ck_assert_uint_eq(hf_relay_tally(site.link).connections, 1);
}
END_TEST

START_TEST(expire_drops_the_stale_and_passes_the_time_left_on)
{
    uint32_t left_s = 0;

    queue_up((struct hf_site_plan){.connection = "expire 1h " ALARM "\nexpire 1s sensor_data/#"},
             100);
    hf_site_say(ALARM, "fire");
    hf_await(hf_site_report().dropped == 100);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    mosquitto_property_read_int32(await_message(site.consumer, ALARM)->properties,
                                  MQTT_PROP_MESSAGE_EXPIRY_INTERVAL, &left_s, false);
    ck_assert_uint_ge(left_s, 3400);
    ck_assert_uint_le(left_s, 3600);
    ck_assert_uint_eq(hf_site_arrivals().distinct, 0);
    hf_assert_logged("expired");
}
END_TEST

START_TEST(max_size_keeps_the_newest)
{
    queue_up((struct hf_site_plan){.connection = "max_size 100000", .publisher = {.noise = 950}},
             1000);
    hf_await(hf_site_report().queued <= 105);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_report().queued == 0);

    const uint64_t kept = hf_site_report().delivered;
    ck_assert_uint_ge(kept, 95);
    hf_await(hf_site_arrivals().distinct == kept);
    for (uint64_t number = 0; number < 1000; number++)
        ck_assert_uint_eq(hf_subscriber_times(site.consumer, number), number >= 1000 - kept);
    hf_assert_logged("max_size");
}
END_TEST

static struct hf_error user_property(const struct hf_received *message, const char *wanted)
{
    struct hf_error text = {{0}};
    const mosquitto_property *at = message->properties;
    char *name;
    char *value;

    for (bool skip = false; (at = mosquitto_property_read_string_pair(at, MQTT_PROP_USER_PROPERTY,
                                                                      &name, &value, skip)) != NULL;
         skip = true) {
        if (strcmp(name, wanted) == 0)
            hf_error_set(&text, "%s", value);
        free(name);
        free(value);
    }
    return text;
}

START_TEST(a_stamp_tells_replayed_from_live)
{
    const int64_t before_ms = hf_moment_now().wall_ms;

    queue_up((struct hf_site_plan){.connection = "stamp true"}, 1);
    const int64_t after_ms = hf_moment_now().wall_ms;
    hf_await(hf_moment_now().wall_ms > after_ms + 2);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_assert_all_arrive();
    hf_site_say(ALARM, "fire");

    const struct hf_received *live = await_message(site.consumer, ALARM);
    const struct hf_received *replayed = hf_subscriber_message(site.consumer, 0);
    const int64_t stamped_ms = strtoll(user_property(replayed, "hf-time").text, NULL, 10);
    ck_assert(before_ms <= stamped_ms && stamped_ms <= after_ms);
    ck_assert_str_eq(user_property(replayed, "hf-historical").text, "true");
    ck_assert_str_eq(user_property(live, "hf-historical").text, "");
    ck_assert(strcmp(user_property(live, "hf-id").text, user_property(replayed, "hf-id").text) !=
              0);
}
END_TEST

static const struct {
    const char *topic;
    const char *online;
    const char *offline;
    const char *back;
} hosts[] = {
    {"spBv1.0/STATE/scada", "{\"online\":true,\"timestamp\":1}",
     "{\"online\":false,\"timestamp\":1}", "{\"online\":true,\"timestamp\":2}"},
    {"STATE/scada", "ONLINE", "OFFLINE", "ONLINE"},
};

START_TEST(what_the_primary_host_may_have_missed_goes_again_with_the_same_id)
{
    hf_site_start((struct hf_site_plan){.connection = "primary_host scada\nstamp true"});

    struct hf_subscriber *host = hf_site_subscribe(site.upstream, "sensor_data/#");
    hf_await_state("waiting");
    hf_site_publish(50);
    ck_assert_uint_eq(hf_site_report().inflight, 0);
    ck_assert_uint_eq(hf_subscriber_tally(host).total, 0);

    say_retained(site.upstream, hosts[_i].topic, hosts[_i].online);
    hf_await(hf_subscriber_tally(host).total == 50);
    say_retained(site.upstream, hosts[_i].topic, hosts[_i].offline);
    hf_await_state("waiting");
    ck_assert_uint_eq(hf_site_report().queued, 50);

    say_retained(site.upstream, hosts[_i].topic, hosts[_i].back);
    hf_assert_all_arrive();
    hf_await(hf_subscriber_tally(host).total == 100);
    for (size_t i = 0; i < 50; i++)
        ck_assert(strcmp(user_property(hf_subscriber_message(host, i), "hf-id").text,
                         user_property(hf_subscriber_message(host, i + 50), "hf-id").text) == 0);
}
END_TEST

START_TEST(what_a_steady_primary_host_was_sent_is_settled_and_goes_once)
{
    hf_site_prepare(
        (struct hf_site_plan){.connection = "primary_host scada\nprimary_host_keepalive 1s"});
    say_retained(site.upstream, hosts[0].topic, hosts[0].online);
    hf_broker_start(site.gateway);
    hf_site_publish(50);
    hf_assert_all_arrive();
    ck_assert_uint_eq(hf_site_arrivals().repeats, 0);
}
END_TEST

START_TEST(a_lazy_connection_comes_at_its_threshold_and_leaves)
{
    hf_site_start(
        (struct hf_site_plan){.connection = "start_type lazy\nthreshold 5\nidle_timeout 1"});
    hf_site_publish(4);
    hf_await(strstr(hf_site_report().limit, "lazy") != NULL);
    ck_assert_uint_eq(hf_relay_tally(site.link).connections, 0);
    hf_site_publish(1);
    hf_assert_all_arrive();
    hf_await(strstr(hf_site_report().limit, "lazy") != NULL);
    ck_assert_uint_eq(hf_relay_tally(site.link).connections, 1);
}
END_TEST

START_TEST(start_type_once_stays_down_and_keeps_what_comes)
{
    hf_site_start((struct hf_site_plan){.connection = "start_type once"});
    hf_await_state("up");
    hf_relay_set(site.link, HF_RELAY_CUT);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(strstr(hf_site_report().limit, "once") != NULL);
    hf_site_publish(10);
    ck_assert_uint_eq(hf_site_report().queued, 10);
    ck_assert_uint_eq(hf_relay_tally(site.link).connections, 1);
    hf_site_restart();
    hf_assert_all_arrive();
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("control");
    TCase *order = hf_site_case(suite, "order");
    TCase *caps = hf_site_case(suite, "caps");
    TCase *messages = hf_site_case(suite, "messages");
    TCase *starts = hf_site_case(suite, "starts");

    hf_add_table_test(order, an_urgent_message_passes_the_backlog, overtakers);
    tcase_add_test(order, a_backlog_goes_by_priority);
    tcase_add_test(order,
                   a_replayed_retained_message_does_not_overwrite_a_newer_one_after_a_restart);
    tcase_add_test(caps, max_rate_caps_live_messages);
    tcase_add_test(caps, bandwidth_caps_the_bytes_on_the_wire);
    tcase_add_test(caps, a_message_that_bandwidth_holds_for_longer_than_a_keepalive_goes_once);
    tcase_add_test(messages, expire_drops_the_stale_and_passes_the_time_left_on);
    tcase_add_test(messages, max_size_keeps_the_newest);
    tcase_add_test(messages, a_stamp_tells_replayed_from_live);
    hf_add_table_test(starts, what_the_primary_host_may_have_missed_goes_again_with_the_same_id,
                      hosts);
    tcase_add_test(starts, what_a_steady_primary_host_was_sent_is_settled_and_goes_once);
    tcase_add_test(starts, a_lazy_connection_comes_at_its_threshold_and_leaves);
    tcase_add_test(starts, start_type_once_stays_down_and_keeps_what_comes);
    return suite;
}
