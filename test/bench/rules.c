/* What rules and gates cost, and what a gate saves. */
#include <inttypes.h>
#include <stdio.h>

#include "bench/bench.h"
#include "bench/load.h"
#include "bench/rounds.h"
#include "bench/sides.h"
#include "support/platform.h"
#include "support/scratch.h"
#include "support/setup.h"

#define COUNT 100000
#define LOCKS 1000
#define IDLE_RULES 1000
#define SCANS 100
#define PERIOD_MS 60000
#define SETTINGS "journal_sync 100ms\nwatch false\n"

static const char lock_rule[] =
    "rule lock\non lock/+/control_receipt\nto up\n"
    "sql SELECT payload->>'ts' AS ts, payload->>'id' AS id, payload->>'pid' AS pid, "
    "CAST(round(payload->>'longitude' * 1e7) AS INTEGER) AS longitude, "
    "CAST(round(payload->>'latitude' * 1e7) AS INTEGER) AS latitude, "
    "payload->>'command' AS command, payload->>'LockState' AS LockState, "
    "payload->>'LockType' AS LockType, payload->>'KeyNickName' AS KeyNickName, "
    "payload->>'KeyID' AS KeyID, payload->>'ErrorCode' AS ErrorCode, payload->>'alarm' AS alarm "
    "FROM message\n";

static void put_receipt(struct hf_buffer *out, uint64_t number)
{
    const unsigned lock = (unsigned)(number % LOCKS);
    char topic[64];
    char payload[512];

    snprintf(topic, sizeof topic, "lock/%06u/control_receipt", lock);
    snprintf(payload, sizeof payload,
             "{\"id\":\"%06u\",\"pid\":\"p%u\",\"longitude\":102.86%05u,\"latitude\":24.86%05u,"
             "\"command\":\"unlock\",\"LockState\":%u,\"LockType\":0,\"KeyNickName\":\"key %u\","
             "\"KeyID\":\"c2e8bc31%08x\",\"ErrorCode\":0,\"alarm\":\"safe\",\"ts\":%" PRIu64 "}",
             lock, lock % 7, lock * 97, lock * 89, lock % 2, lock % 50, lock * 7919,
             UINT64_C(1800000000000) + number);
    hf_load_message(out, number, topic, payload);
}

static struct hf_broker *start(const char *rules, const char *lines)
{
    struct hf_buffer general = {0};

    hf_buffer_printf(&general, SETTINGS "%s", rules);
    struct hf_broker *gateway = hf_side_holdfast(HF_NO_UPSTREAM, (char *)general.data, lines);
    hf_buffer_free(&general);
    return gateway;
}

static double intake(const char *rules, const char *lines)
{
    struct hf_broker *gateway = start(rules, lines);
    const double rate = hf_load_rate(gateway->port, COUNT, 1, put_receipt);

    hf_side_expect_queued(gateway, COUNT);
    hf_side_free(gateway);
    return rate;
}

struct crowd {
    struct hf_buffer rules;
    struct hf_buffer lines;
};

#define LOCK_LINE "topic lock/# out 1\n"

static double without_rules(const void *context)
{
    (void)context;
    return intake("", LOCK_LINE);
}

static double with_lock_rule(const void *context)
{
    (void)context;
    return intake(lock_rule, "");
}

static double with_idle_rules(const void *context)
{
    const struct crowd *crowd = context;

    return intake((const char *)crowd->rules.data, (const char *)crowd->lines.data);
}

static double memory_mib(const char *rules, const char *lines)
{
    struct hf_broker *gateway = start(rules, lines);
    const double mib = (double)hf_process_memory_kib(&gateway->process, "VmHWM") / 1024;

    hf_side_free(gateway);
    return mib;
}

static void measure_idle_rules(void)
{
    struct crowd crowd = {0};

    hf_buffer_printf(&crowd.lines, LOCK_LINE);
    for (unsigned i = 0; i < IDLE_RULES; i++) {
        hf_buffer_printf(&crowd.rules,
                         "rule r%u\non lock/+/event%u\nto up\nsql SELECT payload->>'id' AS id "
                         "FROM message WHERE payload->>'level' > %u\n",
                         i, i, i);
        hf_buffer_printf(&crowd.lines, "topic site%u/+/data out 1\n", i);
    }
    hf_compare((struct hf_row){.measure = "Receipts a second, beside 1,000 rules and 1,000 topic "
                                          "lines that do not match",
                               .peer_name = "without them",
                               .least_ratio = 0.95},
               with_idle_rules, without_rules, &crowd);
    hf_table_row((struct hf_row){
        .measure = "Peak memory of the broker with those",
        .unit = "MiB",
        .holdfast = {memory_mib((const char *)crowd.rules.data, (const char *)crowd.lines.data), 0},
        .peer_name = "without them",
        .peer = {memory_mib("", LOCK_LINE), 0},
    });
    hf_buffer_free(&crowd.rules);
    hf_buffer_free(&crowd.lines);
}

static double trigger_us(const void *context)
{
    const bool *trouble = context;
    struct hf_routing routing = {0};

    hf_routing_start(&routing, HF_PLATFORM_TAGS_CONF);
    hf_platform_scan(&routing, 0, *trouble);
    hf_routing_move(&routing);

    const double began = hf_seconds();
    for (uint64_t scan = 1; scan <= SCANS; scan++)
        hf_platform_scan(&routing, scan, *trouble);

    const double taken = hf_seconds() - began;
    if (hf_gates_is_open(routing.setup.gates, 0, 0, routing.now) != *trouble)
        hf_die("the trigger did not do its work");
    hf_routing_stop(&routing);
    hf_remove_dir(routing.dir);
    return taken * 1e6 / (SCANS * HF_PLATFORM_TAGS);
}

static void measure_saving(const char *measure, bool csv)
{
    const struct hf_platform_report report = hf_platform_simulate(csv, PERIOD_MS);
    const double all_mb = (double)report.all_bytes / 1e6;

    hf_table_row((struct hf_row){.measure = measure,
                                 .unit = "MB",
                                 .holdfast = {(double)report.sent_bytes / 1e6, 0},
                                 .peer_name = "sending everything",
                                 .peer = {all_mb, 0},
                                 .most = all_mb / 20});
}

void hf_bench_rules(void)
{
    hf_compare((struct hf_row){.measure = "Receipts a second through the lock rule",
                               .peer_name = "a topic line",
                               .least_ratio = 0.6},
               with_lock_rule, without_rules, NULL);
    measure_idle_rules();
    hf_compare((struct hf_row){.measure = "A tag of 998, gate closed", .unit = "µs", .most = 20},
               trigger_us, NULL, &(bool){false});
    hf_compare((struct hf_row){.measure = "A tag of 998, trigger firing", .unit = "µs", .most = 20},
               trigger_us, NULL, &(bool){true});
}

void hf_bench_gates(void)
{
    measure_saving("Sent in three days, one topic a tag", false);
    measure_saving("Sent in three days, CSV batches", true);
}
