/* What the watch adds to the message event, and that it adds nothing else. */
#include <stdlib.h>

#include "support/scratch.h"
#include "support/setup.h"
#include "support/watching.h"

#define STATE "sensor_data/device/state"
#define ROUNDS 40

static void start(struct hf_site_plan plan)
{
    hf_site_start(plan);
    hf_await_watch("up");
}

START_TEST(a_will_goes_up_with_its_flag_and_properties)
{
    start((struct hf_site_plan){0});
    hf_device_die(hf_device_connect(site.gateway->port, (struct hf_device){.will_topic = STATE}));
    hf_await(hf_subscriber_sees(site.consumer, STATE, "offline"));

    const struct hf_received *will = hf_subscriber_latest(site.consumer, STATE);
    ck_assert(will->retain);
    ck_assert_ptr_nonnull(
        mosquitto_property_read_string(will->properties, MQTT_PROP_CONTENT_TYPE, NULL, false));
    hf_assert_accepted(1);
}
END_TEST

static const struct {
    const char *name;
    struct hf_device device;
    bool takeover;
    bool loaded;
} comebacks[] = {
    {"after a cut", {0}, false, false},
    {"by takeover", {0}, true, false},
    {"with a session that outlives the link", {.session_s = 60}, false, false},
    {"after a cut, under load", {0}, false, true},
    {"by takeover, under load and not retained", {.unretained = true}, true, true},
};

START_TEST(online_will_and_online_keep_their_order)
{
    struct hf_device device = comebacks[_i].device;
    int fd = -1;

    start((struct hf_site_plan){.journal = "journal_sync 100ms",
                                .publisher = {.rate = 5000},
                                .connection = "replay_rate unlimited"});
    struct hf_subscriber *local = hf_site_subscribe(site.gateway, STATE);
    struct hf_subscriber *remote = hf_site_subscribe(site.upstream, STATE);
    device.will_topic = STATE;
    hf_publisher_send(site.publisher, comebacks[_i].loaded ? HF_ENDLESS : 0);
    for (int round = 0; round < ROUNDS; round++) {
        if (fd >= 0 && !comebacks[_i].takeover)
            hf_device_die(fd);
        const int next = hf_device_connect(site.gateway->port, device);
        hf_device_say(next, STATE, "online", !device.unretained);
        if (fd >= 0 && comebacks[_i].takeover)
            hf_device_die(fd);
        fd = next;
    }
    hf_publisher_halt(site.publisher);
    ck_assert(hf_publisher_wait(site.publisher));
    hf_site_say(STATE, "end");
    hf_await(hf_subscriber_sees(local, STATE, "end") && hf_subscriber_sees(remote, STATE, "end"));

    size_t count = 0;
    for (const struct hf_received *want; (want = hf_subscriber_message(local, count)); count++)
        ck_assert_msg(strcmp(hf_subscriber_message(remote, count)->payload, want->payload) == 0,
                      "%s: message %zu is not \"%s\"", comebacks[_i].name, count, want->payload);
    ck_assert_uint_gt(count, ROUNDS + 1);
    hf_assert_accepted(count + hf_publisher_tally(site.publisher).acknowledged);
    hf_device_die(fd);
}
END_TEST

START_TEST(a_delayed_will_goes_up)
{
    start((struct hf_site_plan){0});
    hf_device_die(hf_device_connect(
        site.gateway->port, (struct hf_device){.will_topic = STATE, .session_s = 9, .delay_s = 1}));
    hf_await(hf_subscriber_sees(site.consumer, STATE, "offline"));
}
END_TEST

START_TEST(the_wills_of_a_shutdown_are_journaled)
{
    start((struct hf_site_plan){.link = HF_RELAY_CUT, .journal = "journal_sync 100ms"});
    const int fd = hf_device_connect(site.gateway->port, (struct hf_device){.will_topic = STATE});
    hf_publisher_send(site.publisher, _i == 0 ? 0 : HF_ENDLESS);
    hf_await(_i == 0 || hf_publisher_tally(site.publisher).acknowledged > 2000);
    ck_assert(hf_broker_stop(site.gateway));
    hf_publisher_halt(site.publisher);
    hf_device_die(fd);
    site.plan.connection = "replay_rate unlimited";
    hf_site_configure();
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_broker_start(site.gateway);
    hf_await(hf_subscriber_sees(site.consumer, STATE, "offline"));
}
END_TEST

