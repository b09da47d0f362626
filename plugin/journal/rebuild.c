/* Making a sound store of a damaged one, without opening it.
 *
 * A record never changes, so it does not matter where it lies or how often. Sound files therefore
 * stay, and a new manifest lists them. The other keys do change: the newest value of each goes into
 * a new log, where it outranks all the rest. CURRENT goes first and comes back last, so that a
 * rebuilding that was cut short is begun again. */
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "folder.h"
#include "manifest.h"
#include "salvage.h"

struct newest {
    UT_hash_handle hh;
    struct hf_raw_key key;
    struct hf_entry entry;
    struct hf_buffer value;
};

struct rebuilding {
    int folder;
    const struct hf_store_options *options;
    hf_entry_visit *found;
    void *context;
    struct hf_error *err;
    bool lacks_memory;
    uint64_t last_number;
    uint64_t last_sequence;
    struct newest *newest;
    struct hf_buffer tables;  /* Of struct hf_table: the sound ones. */
    struct hf_buffer damaged; /* Of struct hf_file. */
    struct hf_table table;    /* The one being read. */
    struct hf_buffer log;
    struct hf_table_writer *writer;
};

static void keep_if_newest(struct rebuilding *work, const struct hf_entry *entry)
{
    const struct hf_raw_key key = hf_pack_key(entry->key);
    struct newest *newest = NULL;

    HASH_FIND(hh, work->newest, &key, sizeof key, newest);
    if (newest == NULL && (newest = calloc(1, sizeof *newest)) != NULL) {
        newest->key = key;
        HASH_ADD(hh, work->newest, key, sizeof key, newest);
        if (newest->hh.tbl == NULL) {
            free(newest);
            newest = NULL;
        }
    }
    if (newest != NULL && entry->sequence >= newest->entry.sequence) {
        newest->entry = *entry;
        hf_buffer_clear(&newest->value);
        hf_buffer_put_bytes(&newest->value, entry->value);
    }
    work->lacks_memory |= newest == NULL || newest->value.failed;
}

static void survey_entry(void *context, const struct hf_entry *entry)
{
    struct rebuilding *work = context;

    if (!work->table.has_entries)
        work->table.first = *entry;
    work->table.has_entries = true;
    work->table.last = *entry;
    work->table.lacks_sequences |= entry->sequence == 0;
    work->last_sequence = HF_MAX(work->last_sequence, entry->sequence);
    if (entry->key.kind != HF_KEY_RECORD)
        keep_if_newest(work, entry);
    else
        work->found(work->context, entry);
}

/* A file that may not be read has nothing to give. */
static enum hf_status read_file(struct rebuilding *work, const struct hf_file *file,
                                hf_entry_visit *visit, enum hf_soundness *soundness)
{
    const enum hf_status status =
        hf_read_store_file(work->folder, file->name, visit, work, soundness, work->err);

    return status == HF_EFORMAT || status == HF_ENOTFOUND ? HF_OK : status;
}

static enum hf_status survey(struct rebuilding *work, const struct hf_file *file)
{
    enum hf_soundness soundness = HF_DAMAGED;
    enum hf_status status = HF_OK;

    work->last_number = HF_MAX(work->last_number, file->number);
    work->table = (struct hf_table){.number = file->number,
                                    .size = hf_folder_file_size(work->folder, file->name)};
    if (file->kind != HF_FILE_MANIFEST)
        status = read_file(work, file, survey_entry, &soundness);
    if (soundness != HF_SOUND)
        hf_buffer_put(&work->damaged, file, sizeof *file);
    else if (file->kind == HF_FILE_TABLE)
        hf_buffer_put(&work->tables, &work->table, sizeof work->table);
    if (work->lacks_memory || work->damaged.failed || work->tables.failed)
        return hf_fail_memory(work->err);
    return status;
}

static void visit_newest(const struct rebuilding *work, hf_entry_visit *visit, void *context)
{
    for (struct newest *newest = work->newest; newest != NULL; newest = newest->hh.next) {
        newest->entry.value = hf_buffer_bytes(&newest->value);
        visit(context, &newest->entry);
    }
}

