/* Packs between two real brokers: what subscribers see, and what survives which fault. */
#include <mqtt_protocol.h>
#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>

#include "holdfast/pack.h"
#include "holdfast/properties.h"
#include "holdfast/random.h"
#include "support/command.h"
#include "support/port.h"
#include "support/scratch.h"
#include "support/setup.h"

#define PACK "pack true\npack_delay 20ms\nremote_clientid gw\n"
#define UNPACK "unpack sensor_data/#\nunpack_rate unlimited\n"

static void start(const char *receiver, struct hf_site_plan plan)
{
    if (plan.connection == NULL)
        plan.connection = PACK;
    if (plan.journal == NULL)
        plan.journal = "journal_sync 1s";
    plan.receiver = receiver;
    hf_site_start(plan);
}

static void reload_receiver(const char *lines)
{
    hf_broker_holdfast(site.upstream, "%s", lines);
    hf_broker_reload(site.upstream);
}

/* The lines, and then a connection "on" that keeps a copy of everything, as its link is down. */
static const char *with_dead_end(const char *lines)
{
    static char text[512];

    snprintf(text, sizeof text, "%s\nconnection on\naddress 127.0.0.1:%u\ntopic # out 1 \"\" hq/\n",
             lines, hf_port_reserve());
    return text;
}

static void assert_all_arrive_once(void)
{
    hf_assert_all_arrive();
    ck_assert_uint_eq(hf_site_arrivals().repeats, 0);
}

static bool limit_has(const char *part)
{
    return strstr(hf_site_report().limit, part) != NULL;
}

static uint64_t unpacked_count(void)
{
    cJSON *status = hf_status_json(site.upstream);
    const double count = cJSON_GetNumberValue(
        cJSON_GetObjectItem(cJSON_GetObjectItem(status, "unpack"), "accepted"));

    cJSON_Delete(status);
    return (uint64_t)count;
}

START_TEST(a_backlog_arrives_in_order_and_small_and_no_pack_shows)
{
    start(UNPACK,
          (struct hf_site_plan){.link = HF_RELAY_CUT, .connection = PACK "replay_rate unlimited"});
    hf_site_publish(5000);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    assert_all_arrive_once();
    ck_assert_uint_lt(hf_relay_tally(site.link).bytes_up / 5000, 25);

    const struct hf_received *message;
    for (size_t i = 0; (message = hf_subscriber_message(site.consumer, i)) != NULL; i++)
        ck_assert_ptr_null(strstr(message->topic, "holdfast"));
}
END_TEST

START_TEST(a_message_keeps_its_flags_and_properties)
{
    const uint8_t binary[] = {0, 0xff, '1', 0};
    mosquitto_property *properties = NULL;
    char *type = NULL;

    start("unpack site/%c/#", (struct hf_site_plan){.topics = "topic # out 2 \"\" site/gw/"});
    mosquitto_property_add_string(&properties, MQTT_PROP_CONTENT_TYPE, "x/y");
    hf_publish_once((struct hf_client_options){.port = site.gateway->port},
                    (struct hf_publication){"a", {binary, sizeof binary}, 2, true, properties});
    hf_site_say("empty", "");
    hf_await(hf_subscriber_sees(site.consumer, "site/gw/empty", ""));
    hf_await(hf_subscriber_latest(site.consumer, "site/gw/a") != NULL);

    const struct hf_received *got = hf_subscriber_latest(site.consumer, "site/gw/a");
    ck_assert(got->retain && got->qos == 2 && got->size == sizeof binary);
    ck_assert_mem_eq(got->payload, binary, sizeof binary);
    mosquitto_property_read_string(got->properties, MQTT_PROP_CONTENT_TYPE, &type, false);
    ck_assert_pstr_eq(type, "x/y");
    free(type);
    mosquitto_property_free_all(&properties);
}
END_TEST

