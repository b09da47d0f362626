/* Several connections, their names, their protocol, and what they announce. */
#include <stdlib.h>

#include "support/setup.h"
#include "support/site.h"

#define COUNT UINT64_C(100)

START_TEST(each_connection_has_its_own_queue)
{
    struct hf_server *second = hf_server_new((struct hf_server_script){0});
    char *block = hf_format("connection backup\naddress 127.0.0.1:%u\nnotifications false\n"
                            "topic sensor_data/# out 1\ntopic alarm out 1",
                            hf_server_port(second));

    hf_site_start((struct hf_site_plan){.connection = block, .link = HF_RELAY_CUT});
    hf_site_publish(COUNT);
    hf_site_say("alarm", "fire");
    hf_await(hf_report(site.gateway, "backup").delivered == COUNT + 1);
    ck_assert_uint_eq(hf_site_report().queued, COUNT);

    hf_site_restart();
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_assert_all_arrive();
    ck_assert_uint_eq(hf_site_arrivals().total, COUNT);
    ck_assert_uint_eq(hf_server_tally(second).accepted.distinct, COUNT);
    ck_assert_uint_eq(hf_server_tally(second).seen.total, COUNT + 1);
    hf_server_free(second);
    free(block);
}
END_TEST

static const bool renamed[] = {true, false};

START_TEST(a_renamed_or_removed_connection_keeps_its_backlog)
{
    hf_site_start((struct hf_site_plan){.link = HF_RELAY_CUT});
    hf_site_publish(COUNT);
    ck_assert(hf_broker_stop(site.gateway));

    if (renamed[_i])
        hf_broker_holdfast(site.gateway, "connection sky\naddress 127.0.0.1:%u\ntopic lamp out 1",
                           hf_relay_port(site.link));
    else
        hf_broker_holdfast(site.gateway, "# No connection is left.");
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_broker_start(site.gateway);
    hf_site_say("lamp", "on");
    hf_await(hf_site_arrivals().total == renamed[_i]);
    hf_await_state("removed");
    ck_assert_uint_eq(hf_site_report().queued, COUNT);
    hf_assert_logged("no longer configured");
    hf_assert_logged("cloud");

    hf_site_restart();
    hf_assert_all_arrive();
}
END_TEST

START_TEST(a_backlog_outlives_changes_to_its_block)
{
    hf_site_start((struct hf_site_plan){.connection = "cleansession true", .link = HF_RELAY_CUT});
    hf_site_publish(COUNT);

    char *address = hf_format("127.0.0.1:%u", site.upstream->port);
    site.plan.address = address;
    site.plan.topics = "topic other/# out 1";
    site.plan.connection = "cleansession true\nremote_clientid new";
    hf_site_restart();
    hf_assert_all_arrive();
    free(address);
}
END_TEST

static const struct {
    const char *connection;
    const char *protocol;
    const char *upstream_log;
} versions[] = {
    {"remote_clientid gw\nkeepalive_interval 42", "MQTT 5", "as gw (p5, c0, k42)"},
    {"remote_clientid gw\nbridge_protocol_version mqttv50\ncleansession true", "MQTT 5",
     "as gw (p5, c1, k60)"},
    {"remote_clientid gw\nbridge_protocol_version mqttv311", "MQTT 3.1.1", "as gw (p2, c0, k60)"},
    {"remote_clientid gw\nbridge_protocol_version mqttv31", "MQTT 3.1", "as gw (p1, c0, k60)"},
};

START_TEST(it_connects_as_its_block_says)
{
    hf_site_start((struct hf_site_plan){.connection = versions[_i].connection});
    hf_site_publish(COUNT);
    hf_assert_all_arrive();
    ck_assert_str_eq(hf_site_report().protocol, versions[_i].protocol);
    ck_assert_uint_eq(hf_site_arrivals().repeats, 0);
    if (hf_broker_logged(site.upstream, "version 2.0.") > 0)
        ck_assert_uint_eq(hf_broker_logged(site.upstream, versions[_i].upstream_log), 1);
}
END_TEST

