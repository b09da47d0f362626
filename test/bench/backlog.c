/* What a long outage costs: memory, disk, and the time to start again. */
#include <signal.h>

#include "bench/bench.h"
#include "bench/load.h"
#include "bench/rounds.h"
#include "bench/sides.h"
#include "support/scratch.h"

#define BACKLOG UINT64_C(2000000)

struct cost {
    struct hf_figure memory_mib;
    struct hf_figure disk_bytes; /* A reading. */
    struct hf_figure start_s;
};

static double peak_mib(const struct hf_broker *gateway)
{
    return (double)hf_process_memory_kib(&gateway->process, "VmHWM") / 1024;
}

static struct cost fill_and_restart(struct hf_broker *gateway, uint64_t count, int stop_signal)
{
    struct cost cost = {0};

    hf_load_fill(gateway->port, count);

    const double filling_mib = peak_mib(gateway);
    hf_process_end(&gateway->process, stop_signal);
    cost.disk_bytes.value = (double)hf_dir_size(gateway->dir) / (double)count;

    const double began = hf_seconds();
    hf_broker_start(gateway);
    cost.start_s.value = hf_seconds() - began;

    const double starting_mib = peak_mib(gateway);
    cost.memory_mib.value = HF_MAX(filling_mib, starting_mib);
    return cost;
}

static struct cost holdfast_cost(uint64_t count)
{
    struct hf_broker *gateway = hf_side_holdfast(HF_NO_UPSTREAM, "journal_sync 100ms", "");
    const struct cost cost = fill_and_restart(gateway, count, SIGKILL);

    hf_side_expect_queued(gateway, count);
    hf_side_free(gateway);
    return cost;
}

static void print(struct cost ours, const char *peer_name, struct cost peer)
{
    hf_table_row((struct hf_row){"Peak memory of the broker", "MiB", ours.memory_mib, peer_name,
                                 peer.memory_mib, .most = 48});
    hf_table_row((struct hf_row){"Disk a reading", "bytes", ours.disk_bytes, peer_name,
                                 peer.disk_bytes, .most = 45});
    hf_table_row((struct hf_row){"Start, until listening", "s", ours.start_s, peer_name,
                                 peer.start_s, .most = 1});
}

void hf_bench_backlog(void)
{
    const struct cost ours = holdfast_cost(BACKLOG);
    struct hf_broker *bridge = hf_side_bridge(HF_NO_UPSTREAM, "");

    /* Killed, the bridge would come back with nothing. */
    print(ours, HF_BRIDGE_NAME, fill_and_restart(bridge, BACKLOG, SIGTERM));
    hf_side_free(bridge);
}

/* The built-in bridge would need 12 GiB of memory. */
void hf_bench_backlog_large(void)
{
    const struct cost small = holdfast_cost(BACKLOG);

    print(holdfast_cost(10 * BACKLOG), "Holdfast at 2 million", small);
}
