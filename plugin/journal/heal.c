/* What the journal does about damage: checking, rebuilding, counting the loss and saying so. */
#include <inttypes.h>

#include "internal.h"
#include "salvage.h"

#define DAMAGE_TOLD_INTERVAL_MS 60000

/* The positions of one queue that a rebuilding has found. */
struct salvaged {
    uint32_t queue;
    struct hf_ranges positions;
};

static void tell(struct hf_journal *journal, const char *text)
{
    hf_log(journal->log, HF_LOG_ERROR, "%s", text);
    if (!journal->options.read_only)
        hf_folder_report(journal->folder, text);
}

enum hf_status hf_check(struct hf_journal *journal, struct hf_error *err)
{
    const struct hf_store_options options = hf_store_options_of(journal, false);
    const bool thorough = atomic_exchange(&journal->is_suspect, false);
    const enum hf_status status = hf_inspect(journal->folder, &options, thorough, err);

    if (status != HF_OK && thorough)
        journal->is_suspect = true;
    if (status == HF_EFORMAT)
        hf_error_set(err, "the journal is damaged: %s", err->text);
    return status;
}

enum hf_status hf_meet_damage(struct hf_journal *journal, struct hf_error *err)
{
    if (journal->options.read_only)
        return hf_fail(err, HF_EIO, "%s; " HF_HOW_TO_HEAL, err->text);
    if (!atomic_exchange(&journal->is_suspect, true))
        hf_bell_ring(&journal->keeper.bell);
    return HF_EBUSY;
}

static struct salvaged *salvaged_of(const struct hf_healing *healing, uint32_t queue)
{
    struct salvaged *all = (void *)healing->salvaged.data;

    for (size_t i = 0; i < healing->salvaged.size / sizeof *all; i++) {
        if (all[i].queue == queue)
            return &all[i];
    }
    return NULL;
}

static void note_record(struct hf_healing *healing, struct hf_key key)
{
    struct salvaged *salvaged = salvaged_of(healing, key.queue);

    if (salvaged == NULL) {
        hf_buffer_put(&healing->salvaged, &(struct salvaged){.queue = key.queue}, sizeof *salvaged);
        salvaged = salvaged_of(healing, key.queue);
    }
    if (salvaged == NULL || !hf_ranges_add(&salvaged->positions,
                                           (struct hf_range){key.position, key.position + 1}, NULL))
        healing->salvaged.failed = true;
}

/* States and notes are taken at once, as the rest may have to wait long for room. Any that memory
 * is short for come with the loading. */
static void note_found(void *context, const struct hf_entry *entry)
{
    struct hf_journal *journal = context;

    if (entry->key.kind == HF_KEY_RECORD)
        note_record(&journal->healing, entry->key);
    else if (entry->is_put && !journal->is_loaded)
        hf_load_value(journal, entry->key, entry->value);
}

enum hf_status hf_heal(struct hf_journal *journal, struct hf_error *err)
{
    const struct hf_store_options options = hf_store_options_of(journal, true);

    if (!journal->healing.has_begun)
        tell(journal, err->text);
    hf_healing_free(&journal->healing);
    journal->healing.has_begun = true;
    hf_folder_set_ballast(journal->folder, 0);

    const enum hf_status status = hf_rebuild(journal->folder, &options, note_found, journal, err);
    if (status != HF_OK) {
        journal->healing.salvaged.failed = true;
        return hf_fail(err, status, "the journal is damaged, and cannot be rebuilt yet: %s",
                       err->text);
    }
    journal->is_suspect = false;
    return HF_OK;
}

static uint64_t write_off_missing(struct hf_queue *queue, const struct salvaged *salvaged)
{
    const struct hf_ranges found = salvaged != NULL ? salvaged->positions : (struct hf_ranges){0};
    uint64_t lost = 0;

    pthread_mutex_lock(&queue->journal->lock);
    for (struct hf_range gap = hf_ranges_gap(&found, 0); gap.begin < queue->tail;
         gap = hf_ranges_gap(&found, gap.end))
        lost += hf_queue_write_off(queue, gap);
    pthread_mutex_unlock(&queue->journal->lock);
    return lost;
}

/* Without a whole list of what was found, the readers count what they miss. */
void hf_count_loss(struct hf_journal *journal)
{
    struct hf_healing *healing = &journal->healing;
    struct hf_error text;
    uint64_t lost = 0;

    for (struct hf_queue *queue = journal->queues; queue != NULL && !healing->salvaged.failed;
         queue = queue->next)
        lost += write_off_missing(queue, salvaged_of(healing, queue->id));
    hf_error_set(&text,
                 "the journal has been rebuilt; messages lost: %" PRIu64
                 "; what it set aside is in %s/" HF_JOURNAL_DAMAGED_DIR,
                 lost, journal->dir);
    tell(journal, text.text);
    hf_healing_free(healing);
}

void hf_healing_free(struct hf_healing *healing)
{
    struct salvaged *all = (void *)healing->salvaged.data;

    for (size_t i = 0; i < healing->salvaged.size / sizeof *all; i++)
        hf_ranges_free(&all[i].positions);
    hf_buffer_free(&healing->salvaged);
    *healing = (struct hf_healing){0};
}

void hf_pass_damage(struct hf_queue *queue, struct hf_range range)
{
    struct hf_journal *journal = queue->journal;
    const int64_t now_ms = hf_clock_ms();
    struct hf_error text;

    pthread_mutex_lock(&journal->lock);
    const uint64_t lost = hf_queue_write_off(queue, range);
    const bool is_news = lost > 0 && now_ms - journal->damage_told_ms >= DAMAGE_TOLD_INTERVAL_MS;
    if (is_news)
        journal->damage_told_ms = now_ms;
    pthread_mutex_unlock(&journal->lock);

    if (!is_news)
        return;
    hf_error_set(&text,
                 "the journal is damaged: connection %s has lost messages (%" PRIu64
                 " here); all such are counted as dropped, and the rest go on",
                 queue->connection, lost);
    tell(journal, text.text);
}
