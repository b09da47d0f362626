/* How the watch gets into its broker, and what it says when it cannot. */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/port.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/watching.h"

#define STATE "sensor_data/device/state"
#define LOGIN "local_username user\nlocal_password secret"

static void assert_will_arrives(uint16_t port, const char *topic, const char *upstream_topic)
{
    hf_await_watch("up");
    hf_device_die(hf_device_connect(port, (struct hf_device){.will_topic = topic}));
    hf_await(hf_subscriber_sees(site.consumer, upstream_topic, "offline"));
}

static void assert_healthy(void)
{
    hf_await_state("up");

    json_t *status = hf_status_json(site.gateway);
    ck_assert(json_is_true(json_object_get(status, "healthy")));
    json_decref(status);
}

static struct hf_site_plan with_passwords(const char *journal, const char *more)
{
    return (struct hf_site_plan){
        .journal = journal,
        .gateway = hf_keep(hf_format("allow_anonymous false\npassword_file %s\n%s",
                                     hf_password_file("user", "secret"), more)),
        .publisher = {.client = {.username = "user", .password = "secret"}},
    };
}

static void reload(void)
{
    const unsigned before = hf_broker_logged(site.gateway, "reloaded the configuration");

    hf_site_configure();
    hf_broker_reload(site.gateway);
    hf_await(hf_broker_logged(site.gateway, "reloaded the configuration") > before);
}

START_TEST(a_refused_login_is_told_once_and_mended_by_a_reload)
{
    hf_site_start(with_passwords("", ""));
    hf_await_watch("down");
    const struct hf_error error = hf_watch_says("error");
    hf_assert_contains(error.text, "wills");
    hf_assert_contains(error.text, "local_username");
    hf_site_publish(100);
    hf_assert_all_arrive();
    assert_healthy();
    ck_assert_uint_eq(hf_broker_logged(site.gateway, "holdfast: watch:"), 1);
    ck_assert_uint_eq(hf_broker_logged(site.gateway, "not authorised."), 1);

    site.plan.journal = LOGIN;
    reload();
    assert_will_arrives(site.gateway->port, STATE, STATE);
    ck_assert_uint_eq(hf_broker_logged(site.gateway, "secret"), 0);
}
END_TEST

START_TEST(a_topic_that_the_acl_hides_is_named)
{
    const char *acl = hf_scratch_file("acl", "user user\ntopic write sensor_data/#\n");

    hf_site_start(with_passwords(LOGIN, hf_keep(hf_format("acl_file %s", acl))));
    hf_await_watch("up");
    hf_site_say(STATE, "offline");
    hf_await(strstr(hf_watch_says("error").text, STATE) != NULL);
    hf_site_publish(2000);
    hf_assert_all_arrive();
    assert_healthy();
    ck_assert_uint_eq(hf_broker_logged(site.gateway, "holdfast: watch:"), 1);

    /* The copy that never came must not cancel this will, which has the same payload. */
    hf_write_file(acl, "user user\ntopic readwrite sensor_data/#\n");
    reload();
    hf_device_die(hf_device_connect(site.gateway->port, (struct hf_device){.will_topic = STATE}));
    hf_assert_accepted(2002);
}
END_TEST

START_TEST(a_stranger_at_local_address_is_never_dialed)
{
    const uint16_t port = hf_port_reserve();
    struct pollfd stranger = {.fd = hf_port_listen(port), .events = POLLIN};

    hf_site_start(
        with_passwords(hf_keep(hf_format(LOGIN "\nlocal_address 127.0.0.1:%u", port)), ""));
    hf_await_watch("down");
    const struct hf_error error = hf_watch_says("error");
    hf_assert_contains(error.text, "not a listener of this broker");
    ck_assert_int_eq(poll(&stranger, 1, 0), 0);
    close(stranger.fd);
}
END_TEST

/* The first listener has `first`. The second, if any, is on a port or on a Unix socket. */
static const struct {
    const char *first;
    enum {
        NONE,
        PORT,
        SOCKET
    } second;
    bool named;
    const char *error;
} listeners[] = {
    {"psk_hint gateway", NONE, false, "has TLS"},
    {"use_username_as_clientid true", NONE, false, "use_username_as_clientid"},
    {"max_connections 5", NONE, false, "limit on connections"},
    {"max_connections 5", NONE, true, NULL},
    {"max_connections -1", NONE, false, NULL},
    {"max_connections 5", PORT, false, NULL},
    {"max_connections 5", SOCKET, false, NULL},
};

