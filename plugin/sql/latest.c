#include "latest.h"

#include <stdlib.h>
#include <string.h>

#include "holdfast/table.h"

struct entry {
    struct hf_last last; /* First, so that the walk finds the rest. */
    UT_hash_handle hh;
    uint8_t bytes[];
};

struct hf_latest {
    struct entry *entries; /* In the order of their messages. */
    size_t size;
};

static size_t size_of(struct hf_bytes topic, struct hf_bytes payload)
{
    return sizeof(struct entry) + topic.size + payload.size;
}

static struct entry *find(const struct hf_latest *latest, struct hf_bytes topic)
{
    struct entry *entry = NULL;

    if (latest != NULL)
        HASH_FIND(hh, latest->entries, topic.data, (unsigned)topic.size, entry);
    return entry;
}

static void forget(struct hf_latest *latest, struct entry *entry)
{
    latest->size -= size_of(entry->last.topic, entry->last.payload);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table has this entry. */
    HASH_DELETE(hh, latest->entries, entry);
    free(entry);
}

static void add(struct hf_latest *latest, const struct hf_arrival *arrival)
{
    const struct hf_bytes topic = arrival->message.topic;
    const struct hf_bytes payload = arrival->message.payload;
    struct entry *entry = malloc(size_of(topic, payload));

    if (entry == NULL)
        return;
    memcpy(entry->bytes, topic.data, topic.size);
    if (payload.size > 0)
        memcpy(entry->bytes + topic.size, payload.data, payload.size);
    entry->last = (struct hf_last){
        .topic = {entry->bytes, topic.size},
        .payload = {entry->bytes + topic.size, payload.size},
        .received_ms = arrival->time.wall_ms,
    };
    HASH_ADD_KEYPTR(hh, latest->entries, entry->bytes, (unsigned)topic.size, entry);
    if (entry->hh.tbl == NULL)
        free(entry);
    else
        latest->size += size_of(topic, payload);
}

void hf_latest_put(struct hf_latest **latest, const struct hf_arrival *arrival)
{
    if (*latest == NULL && (*latest = calloc(1, sizeof **latest)) == NULL)
        return;
    struct hf_latest *table = *latest;
    struct entry *old = find(table, arrival->message.topic);

    if (old != NULL)
        forget(table, old);
    add(table, arrival);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): deleting the first entry moves the head on. */
    while (table->entries != NULL && (HASH_COUNT(table->entries) > HF_LATEST_MAX_TOPICS ||
                                      table->size > (size_t)HF_LATEST_MAX_MIB << 20))
        forget(table, table->entries);
}

void hf_latest_free(struct hf_latest *latest)
{
    if (latest == NULL)
        return;
    HF_TABLE_FREE(struct entry, latest->entries);
    free(latest);
}

const struct hf_last *hf_latest_find(const struct hf_latest *latest, struct hf_bytes topic)
{
    return (const struct hf_last *)find(latest, topic);
}

const struct hf_last *hf_latest_next(const struct hf_latest *latest, const struct hf_last *last)
{
    if (last != NULL)
        return ((const struct entry *)last)->hh.next;
    return latest != NULL ? (const struct hf_last *)latest->entries : NULL;
}
