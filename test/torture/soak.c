/* A hundred times the size cap through a healthy link, in messages that do not compress. */
#include <inttypes.h>
#include <stdio.h>

#include "support/harm.h"
#include "support/site.h"

#define CAP (8 << 20)
#define NOISE 2048
#define PASSES 100
#define PASSES_A_ROW 10
/* Far less than the cap, so that the publisher is never refused. */
#define BURST 256
#define MEMORY_SLACK_KIB 4096
#define DESCRIPTOR_SLACK 8
#define LONGEST_S 3600

struct peaks {
    uint64_t memory_kib;
    uint64_t disk;
    uint64_t descriptors;
};

static void pass_the_cap_once(struct peaks *peaks)
{
    char descriptors[32];

    for (unsigned sent = 0; sent < CAP / NOISE; sent += BURST) {
        const uint64_t before = hf_publisher_tally(site.publisher).acknowledged;
        hf_site_publish(BURST);
        hf_await(hf_site_arrivals().distinct >= before);
    }
    snprintf(descriptors, sizeof descriptors, "/proc/%d/fd", (int)site.gateway->process.pid);

    const uint64_t disk = hf_site_report().journal_bytes;
    const uint64_t open = hf_count_files(descriptors, "*");
    peaks->memory_kib = hf_process_memory_kib(&site.gateway->process, "VmHWM");
    peaks->disk = HF_MAX(peaks->disk, disk);
    peaks->descriptors = HF_MAX(peaks->descriptors, open);
}

START_TEST(memory_disk_and_descriptors_stay_flat)
{
    struct peaks early = {0};

    hf_site_start((struct hf_site_plan){.journal = "journal_max_size 8MiB\njournal_sync 100ms",
                                        .connection = "replay_rate unlimited",
                                        .publisher.noise = NOISE});
    hf_subscriber_free(site.consumer);
    site.consumer = hf_subscriber_new((struct hf_subscriber_options){
        {.port = site.upstream->port, .session = "consumer"}, "#", .count_only = true});

    puts("times the cap   memory KiB   disk KiB   descriptors");
    for (int passes = 0; passes < PASSES;) {
        struct peaks peaks = {0};
        for (int i = 0; i < PASSES_A_ROW; i++, passes++)
            pass_the_cap_once(&peaks);
        printf("%13d %12" PRIu64 " %10" PRIu64 " %13" PRIu64 "\n", passes, peaks.memory_kib,
               peaks.disk >> 10, peaks.descriptors);
        fflush(stdout);
        if (passes <= 2 * PASSES_A_ROW)
            early = peaks;
        ck_assert_uint_le(peaks.disk, CAP);
        ck_assert_uint_le(peaks.memory_kib, early.memory_kib + MEMORY_SLACK_KIB);
        ck_assert_uint_le(peaks.descriptors, early.descriptors + DESCRIPTOR_SLACK);
    }
    hf_assert_all_arrive();
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("soak");
    TCase *soak = hf_site_case(suite, "soak");

    tcase_set_timeout(soak, LONGEST_S);
    tcase_add_test(soak, memory_disk_and_descriptors_stay_flat);
    return suite;
}