/* Opens a stream as that client, and sends its first pack. */
static void send_body(const char *clientid, struct hf_bytes body)
{
    char *topic = hf_format(HF_PACK_TOPIC "%s", clientid);
    struct hf_buffer packs[2] = {0};

    hf_pack_put_head(&packs[0], HF_PACK_HELLO, 1, 0);
    hf_pack_put_head(&packs[1], HF_PACK_MESSAGES, 1, 1);
    hf_buffer_put_bytes(&packs[1], body);
    for (size_t i = 0; i < HF_COUNT(packs); i++) {
        hf_publish_once(
            (struct hf_client_options){.port = site.upstream->port, .session = clientid},
            (struct hf_publication){topic, hf_buffer_bytes(&packs[i]), 1, false, NULL});
        hf_buffer_free(&packs[i]);
    }
    free(topic);
}

static void send_from_another(const struct hf_packed *messages, size_t count)
{
    struct hf_packer *packer = hf_packer_new();
    struct hf_buffer body = {0};

    hf_packer_restart(packer, 0);
    ck_assert(hf_packer_write(packer, messages, count, &body));
    send_body("other", hf_buffer_bytes(&body));
    hf_buffer_free(&body);
    hf_packer_free(packer);
}

/* Other clients spend the shared allowance on frames that turn out to be no packs. Returns whether
 * the gateway has been turned down. */
static bool crowd_out(struct hf_bytes frame)
{
    static char blank[50000];

    for (char id[] = "a"; id[0] <= 'd'; id[0]++)
        send_body(id, frame);
    memset(blank, ' ', sizeof blank - 1);
    hf_site_say("sensor_data/blank", blank);
    return limit_has("come too fast");
}

START_TEST(a_gateway_that_is_turned_down_for_work_retries_and_loses_nothing)
{
    uint8_t *zeroes = hf_must_alloc(2 * HF_PACK_MOST_BYTES);
    uint8_t body[2048] = {0};
    const size_t size = ZSTD_compress(body + 4, sizeof body - 4, zeroes, 2 * HF_PACK_MOST_BYTES, 1);

    free(zeroes);
    ck_assert(!ZSTD_isError(size));
    start(UNPACK, (struct hf_site_plan){0});
    hf_await(crowd_out((struct hf_bytes){body, 4 + size}));
    hf_site_publish(100);
    assert_all_arrive_once();
    ck_assert_uint_eq(unpacked_count(), hf_site_report().accepted);
}
END_TEST

/* They pack into a few bytes, and must not cost the receiver the square of their number. */
START_TEST(a_great_many_properties_do_not_stall_the_receiver)
{
    struct hf_buffer properties = {0};

    start(UNPACK "unpack unheard", (struct hf_site_plan){0});
    for (int i = 0; i < 400000; i++)
        hf_property_put(&properties, &(struct hf_property){HF_PROPERTY_USER, 0, hf_bytes_of("k"),
                                                           hf_bytes_of("v")});

    const struct hf_packed messages[] = {
        {.message = {.topic = hf_bytes_of("unheard"), .properties = hf_buffer_bytes(&properties)}},
        {.message = {.topic = hf_bytes_of("sensor_data/last"), .payload = hf_bytes_of("1")}},
    };
    send_from_another(messages, HF_COUNT(messages));
    hf_await(hf_subscriber_sees(site.consumer, "sensor_data/last", "1"));
    hf_buffer_free(&properties);
}
END_TEST

START_TEST(high_priority_does_not_wait_and_commands_come_down)
{
    start(UNPACK, (struct hf_site_plan){
                      .topics = "topic sensor_data/# out 1\ntopic cmd in 1",
                      .connection = "pack true\npack_delay 1h\npriority high sensor_data/alarm"});
    struct hf_subscriber *device = hf_site_subscribe(site.gateway, "cmd");

    hf_site_say("sensor_data/alarm", "fire");
    hf_await(hf_subscriber_sees(site.consumer, "sensor_data/alarm", "fire"));
    hf_publish_once((struct hf_client_options){.port = site.upstream->port},
                    (struct hf_publication){"cmd", hf_bytes_of("stop"), 1, false, NULL});
    hf_await(hf_subscriber_sees(device, "cmd", "stop"));
}
END_TEST

