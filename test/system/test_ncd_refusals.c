/* holdfast-ncd and a broker that refuses, hangs up or has limits. */
#include <mqtt_protocol.h>
#include <signal.h>

#include "holdfast/topic.h"
#include "support/ncd_stage.h"
#include "support/scratch.h"
#include "support/server.h"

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

    hf_stage_start_shim(hf_server_port(server), NULL);
    hf_modem_send_counts(stage.modem, 0, 40, 3);
    hf_assert_eventually(refuser.accepted >= 40);
    ck_assert_int_eq(hf_process_end(&stage.shim.process, SIGTERM), 0);
    ck_assert(!refuser.disorder);
    ck_assert(hf_shim_logged(&stage.shim, refusals[_i].log));
    hf_server_free(server);
}
END_TEST

#define FORWARD "connection cloud\naddress 127.0.0.1:%u\ntopic sensor_data/# out 1\n"

START_TEST(a_gateway_whose_journal_is_full_costs_no_reading)
{
    struct hf_broker *gateway = hf_broker_new();

    hf_stage_start_broker();
    hf_broker_holdfast(gateway, "journal_min_free 900000GiB\n" FORWARD, stage.broker->port);
    hf_broker_start(gateway);
    hf_stage_start_shim(gateway->port, NULL);
    hf_modem_send_counts(stage.modem, 0, 300, 1);
    hf_expect_shim_log("lost the broker");
    ck_assert(hf_broker_stop(gateway));
    hf_broker_holdfast(gateway, FORWARD, stage.broker->port);
    hf_broker_start(gateway);
    hf_expect_counted(300);
    ck_assert(hf_broker_stop(gateway));
    hf_broker_free(gateway);
}
END_TEST

/* Without a limit on its queues, Debian's Mosquitto 2.0.11 hangs up on whatever the ACL denies. */
START_TEST(an_acl_that_denies_modes_and_the_status_stops_no_reading)
{
    hf_broker_mosquitto(stage.broker, "max_queued_messages %d\nacl_file %s\n", _i * 1000,
                        hf_scratch_file("acl", "topic read #\ntopic write sensor_data/#\n"));
    hf_stage_start_broker();
    hf_stage_start_shim(stage.broker->port, NULL);
    hf_modem_send_counts(stage.modem, 0, 100, 5);
    hf_expect_counted(100);
    hf_expect_shim_log("sensor_mode/00:13:a2:00:00:00:00:01");
    hf_expect_shim_log(HF_SHIM_STATUS_TOPIC);
}
END_TEST

/* Of an unknown type, so that its bytes are listed, in over 500 of JSON. */
static void send_large_reading(void)
{
    static const uint8_t payload[256] = {0x7F, 0, 1, 3, 0xFF, 0, 0xFF, 0xFF};

    hf_modem_send(stage.modem, 1, (struct hf_bytes){payload, sizeof payload});
}

/* A broker announces the first, and the second shows only in its answer. */
static const char *const size_limits[] = {"max_packet_size", "message_size_limit"};

START_TEST(a_message_too_large_for_the_broker_holds_up_no_other)
{
    hf_broker_mosquitto(stage.broker, "%s 500\n", size_limits[_i]);
    hf_stage_start_broker();
    hf_stage_start_shim(stage.broker->port, NULL);
    send_large_reading();
    hf_modem_send_counts(stage.modem, 0, 10, 1);
    hf_expect_counted(10);
    hf_expect_shim_status("\"dropped\":1}");
    hf_expect_shim_log("dropped a message on sensor_data/");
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

    hf_stage_start_shim(hf_server_port(server), NULL);
    hf_modem_send_counts(stage.modem, 0, 10, 1);
    hf_assert_eventually(latest == 9);
    ck_assert_int_eq(hf_process_end(&stage.shim.process, SIGTERM), 0);
    ck_assert(hf_shim_logged(&stage.shim, "10 messages published, 1 dropped"));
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

    hf_stage_start_shim(hf_server_port(server), NULL);
    send_large_reading();
    hf_modem_send_counts(stage.modem, 0, 10, 1);
    return server;
}

START_TEST(a_reading_that_an_old_broker_hangs_up_on_is_passed_and_kept)
{
    struct old_broker old = {.limit = 500};
    struct hf_server *server = start_with_a_large_reading(&old);

    hf_assert_eventually(old.taken == 10);
    hf_expect_shim_log("may be too large");
    old.limit = SIZE_MAX;
    hf_assert_eventually(old.taken == 11);
    ck_assert_int_eq(hf_process_end(&stage.shim.process, SIGTERM), 0);
    for (long i = 0; i < 11; i++)
        ck_assert_int_eq(old.numbers[i], i < 10 ? i : -1);
    hf_server_free(server);
}
END_TEST

START_TEST(readings_set_aside_in_vain_follow_the_first_that_passes)
{
    struct old_broker old = {.limit = 0};
    struct hf_server *server = start_with_a_large_reading(&old);

    hf_expect_shim_log("may be too large");
    old.limit = SIZE_MAX;
    hf_assert_eventually(old.taken == 11);
    ck_assert(old.numbers[0] == -1 || old.numbers[1] == -1);
    ck_assert_int_eq(old.numbers[10], 9);
    hf_server_free(server);
}
END_TEST

START_TEST(a_broker_without_retained_messages_gets_readings_and_the_status)
{
    hf_broker_mosquitto(stage.broker, "retain_available false\n");
    hf_stage_start_broker();
    hf_stage_start_shim(stage.broker->port, NULL);
    hf_modem_send_counts(stage.modem, 0, 10, 1);
    hf_expect_counted(10);
    hf_expect_shim_status("\"published\":11,");
    hf_process_end(&stage.shim.process, SIGKILL);
    hf_expect_shim_status("{\"state\":\"offline\"}");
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

    hf_stage_start_shim(hf_server_port(server), HF_ARGS("--status-topic", ""));
    hf_modem_send_counts(stage.modem, 0, 25, 1);
    hf_assert_eventually(latest == 25);
    ck_assert_uint_eq(hf_shim_log_count(&stage.shim, "lost the broker"), 20);
    hf_server_free(server);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("ncd_refusals");
    TCase *tcase = hf_stage_case(suite, "broker");

    hf_add_table_test(tcase, a_refused_reading_is_sent_again_before_any_other, refusals);
    tcase_add_test(tcase, a_gateway_whose_journal_is_full_costs_no_reading);
    tcase_add_loop_test(tcase, an_acl_that_denies_modes_and_the_status_stops_no_reading, 0, 2);
    hf_add_table_test(tcase, a_message_too_large_for_the_broker_holds_up_no_other, size_limits);
    tcase_add_test(tcase, a_broker_that_disconnects_over_a_size_holds_up_no_other);
    tcase_add_test(tcase, a_reading_that_an_old_broker_hangs_up_on_is_passed_and_kept);
    tcase_add_test(tcase, readings_set_aside_in_vain_follow_the_first_that_passes);
    tcase_add_test(tcase, a_broker_without_retained_messages_gets_readings_and_the_status);
    tcase_add_test(tcase, a_broker_that_keeps_hanging_up_does_not_flood_the_log);
    return suite;
}
