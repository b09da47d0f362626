/* Appending: one write of the records alone. What it does to the queues' states is saved later, or
 * worked out again from the records after a crash. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

/* A record's key, head and framing, at their largest in ordinary use. */
#define RECORD_OVERHEAD 80
/* Bounds the scan at the next opening. */
#define MOST_UNSAVED HF_MIB
#define RETRY_MS 1

struct batch {
    const struct hf_append *appends;
    size_t count;
    const struct hf_note *notes;
    size_t note_count;
    bool sync;
    bool has_new;
    bool *skipped; /* One for each append; NULL if there is no transfer. */
    int64_t size;
};

static bool is_skipped(const struct batch *batch, size_t index)
{
    return batch->skipped != NULL && batch->skipped[index];
}

static bool put_record(struct hf_journal *journal, const struct hf_append *append)
{
    struct hf_queue *queue = append->queue;
    const uint64_t position = queue->tail + queue->batched++;
    struct hf_source source = {0};

    if (append->source != NULL)
        source = (struct hf_source){append->source->id, append->source_position};
    hf_buffer_clear(&journal->scratch);
    hf_encode_record_head(&journal->scratch, position, append->record, source);
    if (journal->scratch.failed)
        return false;
    hf_store_put(journal->store, hf_record_key(queue, position), hf_buffer_bytes(&journal->scratch),
                 append->record->message.payload);
    return true;
}

/* Returns false when out of memory. */
static bool put_batch(struct hf_journal *journal, const struct batch *batch)
{
    bool ok = true;

    for (size_t i = 0; i < batch->count && ok; i++) {
        const struct hf_append *append = &batch->appends[i];
        /* A queue's name reaches the disk with its first record. */
        const bool is_first = !append->queue->is_stored && append->queue->batched == 0;

        if (append->source != NULL || is_first) {
            pthread_mutex_lock(&journal->lock);
            if (append->source != NULL)
                batch->skipped[i] =
                    hf_ranges_contain(&append->source->state.settled, append->source_position);
            ok = !is_first || hf_put_state(append->queue);
            pthread_mutex_unlock(&journal->lock);
        }
        ok = ok && (is_skipped(batch, i) || put_record(journal, append));
    }
    for (size_t i = 0; i < batch->count; i++)
        batch->appends[i].queue->batched = 0;
    for (size_t i = 0; i < batch->note_count && ok; i++) {
        pthread_mutex_lock(&journal->lock);
        ok = hf_notes_stage(journal, &batch->notes[i]);
        pthread_mutex_unlock(&journal->lock);
    }
    return ok;
}

static void publish(struct hf_journal *journal, const struct batch *batch)
{
    pthread_mutex_lock(&journal->lock);
    for (size_t i = 0; i < batch->count; i++) {
        const struct hf_append *append = &batch->appends[i];
        const size_t size = hf_message_size(&append->record->message);

        append->queue->is_stored = true;
        if (is_skipped(batch, i))
            continue;
        hf_queue_admit(append->queue, append->queue->state.tail, size);
        if (append->source != NULL)
            hf_queue_hand_over(append->source, append->source_position, size);
    }
    hf_notes_unstage(journal, true);
    hf_spare_soon(journal);
    hf_space_spend(journal, batch->size);
    journal->unsaved += batch->size;
    if (journal->unsaved > MOST_UNSAVED)
        hf_save_soon(journal);
    if (batch->sync)
        journal->sync_due_ms = HF_NEVER;
    else
        hf_sync_soon(journal);
    pthread_mutex_unlock(&journal->lock);

    for (size_t i = 0; i < batch->count; i++) {
        if (batch->appends[i].queue->bell != NULL)
            hf_bell_ring(batch->appends[i].queue->bell);
    }
}

/* HF_EBUSY says that it may well succeed in a moment. */
static enum hf_status write_batch(struct hf_journal *journal, const struct batch *batch,
                                  struct hf_error *err)
{
    enum hf_status status = HF_OK;

    if (!journal->writable)
        return hf_fault_get(journal, err);
    if (batch->has_new)
        status = hf_space_check(journal, batch->size, err);
    if (status != HF_OK)
        return status;
    if (put_batch(journal, batch)) {
        status = hf_commit(journal, batch->sync, err);
    } else {
        hf_store_discard(journal->store);
        status = hf_fail_memory(err);
    }
    if (status == HF_OK) {
        publish(journal, batch);
    } else {
        pthread_mutex_lock(&journal->lock);
        hf_notes_unstage(journal, false);
        pthread_mutex_unlock(&journal->lock);
    }
    return status;
}

static enum hf_status write_patiently(struct hf_journal *journal, const struct batch *batch,
                                      struct hf_error *err)
{
    for (int64_t deadline_ms = HF_NEVER;; poll(NULL, 0, RETRY_MS)) {
        hf_lock_writes(journal);
        const enum hf_status status = write_batch(journal, batch, err);
        hf_unlock_writes(journal);
        if (status != HF_EBUSY)
            return status;

        const int64_t now_ms = hf_clock_ms();
        deadline_ms = HF_MIN(deadline_ms, now_ms + journal->options.patience_ms);
        if (now_ms >= deadline_ms)
            return HF_EFULL;
    }
}

bool hf_journal_is_too_small(struct hf_journal *journal, const struct hf_message *message)
{
    pthread_mutex_lock(&journal->lock);
    const bool beyond =
        hf_space_is_beyond(&journal->space, (int64_t)hf_message_size(message) + RECORD_OVERHEAD);
    pthread_mutex_unlock(&journal->lock);
    return beyond;
}

enum hf_status hf_journal_append(struct hf_journal *journal, const struct hf_append *appends,
                                 size_t count, bool acknowledged, struct hf_error *err)
{
    return hf_journal_append_with_notes(journal, appends, count, NULL, 0, acknowledged, err);
}

enum hf_status hf_journal_append_with_notes(struct hf_journal *journal,
                                            const struct hf_append *appends, size_t count,
                                            const struct hf_note *notes, size_t note_count,
                                            bool acknowledged, struct hf_error *err)
{
    struct batch batch = {appends, count, notes, note_count,
                          .sync = acknowledged && journal->sync_ms == 0};
    bool has_transfer = false;

    if (journal->options.read_only)
        return hf_fail(err, HF_EINVAL, "the journal is open for reading only");
    if (count + note_count == 0)
        return HF_OK;
    for (size_t i = 0; i < note_count; i++)
        batch.size += (int64_t)(strlen(notes[i].name) + notes[i].value.size) + RECORD_OVERHEAD;
    for (size_t i = 0; i < count; i++) {
        const struct hf_record *record = appends[i].record;
        batch.size += (int64_t)(hf_message_size(&record->message) + record->reason.size);
        batch.size += RECORD_OVERHEAD;
        batch.has_new |= appends[i].source == NULL;
        has_transfer |= appends[i].source != NULL;
    }
    if (has_transfer)
        batch.skipped = calloc(count, sizeof *batch.skipped);

    enum hf_status status;
    if (has_transfer && batch.skipped == NULL)
        status = hf_fail_memory(err);
    else
        status = write_patiently(journal, &batch, err);
    free(batch.skipped);
    if (status != HF_OK && batch.has_new)
        hf_fault_count_refusal(journal, err);
    return status;
}
