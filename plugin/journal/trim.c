/* Giving back the space of settled records. No deletion is ever written for one: whole files are
 * deleted, and compactions leave the trash out of the others. */
#include "internal.h"

/* Shorter runs above the floor are left until they join up, or a compaction passes. */
#define SHORTEST_RUN 64
/* A backlog counts as drained at this fraction of its peak. */
#define DRAINED_SHARE 8

bool hf_is_trash(void *context, struct hf_key key)
{
    struct hf_journal *journal = context;
    const struct hf_queue *queue =
        key.kind == HF_KEY_RECORD ? hf_queue_by_id(journal, key.queue) : NULL;

    if (queue == NULL)
        return false;
    pthread_mutex_lock(&journal->trash_lock);
    const bool is_trash = hf_ranges_contain(&queue->trash, key.position);
    pthread_mutex_unlock(&journal->trash_lock);
    return is_trash;
}

/* Whether the queue has more trash than *count, which is brought up to date. */
static bool has_new_trash(const struct hf_queue *queue, uint64_t *count)
{
    const uint64_t before = *count;

    *count = 0;
    pthread_mutex_lock(&queue->journal->trash_lock);
    for (size_t i = 0; i < queue->trash.count; i++)
        *count += queue->trash.items[i].end - queue->trash.items[i].begin;
    pthread_mutex_unlock(&queue->journal->trash_lock);
    return *count != before;
}

/* Steps *run, which starts as zeroes, to the next run of trash that is worth a look. */
static bool next_run(const struct hf_queue *queue, struct hf_range *run)
{
    bool found = false;

    pthread_mutex_lock(&queue->journal->trash_lock);
    for (size_t i = 0; i < queue->trash.count && !found; i++) {
        const struct hf_range range = queue->trash.items[i];
        found = range.end > run->end && (i == 0 || range.end - range.begin >= SHORTEST_RUN);
        if (found)
            *run = range;
    }
    pthread_mutex_unlock(&queue->journal->trash_lock);
    return found && queue->journal->writable && !queue->journal->stopping;
}

void hf_trim_journal(struct hf_journal *journal)
{
    for (struct hf_queue *queue = journal->queues; queue != NULL; queue = queue->next) {
        if (!journal->writable || !has_new_trash(queue, &queue->trimmed))
            continue;
        for (struct hf_range run = {0}; next_run(queue, &run);) {
            struct hf_error err;
            const enum hf_status status =
                hf_store_delete_files(journal->store, hf_record_key(queue, run.begin),
                                      hf_record_key(queue, run.end - 1), &err);
            if (status != HF_OK)
                hf_stop_writes(journal, status, &err);
        }
    }
}

void hf_sweep(struct hf_journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    journal->garbage = 0;
    for (struct hf_queue *queue = journal->queues; queue != NULL; queue = queue->next)
        queue->peak_bytes = queue->state.bytes;
    pthread_mutex_unlock(&journal->lock);

    hf_save(journal);
    hf_trim_journal(journal);
    struct hf_error err;
    const enum hf_status status =
        journal->writable ? hf_store_compact_staged(journal->store, &err) : HF_OK;
    if (status != HF_OK)
        hf_stop_writes(journal, status, &err);
    for (struct hf_queue *queue = journal->queues; queue != NULL; queue = queue->next) {
        if (!has_new_trash(queue, &queue->swept))
            continue;
        for (struct hf_range run = {0}; next_run(queue, &run);)
            hf_store_compact(journal->store, hf_record_key(queue, run.begin),
                             hf_record_key(queue, run.end - 1));
    }
}

/* Live traffic builds up no peak, and so causes no sweep. */
bool hf_has_drained(struct hf_journal *journal)
{
    bool drained = false;

    pthread_mutex_lock(&journal->lock);
    for (const struct hf_queue *queue = journal->queues; queue != NULL; queue = queue->next)
        drained |= queue->peak_bytes >= (uint64_t)journal->unit / 8 &&
                   queue->state.bytes <= queue->peak_bytes / DRAINED_SHARE;
    pthread_mutex_unlock(&journal->lock);
    return drained;
}
