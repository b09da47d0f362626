/* How fast a gateway acknowledges readings while its upstream is away. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "bench/bench.h"
#include "bench/load.h"
#include "bench/rounds.h"
#include "bench/sides.h"
#include "support/scratch.h"
#include "support/setup.h"

struct intake {
    uint64_t count;
    const char *settings; /* For Holdfast. */
};

static double holdfast(const void *context)
{
    const struct intake *intake = context;
    struct hf_broker *gateway = hf_side_holdfast(HF_NO_UPSTREAM, intake->settings, "");
    const double rate = hf_load_rate(gateway->port, intake->count);

    hf_side_expect_queued(gateway, intake->count);
    hf_side_free(gateway);
    return rate;
}

static double saving_bridge(const void *context)
{
    const struct intake *intake = context;
    struct hf_broker *gateway =
        hf_side_bridge(HF_NO_UPSTREAM, "autosave_on_changes true\nautosave_interval 1");
    const double rate = hf_load_rate(gateway->port, intake->count);

    hf_side_free(gateway);
    return rate;
}

static double no_plugin(const void *context)
{
    const struct intake *intake = context;
    struct hf_broker *broker = hf_broker_new();

    hf_broker_start(broker);

    const double rate = hf_load_rate(broker->port, intake->count);
    hf_side_free(broker);
    return rate;
}

static double sync_loop(const void *context)
{
    const struct intake *intake = context;
    const char *path = hf_path(hf_scratch_dir("loop"), "log");
    const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    struct hf_buffer packet = {0};

    hf_load_packet(&packet, 0);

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
    hf_compare((struct hf_row){.measure = "Default settings, 20,000 readings",
                               .peer_name = "bare append and `fdatasync`",
                               .least_ratio = 0.8},
               holdfast, sync_loop, &(struct intake){20000, ""});
    /* The bridge rewrites its whole queue at each save, so a longer run would only flatter us. */
    hf_compare((struct hf_row){.measure = "Default settings, 5,000 readings",
                               .peer_name = HF_BRIDGE_NAME " saving on every change",
                               .least_ratio = 10},
               holdfast, saving_bridge, &(struct intake){5000, ""});
    hf_compare((struct hf_row){.measure = "`journal_sync 100ms`, 200,000 readings",
                               .peer_name = "Mosquitto with no plugin",
                               .least_ratio = 0.5},
               holdfast, no_plugin, &(struct intake){200000, "journal_sync 100ms"});
}
