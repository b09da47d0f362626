/* What goes in at the gateway comes out upstream, as the topic lines say. */
#include <mqtt_protocol.h>
#include <stdlib.h>

#include "holdfast/random.h"
#include "support/setup.h"
#include "support/site.h"

#define TOPIC "sensor_data/a"

static void publish(struct hf_publication publication)
{
    const struct hf_client_options client = {.port = site.gateway->port};

    ck_assert(hf_is_success(hf_publish_once(client, publication)));
}

/* Only what was on disk gets past the kill. */
static const struct hf_received *through_the_journal(struct hf_publication publication)
{
    const uint64_t before = hf_site_arrivals().total;

    hf_relay_set(site.link, HF_RELAY_CUT);
    publish(publication);
    hf_await(hf_site_report().queued == 1);
    hf_broker_kill(site.gateway);
    hf_broker_start(site.gateway);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_arrivals().total > before && hf_site_report().queued == 0);
    return hf_subscriber_message(site.consumer, (size_t)before);
}

/* Messages keep their order, so once this one is there, all before it have come or never will. */
static void assert_arrivals_before(const char *last_topic, uint64_t count)
{
    hf_site_say(last_topic, "last");
    hf_await(hf_subscriber_sees(site.consumer, last_topic, "last"));
    ck_assert_uint_eq(hf_site_arrivals().total, count + 1);
}

static const size_t sizes[] = {0, 1, 256, 16384, 3000000, 20000000};

START_TEST(a_binary_payload_arrives_unchanged)
{
    const size_t size = sizes[_i];
    uint8_t *payload = hf_must_alloc(size + 1);
    uint64_t seed = 1;

    for (size_t i = 0; i < size; i++)
        payload[i] = (uint8_t)(i < 256 ? i : hf_random_next(&seed));
    hf_site_start((struct hf_site_plan){0});

    const struct hf_received *got =
        through_the_journal((struct hf_publication){TOPIC, {payload, size}, .qos = 1});
    ck_assert_str_eq(got->topic, TOPIC);
    ck_assert_uint_eq(got->size, size);
    ck_assert(memcmp(got->payload, payload, size) == 0);
    ck_assert(!got->retain);
    free(payload);
}
END_TEST

START_TEST(odd_topics_arrive_unchanged)
{
    char *longest = hf_format("sensor_data/%0*d", 65000, 0);
    const char *const topics[] = {"sensor_data", "sensor_data//", "sensor_data/Küche 温度/%s\"\\",
                                  longest};

    hf_site_start((struct hf_site_plan){0});
    for (size_t i = 0; i < HF_COUNT(topics); i++) {
        hf_site_say(topics[i], "x");
        hf_await(hf_subscriber_sees(site.consumer, topics[i], "x"));
    }
    free(longest);
}
END_TEST

START_TEST(a_retained_message_is_retained_upstream_until_it_is_cleared)
{
    hf_site_start((struct hf_site_plan){0});
    ck_assert(
        through_the_journal((struct hf_publication){TOPIC, hf_bytes_of("on"), 1, .retain = true})
            ->retain);

    struct hf_subscriber *early = hf_site_subscribe(site.upstream, "#");
    hf_await(hf_subscriber_sees(early, TOPIC, "on"));
    publish((struct hf_publication){TOPIC, .qos = 1, .retain = true});
    hf_await(hf_subscriber_sees(early, TOPIC, ""));

    struct hf_subscriber *late = hf_site_subscribe(site.upstream, "#");
    hf_site_say("sensor_data/b", "last");
    hf_await(hf_subscriber_sees(late, "sensor_data/b", "last"));
    ck_assert_ptr_null(hf_subscriber_latest(late, TOPIC));
}
END_TEST

static void assert_string(const mosquitto_property *list, int identifier, const char *want)
{
    char *text = NULL;

    mosquitto_property_read_string(list, identifier, &text, false);
    ck_assert_pstr_eq(text, want);
    free(text);
}

static const char *const pairs[][2] = {{"unit", "°C"}, {"tag", "a"}, {"tag", "b"}};

