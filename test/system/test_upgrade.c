/* Today's plugin carries on from the journal of a released one, test/data/gateway-1. Each test
 * shows that one kind of note is read as it was meant, on any date and in any boot. */
#include <stdlib.h>

#include "holdfast/retention.h"
#include "holdfast/topic.h"
#include "support/command.h"
#include "support/kept_gateway.h"
#include "support/rig.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/sparkplug_host.h"
#include "support/watching.h"

static const char kept_dir[] = HF_SOURCE_DIR "/test/data/gateway-1";

static void prepare(struct hf_site_plan plan)
{
    hf_kept_prepare(plan, "", "");
    hf_must_run(HF_ARGS("cp", "-R", kept_dir, site.gateway->journal_dir));
}

static void start(struct hf_site_plan plan)
{
    prepare(plan);
    hf_broker_start(site.gateway);
}

/* All payloads so far on the topic, such as "a, b (retained)". */
static struct hf_error heard_by(struct hf_subscriber *subscriber, const char *topic)
{
    struct hf_buffer list = {0};
    const struct hf_received *message;
    struct hf_error copy;

    for (size_t i = 0; (message = hf_subscriber_message(subscriber, i)) != NULL; i++) {
        if (strcmp(message->topic, topic) == 0)
            hf_buffer_printf(&list, "%s%.20s%s", list.size > 0 ? ", " : "", message->payload,
                             message->retain ? " (retained)" : "");
    }
    hf_error_set(&copy, "%s", list.size > 0 ? (const char *)list.data : "");
    hf_buffer_free(&list);
    return copy;
}

static struct hf_error heard(const char *topic)
{
    return heard_by(site.consumer, topic);
}

static const struct hf_received *await_upstream(const char *topic)
{
    hf_await(hf_subscriber_latest(site.consumer, topic) != NULL);
    return hf_subscriber_latest(site.consumer, topic);
}

START_TEST(a_paused_connection_stays_paused)
{
    start((struct hf_site_plan){0});
    hf_await(hf_state_is(site.gateway, "cloud", "paused") || hf_site_report().queued == 0);
    ck_assert_uint_eq(hf_site_report().queued, 2);
    hf_command("resume", "cloud");
    await_upstream("sensor_data/b");
    ck_assert_str_eq(heard("sensor_data/a").text, "first");
    ck_assert_str_eq(heard("sensor_data/b").text, "second (retained)");
}
END_TEST

START_TEST(a_retained_message_that_was_overtaken_loses_its_flag)
{
    start((struct hf_site_plan){0});
    hf_relay_set(kept.overtaken, HF_RELAY_OPEN);
    hf_await(hf_subscriber_sees(site.consumer, "valves/a", "last"));
    ck_assert_str_eq(heard("valves/a").text, "overtaken, last (retained)");
    ck_assert_str_eq(heard("valves/b").text, "only (retained)");
}
END_TEST

START_TEST(a_parked_message_is_retained_only_if_it_is_the_newest)
{
    start((struct hf_site_plan){0});
    hf_command("requeue", "cloud");
    hf_command("resume", "cloud");
    ck_assert(!await_upstream("sensor_data/replaced")->retain);
    ck_assert(await_upstream("sensor_data/current")->retain);
}
END_TEST

static bool is_stale_if_moved(const struct hf_rig *rig, struct hf_record record, int64_t by_ms)
{
    record.id.origin++; /* Within one start, the serial would decide. */
    record.accepted.wall_ms += by_ms;
    record.accepted.boot_ms += by_ms;
    return hf_retention_is_stale(rig->journal, "cloud", &record);
}

START_TEST(the_newest_retained_message_has_its_place_and_time)
{
    struct hf_record record;

    prepare((struct hf_site_plan){0});
    struct hf_rig rig = {.options.dir = site.gateway->journal_dir};
    hf_rig_open(&rig);
    struct hf_reader *reader =
        hf_retention_read_queued(rig.journal, "cloud", hf_bytes_of("sensor_data/b"), &record);
    ck_assert_ptr_nonnull(reader);
    ck_assert(hf_bytes_equal(record.message.payload, hf_bytes_of("second")));
    ck_assert(!is_stale_if_moved(&rig, record, 1000));
    /* To a clock that is behind the journal, all of its messages are of one age. */
    if (hf_moment_now().wall_ms > record.accepted.wall_ms)
        ck_assert(is_stale_if_moved(&rig, record, -1000));
    hf_reader_free(reader);
    hf_rig_close(&rig);
}
END_TEST

START_TEST(a_gate_stays_open_or_closed_and_what_it_released_arrives)
{
    start((struct hf_site_plan){0});
    hf_relay_set(kept.gated, HF_RELAY_OPEN);
    hf_site_say("tide", "now");
    hf_site_say("wind", "now");
    hf_await(hf_subscriber_sees(site.consumer, "wind", "now"));
    ck_assert_str_eq(heard("wind").text, "before a reboot, before, after, now");
    ck_assert_str_eq(heard("tide").text, "");
}
END_TEST

START_TEST(only_a_new_topic_line_gets_the_brokers_retained_messages)
{
    struct hf_broker *earlier = hf_broker_new();
    const char *saving =
        hf_keep(hf_format("persistence true\npersistence_location %s/", earlier->dir));

    hf_broker_mosquitto(earlier, "%s", saving);
    hf_broker_start(earlier);
    hf_retain(earlier, "sensor_data/known", "saved");
    hf_retain(earlier, "new", "saved");
    ck_assert(hf_broker_stop(earlier));
    hf_broker_free(earlier);

    start((struct hf_site_plan){.gateway = saving,
                                .topics = "topic sensor_data/# out 1\ntopic new out 1"});
    hf_command("resume", "cloud");
    await_upstream("new");
    hf_site_say("sensor_data/last", "1");
    await_upstream("sensor_data/last");
    ck_assert_str_eq(heard("sensor_data/known").text, "");
}
END_TEST

