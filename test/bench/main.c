/* Runs the benchmarks, and prints a Markdown table for each. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/bench.h"
#include "bench/machine.h"
#include "bench/rounds.h"
#include "bench/table.h"
#include "holdfast/buffer.h"
#include "support/guard.h"
#include "support/setup.h"

static const struct benchmark {
    const char *name;
    const char *title;
    void (*run)(void);
    bool on_request; /* Too long for the default run. */
} benchmarks[] = {
    {"intake", "Intake, in readings a second", hf_bench_intake, false},
    {"backlog", "A backlog of 2 million readings", hf_bench_backlog, false},
    {"backlog-large", "A backlog of 20 million readings", hf_bench_backlog_large, true},
    {"replay", "Replay at 2 Mbit/s with a 600 ms round trip", hf_bench_replay, false},
    {"pack", "Packing", hf_bench_pack, false},
    {"wear", "Flash wear, in bytes written to the device a reading", hf_bench_wear, false},
    {"ncd", "The NCD shim", hf_bench_ncd, false},
    {"http", "A backlog over HTTP, in rows a second", hf_bench_http, false},
    {"rules", "Rules and gates", hf_bench_rules, false},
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

int main(int argc, char **argv)
{
    bool chosen[HF_COUNT(benchmarks)];
    char *end;

    if (argc != 3)
        hf_die("usage: make bench [ONLY=name,name] [ROUNDS=3] [BENCH_DIR=/var/tmp]");

    const unsigned long rounds = strtoul(argv[1], &end, 10);
    if (*end != '\0' || rounds < 1 || rounds > HF_MAX_ROUNDS)
        hf_die("ROUNDS must be from 1 to %d", HF_MAX_ROUNDS);
    for (size_t i = 0; i < HF_COUNT(benchmarks); i++)
        chosen[i] = argv[2][0] == '\0' && !benchmarks[i].on_request;
    for (const char *name = strtok(argv[2], ", "); name != NULL; name = strtok(NULL, ", "))
        chosen[find(name)] = true;

    hf_guard();
    setvbuf(stdout, NULL, _IOLBF, 0);
    hf_rounds_set(rounds);
    hf_machine_describe();
    for (size_t i = 0; i < HF_COUNT(benchmarks); i++) {
        if (chosen[i]) {
            hf_table_begin(benchmarks[i].title, benchmarks[i].name);
            benchmarks[i].run();
        }
    }
    return EXIT_SUCCESS;
}
