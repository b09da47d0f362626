/* The edge node between real brokers, heard by a host that checks the specification. */
#include <stdio.h>

#include "support/command.h"
#include "support/scratch.h"
#include "support/sparkplug_client.h"

#define PRIMARY "primary_host scada\nprimary_host_keepalive 1s\n"

static struct hf_scada *scada;

static void prepare(struct hf_site_plan plan)
{
    plan.journal = "journal_sync 100ms\nwatch false";
    hf_site_prepare(plan);
    scada = hf_scada_new(site.upstream->port, true);
}

static void start(struct hf_site_plan plan)
{
    prepare(plan);
    hf_broker_start(site.gateway);
}

static struct hf_sp_tally heard(void)
{
    const struct hf_sp_tally tally = hf_scada_tally(scada);

    ck_assert_str_eq(tally.fault.text, "");
    return tally;
}

static void end(void)
{
    heard();
    hf_scada_free(scada);
}

static void end_when_all_have_arrived(void)
{
    hf_publisher_halt(site.publisher);
    hf_site_publish(0);
    hf_await(hf_site_report().queued == 0 && hf_scada_missing(scada, site.publisher) == 0);
    ck_assert_uint_eq(hf_site_report().parked + hf_site_report().dropped, 0);
    end();
}

static const char *const versions[] = {HF_HOST_LINES,
                                       HF_HOST_LINES "bridge_protocol_version mqttv311"};

START_TEST(a_session_runs_from_birth_to_death)
{
    start((struct hf_site_plan){.connection = versions[_i], .topics = "topic s/# out 1"});
    hf_await(heard().online);
    hf_site_say("s/a", "{\"t\":20}");
    hf_await(heard().ddatas == 1);
    hf_site_say("s/a", "not JSON");
    hf_site_say("s/a", "{\"t\":20.5}");
    hf_await(heard().ddatas == 2 && hf_site_report().queued == 0);
    hf_assert_contains(hf_site_report().last_parked, "not JSON");
    hf_scada_ask_rebirth(scada);
    hf_await(heard().dbirths == 2);
    ck_assert_int_eq(heard().bdseq, 0);
    ck_assert_str_eq(hf_scada_story(scada),
                     "NBIRTH\nDBIRTH s--a t:Double=20\nDDATA s--a t=20\n"
                     "DDATA s--a t=20.5\nNBIRTH\nDBIRTH s--a t:Double=20.5\n");

    /* Each death has the bdSeq of its birth, or the host would not count it. */
    hf_site_restart();
    hf_await(heard().ndeaths == 1 && heard().dbirths == 3);
    ck_assert_int_eq(heard().bdseq, 1);
    hf_broker_kill(site.gateway);
    hf_await(heard().ndeaths == 2);
    hf_broker_start(site.gateway);
    hf_await(hf_scada_sees(scada, "s--a", "t", "20.5"));
    ck_assert_int_eq(heard().bdseq, 2);
    ck_assert_uint_eq(heard().ddatas, 2);
    end();
}
END_TEST

static const char *const orders[] = {HF_HOST_LINES "replay_rate 2000",
                                     HF_HOST_LINES "replay_rate 2000\nreplay_order live_first"};

START_TEST(a_backlog_arrives_as_history_behind_births_with_the_newest_values)
{
    start((struct hf_site_plan){
        .connection = orders[_i], .link = HF_RELAY_CUT, .publisher.topic = "sensor_data/a"});
    hf_site_publish(2000);
    hf_broker_kill(site.gateway);
    hf_broker_start(site.gateway);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(heard().dbirths > 0);
    ck_assert(hf_scada_sees(scada, "sensor_data--a", "seq", "1999"));
    hf_site_publish(1);
    hf_await(heard().numbers.distinct == 2001 &&
             hf_scada_sees(scada, "sensor_data--a", "seq", "2000"));
    ck_assert_uint_le(heard().live, 40);
    ck_assert_uint_lt(heard().ddatas, 200);
    if (_i == 0)
        ck_assert_uint_eq(heard().historical_after_live + heard().numbers.late, 0);
    end_when_all_have_arrived();
}
END_TEST

