/* Bytes that reach the device for each reading, by the counters of a loop device that holds ext4
 * with its default options. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "bench/bench.h"
#include "bench/load.h"
#include "bench/table.h"
#include "support/broker.h"
#include "support/publisher.h"
#include "support/scratch.h"
#include "support/setup.h"

#define SECTOR 512
#define SECTORS_WRITTEN_FIELD 7

static const struct load {
    const char *measure;
    const char *sync;
    uint64_t count;
    unsigned rate; /* With a healthy link; or 0 for as fast as it goes, with none. */
    double most;
} loads[] = {
    {"Default settings, full speed, link down", "always", 10000, 0, 6144},
    {"Default settings, 10 a second, link up", "always", 100, 10, 0},
    {"`journal_sync 100ms`, full speed, link down", "100ms", 100000, 0, 0},
    {"`journal_sync 100ms`, 100 a second, link up", "100ms", 1000, 100, 0},
};

static double bytes_written(const char *dir)
{
    struct stat about;
    char line[256] = "";
    char *field = line;
    double sectors = 0;

    hf_must_run(HF_ARGS("sync", "-f", dir));
    if (stat(dir, &about) != 0)
        hf_die("cannot find %s", dir);
    snprintf(line, sizeof line, "/sys/dev/block/%u:%u/stat", major(about.st_dev),
             minor(about.st_dev));
    FILE *file = fopen(line, "re");
    if (file == NULL || fgets(line, sizeof line, file) == NULL)
        hf_die("cannot read the counters of the loop device");
    fclose(file);
    for (int i = 0; i < SECTORS_WRITTEN_FIELD; i++)
        sectors = strtod(field, &field);
    return sectors * SECTOR;
}

static void publish_paced(uint16_t port, const struct load *load)
{
    struct hf_publisher *publisher = hf_publisher_new(
        (struct hf_publisher_options){.client.port = port, .rate = load->rate, .bare = true});

    hf_publisher_send(publisher, load->count);
    if (!hf_publisher_wait(publisher))
        hf_die("the gateway does not acknowledge");
    hf_publisher_free(publisher);
}

static double bytes_a_reading(const char *dir, const struct load *load)
{
    struct hf_broker *upstream = hf_broker_new();
    struct hf_broker *gateway = hf_broker_new();

    if (load->rate > 0)
        hf_broker_start(upstream);
    gateway->journal_dir = hf_path(dir, "journal");
    hf_broker_holdfast(gateway,
                       "journal_sync %s\nconnection c\naddress 127.0.0.1:%u\n"
                       "topic sensor_data/# out 1",
                       load->sync, upstream->port);
    hf_broker_start(gateway);

    const double before = bytes_written(dir);
    if (load->rate > 0)
        publish_paced(gateway->port, load);
    else
        hf_load_fill(gateway->port, load->count);
    hf_broker_stop(gateway);

    const double bytes = bytes_written(dir) - before;
    hf_remove_dir(gateway->journal_dir);
    hf_broker_free(gateway);
    hf_broker_free(upstream);
    return bytes / (double)load->count;
}

void hf_bench_wear(void)
{
    const char *image = hf_path(hf_scratch_dir("image"), "ext4");
    const char *dir = hf_scratch_dir("disk");

    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0) {
        puts("Skipped, as it needs root to mount a disk.");
        return;
    }
    hf_must_run(HF_ARGS("truncate", "-s", "512M", image));
    hf_must_run(HF_ARGS("mkfs.ext4", "-q", "-b", "4096", "-E", "lazy_itable_init=0", image));
    hf_must_run(HF_ARGS("mount", "-o", "loop", image, dir));
    for (size_t i = 0; i < HF_COUNT(loads); i++)
        hf_table_row((struct hf_row){.measure = loads[i].measure,
                                     .unit = "B",
                                     .holdfast.value = bytes_a_reading(dir, &loads[i]),
                                     .most = loads[i].most});
    umount(dir);
}
