/* What a long outage costs: memory, disk, the time to start again, and speed. */
#include <signal.h>

#include "bench/bench.h"
#include "bench/load.h"
#include "bench/rounds.h"
#include "bench/sides.h"
#include "bench/sink.h"
#include "support/port.h"
#include "support/scratch.h"

#define BACKLOG UINT64_C(2000000)
#define SLOWEST_PER_S 5000
/* What counts as the same. */
#define TOLERANCE 0.1

enum cost {
    MEMORY_MIB,
    DISK_BYTES, /* A reading. */
    START_S,
    HEALING_START_S,
    INTAKE_PER_S,
    REPLAY_PER_S,
    COST_COUNT
};

static void note_memory(const struct hf_broker *gateway, double *costs)
{
    const double mib = (double)hf_process_memory_kib(&gateway->process, "VmHWM") / 1024;

    costs[MEMORY_MIB] = HF_MAX(costs[MEMORY_MIB], mib);
}

static double time_start(struct hf_broker *gateway)
{
    const double began = hf_seconds();

    hf_broker_start(gateway);
    return hf_seconds() - began;
}

static void fill_and_restart(struct hf_broker *gateway, uint64_t count, int stop_signal,
                             double *costs)
{
    costs[INTAKE_PER_S] = hf_load_fill(gateway->port, count);
    note_memory(gateway, costs);
    hf_process_end(&gateway->process, stop_signal);
    costs[DISK_BYTES] = (double)hf_dir_size(gateway->dir) / (double)count;

    costs[START_S] = time_start(gateway);
    note_memory(gateway, costs);
}

static void damage_and_restart(struct hf_broker *gateway, double *costs)
{
    hf_process_end(&gateway->process, SIGKILL);
    hf_must_run(HF_ARGS("rm", hf_path(gateway->journal_dir, "CURRENT")));
    costs[HEALING_START_S] = time_start(gateway);
    note_memory(gateway, costs);
}

static void holdfast(const void *context, double *costs)
{
    const uint64_t count = *(const uint64_t *)context;
    const uint16_t upstream = hf_port_reserve();
    struct hf_broker *gateway =
        hf_side_holdfast(upstream, "journal_sync 100ms", "replay_rate unlimited");

    fill_and_restart(gateway, count, SIGKILL, costs);
    damage_and_restart(gateway, costs);
    hf_side_expect_queued(gateway, count);
    costs[REPLAY_PER_S] = hf_sink_drain(upstream, count);
    note_memory(gateway, costs);
    hf_side_free(gateway);
}

static void bridge(const void *context, double *costs)
{
    struct hf_broker *gateway = hf_side_bridge(HF_NO_UPSTREAM, "");

    /* Killed, it would come back with nothing. */
    fill_and_restart(gateway, *(const uint64_t *)context, SIGTERM, costs);
    hf_side_free(gateway);
}

static void measure(hf_survey *side, uint64_t count, struct hf_figure *costs)
{
    hf_survey_once(side, &count, (unsigned)(count / SLOWEST_PER_S) + 10, costs, COST_COUNT);
}

static void print_sizes(const struct hf_figure *ours, const char *name,
                        const struct hf_figure *peer)
{
    hf_table_row((struct hf_row){"Peak memory of the broker", "MiB", ours[MEMORY_MIB], name,
                                 peer[MEMORY_MIB], .most = 48});
    hf_table_row((struct hf_row){"Disk a reading", "bytes", ours[DISK_BYTES], name,
                                 peer[DISK_BYTES], .most = 45});
    hf_table_row((struct hf_row){"Start, until listening", "s", ours[START_S], name, peer[START_S],
                                 .most = 1});
    hf_table_row(
        (struct hf_row){"Start with a journal to rebuild", "s", .holdfast = ours[HEALING_START_S]});
}

static void print_growth(const struct hf_figure *ours, const struct hf_figure *tenth)
{
    static const char name[] = "with a tenth of the backlog";

    hf_table_row((struct hf_row){"Memory does not grow", "MiB", ours[MEMORY_MIB], name,
                                 tenth[MEMORY_MIB], .most_ratio = 1 + TOLERANCE});
    hf_table_row((struct hf_row){"Intake does not slow, readings a second", NULL,
                                 ours[INTAKE_PER_S], name, tenth[INTAKE_PER_S],
                                 .least_ratio = 1 - TOLERANCE});
    hf_table_row((struct hf_row){"Replay does not slow, readings a second", NULL,
                                 ours[REPLAY_PER_S], name, tenth[REPLAY_PER_S],
                                 .least_ratio = 1 - TOLERANCE});
}

void hf_bench_backlog(void)
{
    struct hf_figure ours[COST_COUNT];
    struct hf_figure other[COST_COUNT];

    measure(bridge, BACKLOG, other);
    measure(holdfast, BACKLOG, ours);
    print_sizes(ours, HF_BRIDGE_NAME, other);
    measure(holdfast, BACKLOG / 10, other);
    print_growth(ours, other);
}

/* The built-in bridge would need 12 GiB of memory. */
void hf_bench_backlog_large(void)
{
    struct hf_figure ours[COST_COUNT];
    struct hf_figure tenth[COST_COUNT];

    measure(holdfast, BACKLOG, tenth);
    measure(holdfast, 10 * BACKLOG, ours);
    print_sizes(ours, "Holdfast at 2 million", tenth);
    print_growth(ours, tenth);
}
