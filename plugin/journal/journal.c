/* Opening and closing. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

static void set_limits(struct hf_journal *journal, const struct hf_journal_options *options)
{
    journal->sync_ms = options->sync_ms;
    journal->max_size = options->max_size;
    journal->min_free = options->min_free;
    journal->drop_oldest = options->drop_oldest;
}

void hf_journal_configure(struct hf_journal *journal, const struct hf_journal_options *options)
{
    set_limits(journal, options);
    pthread_mutex_lock(&journal->lock);
    hf_spare_soon(journal);
    pthread_mutex_unlock(&journal->lock);
    hf_bell_ring(&journal->keeper.bell);
}

static struct hf_journal *new_journal(const struct hf_journal_options *options,
                                      const struct hf_log *log)
{
    struct hf_journal *journal = malloc(sizeof *journal);
    char *dir = strdup(options->dir);

    if (journal == NULL || dir == NULL) {
        free(journal);
        free(dir);
        return NULL;
    }
    *journal = (struct hf_journal){
        .options = *options,
        .dir = dir,
        .log = log,
        .saver.bell.fd = -1,
        .keeper.bell.fd = -1,
        .folder = -1,
        .save_lock = PTHREAD_MUTEX_INITIALIZER,
        .write_lock = HF_FAIR_LOCK_INIT,
        .store_lock = PTHREAD_RWLOCK_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .trash_lock = PTHREAD_MUTEX_INITIALIZER,
        .save_due_ms = HF_NEVER,
        .sync_due_ms = HF_NEVER,
        .spare_due_ms = HF_NEVER,
        .damage_told_ms = INT32_MIN,
    };
    journal->options.dir = dir;
    set_limits(journal, options);
    return journal;
}

static enum hf_status start(struct hf_journal *journal, struct hf_journal_thread *worker,
                            const char *name, void *(*run)(void *), struct hf_error *err)
{
    const enum hf_status status = hf_thread_start(&worker->thread, name, run, journal, err);

    worker->is_running = status == HF_OK;
    return status;
}

static void stop(struct hf_journal_thread *worker)
{
    if (worker->is_running) {
        hf_bell_ring(&worker->bell);
        pthread_join(worker->thread, NULL);
    }
}

/* So that the first append, and the first look at the figures, find things as they are. */
static void take_stock(struct hf_journal *journal)
{
    struct hf_space space = hf_space_measure(journal);
    struct hf_error cause;

    if (!journal->writable)
        return;
    hf_space_tend_ballast(journal, &space);
    space = hf_space_measure(journal);
    if (space.capacity < hf_space_margin(&space)) {
        hf_space_explain(journal, &space, &cause);
        hf_fault_set(journal, HF_EFULL, &cause);
    }
}

enum hf_status hf_journal_open(const struct hf_journal_options *options, const struct hf_log *log,
                               struct hf_journal **out, struct hf_error *err)
{
    struct hf_journal *journal = new_journal(options, log);

    if (journal == NULL)
        return hf_fail_memory(err);
    enum hf_status status = hf_bell_init(&journal->saver.bell, err);
    if (status == HF_OK)
        status = hf_bell_init(&journal->keeper.bell, err);
    if (status == HF_OK)
        status = hf_recover_at_start(journal, err);
    if (status == HF_OK)
        take_stock(journal);
    if (status == HF_OK && !options->read_only)
        status = start(journal, &journal->saver, "hf-saver", hf_saver_run, err);
    if (status == HF_OK && !options->read_only)
        status = start(journal, &journal->keeper, "hf-keeper", hf_keeper_run, err);

    if (status == HF_OK)
        *out = journal;
    else
        hf_journal_close(journal);
    return status;
}

static void free_queues(struct hf_journal *journal)
{
    for (struct hf_queue *queue = journal->queues, *next; queue != NULL; queue = next) {
        next = queue->next;
        hf_ranges_free(&queue->state.settled);
        hf_ranges_free(&queue->saving);
        hf_ranges_free(&queue->trash);
        free(queue->connection);
        free(queue->gate);
        free(queue);
    }
}

void hf_journal_close(struct hf_journal *journal)
{
    if (journal == NULL)
        return;
    journal->stopping = true;
    stop(&journal->keeper);
    stop(&journal->saver);
    hf_save(journal);
    /* A last try to keep what was settled while the disk was full. */
    if (journal->keeper.is_running && !journal->writable && journal->store != NULL)
        hf_recover_writing(journal);

    hf_store_close(journal->store);
    if (journal->folder >= 0)
        close(journal->folder);
    free_queues(journal);
    hf_notes_free(&journal->notes);
    hf_healing_free(&journal->healing);
    hf_buffer_free(&journal->spare);
    hf_buffer_free(&journal->scratch);
    hf_bell_fini(&journal->saver.bell);
    hf_bell_fini(&journal->keeper.bell);
    free(journal->dir);
    free(journal);
}

void hf_journal_stats(struct hf_journal *journal, struct hf_journal_stats *stats)
{
    pthread_mutex_lock(&journal->lock);
    const int64_t room = journal->fault == HF_OK ? hf_space_room(&journal->space) : 0;
    *stats = (struct hf_journal_stats){
        .bytes = journal->space.usage.total,
        .room = (uint64_t)HF_MAX(room, 0),
        .refused = journal->totals.refused,
        .fault = journal->fault_cause,
    };
    for (const struct hf_queue *queue = journal->queues; queue != NULL; queue = queue->next)
        stats->damaged += queue->state.fates[HF_FATE_DAMAGED];
    if (journal->space.usage.has_damaged)
        hf_error_set(&stats->damaged_dir, "%s/" HF_JOURNAL_DAMAGED_DIR, journal->dir);
    /* What is on offer does not fit, though something smaller would. */
    if (journal->fault == HF_OK && journal->out_of_reach > 0)
        hf_space_explain(journal, &journal->space, &stats->fault);
    pthread_mutex_unlock(&journal->lock);
}
