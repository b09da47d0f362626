/* Finding damage, before RocksDB's own recovery can delete the evidence. */
#include <string.h>

#include "internal.h"
#include "salvage.h"

/* A store in use changes under an inspection, which then finds something else each time. */
#define MOST_LOOKS 20

struct inspection {
    int folder;
    struct hf_store *store;
    struct hf_buffer spare;
    struct hf_spare_head spare_head;
    struct hf_scanner spare_queues;
    struct hf_error *err;
    enum hf_status status;

    /* The queue whose records in a stray table are being gone through. */
    uint32_t queue;
    struct hf_queue_state state;
    uint64_t spare_tail;
    bool is_forgotten;
};

enum hf_status hf_read_store_file(int folder, const char *name, hf_entry_visit *visit,
                                  void *context, enum hf_soundness *soundness, struct hf_error *err)
{
    struct hf_buffer file = {0};
    enum hf_status status = hf_folder_read(folder, name, &file, err);

    *soundness = HF_DAMAGED;
    if (status == HF_OK)
        *soundness = (strstr(name, ".sst") != NULL ? hf_read_table : hf_read_log)(
            hf_buffer_bytes(&file), visit, context);
    if (*soundness == HF_UNJUDGED)
        status = hf_fail_memory(err);
    hf_buffer_free(&file);
    return status;
}

/* What RocksDB cannot read is damaged, unless the process was short of something. */
static bool note_read(struct inspection *inspection, enum hf_status status)
{
    if (status != HF_OK)
        inspection->status = status == HF_EIO ? HF_EFORMAT : status;
    return inspection->status == HF_OK;
}

static bool keep_state(void *context, struct hf_key key, struct hf_bytes value)
{
    struct inspection *inspection = context;
    struct hf_queue_name name;

    hf_ranges_free(&inspection->state.settled);
    if (!hf_decode_queue(value, &name, &inspection->state))
        inspection->status = hf_fail(inspection->err, HF_EFORMAT,
                                     "the state of queue %u is garbled", (unsigned)key.queue);
    return inspection->status == HF_OK;
}

static void get_state(struct inspection *inspection, uint32_t id)
{
    hf_ranges_free(&inspection->state.settled);
    inspection->state.tail = 0;
    note_read(inspection, hf_store_get(inspection->store, (struct hf_key){HF_KEY_QUEUE, id, 0},
                                       keep_state, inspection, inspection->err));
}

static bool keep_totals(void *context, struct hf_key key, struct hf_bytes value)
{
    (void)key;
    *(struct hf_totals *)context = hf_decode_totals(value);
    return true;
}

static bool mark_found(void *context, struct hf_key key, struct hf_bytes value)
{
    (void)key, (void)value;
    *(bool *)context = true;
    return true;
}

static bool lacks(struct inspection *inspection, struct hf_key key)
{
    bool found = false;

    return note_read(inspection,
                     hf_store_get(inspection->store, key, mark_found, &found, inspection->err)) &&
           !found;
}

static uint64_t tail_of(struct hf_bytes stored)
{
    struct hf_queue_state state;
    struct hf_queue_name name;
    const bool ok = hf_decode_queue(stored, &name, &state);

    hf_ranges_free(&state.settled);
    return ok ? state.tail : 0;
}

/* A log that was cut short looks like one that a power cut has torn, but for the spare. */
static void compare_with_spare(struct inspection *inspection)
{
    struct hf_scanner queues = inspection->spare_queues;
    struct hf_totals totals = {0};
    struct hf_bytes stored;

    note_read(inspection, hf_store_get(inspection->store, (struct hf_key){.kind = HF_KEY_TOTALS},
                                       keep_totals, &totals, inspection->err));
    bool is_short = totals.saves < inspection->spare_head.totals.saves;
    for (uint32_t id; !is_short && hf_decode_spare_queue(&queues, &id, &stored);) {
        const uint64_t tail = tail_of(stored);

        get_state(inspection, id);
        is_short = inspection->state.tail < tail &&
                   lacks(inspection, (struct hf_key){HF_KEY_RECORD, id, tail - 1});
    }
    if (is_short && inspection->status == HF_OK)
        inspection->status =
            hf_fail(inspection->err, HF_EFORMAT, "writes that had reached the disk are missing");
}

/* A crash leaves stray tables, whose records the store has elsewhere or no longer needs. So does a
 * manifest that has lost its end, and then it has not. One record of each queue tells which. */