START_TEST(what_no_round_trip_has_proven_is_sent_again)
{
    start((struct hf_site_plan){.connection = HF_HOST_LINES});
    hf_site_publish(10);
    hf_await(hf_site_report().delivered == 10);
    hf_relay_set(site.link, HF_RELAY_SILENT);
    hf_site_publish(100);
    hf_await(hf_site_report().inflight == 100);
    ck_assert_uint_eq(hf_site_report().delivered, 10);
    hf_relay_set(site.link, HF_RELAY_CUT);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    end_when_all_have_arrived();
}
END_TEST

START_TEST(nothing_is_lost_to_cuts_and_kills)
{
    start((struct hf_site_plan){
        .connection = HF_HOST_LINES,
        .shape = {.min_life_ms = 100, .max_life_ms = 400, .round_trip_ms = 20, .seed = 8},
        .publisher.rate = 500});
    hf_publisher_send(site.publisher, HF_ENDLESS);
    for (unsigned round = 1; round <= 3; round++) {
        hf_await(heard().nbirths >= 3 * round);
        hf_broker_kill(site.gateway);
        hf_broker_start(site.gateway);
    }
    hf_relay_shape(site.link, (struct hf_relay_shape){0});
    end_when_all_have_arrived();
}
END_TEST

/* A host that comes back may or may not have had its will published meanwhile. */
START_TEST(nothing_is_lost_while_the_host_restarts)
{
    start((struct hf_site_plan){.connection =
                                    HF_HOST_LINES "primary_host scada\nprimary_host_keepalive 1h"});
    hf_site_publish(40);
    hf_await_state("waiting");
    ck_assert_uint_eq(heard().nbirths, 0);
    hf_scada_announce(scada, true);
    hf_await(heard().numbers.distinct == 40);

    hf_scada_play_dead(scada, true);
    hf_site_publish(40);
    hf_await(strstr(hf_site_report().limit, "all is sent") != NULL &&
             hf_site_report().inflight == 0);
    if (_i == 0) {
        hf_scada_announce(scada, false);
        hf_await(hf_relay_tally(site.link).connections == 2);
        hf_await_state("waiting");
    }
    hf_scada_play_dead(scada, false);
    if (_i == 2)
        hf_site_publish(1); /* The host does not know its aliases, and asks for a rebirth. */
    else
        hf_scada_announce(scada, true);
    hf_await(hf_scada_missing(scada, site.publisher) == 0);
    ck_assert_uint_eq(heard().nbirths, 2);
    ck_assert_int_eq(heard().bdseq, _i == 0);
    end();
}
END_TEST

START_TEST(the_node_walks_to_the_server_that_has_the_host)
{
    struct hf_broker *second = hf_broker_new();
    char addresses[64];

    prepare((struct hf_site_plan){.connection = HF_HOST_LINES PRIMARY});
    hf_broker_start(second);
    struct hf_scada *there = hf_scada_new(second->port, false);
    snprintf(addresses, sizeof addresses, "127.0.0.1:%u 127.0.0.1:%u", site.upstream->port,
             second->port);
    site.plan.address = addresses;
    hf_site_configure();
    hf_scada_announce(scada, false);
    hf_scada_announce(there, true);
    hf_broker_start(site.gateway);
    hf_await(hf_scada_tally(there).online);
    ck_assert_uint_eq(heard().nbirths, 0);

    hf_scada_announce(scada, true);
    hf_scada_announce(there, false);
    hf_await(hf_scada_tally(there).ndeaths == 1 && heard().online);
    ck_assert_int_gt(heard().bdseq, hf_scada_tally(there).bdseq);
    hf_site_publish(20);
    end_when_all_have_arrived();
    hf_scada_free(there);
    hf_broker_free(second);
}
END_TEST

START_TEST(a_silent_device_gets_its_death)
{
    start((struct hf_site_plan){.connection = HF_HOST_LINES "sparkplug_device_timeout 300ms"});
    hf_site_publish(1);
    hf_await(heard().ddeaths == 1);
    end_when_all_have_arrived();
}
END_TEST

/* Also publishes one message. */
static void start_under(const char *acl)
{
    static char line[300];

    snprintf(line, sizeof line, "acl_file %s", acl);
    start((struct hf_site_plan){.connection = HF_HOST_LINES, .upstream = line});
    hf_site_publish(1);
}

