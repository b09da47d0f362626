/* A journal at its cap, a disk at its floor, and a disk that is really full. */
#include <sys/statvfs.h>

#include "support/scratch.h"
#include "support/site.h"

#define MIB ((uint64_t)1 << 20)
#define NOISE 8000
#define CAP (8 * MIB)
#define CAPPED "journal_max_size 8MiB"
#define UNPACED "replay_rate unlimited"

static struct hf_publisher_tally published(void)
{
    return hf_publisher_tally(site.publisher);
}

static bool is_within_cap(void)
{
    ck_assert_uint_le(hf_dir_size(site.gateway->journal_dir), CAP);
    return true;
}

static uint64_t free_space(const struct hf_disk *disk)
{
    struct statvfs figures;

    ck_assert_int_eq(statvfs(disk->dir, &figures), 0);
    return (uint64_t)figures.f_bavail * figures.f_frsize;
}

static void publish_until_refused(void)
{
    const uint64_t before = hf_site_report().refused;

    hf_publisher_send(site.publisher, HF_ENDLESS);
    hf_await(hf_site_report().refused >= before + 3);
    hf_publisher_halt(site.publisher);
}

/* The publisher still holds what was refused, and it must get in with no restart. */
static void assert_resumes(void)
{
    hf_site_publish(50);
    hf_assert_all_arrive();
    ck_assert_uint_eq(hf_site_arrivals().distinct, published().sent);
    hf_await(!hf_site_report().full);
}

static const bool old_publishers[] = {false, true};

START_TEST(at_the_cap_it_refuses_then_drains_and_resumes)
{
    hf_site_start((struct hf_site_plan){
        .journal = CAPPED,
        .connection = UNPACED,
        .link = HF_RELAY_CUT,
        .publisher = {.client = {.v311 = old_publishers[_i]}, .noise = NOISE}});
    hf_publisher_send(site.publisher, HF_ENDLESS);
    hf_await(is_within_cap() && published().connections > 3);
    hf_await(hf_site_report().full);
    publish_until_refused();
    ck_assert_uint_ge(published().acknowledged * NOISE, CAP / 3);
    hf_assert_logged("full");

    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(is_within_cap() && hf_site_missing() == 0);
    assert_resumes();
}
END_TEST

START_TEST(a_full_journal_leaves_local_traffic_alone)
{
    hf_site_start((struct hf_site_plan){.journal = "journal_min_free 900000G"});

    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "#");
    const struct hf_client_options client = {.port = site.gateway->port};
    struct hf_publication reading = {.topic = "sensor_data/a", .payload = hf_bytes_of("21.5")};

    for (reading.qos = 2; reading.qos > 0; reading.qos--)
        ck_assert_int_eq(hf_publish_once(client, reading), HF_UNANSWERED);
    hf_publish_once(client, reading);
    hf_await(hf_subscriber_sees(local, "sensor_data/a", "21.5"));
    hf_site_say("lamp", "on");
    hf_await(hf_subscriber_sees(local, "lamp", "on"));
    ck_assert_uint_eq(hf_subscriber_tally(local).total, 2);
    ck_assert_uint_eq(hf_site_report().refused, 3);
    ck_assert_uint_eq(hf_site_report().accepted, 0);
}
END_TEST

START_TEST(drop_oldest_keeps_the_newest_and_counts_the_rest)
{
    const uint64_t count = 3 * CAP / NOISE;

    hf_site_start((struct hf_site_plan){.journal = CAPPED "\njournal_full drop_oldest",
                                        .connection = UNPACED,
                                        .link = HF_RELAY_CUT,
                                        .publisher = {.noise = NOISE}});
    hf_publisher_send(site.publisher, count);
    hf_await(is_within_cap() && published().acknowledged == count);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_report().queued == 0);

    const struct hf_report report = hf_site_report();
    ck_assert_uint_gt(report.dropped, 0);
    ck_assert_uint_ge(report.delivered * NOISE, CAP / 4);
    ck_assert_uint_eq(report.accepted, count);
    hf_await(hf_site_arrivals().distinct == report.delivered);
    for (uint64_t number = 0; number < count; number++)
        ck_assert_uint_eq(hf_subscriber_times(site.consumer, number), number >= report.dropped);
}
END_TEST

START_TEST(a_healthy_link_passes_many_times_the_cap)
{
    hf_site_start((struct hf_site_plan){.journal = CAPPED, .publisher = {.noise = NOISE}});
    hf_publisher_send(site.publisher, 4 * CAP / NOISE);
    hf_await(is_within_cap() && published().acknowledged == 4 * CAP / NOISE);
    hf_assert_all_arrive();
}
END_TEST

