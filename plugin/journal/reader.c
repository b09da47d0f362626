/* Reading a queue through a window: a copy of the stored values for a run of positions. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define WINDOW_SIZE ((size_t)120 << 10)
/* This near the tail, records are as good as sure to be in memory, where looking up each is cheaper
 * than a scan, which reads a block from every level. */
#define NEAR_TAIL 32

/* In the window, each is followed by its value. */
struct entry {
    uint64_t position;
    size_t size;
};

struct hf_reader {
    struct hf_queue *queue;
    struct hf_buffer window;
    struct hf_range covered; /* The window has all that the store had of these. */
    size_t offset;           /* No entry before it is at or after `sought`. */
    uint64_t sought;
};

struct hf_reader *hf_reader_new(struct hf_queue *queue)
{
    struct hf_reader *reader = calloc(1, sizeof *reader);

    if (reader != NULL)
        reader->queue = queue;
    return reader;
}

void hf_reader_free(struct hf_reader *reader)
{
    if (reader != NULL)
        hf_buffer_free(&reader->window);
    free(reader);
}

static void empty_window(struct hf_reader *reader)
{
    hf_buffer_clear(&reader->window);
    reader->covered = (struct hf_range){0};
    reader->offset = 0;
}

static bool keep(void *context, struct hf_key key, struct hf_bytes value)
{
    struct hf_reader *reader = context;
    const struct entry entry = {key.position, value.size};

    hf_buffer_put(&reader->window, &entry, sizeof entry);
    hf_buffer_put_bytes(&reader->window, value);
    reader->covered.end = key.position + 1;
    return !reader->window.failed && reader->window.size < WINDOW_SIZE;
}

static enum hf_status fill_window(struct hf_reader *reader, uint64_t from, struct hf_error *err)
{
    const struct hf_queue *queue = reader->queue;
    struct hf_journal *journal = queue->journal;
    const struct hf_key first = hf_record_key(queue, from);
    const uint64_t tail = queue->tail;
    const uint64_t end = tail - from <= NEAR_TAIL ? from + 1 : tail;
    enum hf_status status;

    empty_window(reader);
    pthread_rwlock_rdlock(&journal->store_lock);
    const bool is_open = journal->store != NULL;
    if (!is_open && journal->options.read_only)
        status = hf_fault_get(journal, err);
    else if (!is_open)
        status = hf_fail(err, HF_EBUSY, "the journal is waiting to be reopened");
    else if (end == from + 1)
        status = hf_store_get(journal->store, first, keep, reader, err);
    else
        status = hf_store_scan(journal->store, first, hf_record_key(queue, end), keep, reader, err);
    pthread_rwlock_unlock(&journal->store_lock);

    if (status == HF_EIO && is_open)
        status = hf_meet_damage(journal, err);
    if (reader->window.failed) {
        empty_window(reader);
        return hf_fail_memory(err);
    }
    /* What was read before a failure is good. */
    if (status != HF_OK && reader->window.size == 0)
        return status;
    reader->covered.begin = from;
    if (status == HF_OK && reader->window.size < WINDOW_SIZE)
        reader->covered.end = end;
    return HF_OK;
}

/* Finds the first entry at or after position, and returns its own, or else the window's end. */
static uint64_t seek(struct hf_reader *reader, uint64_t position, struct hf_bytes *value)
{
    if (position < reader->sought)
        reader->offset = 0;
    reader->sought = position;
    while (reader->offset < reader->window.size) {
        const uint8_t *place = reader->window.data + reader->offset;
        struct entry entry;

        memcpy(&entry, place, sizeof entry);
        if (entry.position >= position) {
            *value = (struct hf_bytes){place + sizeof entry, entry.size};
            return entry.position;
        }
        reader->offset += sizeof entry + entry.size;
    }
    return reader->covered.end;
}

static uint64_t first_unsettled(const struct hf_queue *queue, uint64_t from)
{
    pthread_mutex_lock(&queue->journal->lock);
    from = hf_ranges_gap(&queue->state.settled, from).begin;
    pthread_mutex_unlock(&queue->journal->lock);
    return from;
}

enum hf_status hf_reader_read(struct hf_reader *reader, uint64_t *position,
                              struct hf_record *record, struct hf_error *err)
{
    struct hf_queue *queue = reader->queue;

    for (uint64_t next = *position;;) {
        struct hf_bytes value = {0};
        struct hf_source source;

        if (next < queue->tail)
            next = first_unsettled(queue, next);
        if (next >= queue->tail) {
            if (reader->window.size > 2 * WINDOW_SIZE)
                empty_window(reader);
            return HF_ENOTFOUND;
        }
        if (next < reader->covered.begin || next >= reader->covered.end) {
            const enum hf_status status = fill_window(reader, next, err);
            if (status != HF_OK)
                return status;
        }
        const uint64_t found = seek(reader, next, &value);
        if (found == next && hf_decode_record(value, next, record, &source)) {
            *position = next;
            return HF_OK;
        }
        const struct hf_range lost = {next, HF_MAX(found, next + 1)};
        hf_pass_damage(queue, lost);
        next = lost.end;
    }
}
