/* Checking and healing a journal by hand. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"
#include "salvage.h"

/* For a store that is only read. */
#define ANY_UNIT HF_MIB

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