static const struct hf_site_plan floods[] = {
    {.publisher = {.window = 500}},
    {.publisher = {.qos0 = true}, .gateway = "max_queued_messages 10"},
    {.topics = "topic sensor_data/# out 1\ntopic sensor_data/+ out 1\ntopic +/+ out 1\n"
               "topic sensor_data/+ out 1"},
};

START_TEST(a_flood_is_journaled_once)
{
    struct hf_site_plan plan = floods[_i];

    plan.journal = "journal_sync 100ms";
    plan.link = HF_RELAY_CUT;
    start(plan);
    hf_site_publish(20000);
    hf_await(hf_site_report().accepted >= 20000);
    hf_assert_accepted(20000);
}
END_TEST

START_TEST(equal_payloads_at_every_qos_go_once_each_and_hide_no_will)
{
    start((struct hf_site_plan){0});
    for (int i = 0; i < 30; i++)
        ck_assert(hf_is_success(hf_publish_once(
            (struct hf_client_options){.port = site.gateway->port},
            (struct hf_publication){STATE, hf_bytes_of("offline"), i % 3, true, NULL})));
    hf_device_die(hf_device_connect(site.gateway->port, (struct hf_device){.will_topic = STATE}));
    hf_await(hf_site_report().accepted >= 31);
    hf_assert_accepted(31);
}
END_TEST

START_TEST(a_qos_2_message_released_late_goes_once)
{
    start((struct hf_site_plan){0});
    const int fd = hf_device_connect(site.gateway->port, (struct hf_device){0});
    hf_device_offer(fd, STATE, "slow");
    hf_assert_accepted(1);
    hf_device_release(fd);
    hf_assert_accepted(1);
    hf_device_die(fd);
}
END_TEST

START_TEST(messages_larger_than_a_socket_go_once)
{
    start((struct hf_site_plan){.link = HF_RELAY_CUT,
                                .gateway = "max_packet_size 10000000",
                                .publisher = {.noise = 6 << 20}});
    hf_site_publish(3);
    hf_assert_accepted(3);
}
END_TEST

START_TEST(what_comes_down_does_not_go_back_up)
{
    start((struct hf_site_plan){.topics = "topic sensor_data/# both 1"});
    struct hf_subscriber *local = hf_site_subscribe(site.gateway, STATE);
    hf_retain(site.upstream, STATE, "down");
    hf_await(hf_subscriber_sees(local, STATE, "down"));
    hf_assert_accepted(0);
}
END_TEST

START_TEST(a_later_plugin_has_its_say_and_its_own_messages_go_up)
{
    hf_site_prepare((struct hf_site_plan){0});
    hf_write_file(site.gateway->holdfast_conf, "journal_dir %s\n%s\n", site.gateway->journal_dir,
                  site.gateway->holdfast_lines);
    free(site.gateway->holdfast_lines);
    site.gateway->holdfast_lines = NULL; /* Or the kit would load Holdfast last. */
    hf_broker_mosquitto(site.gateway, "plugin %s\nplugin_opt_include %s\nplugin %s", HF_PLUGIN_PATH,
                        site.gateway->holdfast_conf, HF_BUILD_DIR "/test/other_plugin.so");
    hf_broker_start(site.gateway);
    hf_await_watch("up");
    ck_assert(!hf_is_success(
        hf_publish_once((struct hf_client_options){.port = site.gateway->port},
                        (struct hf_publication){STATE, hf_bytes_of("bad"), 1, false, NULL})));
    hf_site_say(STATE, "raw");
    hf_await(hf_subscriber_sees(site.consumer, "sensor_data/echo", "echo"));
    ck_assert(hf_subscriber_sees(site.consumer, STATE, "new"));
    hf_assert_accepted(2);
}
END_TEST