START_TEST(at_the_floor_it_refuses_then_drains_and_resumes)
{
    struct hf_disk disk;

    if (!hf_disk_make(&disk, HF_DISK_TMPFS, 64 * MIB))
        return;
    hf_site_start((struct hf_site_plan){.journal = "journal_min_free 40MiB",
                                        .connection = UNPACED,
                                        .disk = &disk,
                                        .link = HF_RELAY_CUT,
                                        .publisher = {.noise = NOISE}});
    publish_until_refused();
    ck_assert_uint_ge(published().acknowledged * NOISE, 8 * MIB);
    ck_assert_uint_ge(free_space(&disk), 36 * MIB);

    hf_relay_set(site.link, HF_RELAY_OPEN);
    assert_resumes();
}
END_TEST

static const enum hf_disk_kind disk_kinds[] = {HF_DISK_TMPFS, HF_DISK_EXT4};

/* With no floor, the first that the journal knows of it is a failed write. */
static bool start_with_a_backlog(struct hf_disk *disk, enum hf_disk_kind kind)
{
    if (!hf_disk_make(disk, kind, 48 * MIB))
        return false;
    hf_site_start((struct hf_site_plan){.journal = "journal_min_free 0",
                                        .connection = UNPACED,
                                        .disk = disk,
                                        .link = HF_RELAY_CUT,
                                        .publisher = {.noise = NOISE}});
    hf_site_publish(100);
    return true;
}

static void assert_drains_while_full(const struct hf_disk *disk)
{
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_missing() == 0);
    hf_disk_unfill(disk);
    assert_resumes();
}

START_TEST(a_disk_that_another_program_fills_still_drains)
{
    struct hf_disk disk;

    if (!start_with_a_backlog(&disk, disk_kinds[_i]))
        return;
    hf_disk_fill(&disk);
    publish_until_refused();
    hf_site_say("lamp", "on");

    assert_drains_while_full(&disk);
}
END_TEST

START_TEST(it_resumes_when_room_returns_with_the_link_still_down)
{
    struct hf_disk disk;

    if (!start_with_a_backlog(&disk, disk_kinds[_i]))
        return;
    for (int round = 0; round < 2; round++) {
        hf_disk_fill(&disk);
        publish_until_refused();
        hf_disk_unfill(&disk);
        hf_site_publish(20);
    }
    hf_broker_kill(site.gateway);
    hf_broker_start(site.gateway);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    assert_resumes();
}
END_TEST

START_TEST(a_disk_that_the_journal_fills_drains_and_resumes)
{
    struct hf_disk disk;

    if (!start_with_a_backlog(&disk, disk_kinds[_i]))
        return;
    publish_until_refused();
    hf_relay_set(site.link, HF_RELAY_OPEN);
    assert_resumes();
}
END_TEST

START_TEST(it_starts_and_drains_on_a_full_disk)
{
    struct hf_disk disk;

    if (!start_with_a_backlog(&disk, disk_kinds[_i]))
        return;
    /* The second start finds that what the first one freed has been taken too. */
    for (int round = 0; round < 2; round++) {
        hf_broker_kill(site.gateway);
        hf_disk_fill(&disk);
        hf_broker_start(site.gateway);
        hf_site_say("lamp", "on");
    }
    assert_drains_while_full(&disk);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("full");
    TCase *limits = hf_site_case(suite, "limits");
    TCase *disks = hf_site_case(suite, "full disks");

    hf_add_table_test(limits, at_the_cap_it_refuses_then_drains_and_resumes, old_publishers);
    tcase_add_test(limits, a_full_journal_leaves_local_traffic_alone);
    tcase_add_test(limits, drop_oldest_keeps_the_newest_and_counts_the_rest);
    tcase_add_test(limits, a_healthy_link_passes_many_times_the_cap);
    tcase_add_test(disks, at_the_floor_it_refuses_then_drains_and_resumes);
    hf_add_table_test(disks, a_disk_that_another_program_fills_still_drains, disk_kinds);
    hf_add_table_test(disks, it_resumes_when_room_returns_with_the_link_still_down, disk_kinds);
    hf_add_table_test(disks, a_disk_that_the_journal_fills_drains_and_resumes, disk_kinds);
    hf_add_table_test(disks, it_starts_and_drains_on_a_full_disk, disk_kinds);
    return suite;
}