static void assert_pairs(const mosquitto_property *list)
{
    for (size_t i = 0; i < HF_COUNT(pairs); i++) {
        char *name = NULL;
        char *value = NULL;

        list = mosquitto_property_read_string_pair(list, MQTT_PROP_USER_PROPERTY, &name, &value,
                                                   i > 0);
        ck_assert_pstr_eq(name, pairs[i][0]);
        ck_assert_pstr_eq(value, pairs[i][1]);
        free(name);
        free(value);
    }
}

START_TEST(properties_arrive_unchanged)
{
    static const uint8_t correlation[] = {0, 0xFF, 0, 7};
    mosquitto_property *list = NULL;
    uint8_t format = 0;
    void *data = NULL;
    uint16_t size = 0;

    mosquitto_property_add_byte(&list, MQTT_PROP_PAYLOAD_FORMAT_INDICATOR, 1);
    mosquitto_property_add_string(&list, MQTT_PROP_CONTENT_TYPE, "application/json");
    mosquitto_property_add_string(&list, MQTT_PROP_RESPONSE_TOPIC, "replies/1");
    mosquitto_property_add_binary(&list, MQTT_PROP_CORRELATION_DATA, correlation,
                                  sizeof correlation);
    for (size_t i = 0; i < HF_COUNT(pairs); i++)
        mosquitto_property_add_string_pair(&list, MQTT_PROP_USER_PROPERTY, pairs[i][0],
                                           pairs[i][1]);
    hf_site_start((struct hf_site_plan){0});

    const mosquitto_property *got =
        through_the_journal(
            (struct hf_publication){TOPIC, hf_bytes_of("{}"), 1, .properties = list})
            ->properties;
    mosquitto_property_read_byte(got, MQTT_PROP_PAYLOAD_FORMAT_INDICATOR, &format, false);
    ck_assert_uint_eq(format, 1);
    assert_string(got, MQTT_PROP_CONTENT_TYPE, "application/json");
    assert_string(got, MQTT_PROP_RESPONSE_TOPIC, "replies/1");
    mosquitto_property_read_binary(got, MQTT_PROP_CORRELATION_DATA, &data, &size, false);
    ck_assert_uint_eq(size, sizeof correlation);
    ck_assert_mem_eq(data, correlation, sizeof correlation);
    assert_pairs(got);

    /* 3.1.1 has no place for them, but the message itself must pass. */
    site.plan.connection = "bridge_protocol_version mqttv311";
    hf_site_restart();
    publish((struct hf_publication){TOPIC, hf_bytes_of("old"), 1, .properties = list});
    hf_await(hf_subscriber_sees(site.consumer, TOPIC, "old"));
    mosquitto_property_free_all(&list);
    free(data);
}
END_TEST

static struct hf_server_reply want_empty_pair(void *context,
                                              const struct hf_server_publish *publish)
{
    static const uint8_t pair[] = {MQTT_PROP_USER_PROPERTY, 0, 1, 'k', 0, 0};
    const bool same =
        hf_bytes_equal(publish->message.properties, (struct hf_bytes){pair, sizeof pair});

    (void)context;
    return (struct hf_server_reply){.code = same ? 0 : MQTT_RC_PAYLOAD_FORMAT_INVALID};
}

/* libmosquitto 2.0.11 crashes when it copies one, so the consumer cannot show this. */
START_TEST(an_empty_user_property_arrives)
{
    mosquitto_property *list = NULL;

    mosquitto_property_add_string_pair(&list, MQTT_PROP_USER_PROPERTY, "k", "");
    hf_site_start(
        (struct hf_site_plan){.script = &(struct hf_server_script){.reply = want_empty_pair}});
    publish((struct hf_publication){TOPIC, hf_bytes_of("x"), 1, .properties = list});
    hf_await(hf_site_report().queued == 0);
    ck_assert_uint_eq(hf_site_report().delivered, 1);
    mosquitto_property_free_all(&list);
}
END_TEST

static const struct {
    const char *line;
    int published;
    int sent;
} levels[] = {
    {"topic sensor_data/# out 1", 0, 1}, {"topic sensor_data/# out 1", 2, 1},
    {"topic sensor_data/# out 2", 2, 2}, {"topic sensor_data/# out", 0, 1},
    {"topic sensor_data/#", 1, 1},
};

