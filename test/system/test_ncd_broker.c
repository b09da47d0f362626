/* holdfast-ncd and the broker's side: outages, refusals, stopping, passwords and TLS. */
#include <mqtt_protocol.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "holdfast/topic.h"
#include "support/broker.h"
#include "support/certificates.h"
#include "support/modem.h"
#include "support/ncd_shim.h"
#include "support/port.h"
#include "support/relay.h"
#include "support/scratch.h"
#include "support/server.h"
#include "support/setup.h"
#include "support/suite.h"
#include "support/wait.h"

static struct hf_broker *broker;
static struct hf_subscriber *subscriber;
static struct hf_relay *relay; /* Between the shim and the broker. */
static struct hf_modem *modem;
static struct hf_shim shim;

static void set_up(void)
{
    broker = hf_broker_new();
    relay = hf_relay_new(broker->port);
    modem = hf_modem_new((struct hf_modem_options){.rssi = 40});
}

static void tear_down(void)
{
    if (hf_process_running(&shim.process))
        hf_process_end(&shim.process, SIGKILL);
    if (subscriber != NULL)
        hf_subscriber_free(subscriber);
    hf_modem_free(modem);
    hf_relay_free(relay);
    hf_broker_free(broker);
}

static struct hf_subscriber *subscribe(void)
{
    return hf_subscriber_new(
        (struct hf_subscriber_options){.client.port = broker->port, .pattern = "#"});
}

static void start_broker(void)
{
    hf_broker_start(broker);
    subscriber = subscribe();
}

static void start_shim(uint16_t port, const char *const *flags)
{
    shim = hf_shim_start(hf_modem_device(modem), port, flags, NULL);
}

#define expect_counted(count) hf_assert_eventually(hf_shim_counted(subscriber, 0) == (count))
#define expect_status(text) hf_assert_eventually(hf_shim_status_has(subscriber, text))
#define expect_log(text) hf_assert_eventually(hf_shim_logged(&shim, text))

/* The shim reads in order, so once it has complained of the noise it has all before that. */
static void queue_while_cut(uint32_t count, const char *const *flags)
{
    hf_relay_set(relay, HF_RELAY_CUT);
    start_shim(hf_relay_port(relay), flags);
    hf_modem_send_counts(modem, 0, count, 1);
    hf_modem_write(modem, hf_bytes_of("noise"));
    expect_log("discarded input");
    expect_log("cannot connect to the broker at 127.0.0.1:");
}

START_TEST(readings_wait_out_an_outage_in_order)
{
    start_broker();
    queue_while_cut(3000, NULL);
    hf_relay_set(relay, HF_RELAY_OPEN);
    hf_modem_send_counts(modem, 3000, 1000, 1);
    expect_counted(4000);
    expect_status("\"published\":4001,\"queued\":0,\"queued_bytes\":0,\"dropped\":0}");
}
END_TEST

START_TEST(an_overflow_drops_the_oldest_and_says_so)
{
    start_broker();
    queue_while_cut(3000, HF_ARGS("--queue-size", "64KiB"));
    expect_log("the queue is full");
    hf_relay_set(relay, HF_RELAY_OPEN);
    expect_status("\"queued\":0,");

    const char *status = hf_subscriber_latest(subscriber, HF_SHIM_STATUS_TOPIC)->payload;
    const uint32_t dropped = (uint32_t)strtoul(strrchr(status, ':') + 1, NULL, 10);
    const uint32_t first = dropped - 1; /* One of them was the mode event. */
    ck_assert(dropped > 2700 && dropped < 2900);
    ck_assert_uint_eq(hf_shim_counted(subscriber, first), 3000 - first);
}
END_TEST

START_TEST(a_full_queue_takes_the_memory_that_it_was_given)
{
    queue_while_cut(300000, NULL);
    expect_log("the queue is full at 67108864 bytes");
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    ck_assert_uint_lt(hf_process_memory_kib(&shim.process, "VmHWM"), (uint64_t)(64 + 8) * 1024);
#endif
}
END_TEST

/* A broker that turns every tenth reading down twice, in the way that it is told. */
struct refuser {
    struct hf_server_reply refusal;
    unsigned refused;
    atomic_long accepted;
    atomic_bool disorder;
};

