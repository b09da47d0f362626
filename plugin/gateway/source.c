#include "source.h"

#include <stdio.h>

#include "holdfast/route.h"

#define FORWARD_NOTE "forward/"

enum hf_status hf_lanes_open(struct hf_lanes *lanes, struct hf_journal *journal,
                             const struct hf_connection_config *config, struct hf_error *err)
{
    lanes->config = config;
    lanes->journal = journal;

    const enum hf_status status =
        hf_journal_lanes(journal, config->name, HF_LANE_COUNT, lanes->queues, err);
    for (enum hf_lane lane = 0; status == HF_OK && lane < HF_LANE_COUNT; lane++) {
        lanes->readers[lane] = hf_reader_new(lanes->queues[lane]);
        if (lanes->readers[lane] == NULL)
            return hf_fail_memory(err);
    }
    return status;
}

void hf_lanes_close(struct hf_lanes *lanes)
{
    for (enum hf_lane lane = 0; lane < HF_LANE_COUNT; lane++)
        hf_reader_free(lanes->readers[lane]);
    hf_buffer_free(&lanes->scratch);
}

void hf_lanes_set_bell(const struct hf_lanes *lanes, struct hf_bell *bell)
{
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++)
        hf_queue_set_bell(lanes->queues[lane], bell);
}

static enum hf_status read_record(void *context, enum hf_lane lane, uint64_t *position,
                                  struct hf_record *record, struct hf_error *err)
{
    const struct hf_lanes *lanes = context;

    return hf_reader_read(lanes->readers[lane], position, record, err);
}

static uint64_t tail(void *context, enum hf_lane lane)
{
    const struct hf_lanes *lanes = context;

    return hf_queue_tail(lanes->queues[lane]);
}

static void settle(void *context, enum hf_lane lane, uint64_t position, size_t size,
                   enum hf_fate fate)
{
    const struct hf_lanes *lanes = context;

    hf_queue_settle(lanes->queues[lane], position, size, fate);
}

static bool park(void *context, enum hf_lane lane, uint64_t position,
                 const struct hf_record *record)
{
    const struct hf_lanes *lanes = context;
    const struct hf_append transfer = {
        .queue = lanes->queues[HF_LANE_PARKED],
        .record = record,
        .source = lanes->queues[lane],
        .source_position = position,
    };
    struct hf_error err;

    return hf_journal_append(lanes->journal, &transfer, 1, false, &err) == HF_OK;
}

static struct hf_backlog measure(void *context)
{
    const struct hf_lanes *lanes = context;
    const struct hf_tally tally = hf_journal_tally(lanes->journal, lanes->config->name);

    return (struct hf_backlog){tally.queued, tally.bytes};
}

static uint64_t arrivals(void *context)
{
    struct hf_lanes *lanes = context;

    return lanes->arrivals;
}

static int64_t lifetime_ms(void *context, struct hf_bytes upstream_topic)
{
    struct hf_lanes *lanes = context;

    return hf_route_lifetime_ms(lanes->config, upstream_topic, &lanes->scratch);
}

static void save(void *context, struct hf_bytes bytes)
{
    const struct hf_lanes *lanes = context;

    hf_journal_set_note(lanes->journal, FORWARD_NOTE, lanes->config->name, bytes);
}

static void load(void *context, struct hf_buffer *bytes)
{
    const struct hf_lanes *lanes = context;

    hf_journal_get_note(lanes->journal, FORWARD_NOTE, lanes->config->name, bytes);
}

struct hf_forward_source hf_lanes_source(struct hf_lanes *lanes)
{
    return (struct hf_forward_source){
        .read = read_record,
        .tail = tail,
        .settle = settle,
        .park = park,
        .measure = measure,
        .arrivals = arrivals,
        .lifetime_ms = lifetime_ms,
        .save = save,
        .load = load,
        .context = lanes,
    };
}

struct note_kind {
    char text[64];
};

static struct note_kind uplink_note(const char *name)
{
    struct note_kind kind;

    snprintf(kind.text, sizeof kind.text, "uplink/%s/", name);
    return kind;
}

static bool set_uplink_note(void *context, const char *name, struct hf_bytes value)
{
    const struct hf_lanes *lanes = context;

    return hf_journal_set_note(lanes->journal, uplink_note(name).text, lanes->config->name, value);
}

static void get_uplink_note(void *context, const char *name, struct hf_buffer *value)
{
    const struct hf_lanes *lanes = context;

    hf_journal_get_note(lanes->journal, uplink_note(name).text, lanes->config->name, value);
}

struct hf_uplink_notes hf_lanes_uplink_notes(struct hf_lanes *lanes)
{
    return (struct hf_uplink_notes){set_uplink_note, get_uplink_note, lanes};
}
