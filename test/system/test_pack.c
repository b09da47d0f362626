/* Packs between two real brokers: what subscribers see, and what survives which fault. */
#include <mqtt_protocol.h>
#include <stdlib.h>

#include "holdfast/pack.h"
#include "holdfast/properties.h"
#include "support/command.h"
#include "support/packing.h"
#include "support/scratch.h"

START_TEST(a_backlog_arrives_in_order_and_small_and_no_pack_shows)
{
    hf_packing_start(HF_UNPACK_LINES,
                     (struct hf_site_plan){.link = HF_RELAY_CUT,
                                           .connection = HF_PACK_LINES "replay_rate unlimited"});
    hf_site_publish(5000);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_assert_all_arrive_once();
    ck_assert_uint_lt(hf_relay_tally(site.link).bytes_up / 5000, 25);
    ck_assert_uint_eq(hf_site_report().unheard, 0);

    const struct hf_received *message;
    for (size_t i = 0; (message = hf_subscriber_message(site.consumer, i)) != NULL; i++)
        ck_assert_ptr_null(strstr(message->topic, "holdfast"));
}
END_TEST

START_TEST(a_receiver_has_a_watch_to_wake_its_broker)
{
    hf_packing_start(HF_UNPACK_LINES, (struct hf_site_plan){0});
    hf_await(hf_broker_logged(site.upstream, "as holdfast-watch-") == 1);
}
END_TEST

START_TEST(a_message_keeps_its_flags_and_properties)
{
    const uint8_t binary[] = {0, 0xff, '1', 0};
    mosquitto_property *properties = NULL;
    char *type = NULL;

    hf_packing_start("unpack site/%c/#",
                     (struct hf_site_plan){.topics = "topic # out 2 \"\" site/gw/"});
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

static void send_from_another(const struct hf_packed *messages, size_t count)
{
    struct hf_packer *packer = hf_packer_new();
    struct hf_buffer body = {0};

    hf_packer_restart(packer, 0);
    ck_assert(hf_packer_write(packer, messages, count, &body));
    hf_send_pack_body("other", hf_buffer_bytes(&body));
    hf_buffer_free(&body);
    hf_packer_free(packer);
}

/* They pack into a few bytes, and must not cost the receiver the square of their number. */
START_TEST(a_great_many_properties_do_not_stall_the_receiver)
{
    struct hf_buffer properties = {0};

    hf_packing_start(HF_UNPACK_LINES "unpack unheard", (struct hf_site_plan){0});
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
    hf_packing_start(
        HF_UNPACK_LINES,
        (struct hf_site_plan){.topics = "topic sensor_data/# out 1\ntopic cmd in 1",
                              .connection =
                                  "pack true\npack_delay 1h\npriority high sensor_data/alarm"});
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
    hf_packing_start(HF_UNPACK_LINES,
                     (struct hf_site_plan){.topics = "topic sensor_data/# both 1"});
    struct hf_subscriber *device = hf_site_subscribe(site.gateway, "sensor_data/#");

    hf_site_publish(50);
    hf_assert_all_arrive_once();
    hf_publish_once(
        (struct hf_client_options){.port = site.upstream->port},
        (struct hf_publication){"sensor_data/last", hf_bytes_of("down"), 1, false, NULL});
    hf_await(hf_subscriber_sees(device, "sensor_data/last", "down"));
    ck_assert_uint_eq(hf_subscriber_tally(device).total, 51);
}
END_TEST

START_TEST(unpack_rate_paces_what_is_safe_and_high_priority_passes_it)
{
    hf_packing_start(
        "unpack #\nunpack_rate 1",
        (struct hf_site_plan){.connection = HF_PACK_LINES "priority high sensor_data/alarm",
                              .link = HF_RELAY_CUT});
    hf_site_publish(500);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_report().delivered == 500);
    ck_assert_uint_lt(hf_site_arrivals().distinct, 250);
    hf_site_say("sensor_data/alarm", "fire");
    hf_await(hf_subscriber_sees(site.consumer, "sensor_data/alarm", "fire"));
    ck_assert_uint_lt(hf_site_arrivals().distinct, 400);
    hf_reload_receiver(HF_UNPACK_LINES);
    hf_assert_all_arrive();
}
END_TEST

START_TEST(live_messages_wait_neither_for_unpack_rate_nor_for_anothers_backlog)
{
    static struct hf_packed backlog[1000];

    hf_packing_start("unpack #\nunpack_rate 1", (struct hf_site_plan){0});
    for (size_t i = 0; i < HF_COUNT(backlog); i++)
        backlog[i] = (struct hf_packed){{.topic = hf_bytes_of("old")}, .lane = HF_LANE_NORMAL};
    send_from_another(backlog, HF_COUNT(backlog));
    hf_await(hf_unpacked_count() == HF_COUNT(backlog));
    hf_await_state("up");
    hf_site_publish(300);
    hf_assert_all_arrive_once();
}
END_TEST

START_TEST(the_receivers_own_lines_and_rules_apply)
{
    hf_packing_start(
        hf_with_dead_end(
            HF_UNPACK_LINES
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
    hf_packing_start(
        HF_UNPACK_LINES,
        (struct hf_site_plan){
            .link = HF_RELAY_CUT,
            .shape = {.round_trip_ms = 20, .min_life_bytes = 3000, .max_life_bytes = 7000},
            .connection = HF_PACK_LINES "replay_rate unlimited"});
    hf_site_publish(1500);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_assert_all_arrive_once();
    ck_assert_uint_gt(hf_relay_tally(site.link).connections, 2);
}
END_TEST

/* Leaves the receiver with messages whose receipt is still on its way, and both brokers dead. */
static void lose_a_receipt(void)
{
    hf_packing_start(HF_UNPACK_LINES,
                     (struct hf_site_plan){.link = HF_RELAY_CUT, .shape.round_trip_ms = 1000});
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
    ck_assert_uint_eq(hf_unpacked_count(), 25);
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

    hf_packing_start(HF_UNPACK_LINES, (struct hf_site_plan){0});
    hf_site_publish(10);
    hf_assert_all_arrive_once();
    ck_assert(hf_broker_stop(site.gateway));
    copy_journal(site.gateway->journal_dir, image);

    for (int round = 0; round < 3; round++) {
        hf_broker_start(site.gateway);
        hf_site_publish(30);
        hf_assert_all_arrive_once();
        ck_assert(hf_broker_stop(site.gateway));
        hf_remove_dir(site.gateway->journal_dir);
        if (round == 0)
            copy_journal(image, site.gateway->journal_dir);
    }
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("pack");
    TCase *flow = hf_site_case(suite, "flow");
    TCase *once = hf_site_case(suite, "once");

    tcase_add_test(flow, a_backlog_arrives_in_order_and_small_and_no_pack_shows);
    tcase_add_test(flow, a_receiver_has_a_watch_to_wake_its_broker);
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
    return suite;
}
