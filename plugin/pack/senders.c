#include "senders.h"

#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOTE_KIND "unpack:"
#define HISTORY_BUDGET ((size_t)64 << 20)
#define IDLE_MS 3600000

_Static_assert(sizeof(struct hf_sender_key) == SHA256_DIGEST_LENGTH, "a key is one digest");

static void name_place(struct hf_pack_sender *sender, size_t index)
{
    snprintf(sender->place, sizeof sender->place, "%u", (unsigned)(uint16_t)index);
}

static bool load(struct hf_senders *senders)
{
    struct hf_buffer *note = &senders->scratch;
    struct hf_error err;

    if (hf_journal_queue(senders->journal, HF_UNPACKED_CONNECTION, HF_LANE_NORMAL,
                         &senders->waiting, &err) != HF_OK)
        return false;
    struct hf_pack_sender *table = calloc(HF_MOST_SENDERS, sizeof *table);
    for (size_t i = 0; table != NULL && i < HF_MOST_SENDERS; i++) {
        table[i].waits_below = hf_queue_tail(senders->waiting);
        table[i].allowance.rate = HF_OWN_ALLOWANCE;
        name_place(&table[i], i);
        hf_journal_get_note(senders->journal, NOTE_KIND, table[i].place, note);
        if (note->size >= sizeof table[i].key) {
            memcpy(&table[i].key, note->data, sizeof table[i].key);
            senders->count = i + 1;
        }
    }
    senders->table = table;
    return table != NULL;
}

struct hf_pack_sender *hf_senders_find(struct hf_senders *senders, const char *clientid,
                                       const char *username, int64_t now_ms)
{
    struct hf_buffer *name = &senders->scratch;
    struct hf_sender_key key;

    if (senders->table == NULL && !load(senders))
        return NULL;
    hf_buffer_clear(name);
    hf_buffer_put(name, clientid, strlen(clientid) + 1);
    if (username != NULL)
        hf_buffer_put(name, username, strlen(username) + 1);
    if (name->failed || SHA256(name->data, name->size, key.digest) == NULL)
        return NULL;

    struct hf_pack_sender *sender = senders->table;
    struct hf_pack_sender *const end = sender + senders->count;
    struct hf_pack_sender *quietest = sender;
    for (; sender < end && memcmp(&sender->key, &key, sizeof key) != 0; sender++) {
        if (sender->heard_ms < quietest->heard_ms)
            quietest = sender;
    }
    if (sender == end) {
        if (senders->count < HF_MOST_SENDERS) {
            senders->count++;
        } else {
            sender = quietest;
            sender->waits_below = hf_queue_tail(senders->waiting);
        }
        hf_senders_close(senders, sender);
        sender->key = key;
    }
    sender->heard_ms = now_ms;
    return sender;
}

void hf_senders_close(struct hf_senders *senders, struct hf_pack_sender *sender)
{
    senders->granted -= sender->history.limit;
    hf_pack_history_free(&sender->history);
    sender->streaming = false;
}

void hf_senders_open(struct hf_senders *senders, struct hf_pack_sender *sender, uint32_t stream)
{
    for (size_t i = 0; i < senders->count; i++) {
        struct hf_pack_sender *other = &senders->table[i];
        if (other == sender || (other->streaming && sender->heard_ms - other->heard_ms > IDLE_MS))
            hf_senders_close(senders, other);
    }
    /* Each gets a fixed part of what is left, so there is always some for the next. */
    sender->history.limit =
        (HISTORY_BUDGET - senders->granted) / (HISTORY_BUDGET / HF_PACK_MOST_HISTORY);
    senders->granted += sender->history.limit;
    sender->streaming = true;
    sender->stream = stream;
    sender->next_number = 1;
}

bool hf_senders_recall(struct hf_senders *senders, const struct hf_pack_sender *sender,
                       struct hf_seen *seen)
{
    hf_journal_get_note(senders->journal, NOTE_KIND, sender->place, &senders->scratch);

    struct hf_scanner in = {.rest = hf_buffer_bytes(&senders->scratch)};
    const struct hf_bytes key = {sender->key.digest, sizeof sender->key};
    /* Otherwise it is the note of one who had this place before. */
    if (hf_bytes_equal(hf_scan_bytes(&in, key.size), key))
        hf_seen_read(seen, in.rest);
    return !senders->scratch.failed;
}

bool hf_senders_note(struct hf_senders *senders, const struct hf_pack_sender *sender,
                     const struct hf_seen *seen, struct hf_note *note)
{
    struct hf_buffer *value = &senders->scratch;

    hf_buffer_clear(value);
    hf_buffer_put(value, &sender->key, sizeof sender->key);
    hf_seen_write(seen, value);
    *note = (struct hf_note){NOTE_KIND, sender->place, hf_buffer_bytes(value)};
    return !value->failed;
}

void hf_senders_free(struct hf_senders *senders)
{
    for (size_t i = 0; i < senders->count; i++)
        hf_pack_history_free(&senders->table[i].history);
    free(senders->table);
    hf_buffer_free(&senders->scratch);
}