START_TEST(it_falls_back_to_3_1_1_only_while_the_server_insists)
{
    hf_site_start((struct hf_site_plan){.script = &(struct hf_server_script){.v311_only = true}});
    hf_site_publish(COUNT);
    hf_assert_all_arrive();
    ck_assert_str_eq(hf_site_report().protocol, "MQTT 3.1.1");
    hf_assert_contains(hf_site_report().notes, "3.1.1");

    hf_server_set(site.server, (struct hf_server_script){0});
    hf_server_hang_up(site.server);
    hf_await(strcmp(hf_site_report().protocol, "MQTT 5") == 0);
    ck_assert_ptr_null(strstr(hf_site_report().notes, "3.1.1"));
}
END_TEST

START_TEST(it_obeys_an_upstream_without_retain_or_qos_2)
{
    hf_site_start((struct hf_site_plan){.topics = "topic a out 2",
                                        .upstream = "retain_available false\nmax_qos 1"});
    hf_publish_once((struct hf_client_options){.port = site.gateway->port},
                    (struct hf_publication){"a", hf_bytes_of("x"), 2, .retain = true});
    hf_await(hf_subscriber_sees(site.consumer, "a", "x"));
    hf_await(hf_site_report().delivered == 1);
}
END_TEST

static const struct {
    const char *connection;
    const char *topic;
} notifications[] = {
    {"remote_clientid gw", "$SYS/broker/connection/gw/state"},
    {"notification_topic site/7/online", "site/7/online"},
};

START_TEST(both_brokers_are_told_the_state_of_the_link)
{
    const char *topic = notifications[_i].topic;

    hf_site_start(
        (struct hf_site_plan){.connection = notifications[_i].connection, .link = HF_RELAY_CUT});

    struct hf_subscriber *near = hf_site_subscribe(site.gateway, topic);
    struct hf_subscriber *far = hf_site_subscribe(site.upstream, topic);
    hf_await(hf_subscriber_sees(near, topic, "0"));
    for (int round = 0; round < 2; round++) {
        hf_relay_set(site.link, HF_RELAY_CUT);
        hf_await(hf_subscriber_sees(near, topic, "0") &&
                 (round == 0 || hf_subscriber_sees(far, topic, "0")));
        hf_relay_set(site.link, HF_RELAY_OPEN);
        hf_await(hf_subscriber_sees(near, topic, "1") && hf_subscriber_sees(far, topic, "1"));
    }
    ck_assert(hf_subscriber_latest(near, topic)->retain);
    ck_assert(hf_subscriber_latest(far, topic)->retain);

    ck_assert(hf_broker_stop(site.gateway));
    hf_await(hf_subscriber_sees(far, topic, "0"));
}
END_TEST

START_TEST(notifications_can_be_turned_off)
{
    hf_site_start((struct hf_site_plan){.connection = "notifications false"});

    struct hf_subscriber *near = hf_site_subscribe(site.gateway, "$SYS/broker/connection/#");
    struct hf_subscriber *far = hf_site_subscribe(site.upstream, "$SYS/broker/connection/#");
    struct hf_subscriber *figures = hf_site_subscribe(site.gateway, "$SYS/holdfast/#");
    hf_site_publish(1);
    hf_await(hf_subscriber_sees(figures, "$SYS/holdfast/connections/cloud/delivered", "1"));
    ck_assert_uint_eq(hf_subscriber_tally(near).total, 0);
    ck_assert_uint_eq(hf_subscriber_tally(far).total, 0);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("connections");
    TCase *queues = hf_site_case(suite, "queues");
    TCase *protocol = hf_site_case(suite, "protocol");
    TCase *notices = hf_site_case(suite, "notifications");

    tcase_add_test(queues, each_connection_has_its_own_queue);
    hf_add_table_test(queues, a_renamed_or_removed_connection_keeps_its_backlog, renamed);
    tcase_add_test(queues, a_backlog_outlives_changes_to_its_block);
    hf_add_table_test(protocol, it_connects_as_its_block_says, versions);
    tcase_add_test(protocol, it_falls_back_to_3_1_1_only_while_the_server_insists);
    tcase_add_test(protocol, it_obeys_an_upstream_without_retain_or_qos_2);
    hf_add_table_test(notices, both_brokers_are_told_the_state_of_the_link, notifications);
    tcase_add_test(notices, notifications_can_be_turned_off);
    return suite;
}
