/* Bringing what is in memory in line with the store. Any of it may be done again. */
#include <inttypes.h>
#include <stdio.h>

#include "internal.h"

struct loading {
    struct hf_journal *journal;
    bool lacks_memory;
};

static uint64_t progress(const struct hf_queue_state *state)
{
    uint64_t sum = state->tail;

    for (size_t fate = 0; fate < HF_FATE_SLOTS; fate++)
        sum += state->fates[fate];
    return sum;
}

/* Of two states of a queue, the later is kept. Takes over *state. */
static bool merge_state(struct hf_journal *journal, uint32_t id, struct hf_queue_name name,
                        struct hf_queue_state *state)
{
    pthread_mutex_lock(&journal->lock);
    struct hf_queue *queue = hf_queue_claim(journal, id, name);
    if (queue != NULL && progress(state) > progress(&queue->state)) {
        const struct hf_queue_state earlier = queue->state;
        queue->state = *state;
        *state = earlier;
        queue->tail = queue->state.tail;
        queue->peak_bytes = queue->state.bytes;
    }
    pthread_mutex_unlock(&journal->lock);
    hf_ranges_free(&state->settled);
    return queue != NULL;
}

/* The records of one that is garbled are found as strays. */
static bool load_queue(struct hf_journal *journal, uint32_t id, struct hf_bytes value)
{
    struct hf_queue_state state;
    struct hf_queue_name name;
    const bool ok =
        !hf_decode_queue(value, &name, &state) || merge_state(journal, id, name, &state);

    hf_ranges_free(&state.settled);
    return ok;
}

static void merge_totals(struct hf_journal *journal, struct hf_totals totals)
{
    pthread_mutex_lock(&journal->lock);
    journal->totals.refused = HF_MAX(journal->totals.refused, totals.refused);
    journal->totals.saves = HF_MAX(journal->totals.saves, totals.saves);
    pthread_mutex_unlock(&journal->lock);
}

bool hf_load_value(struct hf_journal *journal, struct hf_key key, struct hf_bytes value)
{
    bool ok = true;

    if (key.kind == HF_KEY_QUEUE) {
        ok = load_queue(journal, key.queue, value);
    } else if (key.kind == HF_KEY_TOTALS) {
        merge_totals(journal, hf_decode_totals(value));
    } else if (key.kind == HF_KEY_NOTE) {
        pthread_mutex_lock(&journal->lock);
        ok = hf_notes_load(&journal->notes, key.position, value);
        pthread_mutex_unlock(&journal->lock);
    }
    return ok;
}

static bool load_each(void *context, struct hf_key key, struct hf_bytes value)
{
    struct loading *loading = context;

    loading->lacks_memory |= !hf_load_value(loading->journal, key, value);
    return true;
}

enum hf_status hf_load_spare(struct hf_journal *journal, struct hf_error *err)
{
    struct hf_buffer file = {0};
    struct hf_spare_head head;
    struct hf_scanner queues;
    struct hf_bytes stored;
    bool ok = true;

    if (hf_spare_read(journal->folder, &file, &head, &queues))
        merge_totals(journal, head.totals);
    for (uint32_t id; hf_decode_spare_queue(&queues, &id, &stored);)
        ok &= load_queue(journal, id, stored);
    hf_buffer_free(&file);
    return ok ? HF_OK : hf_fail_memory(err);
}

static bool keep_first_key(void *context, struct hf_key key, struct hf_bytes value)
{
    (void)value;
    *(struct hf_key *)context = key;
    return false;
}

/* Its state and the spare are both lost. What came before its first record counts for nothing. */
static bool name_stray_queue(struct hf_journal *journal, struct hf_key first)
{
    struct hf_queue_state state = {.tail = first.position};
    char name[32];

    snprintf(name, sizeof name, "recovered-%" PRIu32, first.queue);
    state.fates[HF_FATE_TRANSFERRED] = first.position;
    return hf_ranges_add(&state.settled, (struct hf_range){0, first.position}, NULL) &&
           merge_state(journal, first.queue,
                       (struct hf_queue_name){hf_bytes_of(name), HF_LANE_NORMAL, {0}}, &state);
}