START_TEST(what_goes_both_ways_does_not_come_back)
{
    start(UNPACK, (struct hf_site_plan){.topics = "topic sensor_data/# both 1"});
    struct hf_subscriber *device = hf_site_subscribe(site.gateway, "sensor_data/#");

    hf_site_publish(50);
    assert_all_arrive_once();
    hf_publish_once(
        (struct hf_client_options){.port = site.upstream->port},
        (struct hf_publication){"sensor_data/last", hf_bytes_of("down"), 1, false, NULL});
    hf_await(hf_subscriber_sees(device, "sensor_data/last", "down"));
    ck_assert_uint_eq(hf_subscriber_tally(device).total, 51);
}
END_TEST

START_TEST(unpack_rate_paces_what_is_safe_and_high_priority_passes_it)
{
    start("unpack #\nunpack_rate 1",
          (struct hf_site_plan){.connection = PACK "priority high sensor_data/alarm",
                                .link = HF_RELAY_CUT});
    hf_site_publish(500);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_report().delivered == 500);
    ck_assert_uint_lt(hf_site_arrivals().distinct, 250);
    hf_site_say("sensor_data/alarm", "fire");
    hf_await(hf_subscriber_sees(site.consumer, "sensor_data/alarm", "fire"));
    ck_assert_uint_lt(hf_site_arrivals().distinct, 400);
    reload_receiver(UNPACK);
    hf_assert_all_arrive();
}
END_TEST

START_TEST(live_messages_wait_neither_for_unpack_rate_nor_for_anothers_backlog)
{
    static struct hf_packed backlog[1000];

    start("unpack #\nunpack_rate 1", (struct hf_site_plan){0});
    for (size_t i = 0; i < HF_COUNT(backlog); i++)
        backlog[i] = (struct hf_packed){{.topic = hf_bytes_of("old")}, .lane = HF_LANE_NORMAL};
    send_from_another(backlog, HF_COUNT(backlog));
    hf_await(unpacked_count() == HF_COUNT(backlog));
    hf_await_state("up");
    hf_site_publish(300);
    assert_all_arrive_once();
}
END_TEST

START_TEST(the_receivers_own_lines_and_rules_apply)
{
    start(with_dead_end(UNPACK
                        "rule echo\non sensor_data/#\n"
                        "sql SELECT clientid, payload->>'seq' AS seq FROM message\npublish rows\n"),
          (struct hf_site_plan){.link = HF_RELAY_CUT});
    struct hf_subscriber *rows = hf_site_subscribe(site.upstream, "rows");

    hf_site_publish(100);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_subscriber_tally(rows).total == 100);
    ck_assert_str_eq(hf_subscriber_message(rows, 0)->payload, "{\"clientid\":\"gw\",\"seq\":0}");
    ck_assert_str_eq(hf_subscriber_message(rows, 99)->payload, "{\"clientid\":\"gw\",\"seq\":99}");
    ck_assert_uint_eq(hf_report(site.upstream, "on").accepted, 100);
}
END_TEST

START_TEST(links_that_keep_breaking_repeat_nothing)
{
    start(UNPACK,
          (struct hf_site_plan){
              .link = HF_RELAY_CUT,
              .shape = {.round_trip_ms = 20, .min_life_bytes = 3000, .max_life_bytes = 7000},
              .connection = PACK "replay_rate unlimited"});
    hf_site_publish(1500);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    assert_all_arrive_once();
    ck_assert_uint_gt(hf_relay_tally(site.link).connections, 2);
}
END_TEST

/* Leaves the receiver with messages whose receipt is still on its way, and both brokers dead. */
static void lose_a_receipt(void)
{
    start(UNPACK, (struct hf_site_plan){.link = HF_RELAY_CUT, .shape.round_trip_ms = 1000});
    hf_site_publish(5);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_arrivals().distinct > 0);
    hf_relay_set(site.link, HF_RELAY_CUT);
    hf_broker_kill(site.gateway);
    hf_broker_kill(site.upstream);
    hf_relay_shape(site.link, (struct hf_relay_shape){0});
}

START_TEST(a_resend_after_both_were_killed_is_journaled_once)
{
    lose_a_receipt();
    hf_broker_start(site.upstream);
    hf_broker_start(site.gateway);
    hf_site_publish(20);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_report().delivered == 25);
    ck_assert_uint_eq(unpacked_count(), 25);
}
END_TEST

