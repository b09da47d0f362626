/* Kills, power cuts and full disks, under load, for run.sh. Each round has a journal of its own,
 * with a small cap so that flushes, compactions and trimming are under way at most moments. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "holdfast/random.h"
#include "support/site.h"

#define DISK_SIZE (20 << 20)
#define KILLS_A_ROUND 50
#define CUTS_A_ROUND 20
#define FILLS_A_ROUND 5
#define LIMITS "journal_max_size 12MiB\njournal_min_free 0\n"

static uint64_t seed;
static struct hf_disk disk;
static unsigned kills;
static unsigned cuts;
static unsigned fills;

static unsigned setting(const char *name)
{
    const char *text = getenv(name);

    return text != NULL ? (unsigned)strtoul(text, NULL, 10) : 0;
}

static unsigned share_of_round(const char *name, unsigned most, int round)
{
    return HF_MIN(most, setting(name) - (unsigned)round * most);
}

static bool one_in(int64_t count)
{
    return hf_random_between(&seed, 1, count) == 1;
}

static void begin_round(int round, const char *journal, const struct hf_disk *on)
{
    seed = (uint64_t)setting("SEED") << 16 | (uint64_t)round;
    hf_site_start(
        (struct hf_site_plan){.journal = journal,
                              .connection = "replay_rate unlimited",
                              .disk = on,
                              .publisher = {.rate = 20000, .noise = round % 3 == 2 ? 200 : 0}});
    hf_publisher_send(site.publisher, HF_ENDLESS);
}

static uint64_t progress(void)
{
    return hf_publisher_tally(site.publisher).acknowledged;
}

/* Now and then for long enough that settlements are saved and files are trimmed. */
static void run_to_a_random_moment(void)
{
    const uint64_t before = progress();

    hf_relay_set(site.link, one_in(3) ? HF_RELAY_CUT : HF_RELAY_OPEN);
    HF_WAIT_UNTIL(is_accepting, 1000, progress() > before);
    if (!is_accepting)
        hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(progress() > before);
    hf_sleep_ms(hf_random_between(&seed, 0, one_in(8) ? 700 : 60));
}

static void kill_gateway(void)
{
    ck_assert_msg(hf_process_running(&site.gateway->process) || hf_site_explain(),
                  "the gateway has ended by itself");
    hf_broker_kill(site.gateway);
    kills++;
}

static void cut_power(void)
{
    hf_disk_cut_power(&disk, site.gateway->process.pid);
    site.gateway->process.pid = 0;
    cuts++;
}

/* One blow in five falls while it starts. */
static void strike(void (*blow)(void))
{
    if (site.gateway->process.pid == 0)
        hf_broker_launch(site.gateway);
    if (one_in(5))
        hf_sleep_ms(hf_random_between(&seed, 5, 100));
    else
        run_to_a_random_moment();
    blow();
}

static void end_round(void)
{
    if (site.gateway->process.pid == 0)
        hf_broker_start(site.gateway);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_publisher_halt(site.publisher);
    hf_site_publish(0);
    hf_await(hf_site_report().queued == 0);
    HF_WAIT_UNTIL(arrived, HF_PATIENCE_MS, hf_site_missing() == 0);
    printf("round %u %u %u %" PRIu64 " %" PRIu64 "\n", kills, cuts, fills, progress(),
           hf_site_missing());
    fflush(stdout);
    hf_assert_all_arrive();
    ck_assert_msg(hf_broker_logged(site.gateway, "is damaged") == 0 || hf_site_explain(),
                  "a crash was taken for damage; see %s", site.gateway->log_path);
}

START_TEST(kills_lose_nothing)
{
    begin_round(_i, _i % 2 == 0 ? LIMITS "journal_sync 100ms" : LIMITS, NULL);
    while (kills < share_of_round("KILLS", KILLS_A_ROUND, _i))
        strike(kill_gateway);
    end_round();
}
END_TEST

START_TEST(power_cuts_lose_nothing)
{
    if (!hf_disk_make(&disk, HF_DISK_EXT4, DISK_SIZE))
        return;
    begin_round(_i, LIMITS, &disk);
    while (cuts < share_of_round("CUTS", CUTS_A_ROUND, _i))
        strike(cut_power);
    end_round();
}
END_TEST

/* A second filling takes the ballast too. Half of the time, it must then start on that disk. */
START_TEST(full_disks_lose_nothing)
{
    if (!hf_disk_make(&disk, _i % 2 == 0 ? HF_DISK_EXT4 : HF_DISK_TMPFS, DISK_SIZE))
        return;
    begin_round(_i, _i % 4 < 2 ? LIMITS : LIMITS "journal_sync 100ms", &disk);
    for (; fills < share_of_round("FILLS", FILLS_A_ROUND, _i); fills++) {
        run_to_a_random_moment();
        hf_disk_fill(&disk);
        hf_await(hf_site_report().full);
        hf_sleep_ms(hf_random_between(&seed, 0, 300));
        if (one_in(2))
            hf_disk_fill(&disk);
        if (one_in(2)) {
            kill_gateway();
            hf_broker_start(site.gateway);
        }
        hf_sleep_ms(hf_random_between(&seed, 0, 300));
        hf_disk_unfill(&disk);
    }
    end_round();
}
END_TEST

static int rounds(const char *name, unsigned most)
{
    return (int)((setting(name) + most - 1) / most);
}

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("torture");

    tcase_add_loop_test(hf_site_case(suite, "kills"), kills_lose_nothing, 0,
                        rounds("KILLS", KILLS_A_ROUND));
    tcase_add_loop_test(hf_site_case(suite, "cuts"), power_cuts_lose_nothing, 0,
                        rounds("CUTS", CUTS_A_ROUND));
    tcase_add_loop_test(hf_site_case(suite, "fills"), full_disks_lose_nothing, 0,
                        rounds("FILLS", FILLS_A_ROUND));
    return suite;
}