START_TEST(every_qos_is_journaled)
{
    hf_site_start((struct hf_site_plan){.topics = levels[_i].line});

    const struct hf_received *got = through_the_journal(
        (struct hf_publication){TOPIC, hf_bytes_of("x"), .qos = levels[_i].published});
    ck_assert_int_eq(got->qos, levels[_i].sent);
}
END_TEST

START_TEST(a_qos_0_line_is_relayed_live_and_never_stored)
{
    hf_site_start((struct hf_site_plan){.topics = "topic setpoint/# out 0\ntopic " TOPIC " out 1",
                                        .link = HF_RELAY_CUT});
    hf_site_say("setpoint/a", "stale");
    ck_assert_uint_eq(hf_site_report().queued, 0);

    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await_state("up");
    hf_site_say("setpoint/a", "fresh");
    hf_await(hf_subscriber_sees(site.consumer, "setpoint/a", "fresh"));
    ck_assert_int_eq(hf_subscriber_latest(site.consumer, "setpoint/a")->qos, 0);
    assert_arrivals_before(TOPIC, 1);
    hf_assert_contains(hf_site_report().notes, "setpoint/#");
    hf_assert_logged("setpoint/#");
}
END_TEST

static const struct {
    const char *line;
    const char *local;
    const char *remote;
} prefixes[] = {
    {"topic # out 1 local/ site/7/", "local/a/b", "site/7/a/b"},
    {"topic a/# out 1 \"\" site/", "a/b", "site/a/b"},
    {"topic +/t out 1 local/ \"\"", "local/a/t", "a/t"},
    {"topic # out 1 local/", "local/a", "a"},
    {"topic \"\" out 1 here there", "here", "there"},
};

START_TEST(prefixes_rename_a_topic)
{
    hf_site_start((struct hf_site_plan){.topics = prefixes[_i].line});
    hf_site_say("other/topic", "x");
    hf_site_say(prefixes[_i].local, "x");
    hf_await(hf_site_arrivals().total > 0);
    ck_assert_str_eq(hf_subscriber_message(site.consumer, 0)->topic, prefixes[_i].remote);
    ck_assert_uint_eq(hf_site_report().accepted, 1);
}
END_TEST

START_TEST(overlapping_lines_forward_once)
{
    hf_site_start((struct hf_site_plan){
        .topics = "topic sensor_data/# out 1\ntopic +/a out 1\ntopic " TOPIC " out 0"});
    hf_await_state("up");
    hf_site_say(TOPIC, "x");
    assert_arrivals_before("sensor_data/b", 1);
    ck_assert_uint_eq(hf_site_report().accepted, 2);
}
END_TEST

static const enum hf_relay_mode links[] = {HF_RELAY_OPEN, HF_RELAY_CUT};

START_TEST(local_subscribers_get_every_message_once)
{
    hf_site_start(
        (struct hf_site_plan){.topics = "topic # out 1 sensor_data/ far/", .link = links[_i]});

    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "#");
    hf_site_publish(300);
    hf_site_say("lamp", "on");
    hf_await(hf_subscriber_sees(local, "lamp", "on"));

    const struct hf_arrival_tally tally = hf_subscriber_tally(local);
    ck_assert_uint_eq(tally.total, 301);
    ck_assert_uint_eq(tally.distinct, 300);
    ck_assert_uint_eq(tally.late, 0);
    hf_assert_contains(hf_subscriber_message(local, 0)->topic, "sensor_data/");
    ck_assert_uint_eq(hf_site_report().accepted, 300);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("messages");
    TCase *content = hf_site_case(suite, "content");
    TCase *lines = hf_site_case(suite, "topic lines");

    hf_add_table_test(content, a_binary_payload_arrives_unchanged, sizes);
    tcase_add_test(content, odd_topics_arrive_unchanged);
    tcase_add_test(content, a_retained_message_is_retained_upstream_until_it_is_cleared);
    tcase_add_test(content, properties_arrive_unchanged);
    tcase_add_test(content, an_empty_user_property_arrives);
    hf_add_table_test(lines, every_qos_is_journaled, levels);
    tcase_add_test(lines, a_qos_0_line_is_relayed_live_and_never_stored);
    hf_add_table_test(lines, prefixes_rename_a_topic, prefixes);
    tcase_add_test(lines, overlapping_lines_forward_once);
    hf_add_table_test(lines, local_subscribers_get_every_message_once, links);
    return suite;
}
