/* What an operator waits for: the holdfast command, and the broker's start and stop. */
#include <signal.h>
#include <sys/wait.h>

#include "bench/bench.h"
#include "bench/load.h"
#include "bench/rounds.h"
#include "bench/sides.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/status.h"

#define BACKLOG UINT64_C(100000)
#define LINK_DOWN 1 /* Exit codes of `status`. */
#define BROKER_DOWN 3

enum step {
    STATUS,
    EXPORT,
    IMPORT,
    STOP,
    STATUS_STOPPED,
    START,
    STEP_COUNT
};

static const char *const steps[STEP_COUNT] = {
    [STATUS] = "`status`",
    [EXPORT] = "`export` to a file",
    [IMPORT] = "`import` of that file",
    [STOP] = "Stop",
    [STATUS_STOPPED] = "`status` with the broker stopped",
    [START] = "Start, until listening",
};

/* Sees the end at once, where hf_process_wait() only looks now and then. */
static double ms_until_end(struct hf_process *process, double began)
{
    siginfo_t info;

    waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOWAIT);
    return (hf_seconds() - began) * 1000;
}

/* connection is NULL for `status`. */
static double command_ms(const struct hf_broker *gateway, const char *verb, const char *connection,
                         int exit_code, struct hf_process_options files)
{
    const char *command = HF_COMMAND_PATH;
    const double began = hf_seconds();

    files.errors = hf_path(gateway->dir, "errors");

    struct hf_process process =
        hf_process_start(HF_ARGS(command, "-d", gateway->journal_dir, verb, connection), files);
    const double taken_ms = ms_until_end(&process, began);

    if (hf_process_wait(&process) != exit_code)
        hf_die("holdfast %s failed: %s", verb, hf_read_file(files.errors));
    return taken_ms;
}

static void time_steps(const void *context, double *ms)
{
    const uint64_t count = *(const uint64_t *)context;
    struct hf_broker *gateway = hf_side_holdfast(HF_NO_UPSTREAM, "journal_sync 100ms", "");
    const struct hf_process_options quiet = {.output = "/dev/null"};
    const char *file = hf_path(gateway->dir, "export.jsonl");

    hf_load_fill(gateway->port, count);
    ms[STATUS] = command_ms(gateway, "status", NULL, LINK_DOWN, quiet);
    ms[EXPORT] =
        command_ms(gateway, "export", "up", 0, (struct hf_process_options){.output = file});
    ms[IMPORT] = command_ms(gateway, "import", "up", 0,
                            (struct hf_process_options){.input = file, .output = quiet.output});
    hf_side_expect_queued(gateway, 2 * count);

    double began = hf_seconds();
    hf_process_signal(&gateway->process, SIGTERM);
    ms[STOP] = ms_until_end(&gateway->process, began);
    if (hf_process_wait(&gateway->process) != 0)
        hf_die("the gateway did not stop cleanly");
    ms[STATUS_STOPPED] = command_ms(gateway, "status", NULL, BROKER_DOWN, quiet);
    began = hf_seconds();
    hf_broker_start(gateway);
    ms[START] = (hf_seconds() - began) * 1000;
    hf_side_free(gateway);
}

void hf_bench_commands(void)
{
    struct hf_figure large[STEP_COUNT];
    struct hf_figure small[STEP_COUNT];

    hf_survey_rounds(time_steps, &(uint64_t){BACKLOG}, large, STEP_COUNT);
    hf_survey_rounds(time_steps, &(uint64_t){10}, small, STEP_COUNT);
    for (size_t i = 0; i < STEP_COUNT; i++)
        hf_table_row((struct hf_row){steps[i], "ms", large[i], "with 10", .peer = small[i]});
}