static void add_to_log(void *context, const struct hf_entry *entry)
{
    struct rebuilding *work = context;
    struct hf_entry later = *entry;

    later.sequence = ++work->last_sequence;
    hf_put_log_entry(&work->log, &later);
}

static void add_record_to_log(void *context, const struct hf_entry *entry)
{
    const struct rebuilding *work = context;

    if (entry->key.kind != HF_KEY_RECORD)
        return;
    work->found(work->context, entry);
    add_to_log(context, entry);
}

static enum hf_status write_log(struct rebuilding *work)
{
    const struct hf_file *damaged = (const void *)work->damaged.data;
    enum hf_status status = HF_OK;
    enum hf_soundness soundness;

    for (size_t i = 0; i < work->damaged.size / sizeof *damaged && status == HF_OK; i++) {
        if (damaged[i].kind == HF_FILE_LOG)
            status = read_file(work, &damaged[i], add_record_to_log, &soundness);
    }
    visit_newest(work, add_to_log, work);
    if (status == HF_OK)
        status = hf_folder_write(work->folder, hf_file_of(HF_FILE_LOG, ++work->last_number).name,
                                 &work->log, work->err);
    hf_buffer_free(&work->log);
    return status;
}

static void add_record_to_table(void *context, const struct hf_entry *entry)
{
    struct rebuilding *work = context;
    struct hf_table *table = &work->table;

    if (entry->key.kind != HF_KEY_RECORD || !entry->is_put ||
        (table->has_entries && hf_compare_keys(entry->key, table->last.key) <= 0))
        return;
    work->found(work->context, entry);
    hf_table_writer_put(work->writer, entry->key, entry->value);
    table->last = (struct hf_entry){.key = entry->key, .is_put = true};
    if (!table->has_entries)
        table->first = table->last;
    table->has_entries = true;
}

/* Copies the records that can be read to a new table, and describes that in work->table. */
static enum hf_status rewrite_table(struct rebuilding *work, const struct hf_file *old,
                                    bool was_sound)
{
    const struct hf_file fresh = hf_file_of(HF_FILE_TABLE, ++work->last_number);
    enum hf_soundness soundness;

    work->table =
        (struct hf_table){.number = fresh.number, .lacks_sequences = true, .is_ours = true};
    work->writer = hf_table_writer_new(work->options, HF_DRAFT_FILE);
    if (work->writer == NULL)
        return hf_fail_memory(work->err);
    enum hf_status status = read_file(work, old, add_record_to_table, &soundness);
    const enum hf_status written = hf_table_writer_end(work->writer, work->err);
    if (status == HF_OK)
        status = written;
    if (status == HF_OK && was_sound && soundness != HF_SOUND)
        status = hf_fail(work->err, HF_EIO, "%s reads differently each time", old->name);
    if (status != HF_OK || !work->table.has_entries)
        return status;
    work->table.size = hf_folder_file_size(work->folder, HF_DRAFT_FILE);
    return hf_folder_adopt_draft(work->folder, fresh.name, work->err);
}

static enum hf_status replace_damaged(struct rebuilding *work, const struct hf_file *file)
{
    if (file->kind == HF_FILE_TABLE) {
        const enum hf_status status = rewrite_table(work, file, false);
        if (status != HF_OK)
            return status;
        if (work->table.has_entries)
            hf_buffer_put(&work->tables, &work->table, sizeof work->table);
        if (work->tables.failed)
            return hf_fail_memory(work->err);
    }
    return hf_folder_set_aside(work->folder, file->name, work->err);
}

static int by_last_key(const void *a, const void *b)
{
    return hf_compare_keys(((const struct hf_table *)a)->last.key,
                           ((const struct hf_table *)b)->last.key);
}

static bool follows(const struct hf_table *table, const struct hf_table *previous)
{
    return hf_compare_keys(table->first.key, previous->last.key) > 0;
}

