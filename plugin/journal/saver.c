/* The saver's thread: writes the queues' states and syncs the logs, each when it falls due. */
#include <poll.h>

#include "internal.h"

#define SAVE_DELAY_MS 350
#define UNACKNOWLEDGED_SYNC_MS 1000

static void set_due(struct hf_journal *journal, int64_t *due_ms, int64_t delay_ms)
{
    if (*due_ms == HF_NEVER) {
        *due_ms = hf_clock_ms() + delay_ms;
        hf_bell_ring(&journal->saver.bell);
    }
}

void hf_save_soon(struct hf_journal *journal)
{
    set_due(journal, &journal->save_due_ms, SAVE_DELAY_MS);
}

void hf_sync_soon(struct hf_journal *journal)
{
    const int64_t sync_ms = journal->sync_ms;
    const int64_t limit_ms = sync_ms > 0 ? sync_ms : UNACKNOWLEDGED_SYNC_MS;

    /* The last quarter is for the sync itself. */
    set_due(journal, &journal->sync_due_ms, limit_ms - limit_ms / 4);
}

/* RocksDB's own call for this aborts if an append fails while it runs. Needs save_lock. */
static bool sync_logs(struct hf_journal *journal)
{
    struct hf_error err;

    pthread_mutex_lock(&journal->lock);
    journal->sync_due_ms = HF_NEVER;
    pthread_mutex_unlock(&journal->lock);

    const enum hf_status status = hf_folder_sync_logs(journal->folder, &journal->newest_log, &err);
    if (status != HF_OK)
        hf_stop_writes(journal, status, &err);
    return status == HF_OK;
}

static bool put_changed_state(struct hf_queue *queue)
{
    queue->saving_changes = queue->changes;
    if (queue->changes == queue->saved_changes)
        return true;
    queue->saving.count = 0;
    for (size_t i = 0; i < queue->state.settled.count; i++) {
        if (!hf_ranges_add(&queue->saving, queue->state.settled.items[i], NULL))
            return false;
    }
    return hf_put_state(queue);
}

static bool put_refused(struct hf_journal *journal)
{
    hf_buffer_clear(&journal->scratch);
    hf_buffer_put_varint(&journal->scratch, journal->refused);
    if (journal->scratch.failed)
        return false;
    hf_store_put(journal->store, (struct hf_key){.kind = HF_KEY_REFUSED},
                 hf_buffer_bytes(&journal->scratch), (struct hf_bytes){0});
    return true;
}

/* All states go into one write, as they were at one instant between appends: the two ends of a
 * transfer must agree. Returns whether something was written. */
static bool write_states(struct hf_journal *journal, uint64_t *refused)
{
    struct hf_error err;

    pthread_mutex_lock(&journal->lock);
    journal->save_due_ms = HF_NEVER;
    journal->unsaved = 0;
    *refused = journal->refused;
    bool changed = *refused != journal->saved_refused;
    bool ok = journal->writable && (!changed || put_refused(journal));
    for (struct hf_queue *queue = journal->queues; queue != NULL && ok; queue = queue->next) {
        changed |= queue->changes != queue->saved_changes;
        ok = put_changed_state(queue);
    }
    changed |= ok && hf_notes_put(journal);
    pthread_mutex_unlock(&journal->lock);

    /* A reopening asks for a save of its own. */
    if (!journal->writable || (ok && !changed))
        return false;
    if (ok && hf_commit(journal, false, &err) == HF_OK)
        return true;
    if (!ok)
        hf_store_discard(journal->store);
    pthread_mutex_lock(&journal->lock);
    hf_notes_mark_unsaved(journal);
    hf_save_soon(journal);
    pthread_mutex_unlock(&journal->lock);
    return false;
}

static void release_trash(struct hf_journal *journal)
{
    pthread_mutex_lock(&journal->trash_lock);
    for (struct hf_queue *queue = journal->queues; queue != NULL; queue = queue->next) {
        if (queue->saving_changes == queue->saved_changes)
            continue;
        const struct hf_ranges spare = queue->trash;
        queue->trash = queue->saving;
        queue->saving = spare;
        queue->saved_changes = queue->saving_changes;
    }
    pthread_mutex_unlock(&journal->trash_lock);
}

void hf_save(struct hf_journal *journal)
{
    uint64_t refused;

    pthread_mutex_lock(&journal->save_lock);
    hf_lock_writes(journal);
    const bool written = write_states(journal, &refused);
    hf_unlock_writes(journal);
    if (written && sync_logs(journal)) {
        journal->saved_refused = refused;
        release_trash(journal);
    }
    pthread_mutex_unlock(&journal->save_lock);
}

void *hf_saver_run(void *argument)
{
    struct hf_journal *journal = argument;

    for (;;) {
        hf_bell_answer(&journal->saver.bell);
        const bool stopping = journal->stopping;
        pthread_mutex_lock(&journal->lock);
        const int64_t save_due_ms = journal->save_due_ms;
        const int64_t sync_due_ms = journal->sync_due_ms;
        pthread_mutex_unlock(&journal->lock);

        const int64_t now_ms = hf_clock_ms();
        if (save_due_ms <= now_ms && !stopping) {
            hf_save(journal);
            hf_bell_ring(&journal->keeper.bell);
        } else if (sync_due_ms <= now_ms || (stopping && sync_due_ms != HF_NEVER)) {
            pthread_mutex_lock(&journal->save_lock);
            sync_logs(journal);
            pthread_mutex_unlock(&journal->save_lock);
        } else if (stopping) {
            return NULL;
        } else {
            struct pollfd bell = {journal->saver.bell.fd, POLLIN, 0};
            poll(&bell, 1, hf_poll_timeout(HF_MIN(save_due_ms, sync_due_ms), now_ms));
        }
    }
}
