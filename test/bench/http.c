/* How fast a backlog of door-lock rows reaches a server that only counts them. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "bench/bench.h"
#include "bench/rounds.h"
#include "bench/sides.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/status.h"
#include "support/wait.h"
#include "support/web.h"

#define ROWS 150000U
#define LOCKS 100U
#define TARGET 100000
#define TDENGINE "format tdengine\ntable v_${id}\nsuper_table lock\ntags id\n"

struct run {
    const char *measure;
    const char *lines;
    const char *row_mark; /* Stands once in each row. */
    struct hf_web_reply reply;
    bool by_processor;
};

struct count {
    const struct run *run;
    atomic_uint rows;
};

static const char *rows_path;

static void write_rows(void)
{
    FILE *file = fopen(rows_path = hf_path(hf_scratch_dir("rows"), "rows.jsonl"), "we");

    for (unsigned i = 0; file != NULL && i < ROWS; i++)
        fprintf(file,
                "{\"ts\":%" PRId64 ",\"id\":\"51dc0c50f55d11e9a4fec59e26b0%04x\","
                "\"pid\":\"10083618796833171\",\"longitude\":%u,\"latitude\":%u,"
                "\"command\":\"unlock\",\"lockstate\":%u,\"locktype\":0,"
                "\"keynickname\":\"key %u\",\"keyid\":\"c944c8d0f55e11e9a4fec59e26b0%04x\","
                "\"errorcode\":0,\"alarm\":\"\"}\n",
                INT64_C(1800000000000) + i, i % LOCKS, 1028622543 + i % LOCKS * 977,
                248614503 + i % LOCKS * 631, i / LOCKS % 2, i % 7, i % 701);
    if (file == NULL || fclose(file) != 0)
        hf_die("cannot write %s", rows_path);
}

static struct hf_web_reply count_rows(void *context, const struct hf_web_request *request)
{
    struct count *count = context;

    count->rows += hf_occurrences((const char *)request->body.data, count->run->row_mark);
    return count->run->reply;
}

static double rows_per_s(const void *context)
{
    const char *command = HF_COMMAND_PATH;
    struct count count = {.run = context};
    struct hf_web *web = hf_web_new((struct hf_web_options){count_rows, &count, NULL});
    struct hf_broker *gateway = hf_broker_new();

    hf_broker_holdfast(gateway,
                       "journal_sync 100ms\nwatch false\nconnection up\ntopic rows out 1\n"
                       "url http://127.0.0.1:%u/rest/sql/db\nreplay_rate unlimited\n"
                       "restart_timeout 10ms\n%s",
                       hf_web_port(web), count.run->lines);
    hf_broker_start(gateway);
    hf_must_run(
        HF_ARGS(command, "-d", gateway->journal_dir, "import", "up", "--topic", "rows", rows_path));
    hf_side_expect_queued(gateway, ROWS);

    const double start = hf_seconds();
    const double used = hf_processor_seconds(gateway->process.pid);
    hf_web_start(web);
    while (count.rows < ROWS && hf_seconds() - start < HF_PATIENCE_MS / 1000.0)
        hf_sleep_ms(2);
    const double seconds = count.run->by_processor
                               ? hf_processor_seconds(gateway->process.pid) - used
                               : hf_seconds() - start;

    if (count.rows != ROWS)
        hf_die("%u rows of %u arrived", count.rows, ROWS);
    hf_side_free(gateway);
    hf_web_free(web);
    return ROWS / seconds;
}

void hf_bench_http(void)
{
    const struct hf_web_reply inserted = {.status = 200, .body = "{\"code\":0}"};
    const struct hf_web_reply written = {.status = 204};
    const struct run runs[] = {
        {"`format tdengine`", TDENGINE, "+00:00'", inserted, false},
        {"`format tdengine` with `gzip`", TDENGINE "gzip true", "+00:00'", inserted, false},
        {"`format tdengine` with `gzip`, by processor time", TDENGINE "gzip true", "+00:00'",
         inserted, true},
        {"`format influx`", "format influx\ntable lock\ntags id", "\n", written, false},
        {"`format json`", "format json", "\n", written, false},
    };

    write_rows();
    for (size_t i = 0; i < HF_COUNT(runs); i++)
        hf_compare((struct hf_row){runs[i].measure, .peer_name = "the goal", .peer.value = TARGET,
                                   .least_ratio = 1},
                   rows_per_s, NULL, &runs[i]);
}