/* RocksDB drops sequences only in the last level. The staged tables that overlap such a one can go
 * to level 0 as they are, where it would need a copy. Returns the last that stays, or NULL. */
static const struct hf_table *make_way(struct hf_table *tables, size_t index)
{
    for (size_t i = index; i-- > 0;) {
        if (tables[i].level != HF_LAST_LEVEL)
            continue;
        if (tables[i].lacks_sequences || follows(&tables[index], &tables[i]))
            return &tables[i];
        tables[i].level = 0;
    }
    return NULL;
}

/* One that has just been salvaged is not copied again, for which the ballast may have no room. */
static enum hf_status make_ours(struct rebuilding *work, struct hf_table *table)
{
    const struct hf_file old = hf_file_of(HF_FILE_TABLE, table->number);

    if (table->is_ours)
        return HF_OK;
    const enum hf_status status = rewrite_table(work, &old, true);
    if (status == HF_OK) {
        *table = work->table;
        hf_folder_delete(work->folder, old.name);
    }
    return status;
}

/* As many as do not overlap go to the last level, and the few others to level 0. RocksDB aborts on
 * a key that it finds twice with sequence 0, so a table there that has such keys is rewritten: one
 * of our writing takes its sequence from the manifest. */
static enum hf_status place_tables(struct rebuilding *work)
{
    struct hf_table *tables = (void *)work->tables.data;
    const size_t count = work->tables.size / sizeof *tables;
    const struct hf_table *previous = NULL;
    uint64_t sequence = 0;

    if (count > 0)
        qsort(tables, count, sizeof *tables, by_last_key);
    for (size_t i = 0; i < count; i++) {
        if (tables[i].lacks_sequences && !tables[i].is_ours)
            previous = make_way(tables, i);
        if (previous == NULL || follows(&tables[i], previous)) {
            tables[i].level = HF_LAST_LEVEL;
            previous = &tables[i];
        } else if (tables[i].lacks_sequences) {
            const enum hf_status status = make_ours(work, &tables[i]);
            if (status != HF_OK)
                return status;
            tables[i].sequence = tables[i].first.sequence = tables[i].last.sequence = ++sequence;
        }
    }
    return HF_OK;
}

static void free_work(struct rebuilding *work)
{
    struct newest *newest = work->newest;

    HASH_CLEAR(hh, work->newest);
    for (struct newest *next; newest != NULL; newest = next) {
        next = newest->hh.next;
        hf_buffer_free(&newest->value);
        free(newest);
    }
    hf_buffer_free(&work->tables);
    hf_buffer_free(&work->damaged);
}

enum hf_status hf_rebuild(int folder, const struct hf_store_options *options, hf_entry_visit *found,
                          void *context, struct hf_error *err)
{
    struct rebuilding work = {folder, options, found, context, .err = err};
    struct hf_buffer listing = {0};
    enum hf_status status = hf_folder_files(folder, ".", &listing, err);
    const struct hf_file *files = (const void *)listing.data;

    for (size_t i = 0; i < listing.size / sizeof *files && status == HF_OK; i++) {
        if (files[i].kind != HF_FILE_OTHER)
            status = survey(&work, &files[i]);
    }
    if (status == HF_OK) {
        visit_newest(&work, found, context);
        status = hf_folder_set_aside(folder, HF_ROOT_FILE, err);
    }
    if (status == HF_OK)
        status = write_log(&work);
    files = (const void *)work.damaged.data;
    for (size_t i = 0; i < work.damaged.size / sizeof *files && status == HF_OK; i++)
        status = replace_damaged(&work, &files[i]);
    if (status == HF_OK)
        status = place_tables(&work);
    if (status == HF_OK)
        status = hf_write_manifest(folder, hf_buffer_bytes(&work.tables), work.last_number + 1,
                                   work.last_sequence, err);
    hf_folder_delete(folder, HF_DRAFT_FILE);
    hf_buffer_free(&listing);
    free_work(&work);
    return status;
}