static struct hf_server_reply refuse_some(void *context, const struct hf_server_publish *publish)
{
    struct refuser *refuser = context;
    const int64_t number = hf_modem_number(publish->message.payload);

    if (number < 0)
        return (struct hf_server_reply){0};
    if (number != refuser->accepted)
        refuser->disorder = true;
    if (number % 10 == 0 && refuser->refused++ % 3 != 2)
        return refuser->refusal;
    refuser->accepted++;
    return (struct hf_server_reply){.code = MQTT_RC_NO_MATCHING_SUBSCRIBERS};
}

static const struct {
    struct hf_server_reply refusal;
    bool v311_only;
    const char *log;
} refusals[] = {
    {{HF_SERVER_HANG_UP, 0}, false, "lost the broker"},
    {{HF_SERVER_HANG_UP, 0}, true, "lost the broker"},
    {{HF_SERVER_DISCONNECT, MQTT_RC_SERVER_BUSY}, false, "lost the broker"},
    {{HF_SERVER_ACKNOWLEDGE, MQTT_RC_QUOTA_EXCEEDED}, false, "Quota exceeded"},
    {{HF_SERVER_ACKNOWLEDGE, MQTT_RC_UNSPECIFIED}, false, "refuses sensor_data/"},
};

START_TEST(a_refused_reading_is_sent_again_before_any_other)
{
    struct refuser refuser = {.refusal = refusals[_i].refusal};
    struct hf_server *server = hf_server_new((struct hf_server_script){
        .v311_only = refusals[_i].v311_only, .reply = refuse_some, .context = &refuser});

    start_shim(hf_server_port(server), NULL);
    hf_modem_send_counts(modem, 0, 40, 3);
    hf_assert_eventually(refuser.accepted >= 40);
    ck_assert_int_eq(hf_process_end(&shim.process, SIGTERM), 0);
    ck_assert(!refuser.disorder);
    ck_assert(hf_shim_logged(&shim, refusals[_i].log));
    hf_server_free(server);
}
END_TEST

#define FORWARD "connection cloud\naddress 127.0.0.1:%u\ntopic sensor_data/# out 1\n"

START_TEST(a_gateway_whose_journal_is_full_costs_no_reading)
{
    struct hf_broker *gateway = hf_broker_new();

    start_broker();
    hf_broker_holdfast(gateway, "journal_min_free 900000GiB\n" FORWARD, broker->port);
    hf_broker_start(gateway);
    start_shim(gateway->port, NULL);
    hf_modem_send_counts(modem, 0, 300, 1);
    expect_log("lost the broker");
    ck_assert(hf_broker_stop(gateway));
    hf_broker_holdfast(gateway, FORWARD, broker->port);
    hf_broker_start(gateway);
    expect_counted(300);
    ck_assert(hf_broker_stop(gateway));
    hf_broker_free(gateway);
}
END_TEST

/* Without a limit on its queues, Debian's Mosquitto 2.0.11 hangs up on whatever the ACL denies. */
START_TEST(an_acl_that_denies_modes_and_the_status_stops_no_reading)
{
    hf_broker_mosquitto(broker, "max_queued_messages %d\nacl_file %s\n", _i * 1000,
                        hf_scratch_file("acl", "topic read #\ntopic write sensor_data/#\n"));
    start_broker();
    start_shim(broker->port, NULL);
    hf_modem_send_counts(modem, 0, 100, 5);
    expect_counted(100);
    expect_log("sensor_mode/00:13:a2:00:00:00:00:01");
    expect_log(HF_SHIM_STATUS_TOPIC);
}
END_TEST

/* Of an unknown type, so that its bytes are listed, in over 500 of JSON. */
static void send_large_reading(void)
{
    static const uint8_t payload[256] = {0x7F, 0, 1, 3, 0xFF, 0, 0xFF, 0xFF};

    hf_modem_send(modem, 1, (struct hf_bytes){payload, sizeof payload});
}

/* A broker announces the first, and the second shows only in its answer. */
static const char *const size_limits[] = {"max_packet_size", "message_size_limit"};

START_TEST(a_message_too_large_for_the_broker_holds_up_no_other)
{
    hf_broker_mosquitto(broker, "%s 500\n", size_limits[_i]);
    start_broker();
    start_shim(broker->port, NULL);
    send_large_reading();
    hf_modem_send_counts(modem, 0, 10, 1);
    expect_counted(10);
    expect_status("\"dropped\":1}");
    expect_log("dropped a message on sensor_data/");
}
END_TEST

