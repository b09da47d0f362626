/* The saver's thread: writes the queues' states and syncs the logs, each when it falls due. */
#include <poll.h>

#include "internal.h"

#define SAVE_DELAY_MS 350
#define SPARE_DELAY_MS 1000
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

void hf_spare_soon(struct hf_journal *journal)
{
    const int64_t sync_ms = journal->sync_ms;

    set_due(journal, &journal->spare_due_ms, HF_MAX(sync_ms, SPARE_DELAY_MS));
}

void hf_sync_soon(struct hf_journal *journal)
{
    const int64_t sync_ms = journal->sync_ms;
    const int64_t limit_ms = sync_ms > 0 ? sync_ms : UNACKNOWLEDGED_SYNC_MS;

    /* The last quarter is for the sync itself. */
    set_due(journal, &journal->sync_due_ms, limit_ms - limit_ms / 4);
}

/* RocksDB's own call for this aborts if an append fails while it runs. Needs save_lock. */
static enum hf_status sync_logs(struct hf_journal *journal, struct hf_error *err)
{
    pthread_mutex_lock(&journal->lock);
    journal->sync_due_ms = HF_NEVER;
    pthread_mutex_unlock(&journal->lock);

    const enum hf_status status = hf_folder_sync_logs(journal->folder, &journal->newest_log, err);
    if (status != HF_OK)
        hf_stop_writes(journal, status, err);
    return status;
}

uint64_t hf_journal_mishaps(const struct hf_journal *journal)
{
    return journal->mishaps;
}

bool hf_journal_secure(struct hf_journal *journal, uint64_t mishaps)
{
    struct hf_error ignored;

    if (journal->sync_ms > 0)
        return true;
    pthread_mutex_lock(&journal->save_lock);
    pthread_mutex_lock(&journal->lock);
    const bool unsynced = journal->sync_due_ms != HF_NEVER;
    pthread_mutex_unlock(&journal->lock);
    if (unsynced)
        sync_logs(journal, &ignored);
    pthread_mutex_unlock(&journal->save_lock);

    /* The kernel reports a failed write to one sync only, which may be that of an append in
     * progress. */
    hf_lock_writes(journal);
    const bool safe = journal->mishaps == mishaps;
    if (journal->writable)
        hf_runway_prepare(journal, true); /* For the next ones. */
    hf_unlock_writes(journal);
    return safe;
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

static bool put_totals(struct hf_journal *journal)
{
    hf_buffer_clear(&journal->scratch);
    hf_encode_totals(&journal->scratch,
                     (struct hf_totals){journal->totals.refused, journal->totals.saves + 1});
    if (journal->scratch.failed)
        return false;
    hf_store_put(journal->store, (struct hf_key){.kind = HF_KEY_TOTALS},
                 hf_buffer_bytes(&journal->scratch), (struct hf_bytes){0});
    return true;
}

/* All states go into one write, as they were at one instant between appends: the two ends of a
 * transfer must agree. Needs write_lock. */
static enum hf_status write_states(struct hf_journal *journal, uint64_t *refused,
                                   struct hf_error *err)
{
    pthread_mutex_lock(&journal->lock);
    journal->unsaved = 0;
    *refused = journal->totals.refused;
    bool changed = *refused != journal->saved_refused;
    bool ok = true;
    for (struct hf_queue *queue = journal->queues; queue != NULL && ok; queue = queue->next) {
        changed |= queue->changes != queue->saved_changes;
        ok = put_changed_state(queue);
    }
    changed |= journal->notes.unsaved != NULL;
    ok = ok && hf_notes_put_unsaved(journal) && (!changed || put_totals(journal));
    pthread_mutex_unlock(&journal->lock);

    if (!ok) {
        hf_store_discard(journal->store);
        return hf_fail_memory(err);
    }
    const enum hf_status status = changed ? hf_commit(journal, false, err) : HF_OK;
    journal->totals.saves += changed && status == HF_OK;
    return status;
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

static void mark_saved(struct hf_journal *journal, uint64_t refused)
{
    journal->saved_refused = refused;
    release_trash(journal);
    hf_lock_writes(journal);
    pthread_mutex_lock(&journal->lock);
    if (journal->writable)
        hf_notes_mark_saved(&journal->notes);
    pthread_mutex_unlock(&journal->lock);
    hf_unlock_writes(journal);
}

/* Without `states`, only syncs and brings the spare up to date. Needs save_lock. */
static enum hf_status save(struct hf_journal *journal, bool states, struct hf_error *err)
{
    enum hf_status status = HF_OK;
    uint64_t refused = 0;

    hf_lock_writes(journal);
    pthread_mutex_lock(&journal->lock);
    journal->spare_due_ms = HF_NEVER;
    if (states)
        journal->save_due_ms = HF_NEVER;
    pthread_mutex_unlock(&journal->lock);
    if (!journal->writable && (status = hf_fault_get(journal, err)) == HF_OK)
        status = hf_fail(err, HF_EINVAL, "the journal is open for reading only");
    if (status == HF_OK && states)
        status = write_states(journal, &refused, err);
    pthread_mutex_lock(&journal->lock);
    if (status == HF_OK)
        hf_spare_take(journal);
    else if (journal->writable) /* Otherwise the reopening will save. */
        hf_save_soon(journal);
    pthread_mutex_unlock(&journal->lock);
    hf_unlock_writes(journal);

    if (status == HF_OK)
        status = sync_logs(journal, err);
    if (status == HF_OK)
        hf_spare_write(journal);
    if (status == HF_OK && states)
        mark_saved(journal, refused);
    return status;
}

enum hf_status hf_journal_sync(struct hf_journal *journal, struct hf_error *err)
{
    pthread_mutex_lock(&journal->save_lock);
    const enum hf_status status = save(journal, true, err);
    pthread_mutex_unlock(&journal->save_lock);
    hf_bell_ring(&journal->keeper.bell);
    return status;
}

void hf_save(struct hf_journal *journal)
{
    struct hf_error ignored;

    pthread_mutex_lock(&journal->save_lock);
    save(journal, true, &ignored);
    pthread_mutex_unlock(&journal->save_lock);
}

void *hf_saver_run(void *argument)
{
    struct hf_journal *journal = argument;
    struct hf_error ignored;

    for (;;) {
        hf_bell_answer(&journal->saver.bell);
        const bool stopping = journal->stopping;
        pthread_mutex_lock(&journal->lock);
        const int64_t save_due_ms = journal->save_due_ms;
        const int64_t sync_due_ms = journal->sync_due_ms;
        const int64_t spare_due_ms = journal->spare_due_ms;
        pthread_mutex_unlock(&journal->lock);

        const int64_t now_ms = hf_clock_ms();
        if (save_due_ms <= now_ms && !stopping) {
            hf_journal_sync(journal, &ignored);
        } else if (sync_due_ms <= now_ms || (stopping && sync_due_ms != HF_NEVER)) {
            pthread_mutex_lock(&journal->save_lock);
            sync_logs(journal, &ignored);
            pthread_mutex_unlock(&journal->save_lock);
        } else if (stopping) {
            return NULL;
        } else if (spare_due_ms <= now_ms) {
            pthread_mutex_lock(&journal->save_lock);
            save(journal, false, &ignored);
            pthread_mutex_unlock(&journal->save_lock);
        } else {
            const int64_t due_ms = HF_MIN(save_due_ms, HF_MIN(sync_due_ms, spare_due_ms));
            struct pollfd bell = {journal->saver.bell.fd, POLLIN, 0};
            poll(&bell, 1, hf_poll_timeout(due_ms, now_ms));
        }
    }
}
