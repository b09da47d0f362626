/* How fast a gateway acknowledges readings while its upstream is away. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/bench.h"
#include "bench/load.h"
#include "bench/rounds.h"
#include "bench/sides.h"
#include "support/port.h"
#include "support/readings.h"
#include "support/scratch.h"
#include "support/setup.h"

#define UNSYNCED "journal_sync 100ms"
#define SYNC_LOOP "bare append and `fdatasync`"
#define NO_PLUGIN "Mosquitto with no plugin"
#define BIG ((size_t)64 * 1024)
#define LARGEST ((size_t)1024 * 1024)

struct intake {
    uint64_t count;
    const char *settings; /* For Holdfast. */
    void (*put)(struct hf_buffer *out, uint64_t number);
    unsigned more_publishers;
    unsigned more_connections;
};

static void put_tiny(struct hf_buffer *out, uint64_t number)
{
    char payload[24];

    snprintf(payload, sizeof payload, "{\"value\":%u}", 100000 + (unsigned)(number * 7919 % 9973));
    hf_load_message(out, number, "sensor_data/tiny", payload);
}

/* A batch of readings, cut off at this size. */
static void put_batch(struct hf_buffer *out, uint64_t number, size_t size)
{
    static struct hf_buffer readings;
    struct hf_sample_reading reading;

    for (uint64_t i = 0; readings.size < 4 * LARGEST; i++) {
        hf_sample_reading(1, i, &reading);
        hf_buffer_printf(&readings, "%s\n", reading.payload);
    }

    char *payload = hf_must_copy(readings.data + number * (size + 1) % (3 * LARGEST), size);
    hf_load_message(out, number, "sensor_data/batch", payload);
    free(payload);
}

static void put_big(struct hf_buffer *out, uint64_t number)
{
    put_batch(out, number, BIG);
}

static void put_huge(struct hf_buffer *out, uint64_t number)
{
    put_batch(out, number, LARGEST);
}

static double offer(const struct hf_broker *broker, const struct intake *intake)
{
    return hf_load_rate(broker->port, intake->count, 1 + intake->more_publishers, intake->put);
}

static double holdfast(const void *context)
{
    const struct intake *intake = context;
    struct hf_buffer more = {0};

    hf_buffer_printf(&more, "\n");
    for (unsigned i = 0; i < intake->more_connections; i++)
        hf_buffer_printf(&more, "connection c%u\naddress 127.0.0.1:%u\ntopic sensor_data/# out 1\n",
                         i, hf_port_reserve());

    struct hf_broker *gateway =
        hf_side_holdfast(HF_NO_UPSTREAM, intake->settings, (const char *)more.data);
    const double rate = offer(gateway, intake);

    hf_buffer_free(&more);
    hf_side_expect_queued(gateway, intake->count);
    hf_side_free(gateway);
    return rate;
}

static double saving_bridge(const void *context)
{
    const struct intake *intake = context;
    struct hf_broker *gateway =
        hf_side_bridge(HF_NO_UPSTREAM, "autosave_on_changes true\nautosave_interval 1");
    const double rate = offer(gateway, intake);

    hf_side_free(gateway);
    return rate;
}

static double no_plugin(const void *context)
{
    const struct intake *intake = context;
    struct hf_broker *broker = hf_broker_new();

    hf_broker_start(broker);

    const double rate = offer(broker, intake);
    hf_side_free(broker);
    return rate;
}

static double sync_loop(const void *context)
{
    const struct intake *intake = context;
    const char *path = hf_path(hf_scratch_dir("loop"), "log");
    const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    struct hf_buffer packet = {0};

    intake->put(&packet, 0);

    const double began = hf_seconds();
    for (uint64_t i = 0; i < intake->count; i++) {
        if (write(fd, packet.data, packet.size) < 0 || fdatasync(fd) != 0)
            hf_die("cannot write %s: %s", path, strerror(errno));
    }

    const double rate = (double)intake->count / (hf_seconds() - began);
    hf_buffer_free(&packet);
    close(fd);
    unlink(path);
    return rate;
}

void hf_bench_intake(void)
{
    hf_compare((struct hf_row){"Default settings", .peer_name = SYNC_LOOP, .least_ratio = 1.1},
               holdfast, sync_loop, &(struct intake){10000, "", .put = hf_load_packet});
    /* The bridge rewrites its whole queue at each save, so a longer run would only flatter us. */
    hf_compare((struct hf_row){"Default settings, the first 5,000",
                               .peer_name = HF_BRIDGE_NAME " saving on every change",
                               .least_ratio = 10},
               holdfast, saving_bridge, &(struct intake){5000, "", .put = hf_load_packet});
    hf_compare((struct hf_row){"`" UNSYNCED "`", .peer_name = NO_PLUGIN, .least_ratio = 0.5},
               holdfast, no_plugin, &(struct intake){100000, UNSYNCED, .put = hf_load_packet});
    hf_compare((struct hf_row){"`" UNSYNCED "` and `watch false`", .peer_name = NO_PLUGIN,
                               .least_ratio = 0.7},
               holdfast, no_plugin,
               &(struct intake){100000, UNSYNCED "\nwatch false", .put = hf_load_packet});
}

/* Each count is about half a second's worth. */
static const struct {
    const char *measure;
    struct intake synced;
    uint64_t unsynced_count;
} loads[] = {
    {"500 publishers", {3000, "", hf_load_packet, .more_publishers = 499}, 25000},
    {"8 connections", {3000, "", hf_load_packet, .more_connections = 7}, 15000},
    {"16 bytes", {3000, "", .put = put_tiny}, 30000},
    {"64 KiB", {800, "", .put = put_big}, 1000},
    {"1 MiB", {60, "", .put = put_huge}, 60},
};

void hf_bench_loads(void)
{
    char measure[64];

    for (size_t i = 0; i < HF_COUNT(loads); i++) {
        struct intake intake = loads[i].synced;

        snprintf(measure, sizeof measure, "%s, default settings", loads[i].measure);
        hf_compare((struct hf_row){measure, .peer_name = SYNC_LOOP}, holdfast, sync_loop, &intake);
        intake.count = loads[i].unsynced_count;
        intake.settings = UNSYNCED;
        snprintf(measure, sizeof measure, "%s, `" UNSYNCED "`", loads[i].measure);
        hf_compare((struct hf_row){measure, .peer_name = NO_PLUGIN}, holdfast, no_plugin, &intake);
    }
}
