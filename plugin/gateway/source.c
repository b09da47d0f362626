#include "source.h"

enum hf_status hf_lanes_open(struct hf_lanes *lanes, struct hf_journal *journal,
                             const char *connection, struct hf_bell *bell, struct hf_error *err)
{
    lanes->journal = journal;
    for (enum hf_lane lane = 0; lane < HF_LANE_COUNT; lane++) {
        const enum hf_status status =
            hf_journal_queue(journal, connection, lane, &lanes->queues[lane], err);
        if (status != HF_OK)
            return status;
    }
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++) {
        lanes->readers[lane] = hf_reader_new(lanes->queues[lane]);
        if (lanes->readers[lane] == NULL)
            return hf_fail_memory(err);
        hf_queue_set_bell(lanes->queues[lane], bell);
    }
    return HF_OK;
}

void hf_lanes_close(struct hf_lanes *lanes)
{
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES && lanes->readers[lane] != NULL; lane++) {
        hf_queue_set_bell(lanes->queues[lane], NULL);
        hf_reader_free(lanes->readers[lane]);
    }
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

struct hf_source hf_lanes_source(struct hf_lanes *lanes)
{
    return (struct hf_source){
        .read = read_record, .tail = tail, .settle = settle, .park = park, .context = lanes};
}
