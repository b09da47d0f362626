/* Killed gateways and power cuts. */
#include "holdfast/random.h"
#include "support/site.h"

#define WINDOW 50
#define RATE 1000
#define PACED "max_inflight 50\nreplay_rate 1000"
#define DISK_SIZE ((uint64_t)48 << 20)

static const char *const sync_modes[] = {"journal_sync always", "journal_sync 1h"};

static uint64_t acknowledged(void)
{
    return hf_publisher_tally(site.publisher).acknowledged;
}

static void run_to_a_random_moment(uint64_t *seed)
{
    const uint64_t before = acknowledged();

    hf_await(acknowledged() > before);
    hf_sleep_ms(hf_random_between(seed, 0, 120));
}

static void finish_publishing(void)
{
    hf_publisher_halt(site.publisher);
    hf_site_publish(0);
}

static void kill_and_start(void)
{
    hf_broker_kill(site.gateway);
    hf_broker_start(site.gateway);
}

static void publish_through_kills(uint64_t seed)
{
    hf_publisher_send(site.publisher, HF_ENDLESS);
    for (int kills = 0; kills < 8; kills++) {
        run_to_a_random_moment(&seed);
        kill_and_start();
    }
    finish_publishing();
}

static void cut_power_and_start(const struct hf_disk *disk)
{
    hf_disk_cut_power(disk, site.gateway->process.pid);
    hf_broker_start(site.gateway);
}

START_TEST(kills_while_filling_lose_nothing)
{
    hf_site_start((struct hf_site_plan){.journal = sync_modes[_i],
                                        .connection = "replay_rate unlimited",
                                        .link = HF_RELAY_CUT,
                                        .publisher = {.rate = 10000}});
    publish_through_kills((uint64_t)_i);
    ck_assert_uint_ge(hf_site_report().queued, acknowledged());

    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_assert_all_arrive();
    ck_assert_uint_le(hf_site_arrivals().repeats, hf_publisher_tally(site.publisher).resent);
}
END_TEST

START_TEST(kills_while_filling_and_draining_lose_nothing)
{
    hf_site_start((struct hf_site_plan){.journal = sync_modes[_i],
                                        .connection = "replay_rate unlimited",
                                        .publisher = {.rate = 10000}});
    publish_through_kills(10 + (uint64_t)_i);
    hf_assert_all_arrive();
}
END_TEST

/* The long run comes first: a gateway that forgot its progress would repeat all of it. */
START_TEST(a_kill_while_draining_repeats_at_most_a_window_and_a_second)
{
    uint64_t seed = 20 + (uint64_t)_i;
    uint64_t run = 2500;

    hf_site_start((struct hf_site_plan){
        .journal = sync_modes[_i], .connection = PACED, .link = HF_RELAY_CUT});
    hf_site_publish(4000);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    for (int kills = 0; kills < 4; kills++) {
        const uint64_t goal = HF_MIN(hf_site_arrivals().distinct + run, 4000);

        hf_await(hf_site_arrivals().distinct >= goal);
        hf_broker_kill(site.gateway);

        const struct hf_arrival_tally before = hf_site_arrivals();
        hf_broker_start(site.gateway);
        hf_await(hf_site_arrivals().distinct >= HF_MIN(before.distinct + WINDOW + 1, 4000));
        ck_assert_uint_le(hf_site_arrivals().repeats - before.repeats, WINDOW + RATE);
        run = (uint64_t)hf_random_between(&seed, 1, 300);
    }
    hf_assert_all_arrive();
}
END_TEST

START_TEST(a_kill_during_recovery_loses_nothing)
{
    uint64_t seed = 30;

    hf_site_start(
        (struct hf_site_plan){.connection = "replay_rate unlimited", .link = HF_RELAY_CUT});
    hf_site_publish(2000);
    for (int kills = 0; kills < 12; kills++) {
        hf_broker_kill(site.gateway);
        hf_broker_launch(site.gateway);
        hf_sleep_ms(hf_random_between(&seed, 10, 120));
    }
    kill_and_start();
    ck_assert_uint_eq(hf_site_report().queued, 2000);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_assert_all_arrive();
}
END_TEST

static struct hf_server_reply ignore_every_tenth(void *context,
                                                 const struct hf_server_publish *publish)
{
    (void)context;
    return (struct hf_server_reply){.action = publish->number % 10 == 3 && publish->tries == 0
                                                  ? HF_SERVER_WITHHOLD
                                                  : HF_SERVER_ACKNOWLEDGE};
}

static const bool killed[] = {true, false};

START_TEST(gaps_among_the_acknowledgements_survive_a_restart)
{
    hf_site_start(
        (struct hf_site_plan){.script = &(struct hf_server_script){.reply = ignore_every_tenth}});
    hf_site_publish(50);
    hf_await(hf_site_report().delivered == 45);
    if (killed[_i])
        kill_and_start();
    else
        hf_site_restart();
    hf_assert_all_arrive_in_any_order();
    ck_assert_uint_eq(hf_site_report().delivered, 50);
}
END_TEST

