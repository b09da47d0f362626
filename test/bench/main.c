/* Runs the benchmarks, and prints a Markdown table for each. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/bench.h"
#include "bench/machine.h"
#include "bench/page.h"
#include "bench/rounds.h"
#include "bench/table.h"
#include "holdfast/buffer.h"
#include "support/guard.h"
#include "support/setup.h"

/* Only a table that hangs outlasts these. */
#define LIMIT_S_A_ROUND 300
#define LARGE_LIMIT_S 7200

static const struct benchmark {
    const char *name;
    const char *title;
    void (*run)(void);
    bool on_request; /* Too long for the default run. */
} benchmarks[] = {
    {"intake", "Intake, in readings a second", hf_bench_intake, false},
    {"loads", "Intake of other loads, in messages a second", hf_bench_loads, false},
    {"loopback", "Replay, latency and idling over loopback", hf_bench_loopback, false},
    {"backlog", "A backlog of 2 million readings", hf_bench_backlog, false},
    {"backlog-large", "A backlog of 20 million readings", hf_bench_backlog_large, true},
    {"commands", "Commands, with 100,000 readings", hf_bench_commands, false},
    {"replay", "Replay at 2 Mbit/s with a 600 ms round trip", hf_bench_replay, false},
    {"pack", "Packing", hf_bench_pack, false},
    {"wear", "Flash wear, in bytes written to the device a reading", hf_bench_wear, false},
    {"ncd", "The NCD shim", hf_bench_ncd, false},
    {"http", "A backlog over HTTP, in rows a second", hf_bench_http, false},
    {"rules", "Rules and gates", hf_bench_rules, false},
    {"gates", "What a gate saves", hf_bench_gates, true},
    {"sparkplug", "Sparkplug replay over loopback", hf_bench_sparkplug, false},
};

static size_t find(const char *name)
{
    struct hf_buffer known = {0};

    for (size_t i = 0; i < HF_COUNT(benchmarks); i++) {
        if (strcmp(benchmarks[i].name, name) == 0) {
            hf_buffer_free(&known);
            return i;
        }
        hf_buffer_printf(&known, " %s", benchmarks[i].name);
    }
    hf_die("there is no benchmark \"%s\"; choose from:%s", name, (const char *)known.data);
}

static void run(const struct benchmark *benchmark, unsigned rounds, struct hf_buffer *tables)
{
    const double began = hf_seconds();

    hf_table_run(benchmark->title, benchmark->name, benchmark->run,
                 benchmark->on_request ? LARGE_LIMIT_S : HF_MAX(rounds, 3) * LIMIT_S_A_ROUND,
                 tables);
    fprintf(stderr, "(%s took %.0f s)\n\n", benchmark->name, hf_seconds() - began);
}

int main(int argc, char **argv)
{
    bool chosen[HF_COUNT(benchmarks)];
    struct hf_buffer tables = {0};
    char *end;

    if (argc != 4)
        hf_die("usage: make bench [ONLY=name,name] [ROUNDS=3] [BENCH_DIR=/var/tmp]");

    const unsigned long rounds = strtoul(argv[1], &end, 10);
    if (*end != '\0' || rounds < 1 || rounds > HF_MAX_ROUNDS)
        hf_die("ROUNDS must be from 1 to %d", HF_MAX_ROUNDS);

    const bool all = argv[2][0] == '\0';
    const bool for_docs = strcmp(argv[3], "bench-docs") == 0;
    for (size_t i = 0; i < HF_COUNT(benchmarks); i++)
        chosen[i] = all && !benchmarks[i].on_request;
    for (const char *name = strtok(argv[2], ", "); name != NULL; name = strtok(NULL, ", "))
        chosen[find(name)] = true;

    hf_guard();
    setvbuf(stdout, NULL, _IOLBF, 0);
    hf_rounds_set(rounds);

    char *machine = hf_machine_describe();
    const bool same_machine = for_docs && hf_page_is_from(machine);
    if (for_docs && !all && !same_machine)
        hf_die("the other tables are from another machine or version; leave out ONLY");
    printf("%s\n", machine);
    for (size_t i = 0; i < HF_COUNT(benchmarks); i++) {
        if (chosen[i])
            run(&benchmarks[i], (unsigned)rounds, &tables);
        else if (same_machine)
            hf_page_copy_table(benchmarks[i].name, &tables);
    }
    if (tables.data == NULL)
        hf_die("ONLY names no benchmark");
    if (for_docs)
        hf_page_write(machine, (const char *)tables.data);

    const bool failed = strstr((const char *)tables.data, HF_TABLE_FAILED) != NULL;
    hf_buffer_free(&tables);
    free(machine);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
