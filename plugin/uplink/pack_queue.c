#include "pack_queue.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

static void move_bytes(struct hf_bytes *bytes, uint8_t **to)
{
    if (bytes->size > 0)
        memcpy(*to, bytes->data, bytes->size);
    bytes->data = *to;
    *to += bytes->size;
}

static void count_loose(struct hf_pack_queue *queue, struct hf_pack_entry *entry)
{
    if (queue->loose == NULL)
        queue->loose = entry;
    queue->loose_count++;
    queue->loose_bytes += hf_message_size(&entry->packed.message);
}

bool hf_pack_queue_add(struct hf_pack_queue *queue, uint64_t token, const struct hf_packed *packed)
{
    struct hf_pack_entry *entry = malloc(sizeof *entry + hf_message_size(&packed->message));

    if (entry == NULL)
        return false;
    entry->token = token;
    entry->packed = *packed;

    uint8_t *to = entry->bytes;
    move_bytes(&entry->packed.message.topic, &to);
    move_bytes(&entry->packed.message.properties, &to);
    move_bytes(&entry->packed.message.payload, &to);
    DL_APPEND(queue->first, entry);
    count_loose(queue, entry);
    return true;
}

uint64_t hf_pack_queue_remove(struct hf_pack_queue *queue, struct hf_pack_entry *entry)
{
    const uint64_t token = entry->token;

    DL_DELETE(queue->first, entry);
    free(entry);
    return token;
}

void hf_pack_queue_rewind(struct hf_pack_queue *queue)
{
    queue->loose = NULL;
    queue->loose_count = queue->loose_bytes = 0;
    for (struct hf_pack_entry *entry = queue->first; entry != NULL; entry = entry->next)
        count_loose(queue, entry);
}

void hf_pack_queue_clear(struct hf_pack_queue *queue)
{
    for (struct hf_pack_entry *entry = queue->first, *next; entry != NULL; entry = next) {
        next = entry->next;
        free(entry);
    }
    hf_buffer_free(&queue->chosen);
    *queue = (struct hf_pack_queue){0};
}

bool hf_pack_queue_is_full(const struct hf_pack_queue *queue, const struct hf_pack_gauge *gauge)
{
    return queue->loose_count >= HF_PACK_MOST_MESSAGES ||
           queue->loose_bytes >= hf_gauge_fill(gauge);
}

/* Returns how many it has chosen, and sets *bytes to their size. */
static size_t choose(const struct hf_pack_queue *queue, size_t most, size_t fill,
                     struct hf_packed *chosen, size_t *bytes)
{
    size_t count = 0;

    *bytes = 0;
    for (const struct hf_pack_entry *entry = queue->loose; count < most && *bytes < fill;
         entry = entry->next) {
        const size_t size = hf_message_size(&entry->packed.message);

        if (count > 0 && size > fill)
            break;
        chosen[count++] = entry->packed;
        *bytes += size;
    }
    return count;
}

size_t hf_pack_queue_seal(struct hf_pack_queue *queue, struct hf_packer *packer,
                          struct hf_pack_gauge *gauge, struct hf_buffer *out)
{
    const size_t head_size = out->size;
    size_t count = HF_MIN(queue->loose_count, HF_PACK_MOST_MESSAGES);
    size_t bytes = 0;

    hf_buffer_clear(&queue->chosen);
    struct hf_packed *chosen = (void *)hf_buffer_reserve(&queue->chosen, count * sizeof *chosen);
    if (chosen == NULL)
        return 0;
    for (size_t fill = hf_gauge_fill(gauge);; out->size = head_size) {
        count = choose(queue, count, fill, chosen, &bytes);
        if (!hf_packer_write(packer, chosen, count, out))
            return 0;
        hf_gauge_packed(gauge, bytes, out->size);
        if (count == 1 || out->size <= hf_gauge_most(gauge))
            break;
        count = HF_MAX(count * hf_gauge_aim(gauge) / out->size, 1);
    }
    for (size_t i = 0; i < count; i++)
        queue->loose = queue->loose->next;
    queue->loose_count -= count;
    queue->loose_bytes -= bytes;
    return hf_packer_commit(packer) ? count : 0;
}