/* Some builds of Mosquitto hang up on a denied message, and the others say nothing. */
START_TEST(data_that_the_server_denies_is_kept)
{
    const char *acl = hf_scratch_file("acl", "topic read spBv1.0/#\ntopic spBv1.0/plant/+/gw1\n"
                                             "topic spBv1.0/plant/DBIRTH/#\n");

    start_under(acl);
    hf_await(heard().nbirths > 1 || strstr(hf_site_report().last_error, "did not echo") != NULL);
    ck_assert_uint_eq(hf_site_report().queued, 1);
    hf_write_file(acl, "topic spBv1.0/#\n");
    hf_broker_reload(site.upstream);
    hf_await(hf_site_report().delivered == 1);
    hf_scada_free(scada); /* It may have seen a gap, which is no fault of the node's. */
}
END_TEST

START_TEST(a_denial_that_begins_during_a_link_loses_nothing)
{
    const char *acl = hf_scratch_file("acl", "topic spBv1.0/#\n");

    start_under(acl);
    hf_await(hf_site_report().delivered == 1);
    hf_write_file(acl, "topic read spBv1.0/#\n");
    hf_broker_reload(site.upstream);
    hf_await(hf_broker_logged(site.upstream, "Reloading config") > 0);
    hf_site_publish(1);
    hf_await(hf_site_report().last_error[0] != '\0');
    ck_assert_uint_eq(hf_site_report().queued, 1);
    hf_scada_free(scada);
}
END_TEST

/* With a limit on its queues, every build of Mosquitto discards quietly. */
START_TEST(a_device_whose_birth_is_denied_keeps_its_data_and_holds_up_no_other)
{
    char line[300];

    snprintf(line, sizeof line, "max_queued_messages 1000\nacl_file %s",
             hf_scratch_file("acl", "topic deny spBv1.0/plant/DBIRTH/gw1/sensor_data--b\n"
                                    "topic spBv1.0/#\n"));
    start((struct hf_site_plan){.connection = HF_HOST_LINES,
                                .upstream = line,
                                .link = HF_RELAY_CUT,
                                .publisher.topic = "sensor_data/a"});
    hf_site_say("sensor_data/b", "1");
    hf_site_publish(3);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_report().delivered >= 3);
    /* Their first sending was behind a gap in seq, and did not count. */
    hf_await(hf_scada_tally(scada).nbirths > 1 && hf_scada_tally(scada).numbers.repeats > 0);

    const struct hf_report report = hf_site_report();
    ck_assert_uint_eq(report.queued + report.parked, 1);
    hf_scada_free(scada);
}
END_TEST

/* The scripted server answers pings, and passes nothing on. */
START_TEST(a_server_that_never_echoes_is_named_or_not_trusted)
{
    hf_site_start((struct hf_site_plan){.connection = _i == 0 ? HF_HOST_LINES
                                                              : HF_HOST_LINES "sparkplug_echo all",
                                        .script = &(struct hf_server_script){0}});
    hf_site_publish(1);
    hf_assert_logged(_i == 0 ? "does not echo" : "did not echo");
    hf_await(hf_site_report().delivered == (_i == 0));
    hf_await((strstr(hf_site_report().notes, "does not echo") != NULL) == (_i == 0));
}
END_TEST

static struct hf_server_reply hang_up_on_b(void *context, const struct hf_server_publish *publish)
{
    const bool denied = hf_bytes_equal(publish->message.topic,
                                       hf_bytes_of("spBv1.0/plant/DBIRTH/gw1/sensor_data--b"));

    (void)context;
    return denied ? (struct hf_server_reply){.action = HF_SERVER_HANG_UP}
                  : (struct hf_server_reply){0};
}

START_TEST(a_server_that_hangs_up_on_one_birth_gets_the_other_devices)
{
    hf_site_start((struct hf_site_plan){.connection = HF_HOST_LINES "sparkplug_echo none",
                                        .script = &(struct hf_server_script){.reply = hang_up_on_b},
                                        .link = HF_RELAY_CUT});
    hf_site_say("sensor_data/a", "1");
    hf_site_say("sensor_data/b", "2");
    hf_site_say("sensor_data/c", "3");
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_report().delivered == 2);

    const struct hf_report report = hf_site_report();
    ck_assert_uint_eq(report.queued + report.parked, 1);
}
END_TEST

