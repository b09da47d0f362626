/* What the journal does about damage: checking, rebuilding, counting the loss and saying so. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"
#include "salvage.h"

#define DAMAGE_TOLD_INTERVAL_MS 60000
/* For a store that is only read. */
#define ANY_UNIT HF_MIB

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

enum hf_status hf_heal(struct hf_journal *journal, struct hf_error *err)
{
    const struct hf_store_options options = hf_store_options_of(journal, true);

    if (!journal->is_healing)
        tell(journal, err->text);
    journal->is_healing = true;
    hf_folder_set_ballast(journal->folder, 0);

    const enum hf_status status = hf_rebuild(journal->folder, &options, err);
    if (status != HF_OK)
        hf_error_set(err, "the journal is damaged, and cannot be rebuilt yet: %s", err->text);
    else
        journal->is_suspect = false;
    return status;
}

struct counting {
    struct hf_queue *queue;
    uint64_t next;
    uint64_t lost;
};

static void count_up_to(struct counting *counting, uint64_t position)
{
    if (position > counting->next) {
        pthread_mutex_lock(&counting->queue->journal->lock);
        counting->lost +=
            hf_queue_write_off(counting->queue, (struct hf_range){counting->next, position});
        pthread_mutex_unlock(&counting->queue->journal->lock);
    }
    counting->next = position + 1;
}

static bool count_record(void *context, struct hf_key key, struct hf_bytes value)
{
    (void)value;
    count_up_to(context, key.position);
    return true;
}

void hf_count_loss(struct hf_journal *journal)
{
    struct counting counting = {0};
    struct hf_error text;

    for (counting.queue = journal->queues; counting.queue != NULL;
         counting.queue = counting.queue->next) {
        const uint64_t tail = counting.queue->tail;

        counting.next = 0;
        if (hf_store_scan(journal->store, hf_record_key(counting.queue, 0),
                          hf_record_key(counting.queue, tail), count_record, &counting,
                          &text) == HF_OK)
            count_up_to(&counting, tail);
    }
    hf_error_set(&text,
                 "the journal has been rebuilt; messages lost: %" PRIu64
                 "; what it set aside is in %s/" HF_JOURNAL_DAMAGED_DIR,
                 counting.lost, journal->dir);
    tell(journal, text.text);
    journal->is_healing = false;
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

struct taking_back {
    struct hf_journal *journal;
    struct hf_error *err;
    enum hf_status status;
};

static void take_back_record(void *context, const struct hf_entry *entry)
{
    struct taking_back *work = context;
    struct hf_record record;
    struct hf_source source;
    const struct hf_append append = {.queue = hf_queue_by_id(work->journal, entry->key.queue),
                                     .record = &record};

    if (work->status == HF_OK && entry->key.kind == HF_KEY_RECORD && append.queue != NULL &&
        hf_decode_record(entry->value, entry->key.position, &record, &source))
        work->status = hf_journal_append(work->journal, &append, 1, false, work->err);
}

/* Its records were counted as lost, so they come back as new ones. */
static enum hf_status take_back(struct hf_journal *journal, const char *name, struct hf_error *err)
{
    struct taking_back work = {journal, err, HF_OK};
    enum hf_soundness soundness;
    char path[PATH_MAX];
    char unmarked[PATH_MAX];

    snprintf(path, sizeof path, HF_JOURNAL_DAMAGED_DIR "/%s", name);
    snprintf(unmarked, sizeof unmarked, "%.*s", (int)(strlen(path) - strlen(HF_UNREAD_MARK)), path);
    enum hf_status status =
        hf_read_store_file(journal->folder, path, take_back_record, &work, &soundness, err);
    if (status == HF_OK && (status = work.status) == HF_OK)
        status = hf_journal_sync(journal, err);
    if (status == HF_OK && renameat(journal->folder, path, journal->folder, unmarked) != 0)
        status = hf_fail_errno(err, "rename", path);
    if (status == HF_OK)
        hf_log(journal->log, HF_LOG_NOTICE, "the messages in %s are queued again", unmarked);
    return status;
}

enum hf_status hf_journal_repair(const char *dir, const struct hf_log *log, struct hf_error *err)
{
    const struct hf_journal_options options = {
        .dir = dir, .existing_only = true, .thorough = true, .patience_ms = 10000};
    struct hf_journal *journal = NULL;
    struct hf_buffer listing = {0};
    enum hf_status status = hf_journal_open(&options, log, &journal, err);

    if (status == HF_OK)
        status = hf_journal_sync(journal, err);
    if (status == HF_OK)
        status = hf_folder_files(journal->folder, HF_JOURNAL_DAMAGED_DIR, &listing, err);
    const struct hf_file *files = (const void *)listing.data;
    for (size_t i = 0; i < listing.size / sizeof *files && status == HF_OK; i++) {
        if (strstr(files[i].name, ".sst" HF_UNREAD_MARK) != NULL ||
            strstr(files[i].name, ".log" HF_UNREAD_MARK) != NULL)
            status = take_back(journal, files[i].name, err);
    }
    hf_buffer_free(&listing);
    hf_journal_close(journal);
    return status;
}

enum hf_status hf_journal_verify(const char *dir, bool *is_damaged, struct hf_error *err)
{
    const struct hf_store_options options = {.dir = dir, .unit = ANY_UNIT};
    int folder = -1;
    enum hf_status status = hf_folder_open(dir, HF_FOLDER_PEEK, &folder, err);

    *is_damaged = false;
    if (status != HF_OK)
        return status;
    status = hf_inspect(folder, &options, true, err);
    if (status == HF_OK && hf_folder_format(folder) == 0)
        status = hf_fail(err, HF_EFORMAT, "FORMAT is missing or garbled");
    *is_damaged = status == HF_EFORMAT;
    close(folder);
    return *is_damaged ? HF_OK : status;
}
