/* Writes the journal of support/kept_gateway.h to the folder $SPECIMEN; see gateway.mk. Each step
 * checks that it has left what test/system/test_upgrade.c starts from. */
#include <stdlib.h>
#include <unistd.h>

#include "journal/folder.h"
#include "support/command.h"
#include "support/kept_gateway.h"
#include "support/routing.h"
#include "support/scratch.h"
#include "support/sparkplug_client.h"
#include "support/watching.h"

#define MINUTE_MS INT64_C(60000)
#define DAY_MS (1440 * MINUTE_MS)
#define YEAR_2200_MS INT64_C(7258118400000)

static void park_retained_messages(void)
{
    char large[300] = "";

    memset(large, 'x', sizeof large - 1);
    hf_retain(site.gateway, "sensor_data/replaced", large);
    hf_retain(site.gateway, "sensor_data/current", large);
    hf_retain(site.gateway, "sensor_data/replaced", "newer");
    hf_await(hf_site_report().parked == 2 && hf_site_report().delivered == 1);
}

static void pause_with_a_backlog(void)
{
    hf_command("pause", "cloud");
    hf_await_state("paused");
    hf_site_say("sensor_data/a", "first");
    hf_retain(site.gateway, "sensor_data/b", "second");
}

static void overtake_a_retained_message(void)
{
    for (int i = 0; i < 20; i++)
        hf_site_say("valves/filler", "0");
    hf_retain(site.gateway, "valves/a", "overtaken");
    hf_retain(site.gateway, "valves/b", "only");
    hf_relay_set(kept.overtaken, HF_RELAY_OPEN);
    hf_await(hf_kept_report("overtaken").delivered > 0);
    hf_retain(site.gateway, "valves/a", "live");
    hf_await(hf_subscriber_sees(site.consumer, "valves/a", "live"));

    /* Answers come in order, so the one for "live" is in once a later message has its own. */
    const uint64_t delivered = hf_kept_report("overtaken").delivered;
    hf_await(hf_kept_report("overtaken").delivered > delivered + 1);
    hf_relay_set(kept.overtaken, HF_RELAY_CUT);
    ck_assert(hf_subscriber_sees(site.consumer, "valves/a", "live"));
    ck_assert_ptr_null(hf_subscriber_latest(site.consumer, "valves/b"));
    hf_retain(site.gateway, "valves/a", "last");
}

/* The pump has every data type, and more metrics than one note takes. */
static void run_three_sparkplug_sessions(void)
{
    struct hf_scada *scada = hf_scada_new(site.upstream->port, false);

    hf_site_say("devices/pump", "{\"ts\":" HF_KEPT_TIME ",\"flow\":20.5,\"on\":true,"
                                "\"mode\":\"größe\",\"low\":-9007199254740993,"
                                "\"high\":18446744073709551615,"
                                "\"curve\":[0,1,2,3,4,5,6,7,8,9,10,11]}");
    hf_site_say("devices/tank", "{\"level\":1,\"leak\":false}");
    hf_site_say("devices/tank", "{\"leak\":null}");
    for (unsigned session = 1; session <= 3; session++) {
        hf_relay_set(kept.scada, HF_RELAY_CUT);
        hf_relay_set(kept.scada, HF_RELAY_OPEN);
        hf_await(hf_scada_tally(scada).nbirths == session && hf_kept_report("scada").queued == 0);
    }
    ck_assert_int_eq(hf_scada_tally(scada).bdseq, 2);
    hf_scada_free(scada);
}

/* Of three rows with one time, the last is written but not confirmed. */
static void lose_a_web_reply(void)
{
    hf_web_start(kept.web);
    hf_site_say("rows", HF_KEPT_ROW(0));
    hf_site_say("rows", HF_KEPT_ROW(1));
    hf_await(hf_kept_report("db").delivered == 2);

    const unsigned requests = hf_web_tally(kept.web).requests;
    hf_web_lose_replies(kept.web, UINT16_MAX);
    hf_site_say("rows", HF_KEPT_ROW(2));
    hf_await(hf_web_tally(kept.web).requests > requests);
    hf_web_stop(kept.web);
}

/* Of one series, some messages are unpacked but not confirmed, and the others not yet sent. */
static void lose_a_receipt(void)
{
    for (char text[] = "0"; text[0] < '0' + HF_KEPT_PACKED; text[0]++)
        hf_site_say("packed/n", text);
    hf_relay_shape(kept.packs, (struct hf_relay_shape){.round_trip_ms = 2000});
    hf_relay_set(kept.packs, HF_RELAY_OPEN);
    hf_await(hf_kept_unpacked() > 0);
    hf_relay_set(kept.packs, HF_RELAY_CUT);
    ck_assert_uint_eq(hf_kept_report("packs").queued, HF_KEPT_PACKED);
    ck_assert_uint_lt(hf_kept_unpacked(), HF_KEPT_PACKED);
}

static void say(struct hf_routing *routing, int64_t after_ms, const char *topic, const char *text)
{
    hf_routing_pass(routing, after_ms);
    ck_assert_int_eq(hf_routing_say(routing, topic, text), HF_OK);
}

/* A broker cannot be stopped between a write and what its threads then make of it, so the last
 * messages take the plugin's route without those threads. They are dated far ahead, so that an open
 * gate is still open when the test runs. */
static void leave_work_undone(void)
{
    struct hf_routing routing = {.dir = site.gateway->journal_dir,
                                 .now = {YEAR_2200_MS, .boot_id = 2}};

    hf_routing_start(&routing, site.gateway->holdfast_conf);
    say(&routing, 0, "flood", "");
    hf_routing_pass(&routing, 3651 * DAY_MS);
    hf_routing_move(&routing);

    say(&routing, 0, "wind", "too early");
    say(&routing, 15 * MINUTE_MS, "wind", "before a reboot");
    routing.now = (struct hf_moment){routing.now.wall_ms, .boot_id = 3};
    say(&routing, MINUTE_MS, "wind", "before");
    say(&routing, MINUTE_MS, "storm", "");
    say(&routing, MINUTE_MS, "wind", "after");
    say(&routing, 30 * MINUTE_MS, "storm", "");
    say(&routing, 0, "devices/tank", "{\"level\":2}");
    ck_assert_uint_eq(hf_journal_tally(routing.setup.journal, "gated").held, 4);
    hf_routing_stop(&routing);
}

START_TEST(it_is_written)
{
    const char *dir = getenv("SPECIMEN");

    ck_assert_msg(dir != NULL && access(dir, F_OK) != 0, "name a new folder with SPECIMEN=");
    hf_kept_prepare(
        (struct hf_site_plan){.connection = "bridge_max_packet_size 200\nnotifications false"},
        "replay_order live_first\nreplay_rate 1", "max_inflight 3");
    hf_broker_start(site.gateway);
    hf_await_watch("up");
    park_retained_messages();
    pause_with_a_backlog();
    overtake_a_retained_message();
    run_three_sparkplug_sessions();
    lose_a_web_reply();
    lose_a_receipt();
    ck_assert(hf_broker_stop(site.gateway));
    leave_work_undone();
    hf_must_run(HF_ARGS("cp", "-R", site.gateway->journal_dir, dir));
    unlink(hf_path(dir, HF_BALLAST_FILE));
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("gateway");

    tcase_add_test(hf_kept_case(suite, "write"), it_is_written);
    return suite;
}
