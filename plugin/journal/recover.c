/* Opening the store and bringing the queues in line with it: at the start, and after a failure. */
#include <inttypes.h>

#include "internal.h"

/* With less, opening for writing would fail, or leave no room to save anything. */
#define LEAST_FREE_TO_OPEN (96 * HF_KIB)

struct loading {
    struct hf_journal *journal;
    struct hf_error *err;
    enum hf_status status;
};

static bool load_queue(void *context, struct hf_key key, struct hf_bytes value)
{
    struct loading *loading = context;
    struct hf_queue_state state;
    struct hf_queue_name name;

    if (!hf_decode_queue(value, &name, &state)) {
        hf_ranges_free(&state.settled);
        loading->status = hf_fail(loading->err, HF_EIO,
                                  "cannot read the state of queue %" PRIu32 " in the journal in %s",
                                  key.queue, loading->journal->dir);
        return false;
    }
    pthread_mutex_lock(&loading->journal->lock);
    struct hf_queue *queue = hf_queue_add(loading->journal, key.queue, name);
    if (queue != NULL) {
        queue->state = state;
        queue->tail = state.tail;
        queue->peak_bytes = state.bytes;
        queue->is_stored = true;
    }
    pthread_mutex_unlock(&loading->journal->lock);

    if (queue == NULL) {
        hf_ranges_free(&state.settled);
        loading->status = hf_fail_memory(loading->err);
    }
    return queue != NULL;
}

static bool load_note(void *context, struct hf_key key, struct hf_bytes value)
{
    struct hf_journal *journal = context;

    return hf_notes_load(&journal->notes, key.position, value);
}

static bool load_refused(void *context, struct hf_key key, struct hf_bytes value)
{
    struct hf_journal *journal = context;
    struct hf_scanner in = {.rest = value};

    (void)key;
    journal->refused = journal->saved_refused = hf_scan_varint(&in);
    return true;
}

static enum hf_status load_states(struct hf_journal *journal, struct hf_error *err)
{
    struct loading loading = {journal, err, HF_OK};
    const struct hf_key from = {.kind = HF_KEY_QUEUE};
    const struct hf_key to = {.kind = HF_KEY_QUEUE + 1};
    const enum hf_status status =
        hf_store_scan(journal->store, from, to, load_queue, &loading, err);

    if (status != HF_OK || loading.status != HF_OK)
        return status != HF_OK ? status : loading.status;
    if (hf_store_scan(journal->store, (struct hf_key){.kind = HF_KEY_NOTE},
                      (struct hf_key){.kind = HF_KEY_NOTE + 1}, load_note, journal, err) != HF_OK)
        return HF_EIO;
    return hf_store_get(journal->store, (struct hf_key){.kind = HF_KEY_REFUSED}, load_refused,
                        journal, err);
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
    work->queue->is_stored = true;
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

static enum hf_status open_store(struct hf_journal *journal, bool writable, struct hf_error *err)
{
    const struct hf_store_options options = {journal->dir, writable, (uint64_t)journal->unit,
                                             hf_is_trash, journal};

    pthread_rwlock_wrlock(&journal->store_lock);
    hf_store_close(journal->store);
    journal->store = NULL;
    const enum hf_status status = hf_store_open(&options, &journal->store, err);
    pthread_rwlock_unlock(&journal->store_lock);
    return status;
}

static void adopt_limits(struct hf_journal *journal)
{
    struct hf_buffer file = {0};
    struct hf_spare_head head;
    struct hf_scanner queues;

    if (hf_spare_read(journal->folder, &file, &head, &queues)) {
        journal->max_size = head.max_size;
        journal->min_free = head.min_free;
        journal->drop_oldest = head.drop_oldest;
    }
    hf_buffer_free(&file);
}

static enum hf_status open_folder(struct hf_journal *journal, struct hf_error *err)
{
    if (journal->folder >= 0)
        return HF_OK;
    const bool create = !journal->options.existing_only && !journal->options.read_only;
    const enum hf_status status = hf_folder_open(journal->dir, create, &journal->folder, err);
    if (status == HF_OK && journal->options.existing_only)
        adopt_limits(journal);
    if (status == HF_OK)
        journal->unit = hf_space_unit(journal);
    return status;
}

/* Leaves the store open for writing; or else for reading, if there is one and it can be read. */
static enum hf_status open_best(struct hf_journal *journal, struct hf_error *err)
{
    const struct hf_space space = hf_space_measure(journal);
    enum hf_status status;
    struct hf_error ignored;

    /* RocksDB would start afresh, and delete them. */
    if (space.usage.logs + space.usage.tables > 0 && !hf_folder_has_store(journal->folder))
        return hf_fail(err, HF_EIO, "the journal in %s has data but has lost its file CURRENT",
                       journal->dir);
    hf_space_tend_ballast(journal, &space);
    if (hf_folder_disk(journal->folder).free < LEAST_FREE_TO_OPEN)
        status = hf_fail(err, HF_EFULL, "the journal is full: its disk has no space left");
    else
        status = hf_folder_mark(journal->folder, err);
    if (status == HF_OK)
        status = open_store(journal, true, err);
    if (status == HF_EFULL && journal->store == NULL)
        hf_folder_set_ballast(journal->folder, 0);

    const bool needs_reading = journal->store == NULL || journal->store_is_for_writing;
    if (status != HF_OK && needs_reading && hf_folder_has_store(journal->folder))
        open_store(journal, false, &ignored);
    journal->store_is_for_writing = status == HF_OK;
    return status;
}

/* The states are saved afresh, which also frees what they had settled for trimming. */
static void allow_writes(struct hf_journal *journal)
{
    hf_lock_writes(journal);
    journal->writable = true;
    pthread_mutex_lock(&journal->lock);
    for (struct hf_queue *queue = journal->queues; queue != NULL; queue = queue->next)
        queue->changes++;
    hf_spare_soon(journal);
    pthread_mutex_unlock(&journal->lock);
    hf_unlock_writes(journal);
    hf_save(journal);
}

enum hf_status hf_recover_at_start(struct hf_journal *journal, struct hf_error *err)
{
    struct hf_error cause;
    enum hf_status opened = open_folder(journal, &cause);

    if (opened == HF_OK && journal->options.read_only)
        opened = open_store(journal, false, &cause);
    else if (opened == HF_OK)
        opened = open_best(journal, &cause);
    const bool is_unread = journal->store == NULL && hf_folder_has_store(journal->folder);
    if (opened != HF_OK && (opened != HF_EFULL || is_unread))
        return hf_fail(err, opened == HF_EFULL ? HF_EIO : opened, "%s", cause.text);

    enum hf_status status = journal->store != NULL ? load_states(journal, err) : HF_OK;
    if (status == HF_OK && journal->store != NULL)
        status = catch_up(journal, err);
    if (status != HF_OK || journal->options.read_only)
        return status;
    if (opened == HF_OK)
        allow_writes(journal);
    else
        hf_fault_set(journal, opened, &cause);
    return HF_OK;
}

void hf_recover_writing(struct hf_journal *journal)
{
    struct hf_error err;
    enum hf_status status = open_folder(journal, &err);

    if (status == HF_OK)
        status = open_best(journal, &err);
    if (status == HF_OK)
        status = catch_up(journal, &err);
    if (status == HF_OK)
        allow_writes(journal);
    else
        hf_fault_set(journal, status == HF_EFULL ? HF_EFULL : HF_EIO, &err);
}