START_TEST(sys_topics_go_up_if_a_line_asks)
{
    start((struct hf_site_plan){.topics = "topic # out 1 $SYS/ sys/", .gateway = "sys_interval 1"});
    hf_await(hf_subscriber_latest(site.consumer, "sys/broker/version") != NULL);
    hf_await(hf_subscriber_latest(site.consumer, "sys/broker/clients/total") != NULL);
    hf_await(hf_subscriber_sees(site.consumer, "sys/holdfast/connections/cloud/state", "up"));
}
END_TEST

START_TEST(retained_messages_go_up_once_for_each_new_line)
{
    hf_site_prepare((struct hf_site_plan){.journal = "watch false", .topics = "topic none out 1"});
    site.plan.gateway =
        hf_keep(hf_format("persistence true\npersistence_location %s/", site.gateway->dir));
    hf_site_configure();
    hf_broker_start(site.gateway);
    hf_retain(site.gateway, STATE, "old");
    hf_retain(site.gateway, "other/a", "old");

    site.plan.journal = NULL;
    site.plan.topics = NULL;
    hf_site_restart();
    hf_await(hf_subscriber_sees(site.consumer, STATE, "old"));
    ck_assert(hf_subscriber_latest(site.consumer, STATE)->retain);
    hf_assert_accepted(1);
    hf_site_restart();
    hf_assert_accepted(1);

    site.plan.topics = "topic sensor_data/# out 1\ntopic # out 1";
    hf_site_configure();
    hf_broker_reload(site.gateway);
    hf_await(hf_subscriber_sees(site.consumer, "other/a", "old"));
    hf_assert_accepted(2);
}
END_TEST

START_TEST(a_qos_0_line_gets_the_retained_state_at_each_link_up)
{
    start((struct hf_site_plan){.topics = "topic live/# out 0", .link = HF_RELAY_CUT});
    for (int i = 0; i < 2; i++) {
        const char *value = i == 0 ? "first" : "second";

        hf_relay_set(site.link, HF_RELAY_CUT);
        hf_await_state("down");
        hf_retain(site.gateway, "live/a", value);
        hf_relay_set(site.link, HF_RELAY_OPEN);
        hf_await(hf_subscriber_sees(site.consumer, "live/a", value));
    }
    hf_site_say("live/end", "end");
    hf_await(hf_subscriber_sees(site.consumer, "live/end", "end"));
    ck_assert_str_eq(hf_subscriber_message(site.consumer, 2)->topic, "live/end");
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("watch");
    TCase *wills = hf_site_case(suite, "wills");
    TCase *once = hf_site_case(suite, "once");
    TCase *retained = hf_site_case(suite, "retained");

    tcase_add_test(wills, a_will_goes_up_with_its_flag_and_properties);
    hf_add_table_test(wills, online_will_and_online_keep_their_order, comebacks);
    tcase_add_test(wills, a_delayed_will_goes_up);
    tcase_add_loop_test(wills, the_wills_of_a_shutdown_are_journaled, 0, 2);
    hf_add_table_test(once, a_flood_is_journaled_once, floods);
    tcase_add_test(once, equal_payloads_at_every_qos_go_once_each_and_hide_no_will);
    tcase_add_test(once, a_qos_2_message_released_late_goes_once);
    tcase_add_test(once, messages_larger_than_a_socket_go_once);
    tcase_add_test(once, what_comes_down_does_not_go_back_up);
    tcase_add_test(hf_site_case(suite, "plugins"),
                   a_later_plugin_has_its_say_and_its_own_messages_go_up);
    tcase_add_test(retained, sys_topics_go_up_if_a_line_asks);
    tcase_add_test(retained, retained_messages_go_up_once_for_each_new_line);
    tcase_add_test(retained, a_qos_0_line_gets_the_retained_state_at_each_link_up);
    return suite;
}