static struct hf_server_reply refuse_first(void *context, const struct hf_server_publish *publish)
{
    atomic_long *latest = context;
    const int64_t number = hf_modem_number(publish->message.payload);

    if (number == 0)
        return (struct hf_server_reply){HF_SERVER_DISCONNECT, MQTT_RC_PACKET_TOO_LARGE};
    if (number > 0)
        *latest = (long)number;
    return (struct hf_server_reply){0};
}

START_TEST(a_broker_that_disconnects_over_a_size_holds_up_no_other)
{
    atomic_long latest = 0;
    struct hf_server *server =
        hf_server_new((struct hf_server_script){.reply = refuse_first, .context = &latest});

    start_shim(hf_server_port(server), NULL);
    hf_modem_send_counts(modem, 0, 10, 1);
    hf_assert_eventually(latest == 9);
    ck_assert_int_eq(hf_process_end(&shim.process, SIGTERM), 0);
    ck_assert(hf_shim_logged(&shim, "10 messages published, 1 dropped"));
    hf_server_free(server);
}
END_TEST

/* Like every broker of MQTT 3.1.1, it can refuse only by hanging up. */
struct old_broker {
    atomic_size_t limit; /* On readings. */
    atomic_uint taken;
    atomic_long numbers[16]; /* In the order of their arrival; -1 for the large one. */
};

static struct hf_server_reply take_small(void *context, const struct hf_server_publish *publish)
{
    struct old_broker *old = context;
    const struct hf_message *message = &publish->message;

    if (!hf_topic_matches(hf_bytes_of("sensor_data/#"), message->topic))
        return (struct hf_server_reply){0};
    if (message->payload.size > old->limit)
        return (struct hf_server_reply){.action = HF_SERVER_HANG_UP};
    old->numbers[old->taken++ % HF_COUNT(old->numbers)] = (long)hf_modem_number(message->payload);
    return (struct hf_server_reply){0};
}

static struct hf_server *start_with_a_large_reading(struct old_broker *old)
{
    struct hf_server *server = hf_server_new(
        (struct hf_server_script){.v311_only = true, .reply = take_small, .context = old});

    start_shim(hf_server_port(server), NULL);
    send_large_reading();
    hf_modem_send_counts(modem, 0, 10, 1);
    return server;
}

START_TEST(a_reading_that_an_old_broker_hangs_up_on_is_passed_and_kept)
{
    struct old_broker old = {.limit = 500};
    struct hf_server *server = start_with_a_large_reading(&old);

    hf_assert_eventually(old.taken == 10);
    expect_log("may be too large");
    old.limit = SIZE_MAX;
    hf_assert_eventually(old.taken == 11);
    ck_assert_int_eq(hf_process_end(&shim.process, SIGTERM), 0);
    for (long i = 0; i < 11; i++)
        ck_assert_int_eq(old.numbers[i], i < 10 ? i : -1);
    hf_server_free(server);
}
END_TEST

START_TEST(readings_set_aside_in_vain_follow_the_first_that_passes)
{
    struct old_broker old = {.limit = 0};
    struct hf_server *server = start_with_a_large_reading(&old);

    expect_log("may be too large");
    old.limit = SIZE_MAX;
    hf_assert_eventually(old.taken == 11);
    ck_assert(old.numbers[0] == -1 || old.numbers[1] == -1);
    ck_assert_int_eq(old.numbers[10], 9);
    hf_server_free(server);
}
END_TEST

START_TEST(a_broker_without_retained_messages_gets_readings_and_the_status)
{
    hf_broker_mosquitto(broker, "retain_available false\n");
    start_broker();
    start_shim(broker->port, NULL);
    hf_modem_send_counts(modem, 0, 10, 1);
    expect_counted(10);
    expect_status("\"published\":11,");
    hf_process_end(&shim.process, SIGKILL);
    expect_status("{\"state\":\"offline\"}");
}
END_TEST

/* Takes each reading at its second try, and counts those taken. */
static struct hf_server_reply hang_up_on_each(void *context,
                                              const struct hf_server_publish *publish)
{
    static int64_t tried = -1;
    const int64_t number = hf_modem_number(publish->message.payload);

    if (number > tried) {
        tried = number;
        return (struct hf_server_reply){.action = HF_SERVER_HANG_UP};
    }
    *(atomic_long *)context = (long)number + 1;
    return (struct hf_server_reply){0};
}