static void copy_journal(const char *from, const char *to)
{
    struct hf_run run = hf_run(HF_ARGS("cp", "-aT", from, to));

    ck_assert_int_eq(run.exit_code, 0);
    hf_run_free(&run);
}

START_TEST(a_wiped_or_restored_journal_is_no_resend)
{
    const char *image = hf_path(hf_scratch_dir("image"), "journal");

    start(UNPACK, (struct hf_site_plan){0});
    hf_site_publish(10);
    assert_all_arrive_once();
    ck_assert(hf_broker_stop(site.gateway));
    copy_journal(site.gateway->journal_dir, image);

    for (int round = 0; round < 3; round++) {
        hf_broker_start(site.gateway);
        hf_site_publish(30);
        assert_all_arrive_once();
        ck_assert(hf_broker_stop(site.gateway));
        hf_remove_dir(site.gateway->journal_dir);
        if (round == 0)
            copy_journal(image, site.gateway->journal_dir);
    }
}
END_TEST

static const struct {
    const char *receiver;
    const char *why;
} unwilling[] = {
    {NULL, "sends no receipt"},
    {"", "no `unpack` line"},
    {"unpack other/#", "do not allow sensor_data/"},
};

START_TEST(an_upstream_that_does_not_unpack_leaves_all_queued)
{
    start(unwilling[_i].receiver, (struct hf_site_plan){0});
    hf_site_publish(300);
    hf_await(limit_has(unwilling[_i].why));
    ck_assert_uint_eq(hf_site_report().queued, 300);
    ck_assert_uint_lt(hf_relay_tally(site.link).bytes_up, 1000);

    if (unwilling[_i].receiver == NULL)
        return;
    reload_receiver(UNPACK);
    assert_all_arrive_once();
    hf_await(hf_site_report().limit[0] == '\0');
}
END_TEST

START_TEST(allowed_messages_pass_those_that_are_not)
{
    start("unpack sensor_data/good", (struct hf_site_plan){0});
    hf_site_publish(500);
    hf_site_say("sensor_data/good", "1");
    hf_await(hf_subscriber_sees(site.consumer, "sensor_data/good", "1"));
    hf_await(hf_site_report().queued == 500 && limit_has("do not allow"));
    ck_assert_uint_eq(hf_site_arrivals().distinct, 0);

    hf_site_say("sensor_data/good", "2");
    reload_receiver(UNPACK);
    assert_all_arrive_once();
}
END_TEST

START_TEST(a_right_that_is_taken_away_holds_at_once)
{
    start(UNPACK, (struct hf_site_plan){0});
    hf_site_publish(10);
    assert_all_arrive_once();
    reload_receiver("unpack other");
    hf_await(hf_broker_logged(site.upstream, "reloaded the configuration") == 1);
    hf_site_publish(10);
    hf_await(limit_has("do not allow"));
    ck_assert_uint_eq(unpacked_count(), 10);
    ck_assert_uint_eq(hf_site_report().queued, 10);
}
END_TEST

static const char *const protocols[] = {PACK, PACK "bridge_protocol_version mqttv311"};

START_TEST(the_acl_needs_one_line_and_status_names_it)
{
    const char *acl = hf_scratch_file("acl", "topic read #\n");
    struct hf_buffer upstream = {0};

    hf_buffer_printf(&upstream, "acl_file %s", acl);
    start(UNPACK, (struct hf_site_plan){.upstream = (const char *)upstream.data,
                                        .connection = protocols[_i]});
    hf_site_publish(10);
    hf_await(limit_has("topic write holdfast/pack/gw"));
    ck_assert_uint_eq(hf_site_report().queued, 10);

    hf_write_file(acl, "topic read sensor_data/#\npattern write holdfast/pack/%%c\n");
    hf_broker_reload(site.upstream);
    hf_site_restart();
    assert_all_arrive_once();
    hf_buffer_free(&upstream);
}
END_TEST

