#include "support/platform.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "holdfast/topic.h"
#include "support/scratch.h"
#include "support/setup.h"

#define CSV_CONF HF_SOURCE_DIR "/conf/examples/platform-csv.conf"
#define REMOTE_PREFIX "platform-3/"

struct tag {
    char topic[40];
    char value[16];
};

struct simulation {
    struct hf_routing routing;
    struct hf_platform_report report;
    int64_t start_ms;
};

static struct tag read_tag(unsigned index, uint64_t scan, bool trouble)
{
    const char *group = index < 14 ? "safety" : index < HF_PLATFORM_CORE_TAGS ? "export" : "plant";
    struct tag tag;

    snprintf(tag.topic, sizeof tag.topic, "tags/%s/PT-%04u", group, index);
    snprintf(tag.value, sizeof tag.value, "%u.%02u", 100 + index % 800,
             (unsigned)((scan * 37 + index) % 100));
    if (index == 0)
        return trouble ? (struct tag){"tags/pump/status", "0"}
                       : (struct tag){"tags/pump/status", "1"};
    if (index == 1)
        return trouble ? (struct tag){"tags/pipe/pressure", "512.50"}
                       : (struct tag){"tags/pipe/pressure", "431.25"};
    return tag;
}

static uint64_t packet_size(size_t topic, size_t payload)
{
    const size_t rest = 2 + topic + 2 + 1 + payload;

    return 1 + (rest < 128 ? 1U : rest < 16384 ? 2U : 3U) + rest;
}

static uint64_t say(struct hf_routing *routing, const char *topic, const char *payload)
{
    if (hf_routing_say(routing, topic, payload) != HF_OK)
        hf_die("the journal refused %s", topic);
    return packet_size(strlen(REMOTE_PREFIX) + strlen(topic), strlen(payload));
}

uint64_t hf_platform_scan(struct hf_routing *routing, uint64_t scan, bool trouble)
{
    uint64_t bytes = 0;

    for (unsigned i = 0; i < HF_PLATFORM_TAGS; i++) {
        const struct tag tag = read_tag(i, scan, trouble);
        bytes += say(routing, tag.topic, tag.value);
    }
    return bytes;
}

static uint64_t scan_in_batches(struct hf_routing *routing, uint64_t scan, bool trouble)
{
    struct hf_buffer batch = {0};
    uint64_t bytes = 0;

    for (unsigned i = 0; i < HF_PLATFORM_TAGS; i++) {
        const struct tag tag = read_tag(i, scan, trouble);

        hf_buffer_printf(&batch, "%s%s,%" PRId64 ",%s,Good\r\n",
                         batch.size == 0 ? "uri,time,data_value,status\r\n" : "",
                         tag.topic + strlen("tags/"), routing->now.wall_ms / 1000, tag.value);
        if (i + 1 == HF_PLATFORM_CORE_TAGS || i + 1 == HF_PLATFORM_TAGS) {
            bytes += say(routing, i < HF_PLATFORM_CORE_TAGS ? "batches/core" : "batches/extra",
                         (const char *)batch.data);
            hf_buffer_clear(&batch);
        }
    }
    hf_buffer_free(&batch);
    return bytes;
}

static void count_sent(void *context, const struct hf_record *record)
{
    struct simulation *simulation = context;
    struct hf_platform_report *report = &simulation->report;
    const struct hf_bytes topic = record->message.topic;
    const int64_t time_ms = record->accepted.wall_ms - simulation->start_ms;

    report->sent_bytes += packet_size(topic.size, record->message.payload.size);
    if (!hf_topic_matches(hf_bytes_of(REMOTE_PREFIX "tags/plant/#"), topic) &&
        !hf_bytes_equal(hf_bytes_of(REMOTE_PREFIX "batches/extra"), topic)) {
        report->core_messages++;
        return;
    }
    if (report->extra_messages++ == 0)
        report->first_extra_ms = time_ms;
    report->late += time_ms < report->last_extra_ms;
    report->last_extra_ms = time_ms;
}

struct hf_platform_report hf_platform_simulate(bool csv, int64_t period_ms)
{
    struct simulation simulation = {0};
    struct hf_routing *routing = &simulation.routing;

    hf_routing_start(routing, csv ? CSV_CONF : HF_PLATFORM_TAGS_CONF);
    simulation.start_ms = routing->now.wall_ms;
    for (int64_t ms = 0; ms < HF_PLATFORM_MS; ms += period_ms) {
        const bool trouble = ms >= HF_TROUBLE_START_MS && ms < HF_TROUBLE_START_MS + HF_TROUBLE_MS;

        simulation.report.all_bytes += (csv ? scan_in_batches : hf_platform_scan)(
            routing, (uint64_t)(ms / period_ms), trouble);
        hf_routing_move(routing);
        hf_routing_deliver(routing, "shore", count_sent, &simulation);
        hf_routing_pass(routing, period_ms);
    }
    simulation.report.requests =
        hf_journal_tally(routing->setup.journal, HF_LOCAL_CONNECTION).queued;
    hf_routing_stop(routing);
    hf_remove_dir(routing->dir);
    return simulation.report;
}