START_TEST(a_broker_that_keeps_hanging_up_does_not_flood_the_log)
{
    atomic_long latest = 0;
    struct hf_server *server =
        hf_server_new((struct hf_server_script){.reply = hang_up_on_each, .context = &latest});

    start_shim(hf_server_port(server), HF_ARGS("--status-topic", ""));
    hf_modem_send_counts(modem, 0, 25, 1);
    hf_assert_eventually(latest == 25);
    ck_assert_uint_eq(hf_shim_log_count(&shim, "lost the broker"), 20);
    hf_server_free(server);
}
END_TEST

START_TEST(sigterm_delivers_the_queue_first)
{
    start_broker();
    queue_while_cut(3000, NULL);
    hf_relay_set(relay, HF_RELAY_OPEN);
    ck_assert_int_eq(hf_process_end(&shim.process, SIGTERM), 0);
    expect_counted(3000);
    expect_status("{\"state\":\"offline\",\"device\":");
    ck_assert(hf_shim_status_has(subscriber, "\"published\":3001,"));
}
END_TEST

START_TEST(sigterm_without_a_broker_says_what_is_lost)
{
    queue_while_cut(10, NULL);
    hf_relay_set(relay, HF_RELAY_SILENT);
    ck_assert_int_eq(hf_process_end(&shim.process, SIGTERM), 1);
    ck_assert(hf_shim_logged(&shim, "11 queued messages are lost"));
}
END_TEST

START_TEST(the_status_is_retained_and_has_a_will)
{
    start_broker();
    start_shim(broker->port, NULL);
    expect_status("\"state\":\"online\"");
    struct hf_subscriber *late = subscribe();
    hf_assert_eventually(hf_shim_status_has(late, "\"state\":\"online\""));
    hf_subscriber_free(late);

    hf_process_end(&shim.process, SIGKILL);
    expect_status("{\"state\":\"offline\"}");
    ck_assert(hf_subscriber_latest(subscriber, HF_SHIM_STATUS_TOPIC)->retain);
}
END_TEST

START_TEST(a_password_comes_from_a_flag_a_file_or_the_environment)
{
    const char *file = hf_scratch_file("password", "\xEF\xBB\xBFopen sesame\r\n");
    const char *const *const flags[] = {HF_ARGS("-u", "ncd", "-P", "open sesame"),
                                        HF_ARGS("-u", "ncd", "--password-file", file),
                                        HF_ARGS("-u", "ncd")};

    hf_broker_mosquitto(broker, "allow_anonymous false\npassword_file %s\n",
                        hf_password_file("ncd", "open sesame"));
    hf_broker_start(broker);
    shim = hf_shim_start(
        hf_modem_device(modem), broker->port, flags[_i],
        HF_ARGS(_i == 2 ? "HOLDFAST_NCD_PASSWORD=open sesame" : "HOLDFAST_NCD_PASSWORD=wrong"));
    expect_log("publishing to the broker");

    char *path = hf_format("/proc/%d/cmdline", (int)shim.process.pid);
    struct hf_run grep = hf_run(HF_ARGS("grep", "-q", "sesame", path));
    ck_assert_int_eq(grep.exit_code, 1);
    hf_run_free(&grep);
    free(path);
}
END_TEST

START_TEST(a_wrong_password_is_named)
{
    hf_broker_mosquitto(broker, "allow_anonymous false\npassword_file %s\n",
                        hf_password_file("ncd", "right"));
    hf_broker_start(broker);
    start_shim(broker->port, HF_ARGS("-u", "ncd", "-P", "wrong"));
    expect_log("Not authorized");
}
END_TEST

static const struct {
    const char *server_names;
    bool trusted;
    const char *flag;
    const char *error; /* NULL if readings arrive. */
} tls_cases[] = {
    {"IP:127.0.0.1", true, NULL, NULL},
    {"IP:127.0.0.1", false, NULL, "certificate verify failed"},
    {"DNS:elsewhere.invalid", true, NULL, "verif"}, /* The wording is the library's. */
    {"DNS:elsewhere.invalid", true, "--insecure", NULL},
};