static enum hf_status find_stray_queues(struct hf_journal *journal, struct hf_error *err)
{
    for (uint32_t id = 1; id != 0; id++) {
        struct hf_key first = {0};
        const enum hf_status status =
            hf_store_scan(journal->store, (struct hf_key){HF_KEY_RECORD, id, 0},
                          (struct hf_key){.kind = HF_KEY_RECORD + 1}, keep_first_key, &first, err);

        if (status != HF_OK || first.kind != HF_KEY_RECORD)
            return status;
        id = first.queue;
        const struct hf_queue *queue = hf_queue_by_id(journal, id);
        if ((queue == NULL || !queue->is_claimed) && !name_stray_queue(journal, first))
            return hf_fail_memory(err);
    }
    return HF_OK;
}

struct transfer {
    struct hf_source source;
    size_t size;
};

struct catching_up {
    struct hf_queue *queue;
    struct hf_buffer transfers; /* Of struct transfer. */
};

static bool adopt_record(void *context, struct hf_key key, struct hf_bytes value)
{
    struct catching_up *work = context;
    struct hf_journal *journal = work->queue->journal;
    struct transfer transfer = {0};
    struct hf_record record;

    /* One that cannot be decoded is written off by the reader that comes to it. */
    if (hf_decode_record(value, key.position, &record, &transfer.source)) {
        transfer.size = hf_message_size(&record.message);
        if (transfer.source.queue != 0)
            hf_buffer_put(&work->transfers, &transfer, sizeof transfer);
    }
    pthread_mutex_lock(&journal->lock);
    hf_queue_admit(work->queue, key.position, transfer.size);
    pthread_mutex_unlock(&journal->lock);
    return true;
}

/* Takes in the records past each queue's tail: those since the last save, or those of a write that
 * was reported as failed and reached the disk all the same. So no position is used twice. */
static enum hf_status catch_up(struct hf_journal *journal, struct hf_error *err)
{
    struct catching_up work = {.queue = journal->queues};
    enum hf_status status = HF_OK;

    for (; work.queue != NULL && status == HF_OK; work.queue = work.queue->next)
        status = hf_store_scan(journal->store, hf_record_key(work.queue, work.queue->tail),
                               hf_record_key(work.queue, UINT64_MAX), adopt_record, &work, err);

    /* Only now is the source of every transfer sure to be known. */
    const struct transfer *transfers = (const void *)work.transfers.data;
    pthread_mutex_lock(&journal->lock);
    for (size_t i = 0; i < work.transfers.size / sizeof *transfers; i++) {
        struct hf_queue *source = hf_queue_by_id(journal, transfers[i].source.queue);
        if (source != NULL)
            hf_queue_hand_over(source, transfers[i].source.position, transfers[i].size);
    }
    pthread_mutex_unlock(&journal->lock);
    hf_buffer_free(&work.transfers);
    return status;
}

enum hf_status hf_load(struct hf_journal *journal, struct hf_error *err)
{
    struct loading loading = {.journal = journal};
    enum hf_status status = HF_OK;

    if (!journal->is_loaded)
        status = hf_store_scan(journal->store, (struct hf_key){HF_KEY_QUEUE, 0, 0},
                               (struct hf_key){.kind = UINT8_MAX}, load_each, &loading, err);
    if (loading.lacks_memory)
        status = hf_fail_memory(err);
    if (status == HF_OK && !journal->is_loaded)
        status = find_stray_queues(journal, err);
    if (status == HF_OK)
        status = catch_up(journal, err);
    if (status != HF_OK)
        return status;
    pthread_mutex_lock(&journal->lock);
    journal->is_loaded = true;
    for (struct hf_queue *queue = journal->queues; queue != NULL; queue = queue->next)
        queue->is_claimed = true;
    pthread_mutex_unlock(&journal->lock);
    return HF_OK;
}