static void look_for_record(void *context, const struct hf_entry *entry)
{
    struct inspection *inspection = context;

    if (entry->key.kind != HF_KEY_RECORD || !entry->is_put || inspection->status != HF_OK)
        return;
    if (entry->key.queue != inspection->queue) {
        struct hf_scanner queues = inspection->spare_queues;
        struct hf_bytes stored;

        inspection->queue = entry->key.queue;
        inspection->spare_tail = 0;
        get_state(inspection, inspection->queue);
        for (uint32_t id; hf_decode_spare_queue(&queues, &id, &stored);) {
            if (id == inspection->queue)
                inspection->spare_tail = tail_of(stored);
        }
    }
    if (entry->key.position < inspection->spare_tail &&
        !hf_ranges_contain(&inspection->state.settled, entry->key.position)) {
        inspection->is_forgotten |= lacks(inspection, entry->key);
        inspection->spare_tail = 0;
    }
}

static void read_file(struct inspection *inspection, const char *name, bool is_stray)
{
    enum hf_soundness soundness;
    struct hf_error cause;

    inspection->queue = 0;
    const enum hf_status status =
        hf_read_store_file(inspection->folder, name, is_stray ? look_for_record : NULL, inspection,
                           &soundness, &cause);
    if (status == HF_ENOTFOUND || inspection->status != HF_OK)
        return;
    if (status != HF_OK)
        inspection->status = hf_fail(inspection->err, status, "%s", cause.text);
    else if (inspection->is_forgotten)
        inspection->status =
            hf_fail(inspection->err, HF_EFORMAT, "the manifest has lost track of %s", name);
    else if (soundness == HF_DAMAGED && !is_stray)
        inspection->status = hf_fail(inspection->err, HF_EFORMAT, "%s fails its checksums", name);
}

static void read_files(struct inspection *inspection, const struct hf_buffer *listing,
                       bool thorough)
{
    const struct hf_file *files = (const void *)listing->data;
    struct hf_ranges live = {0};

    if (!hf_store_list_tables(inspection->store, &live))
        inspection->status = hf_fail_memory(inspection->err);
    for (size_t i = 0; i < listing->size / sizeof *files && inspection->status == HF_OK; i++) {
        const bool is_table = files[i].kind == HF_FILE_TABLE;
        const bool is_stray = is_table && !hf_ranges_contain(&live, files[i].number);

        if (files[i].kind == HF_FILE_LOG || is_stray || (is_table && thorough))
            read_file(inspection, files[i].name, is_stray);
    }
    hf_ranges_free(&live);
}

static enum hf_status look(int folder, const struct hf_store_options *options, bool thorough,
                           struct hf_error *err)
{
    struct inspection inspection = {.folder = folder, .err = err};
    struct hf_store_options reading = *options;
    struct hf_buffer listing = {0};

    /* In this order, so that a store in use is no older than what it is held against. */
    hf_spare_read(folder, &inspection.spare, &inspection.spare_head, &inspection.spare_queues);
    inspection.status = hf_folder_files(folder, ".", &listing, err);
    reading.writable = false;
    if (inspection.status == HF_OK &&
        note_read(&inspection, hf_store_open(&reading, &inspection.store, err)))
        read_files(&inspection, &listing, thorough);
    if (inspection.status == HF_OK)
        note_read(&inspection, hf_store_scan(inspection.store, (struct hf_key){HF_KEY_QUEUE, 0, 0},
                                             (struct hf_key){.kind = HF_KEY_QUEUE + 1}, keep_state,
                                             &inspection, err));
    if (inspection.status == HF_OK)
        compare_with_spare(&inspection);

    hf_store_close(inspection.store);
    hf_ranges_free(&inspection.state.settled);
    hf_buffer_free(&inspection.spare);
    hf_buffer_free(&listing);
    return inspection.status;
}

static uint64_t hash_names(int folder)
{
    struct hf_buffer listing = {0};
    struct hf_error ignored;

    hf_folder_files(folder, ".", &listing, &ignored);
    const uint64_t hash = hf_bytes_hash(hf_buffer_bytes(&listing), 0);
    hf_buffer_free(&listing);
    return hash;
}

enum hf_status hf_inspect(int folder, const struct hf_store_options *options, bool thorough,
                          struct hf_error *err)
{
    struct hf_error previous = {""};

    if (!hf_folder_has_store(folder))
        return HF_OK;
    for (int looks = 0; looks < MOST_LOOKS; looks++) {
        const uint64_t names = hash_names(folder);
        const enum hf_status status = look(folder, options, thorough, err);

        if (status != HF_EFORMAT)
            return status;
        /* A log that is being written can seem to have a hole, but not twice running. */
        const bool is_repeat = strcmp(err->text, previous.text) == 0;
        if (hash_names(folder) == names ? is_repeat || strstr(err->text, ".log") == NULL
                                        : is_repeat && strstr(err->text, ".sst") != NULL)
            return status;
        previous = *err;
    }
    return hf_fail(err, HF_EIO, "the journal changes too fast to be checked; try again");
}