START_TEST(tls_checks_the_broker_and_shows_the_clients_certificate)
{
    const struct hf_certificates files = hf_certificates_new(tls_cases[_i].server_names);
    const char *ca = tls_cases[_i].trusted ? files.ca : hf_certificates_new("IP:127.0.0.1").ca;
    const uint16_t port = hf_port_reserve();

    hf_broker_mosquitto(broker,
                        "listener %u 127.0.0.1\ncafile %s\ncertfile %s\nkeyfile %s\n"
                        "require_certificate true\n",
                        port, files.ca, files.server_cert, files.server_key);
    start_broker();
    start_shim(port, HF_ARGS("--cafile", ca, "--cert", files.client_cert, "--key", files.client_key,
                             tls_cases[_i].flag));
    hf_modem_send_counts(modem, 0, 100, 1);
    if (tls_cases[_i].error == NULL) {
        expect_counted(100);
    } else {
        expect_log(tls_cases[_i].error);
        ck_assert_uint_eq(hf_subscriber_tally(subscriber).total, 0);
    }
}
END_TEST

START_TEST(the_systems_authorities_can_be_trusted)
{
    const struct hf_certificates files = hf_certificates_new("IP:127.0.0.1");
    const uint16_t port = hf_port_reserve();
    char *authority = hf_format("SSL_CERT_FILE=%s", files.ca);

    hf_broker_mosquitto(broker, "listener %u 127.0.0.1\ncertfile %s\nkeyfile %s\n", port,
                        files.server_cert, files.server_key);
    start_broker();
    shim = hf_shim_start(hf_modem_device(modem), port, HF_ARGS("--tls-use-os-certs"),
                         HF_ARGS(authority));
    hf_modem_send_counts(modem, 0, 10, 1);
    expect_counted(10);
    free(authority);
}
END_TEST

START_TEST(a_unix_socket_serves_as_the_broker)
{
    const char *path = hf_path(broker->dir, "socket");

    hf_broker_mosquitto(broker, "listener 0 %s\n", path);
    start_broker();
    start_shim(hf_port_reserve(), HF_ARGS("--unix", path));
    hf_modem_send_counts(modem, 0, 10, 1);
    expect_counted(10);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("ncd_broker");
    TCase *tcase = hf_test_case(suite, "broker");

    tcase_add_checked_fixture(tcase, set_up, tear_down);
    tcase_add_test(tcase, readings_wait_out_an_outage_in_order);
    tcase_add_test(tcase, an_overflow_drops_the_oldest_and_says_so);
    tcase_add_test(tcase, a_full_queue_takes_the_memory_that_it_was_given);
    hf_add_table_test(tcase, a_refused_reading_is_sent_again_before_any_other, refusals);
    tcase_add_test(tcase, a_gateway_whose_journal_is_full_costs_no_reading);
    tcase_add_loop_test(tcase, an_acl_that_denies_modes_and_the_status_stops_no_reading, 0, 2);
    hf_add_table_test(tcase, a_message_too_large_for_the_broker_holds_up_no_other, size_limits);
    tcase_add_test(tcase, a_broker_that_disconnects_over_a_size_holds_up_no_other);
    tcase_add_test(tcase, a_reading_that_an_old_broker_hangs_up_on_is_passed_and_kept);
    tcase_add_test(tcase, readings_set_aside_in_vain_follow_the_first_that_passes);
    tcase_add_test(tcase, a_broker_without_retained_messages_gets_readings_and_the_status);
    tcase_add_test(tcase, a_broker_that_keeps_hanging_up_does_not_flood_the_log);
    tcase_add_test(tcase, sigterm_delivers_the_queue_first);
    tcase_add_test(tcase, sigterm_without_a_broker_says_what_is_lost);
    tcase_add_test(tcase, the_status_is_retained_and_has_a_will);
    tcase_add_loop_test(tcase, a_password_comes_from_a_flag_a_file_or_the_environment, 0, 3);
    tcase_add_test(tcase, a_wrong_password_is_named);
    hf_add_table_test(tcase, tls_checks_the_broker_and_shows_the_clients_certificate, tls_cases);
    tcase_add_test(tcase, the_systems_authorities_can_be_trusted);
    tcase_add_test(tcase, a_unix_socket_serves_as_the_broker);
    return suite;
}