START_TEST(a_clean_stop_repeats_at_most_a_window)
{
    hf_site_start((struct hf_site_plan){.connection = PACED, .link = HF_RELAY_CUT});
    hf_site_publish(1000);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_arrivals().distinct >= 400);
    hf_site_restart();
    hf_assert_all_arrive();
    ck_assert_uint_le(hf_site_arrivals().repeats, WINDOW);
    ck_assert_uint_eq(hf_site_report().delivered, 1000);
}
END_TEST

static const enum hf_relay_mode links[] = {HF_RELAY_CUT, HF_RELAY_OPEN};

START_TEST(power_cuts_lose_nothing)
{
    struct hf_disk disk;
    uint64_t seed = 40 + (uint64_t)_i;

    if (!hf_disk_make(&disk, HF_DISK_EXT4, DISK_SIZE))
        return;
    hf_site_start((struct hf_site_plan){.journal = "journal_min_free 1MiB",
                                        .connection = "replay_rate unlimited",
                                        .disk = &disk,
                                        .link = links[_i]});
    hf_publisher_send(site.publisher, HF_ENDLESS);
    for (int cuts = 0; cuts < 4; cuts++) {
        run_to_a_random_moment(&seed);
        cut_power_and_start(&disk);
    }
    finish_publishing();
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_assert_all_arrive();
}
END_TEST

START_TEST(a_power_cut_while_draining_repeats_at_most_a_window_and_a_second)
{
    struct hf_disk disk;

    if (!hf_disk_make(&disk, HF_DISK_EXT4, DISK_SIZE))
        return;
    hf_site_start((struct hf_site_plan){.journal = "journal_min_free 1MiB",
                                        .connection = PACED,
                                        .disk = &disk,
                                        .link = HF_RELAY_CUT});
    hf_site_publish(2800);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_arrivals().distinct >= 2500);
    cut_power_and_start(&disk);
    hf_assert_all_arrive();
    ck_assert_uint_le(hf_site_arrivals().repeats, WINDOW + RATE);
}
END_TEST

/* The control: without it, the tests above might pass on a power cut that cuts nothing. */
START_TEST(a_power_cut_does_lose_what_was_not_synced)
{
    struct hf_disk disk;

    if (!hf_disk_make(&disk, HF_DISK_EXT4, DISK_SIZE))
        return;
    hf_site_start((struct hf_site_plan){
        .journal = "journal_min_free 1MiB\njournal_sync 1h", .disk = &disk, .link = HF_RELAY_CUT});
    hf_site_publish(200);
    cut_power_and_start(&disk);
    ck_assert_uint_lt(hf_site_report().queued, 200);
}
END_TEST

static const struct {
    const char *journal;
    bool qos0;
} delayed_syncs[] = {
    {"journal_min_free 1MiB\njournal_sync 100ms", false},
    {"journal_min_free 1MiB\njournal_sync always", true},
};

START_TEST(a_delayed_sync_comes_without_further_traffic)
{
    struct hf_disk disk;

    if (!hf_disk_make(&disk, HF_DISK_EXT4, DISK_SIZE))
        return;
    hf_site_start((struct hf_site_plan){.journal = delayed_syncs[_i].journal,
                                        .disk = &disk,
                                        .link = HF_RELAY_CUT,
                                        .publisher = {.qos0 = delayed_syncs[_i].qos0}});
    hf_site_publish(200);
    hf_await(hf_site_report().queued == 200);
    /* The promise is about time, and nothing shows from outside that a sync has happened. */
    hf_sleep_ms(2000);
    cut_power_and_start(&disk);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_assert_all_arrive();
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("crash");
    TCase *kills = hf_site_case(suite, "kills");
    TCase *power = hf_site_case(suite, "power cuts");

    hf_add_table_test(kills, kills_while_filling_lose_nothing, sync_modes);
    hf_add_table_test(kills, kills_while_filling_and_draining_lose_nothing, sync_modes);
    hf_add_table_test(kills, a_kill_while_draining_repeats_at_most_a_window_and_a_second,
                      sync_modes);
    tcase_add_test(kills, a_kill_during_recovery_loses_nothing);
    hf_add_table_test(kills, gaps_among_the_acknowledgements_survive_a_restart, killed);
    tcase_add_test(kills, a_clean_stop_repeats_at_most_a_window);
    hf_add_table_test(power, power_cuts_lose_nothing, links);
    tcase_add_test(power, a_power_cut_while_draining_repeats_at_most_a_window_and_a_second);
    tcase_add_test(power, a_power_cut_does_lose_what_was_not_synced);
    hf_add_table_test(power, a_delayed_sync_comes_without_further_traffic, delayed_syncs);
    return suite;
}
