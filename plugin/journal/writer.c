/* Taking turns at writing to the store, and stopping at its first failure. */
#include "internal.h"

/* Fair, or an appender that syncs back to back would keep the saver out. */
void hf_lock_writes(struct hf_journal *journal)
{
    hf_fair_lock(&journal->write_lock);
}

void hf_unlock_writes(struct hf_journal *journal)
{
    hf_fair_unlock(&journal->write_lock);
}

bool hf_put_state(struct hf_queue *queue)
{
    struct hf_buffer *scratch = &queue->journal->scratch;

    hf_buffer_clear(scratch);
    hf_encode_queue(scratch, hf_queue_name(queue), &queue->state);
    if (scratch->failed)
        return false;
    hf_store_put(queue->journal->store, (struct hf_key){HF_KEY_QUEUE, queue->id, 0},
                 hf_buffer_bytes(scratch), (struct hf_bytes){0});
    return true;
}

static void stop_writes(struct hf_journal *journal, enum hf_status status,
                        const struct hf_error *cause)
{
    journal->writable = false;
    journal->mishaps++;
    if (status == HF_EIO)
        journal->is_suspect = true;
    pthread_mutex_lock(&journal->lock);
    hf_notes_mark_unsaved(&journal->notes);
    pthread_mutex_unlock(&journal->lock);
    hf_fault_set(journal, status, cause);
    hf_bell_ring(&journal->keeper.bell);
}

enum hf_status hf_commit(struct hf_journal *journal, bool sync, struct hf_error *err)
{
    hf_runway_prepare(journal, sync);

    const enum hf_status status = hf_store_commit(journal->store, sync, err);

    if (status == HF_EBUSY)
        return hf_fail(err, status, "messages come faster than the journal's disk takes them");
    if (status != HF_OK)
        stop_writes(journal, status, err);
    return status;
}

void hf_stop_writes(struct hf_journal *journal, enum hf_status status, const struct hf_error *cause)
{
    hf_lock_writes(journal);
    stop_writes(journal, status, cause);
    hf_unlock_writes(journal);
}