static struct hf_sp_host *host_of_all_heard(void)
{
    struct hf_sp_host *host = hf_sp_host_new(true);
    const struct hf_received *got;

    for (size_t i = 0; (got = hf_subscriber_message(site.consumer, i)) != NULL; i++) {
        if (hf_is_sparkplug_topic(hf_bytes_of(got->topic)))
            hf_sp_host_hear(host, &(struct hf_message){hf_bytes_of(got->topic),
                                                       {(const uint8_t *)got->payload, got->size},
                                                       .qos = (uint8_t)got->qos});
    }
    return host;
}

static const char *const born[] = {
    "flow:Double=20.5",    "on:Boolean=true",   "low:Int64=-9007199254740993",
    "mode:String='größe'", "curve/0:Double=0",  "high:UInt64=18446744073709551615",
    "curve/11:Double=11",  "leak:Boolean=null", "level:Double=2",
};

/* The pump's values are only in notes. The tank's level is in a message that is still queued. */
START_TEST(the_edge_node_goes_on_with_its_bdseq_and_devices)
{
    start((struct hf_site_plan){0});
    hf_relay_set(kept.scada, HF_RELAY_OPEN);
    await_upstream("spBv1.0/plant/DDATA/gw1/tank");

    struct hf_sp_host *host = host_of_all_heard();
    ck_assert_str_eq(hf_sp_host_tally(host).fault.text, "");
    ck_assert_int_eq(hf_sp_host_tally(host).bdseq, 3);
    const char *story = hf_sp_host_story(host);
    for (size_t i = 0; i < HF_COUNT(born); i++)
        hf_assert_contains(story, born[i]);
    ck_assert_int_eq(hf_sp_host_time(host, "pump", "curve/11"), strtoll(HF_KEPT_TIME, NULL, 10));
    hf_sp_host_free(host);
}
END_TEST

static bool has_judged_the_echo(struct hf_report *report)
{
    *report = hf_kept_report("scada");
    return strstr(report->last_error, "echo") != NULL || report->queued == 0;
}

START_TEST(a_server_that_has_echoed_is_not_trusted_when_it_stops)
{
    const char *acl = hf_scratch_file("acl", "topic write #\n");
    struct hf_report report;

    start((struct hf_site_plan){.upstream = hf_keep(hf_format("acl_file %s", acl))});
    hf_relay_set(kept.scada, HF_RELAY_OPEN);
    hf_await(has_judged_the_echo(&report));
    hf_assert_contains(report.last_error, "did not echo");
    ck_assert_uint_eq(report.queued, 1);
}
END_TEST

/* This takes both the sender's series and what the receiver has seen of it. */
START_TEST(a_resent_pack_is_not_published_twice)
{
    start((struct hf_site_plan){0});
    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "unpacked/#");

    hf_relay_set(kept.packs, HF_RELAY_OPEN);
    hf_await(hf_subscriber_sees(local, "unpacked/n", "7"));
    ck_assert_str_eq(heard_by(local, "unpacked/n").text, "3, 4, 5, 6, 7");
    ck_assert_uint_eq(hf_kept_unpacked(), HF_KEPT_PACKED);
}
END_TEST

START_TEST(a_resent_row_keeps_its_time_and_a_new_one_takes_the_next)
{
    start((struct hf_site_plan){0});
    hf_site_say("rows", HF_KEPT_ROW(3));
    hf_web_start(kept.web);
    hf_await(hf_kept_report("db").queued == 0);
    hf_web_stop(kept.web);
    ck_assert_str_eq((const char *)kept.posted.data,
                     "t n=2 " HF_KEPT_TIME "000002\nt n=3 " HF_KEPT_TIME "000003\n");
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("upgrade");
    TCase *pause = hf_kept_case(suite, "pause");
    TCase *forward = hf_kept_case(suite, "forward");
    TCase *retention = hf_kept_case(suite, "retention");
    TCase *gates = hf_kept_case(suite, "gates");
    TCase *watch = hf_kept_case(suite, "watch");
    TCase *sparkplug = hf_kept_case(suite, "sparkplug");
    TCase *packs = hf_kept_case(suite, "packs");
    TCase *http = hf_kept_case(suite, "http");

    tcase_add_test(pause, a_paused_connection_stays_paused);
    tcase_add_test(forward, a_retained_message_that_was_overtaken_loses_its_flag);
    tcase_add_test(retention, a_parked_message_is_retained_only_if_it_is_the_newest);
    tcase_add_test(retention, the_newest_retained_message_has_its_place_and_time);
    tcase_add_test(gates, a_gate_stays_open_or_closed_and_what_it_released_arrives);
    tcase_add_test(watch, only_a_new_topic_line_gets_the_brokers_retained_messages);
    tcase_add_test(sparkplug, the_edge_node_goes_on_with_its_bdseq_and_devices);
    tcase_add_test(sparkplug, a_server_that_has_echoed_is_not_trusted_when_it_stops);
    tcase_add_test(packs, a_resent_pack_is_not_published_twice);
    tcase_add_test(http, a_resent_row_keeps_its_time_and_a_new_one_takes_the_next);
    return suite;
}