START_TEST(it_takes_a_listener_that_suits_it)
{
    const char *second = "";

    hf_site_prepare((struct hf_site_plan){0});
    if (listeners[_i].second == PORT)
        second = hf_keep(hf_format("listener %u 127.0.0.1", hf_port_reserve()));
    if (listeners[_i].second == SOCKET)
        second = hf_keep(hf_format("listener 0 %s", hf_path(site.gateway->dir, "socket")));
    if (listeners[_i].named)
        site.plan.journal = hf_keep(hf_format("local_address localhost:%u", site.gateway->port));
    site.plan.gateway = hf_keep(hf_format("%s\n%s", listeners[_i].first, second));
    hf_site_configure();
    hf_broker_start(site.gateway);
    if (listeners[_i].error == NULL) {
        assert_will_arrives(site.gateway->port, STATE, STATE);
        hf_site_publish(1000);
        hf_assert_accepted(1001);
        return;
    }
    hf_await_watch("down");
    const struct hf_error error = hf_watch_says("error");
    hf_assert_contains(error.text, listeners[_i].error);
}
END_TEST

START_TEST(behind_a_mount_point_topics_keep_their_whole_names)
{
    hf_site_start((struct hf_site_plan){.gateway = "mount_point sensor_data/"});
    hf_await_watch("up");
    hf_site_say("a", "b");
    assert_will_arrives(site.gateway->port, "state", "sensor_data/state");
    ck_assert_uint_eq(hf_site_report().accepted, 2);
}
END_TEST

START_TEST(it_follows_reloads_and_its_whispers_reach_nobody)
{
    hf_site_start((struct hf_site_plan){.journal = "watch false"});
    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "#");
    hf_await_watch("off");
    ck_assert_uint_eq(hf_broker_logged(site.gateway, "holdfast-watch"), 0);

    site.plan.journal = NULL;
    reload();
    assert_will_arrives(site.gateway->port, STATE, STATE);
    site.plan.topics = "topic sensor_data/# out 1\ntopic # out 1";
    reload();
    assert_will_arrives(site.gateway->port, "other", "other");
    ck_assert_uint_eq(hf_broker_logged(site.gateway, "as holdfast-watch"), 1);
    hf_await(hf_subscriber_sees(local, "other", "offline"));
    ck_assert_ptr_null(hf_subscriber_message(local, 2));
    hf_assert_accepted(2);
}
END_TEST

START_TEST(a_link_that_breaks_under_load_comes_back_and_repeats_nothing)
{
    hf_site_start((struct hf_site_plan){.journal = "journal_sync 100ms", .link = HF_RELAY_CUT});
    hf_await_watch("up");
    hf_publisher_send(site.publisher, HF_ENDLESS);
    hf_await(hf_publisher_tally(site.publisher).acknowledged > 1000);

    /* A client with the watch's id takes its session over. */
    char *log = hf_read_file(site.gateway->log_path);
    char *id = strstr(log, "holdfast-watch-");
    id[strcspn(id, " ")] = '\0';
    hf_device_die(hf_device_connect(site.gateway->port, (struct hf_device){.clientid = id}));
    free(log);
    hf_assert_logged("watch: subscribed");
    hf_publisher_halt(site.publisher);
    ck_assert(hf_publisher_wait(site.publisher));
    hf_assert_accepted(hf_publisher_tally(site.publisher).acknowledged);
}
END_TEST

START_TEST(a_will_that_a_full_journal_refuses_is_kept_until_there_is_room)
{
    hf_site_start((struct hf_site_plan){.journal = "journal_min_free 1000000G"});
    hf_await_watch("up");
    hf_await(hf_site_report().full);
    hf_publish_once((struct hf_client_options){.port = site.gateway->port},
                    (struct hf_publication){.topic = "sensor_data/unpromised"});
    hf_device_die(hf_device_connect(site.gateway->port, (struct hf_device){.will_topic = STATE}));
    hf_await(hf_site_report().refused >= 2);

    site.plan.journal = NULL;
    reload();
    hf_await(hf_subscriber_sees(site.consumer, STATE, "offline"));
    hf_assert_accepted(1);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("watch access");
    TCase *tcase = hf_site_case(suite, "access");

    tcase_add_test(tcase, a_refused_login_is_told_once_and_mended_by_a_reload);
    tcase_add_test(tcase, a_topic_that_the_acl_hides_is_named);
    tcase_add_test(tcase, a_stranger_at_local_address_is_never_dialed);
    hf_add_table_test(tcase, it_takes_a_listener_that_suits_it, listeners);
    tcase_add_test(tcase, behind_a_mount_point_topics_keep_their_whole_names);
    tcase_add_test(tcase, it_follows_reloads_and_its_whispers_reach_nobody);
    tcase_add_test(tcase, a_link_that_breaks_under_load_comes_back_and_repeats_nothing);
    tcase_add_test(tcase, a_will_that_a_full_journal_refuses_is_kept_until_there_is_room);
    return suite;
}
