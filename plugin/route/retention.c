/* Topics are spread over many small notes, so that a change writes little. A note is a run of
 * entries, the least recently changed first. */
#include "holdfast/retention.h"

#include <stdio.h>

#define NOTE "newest/%u/"
#define NOTE_SIZE sizeof "newest/65535/"
#define NOTE_COUNT 2048U
#define MOST_ENTRIES 9
/* The entry that stands for all topics pushed out of its note. It comes first. */
#define ANY_TOPIC 0

struct entry {
    uint64_t topic_hash;
    struct hf_message_id id;
    struct hf_moment accepted;
    enum hf_lane lane;
    uint64_t position; /* Too low if another append came between. */
};

struct shelf {
    char kind[NOTE_SIZE];
    struct entry entries[MOST_ENTRIES + 1];
    size_t count;
};

/* Held from reading a note to writing it back. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static uint64_t hash_of(struct hf_bytes topic)
{
    const uint64_t hash = hf_bytes_hash(topic, 0);

    return HF_MAX(hash, ANY_TOPIC + 1);
}

static struct entry entry_of(const struct hf_record *record)
{
    return (struct entry){.topic_hash = hash_of(record->message.topic),
                          .id = record->id,
                          .accepted = record->accepted};
}

static bool is_older(const struct entry *one, const struct entry *other)
{
    const struct hf_moment now = hf_moment_now();

    if (one->id.origin == other->id.origin && other->topic_hash != ANY_TOPIC)
        return one->id.serial < other->id.serial;
    return hf_moment_age_ms(one->accepted, now) > hf_moment_age_ms(other->accepted, now);
}

/* False when out of memory. */
static bool load(struct hf_journal *journal, const char *connection, uint64_t topic_hash,
                 struct shelf *shelf)
{
    struct hf_buffer note = {0};

    snprintf(shelf->kind, sizeof shelf->kind, NOTE, (unsigned)(topic_hash % NOTE_COUNT));
    hf_journal_get_note(journal, shelf->kind, connection, &note);

    struct hf_scanner scanner = {.rest = hf_buffer_bytes(&note)};
    for (shelf->count = 0; scanner.rest.size > 0 && shelf->count < MOST_ENTRIES; shelf->count++) {
        struct entry *entry = &shelf->entries[shelf->count];

        entry->topic_hash = hf_scan_uint(&scanner, 8);
        entry->id.origin = hf_scan_uint(&scanner, 8);
        entry->id.serial = hf_scan_uint(&scanner, 8);
        entry->accepted.wall_ms = (int64_t)hf_scan_uint(&scanner, 8);
        entry->accepted.boot_ms = (int64_t)hf_scan_uint(&scanner, 8);
        entry->accepted.boot_id = (uint32_t)hf_scan_uint(&scanner, 4);
        entry->lane = (enum hf_lane)hf_scan_uint(&scanner, 1);
        entry->position = hf_scan_uint(&scanner, 8);
    }
    const bool loaded = !note.failed;
    hf_buffer_free(&note);
    return loaded;
}

static void store(struct hf_journal *journal, const char *connection, const struct shelf *shelf)
{
    struct hf_buffer note = {0};

    for (size_t i = 0; i < shelf->count; i++) {
        const struct entry *entry = &shelf->entries[i];

        hf_buffer_put_uint(&note, entry->topic_hash, 8);
        hf_buffer_put_uint(&note, entry->id.origin, 8);
        hf_buffer_put_uint(&note, entry->id.serial, 8);
        hf_buffer_put_uint(&note, (uint64_t)entry->accepted.wall_ms, 8);
        hf_buffer_put_uint(&note, (uint64_t)entry->accepted.boot_ms, 8);
        hf_buffer_put_uint(&note, entry->accepted.boot_id, 4);
        hf_buffer_put_uint(&note, entry->lane, 1);
        hf_buffer_put_uint(&note, entry->position, 8);
    }
    if (!note.failed)
        hf_journal_set_note(journal, shelf->kind, connection, hf_buffer_bytes(&note));
    hf_buffer_free(&note);
}

/* shelf->count if there is none. */
static size_t find(const struct shelf *shelf, uint64_t topic_hash)
{
    size_t index = 0;

    while (index < shelf->count && shelf->entries[index].topic_hash != topic_hash)
        index++;
    return index;
}

static void take_out(struct shelf *shelf, size_t index)
{
    for (shelf->count--; index < shelf->count; index++)
        shelf->entries[index] = shelf->entries[index + 1];
}

static void merge_first_two(struct shelf *shelf)
{
    shelf->entries[0].topic_hash = shelf->entries[1].topic_hash = ANY_TOPIC;
    take_out(shelf, is_older(&shelf->entries[0], &shelf->entries[1]) ? 0 : 1);
}

void hf_retention_note(struct hf_journal *journal, const struct hf_queue *queue,
                       const struct hf_record *record)
{
    struct shelf shelf = {0};

    if (!record->message.retain)
        return;

    const char *connection = hf_queue_connection(queue);
    struct entry entry = entry_of(record);
    entry.lane = hf_queue_lane(queue);
    entry.position = hf_queue_tail(queue);
    pthread_mutex_lock(&lock);
    if (load(journal, connection, entry.topic_hash, &shelf)) {
        const size_t index = find(&shelf, entry.topic_hash);

        if (index < shelf.count)
            take_out(&shelf, index);
        shelf.entries[shelf.count++] = entry;
        if (shelf.count > MOST_ENTRIES)
            merge_first_two(&shelf);
        store(journal, connection, &shelf);
    }
    pthread_mutex_unlock(&lock);
}

bool hf_retention_is_stale(struct hf_journal *journal, const char *connection,
                           const struct hf_record *record)
{
    struct shelf shelf = {0};

    if (!record->message.retain)
        return false;

    const struct entry entry = entry_of(record);
    if (!load(journal, connection, entry.topic_hash, &shelf))
        return true;

    size_t index = find(&shelf, entry.topic_hash);
    if (index == shelf.count)
        index = find(&shelf, ANY_TOPIC);
    return index < shelf.count && is_older(&entry, &shelf.entries[index]);
}

struct hf_reader *hf_retention_read_queued(struct hf_journal *journal, const char *connection,
                                           struct hf_bytes topic, struct hf_record *record)
{
    struct shelf shelf = {0};
    struct hf_queue *queue = NULL;
    struct hf_error err;

    if (!load(journal, connection, hash_of(topic), &shelf))
        return NULL;

    const size_t index = find(&shelf, hash_of(topic));
    struct entry *entry = &shelf.entries[index];
    if (index == shelf.count || entry->lane >= HF_SENT_LANES ||
        hf_journal_queue(journal, connection, entry->lane, &queue, &err) != HF_OK)
        return NULL;

    struct hf_reader *reader = hf_reader_new(queue);
    if (reader != NULL && hf_reader_read(reader, &entry->position, record, &err) == HF_OK &&
        record->id.origin == entry->id.origin && record->id.serial == entry->id.serial)
        return reader;
    hf_reader_free(reader);
    return NULL;
}
