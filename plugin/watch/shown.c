#include "shown.h"

#include <string.h>

static struct hf_shown_entry *entries_of(const struct hf_shown *shown)
{
    return (void *)shown->entries.data;
}

static size_t end_of(const struct hf_shown *shown)
{
    return shown->entries.size / sizeof(struct hf_shown_entry);
}

size_t hf_shown_count(const struct hf_shown *shown)
{
    return end_of(shown) - shown->first;
}

struct hf_shown_entry *hf_shown_add(struct hf_shown *shown, const struct hf_message *message)
{
    struct hf_shown_entry *entry = NULL;

    if (shown->first > 0 && shown->first >= hf_shown_count(shown)) {
        hf_buffer_consume(&shown->entries, shown->first * sizeof *entry);
        shown->first = 0;
    }
    shown->entries.failed = false;
    entry = (void *)hf_buffer_reserve(&shown->entries, sizeof *entry);
    if (entry == NULL)
        return NULL;
    shown->entries.size += sizeof *entry;
    *entry = (struct hf_shown_entry){.topic_hash = hf_bytes_hash(message->topic, 0)};
    entry->hash = hf_message_hash(message);
    memcpy(entry->topic, message->topic.data, HF_MIN(message->topic.size, sizeof entry->topic - 1));
    return entry;
}

/* Copies come in order, so as a rule there is nothing to move. */
static void take_out(struct hf_shown *shown, size_t index)
{
    struct hf_shown_entry *first = entries_of(shown) + shown->first;

    memmove(first + 1, first, (index - shown->first) * sizeof *first);
    shown->first++;
}

bool hf_shown_cancel(struct hf_shown *shown, const struct hf_message *message)
{
    if (hf_shown_count(shown) == 0)
        return false;

    const uint64_t hash = hf_message_hash(message);
    for (size_t i = shown->first; i < end_of(shown); i++) {
        if (entries_of(shown)[i].hash == hash) {
            take_out(shown, i);
            return true;
        }
    }
    return false;
}

void hf_shown_repeat(struct hf_shown *shown, struct hf_bytes topic)
{
    const uint64_t topic_hash = hf_bytes_hash(topic, 0);

    for (size_t i = shown->first; i < end_of(shown); i++) {
        if (entries_of(shown)[i].repeatable && entries_of(shown)[i].topic_hash == topic_hash)
            take_out(shown, i);
    }
}

const struct hf_shown_entry *hf_shown_expire(struct hf_shown *shown, int64_t now)
{
    if (hf_shown_count(shown) == 0 || entries_of(shown)[shown->first].until > now)
        return NULL;
    return &entries_of(shown)[shown->first++];
}

void hf_shown_free(struct hf_shown *shown)
{
    hf_buffer_free(&shown->entries);
    *shown = (struct hf_shown){0};
}