static struct hf_server_reply deny_silently(void *context, const struct hf_server_publish *publish)
{
    (void)context;
    return (struct hf_server_reply){.code = publish->message.qos > 0 ? 0x87 : 0};
}

START_TEST(a_server_that_has_denied_all_from_the_start_is_found_out)
{
    hf_site_start((struct hf_site_plan){
        .connection = HF_HOST_LINES, .script = &(struct hf_server_script){.reply = deny_silently}});
    hf_site_publish(1);
    hf_assert_logged("must let this client publish on spBv1.0/plant/+/gw1/#");
    ck_assert_uint_eq(hf_site_report().queued, 1);
}
END_TEST

static const struct {
    const char *topics;
    const char *connection;
    bool stored;
} others[] = {
    {"topic # out 1", "", false},
    {"topic # out 1", HF_HOST_LINES, false},
    {"topic # out 1\ntopic spBv1.0/# out 1", "", true},
    {"topic spBv1.0/# out 1", HF_HOST_LINES, true},
};

START_TEST(other_nodes_are_stored_only_by_a_line_that_names_them)
{
    start((struct hf_site_plan){
        .topics = others[_i].topics, .connection = others[_i].connection, .link = HF_RELAY_CUT});
    hf_site_say("spBv1.0/mill/NDATA/n", "late");
    ck_assert_uint_eq(hf_site_report().accepted, others[_i].stored);
    if (!others[_i].stored) {
        hf_assert_logged("relays spBv1.0/# only while the link is up");
        hf_assert_contains(hf_site_report().notes, "spBv1.0/#");
        hf_assert_contains(hf_command("check", site.gateway->holdfast_conf)->output, "spBv1.0/#");
    }
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await_state("up");
    hf_site_say("spBv1.0/mill/DDATA/n/d", "live");
    hf_await(hf_subscriber_sees(site.consumer, "spBv1.0/mill/DDATA/n/d", "live"));
    ck_assert_int_eq(hf_subscriber_sees(site.consumer, "spBv1.0/mill/NDATA/n", "late"),
                     others[_i].stored);
    end();
}
END_TEST

START_TEST(a_full_disk_does_not_keep_the_node_down)
{
    struct hf_disk disk;

    if (!hf_disk_make(&disk, HF_DISK_TMPFS, 160 << 20))
        return;
    start((struct hf_site_plan){.connection = HF_HOST_LINES, .disk = &disk, .link = HF_RELAY_CUT});
    hf_site_publish(50);
    hf_disk_fill(&disk);
    hf_await(hf_site_report().full);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    end_when_all_have_arrived();
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("sparkplug");
    TCase *session = hf_site_case(suite, "session");
    TCase *faults = hf_site_case(suite, "faults");

    hf_add_table_test(session, a_session_runs_from_birth_to_death, versions);
    hf_add_table_test(session, a_backlog_arrives_as_history_behind_births_with_the_newest_values,
                      orders);
    tcase_add_test(session, the_node_walks_to_the_server_that_has_the_host);
    tcase_add_test(session, a_silent_device_gets_its_death);
    hf_add_table_test(session, other_nodes_are_stored_only_by_a_line_that_names_them, others);
    tcase_add_test(faults, what_no_round_trip_has_proven_is_sent_again);
    tcase_add_test(faults, nothing_is_lost_to_cuts_and_kills);
    tcase_add_loop_test(faults, nothing_is_lost_while_the_host_restarts, 0, 3);
    tcase_add_test(faults, data_that_the_server_denies_is_kept);
    tcase_add_test(faults, a_denial_that_begins_during_a_link_loses_nothing);
    tcase_add_test(faults, a_device_whose_birth_is_denied_keeps_its_data_and_holds_up_no_other);
    tcase_add_loop_test(faults, a_server_that_never_echoes_is_named_or_not_trusted, 0, 2);
    tcase_add_test(faults, a_server_that_has_denied_all_from_the_start_is_found_out);
    tcase_add_test(faults, a_server_that_hangs_up_on_one_birth_gets_the_other_devices);
    tcase_add_test(faults, a_full_disk_does_not_keep_the_node_down);
    return suite;
}