static void say_noise(size_t size)
{
    uint8_t *noise = hf_must_alloc(size);
    uint64_t random = size;

    for (size_t i = 0; i < size; i++)
        noise[i] = (uint8_t)hf_random_next(&random);
    ck_assert(hf_is_success(hf_publish_once(
        (struct hf_client_options){.port = site.gateway->port},
        (struct hf_publication){"sensor_data/noise", {noise, size}, 1, false, NULL})));
    free(noise);
}

static const struct {
    const char *upstream;
    const char *connection;
} limits[] = {
    {"max_packet_size 600", PACK},
    {"message_size_limit 600", PACK},
    {"max_packet_size 600", PACK "bridge_protocol_version mqttv311"},
    {"message_size_limit 600", PACK "bridge_protocol_version mqttv311\nkeepalive_interval 5"},
};

START_TEST(packs_shrink_to_the_servers_limit)
{
    start(UNPACK, (struct hf_site_plan){.link = HF_RELAY_CUT,
                                        .upstream = limits[_i].upstream,
                                        .connection = limits[_i].connection});
    hf_site_publish(400);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    assert_all_arrive_once();
}
END_TEST

START_TEST(a_large_message_passes_or_is_parked_with_its_reason)
{
    start(UNPACK, (struct hf_site_plan){.upstream = "max_packet_size 2000000",
                                        .gateway = "max_packet_size 10000000"});
    say_noise(1500000);
    say_noise(2100000);
    hf_site_publish(10);
    say_noise(9000000);
    hf_await(hf_site_report().parked == 2 && hf_site_missing() == 0);
    hf_assert_contains(hf_site_report().last_parked, "too large");
    ck_assert_uint_eq(hf_subscriber_latest(site.consumer, "sensor_data/noise")->size, 1500000);
}
END_TEST

START_TEST(a_full_receiver_takes_nothing_until_it_has_room)
{
    start(with_dead_end(UNPACK "journal_max_size 1MiB"),
          (struct hf_site_plan){.publisher.noise = 4000});
    hf_site_publish(400);
    hf_await(limit_has("journal is full"));
    ck_assert_uint_gt(hf_site_report().queued, 0);
    reload_receiver(UNPACK);
    assert_all_arrive_once();
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("pack");
    TCase *flow = hf_site_case(suite, "flow");
    TCase *once = hf_site_case(suite, "once");
    TCase *rights = hf_site_case(suite, "rights");
    TCase *sizes = hf_site_case(suite, "sizes");

    tcase_add_test(flow, a_backlog_arrives_in_order_and_small_and_no_pack_shows);
    tcase_add_test(flow, a_message_keeps_its_flags_and_properties);
    tcase_add_test(flow, a_great_many_properties_do_not_stall_the_receiver);
    tcase_add_test(flow, high_priority_does_not_wait_and_commands_come_down);
    tcase_add_test(flow, what_goes_both_ways_does_not_come_back);
    tcase_add_test(flow, unpack_rate_paces_what_is_safe_and_high_priority_passes_it);
    tcase_add_test(flow, live_messages_wait_neither_for_unpack_rate_nor_for_anothers_backlog);
    tcase_add_test(flow, the_receivers_own_lines_and_rules_apply);
    tcase_add_test(once, links_that_keep_breaking_repeat_nothing);
    tcase_add_test(once, a_resend_after_both_were_killed_is_journaled_once);
    tcase_add_test(once, a_wiped_or_restored_journal_is_no_resend);
    hf_add_table_test(rights, an_upstream_that_does_not_unpack_leaves_all_queued, unwilling);
    tcase_add_test(rights, allowed_messages_pass_those_that_are_not);
    tcase_add_test(rights, a_right_that_is_taken_away_holds_at_once);
    hf_add_table_test(rights, the_acl_needs_one_line_and_status_names_it, protocols);
    hf_add_table_test(sizes, packs_shrink_to_the_servers_limit, limits);
    tcase_add_test(sizes, a_gateway_that_is_turned_down_for_work_retries_and_loses_nothing);
    tcase_add_test(sizes, a_large_message_passes_or_is_parked_with_its_reason);
    tcase_add_test(sizes, a_full_receiver_takes_nothing_until_it_has_room);
    return suite;
}
