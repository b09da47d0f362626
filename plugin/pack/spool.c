#include "spool.h"

#include <stdlib.h>
#include <string.h>

static void add_start(struct hf_spool *spool, size_t start)
{
    hf_buffer_put(&spool->starts, &start, sizeof start);
    spool->count++;
}

static size_t start_of(const struct hf_spool *spool, size_t index)
{
    size_t start = spool->row.size;

    if (index < spool->count)
        memcpy(&start, spool->starts.data + index * sizeof start, sizeof start);
    return start;
}

bool hf_spool_begin(struct hf_spool *spool, const struct hf_pack_history *history)
{
    struct hf_scanner in = {.rest = {history->data, history->size}};

    hf_buffer_clear(&spool->row);
    hf_buffer_clear(&spool->starts);
    hf_buffer_put_bytes(&spool->row, in.rest);
    for (spool->count = 0; in.rest.size > 0; hf_scan_bytes(&in, hf_scan_varint(&in)))
        add_start(spool, history->size - in.rest.size);
    spool->old_count = spool->count;
    spool->old_size = history->size;
    return !spool->row.failed && !spool->starts.failed;
}

bool hf_spool_add(struct hf_spool *spool, struct hf_bytes text)
{
    add_start(spool, spool->row.size);
    hf_buffer_put_varint(&spool->row, text.size);
    hf_buffer_put_bytes(&spool->row, text);
    return !spool->row.failed && !spool->starts.failed;
}

bool hf_spool_keep(const struct hf_spool *spool, struct hf_pack_history *history, size_t *dropped)
{
    size_t first = 0;

    while (spool->row.size - start_of(spool, first) > history->limit)
        first++;
    const size_t size = spool->row.size - start_of(spool, first);
    uint8_t *data = realloc(history->data, size + 1);
    if (data == NULL)
        return false;
    memcpy(data, spool->row.data + spool->row.size - size, size);
    history->data = data;
    history->size = size;
    *dropped = first;
    return true;
}

struct hf_bytes hf_spool_at(const struct hf_spool *spool, size_t index)
{
    const size_t start = start_of(spool, index);
    struct hf_scanner in = {.rest = {spool->row.data + start, spool->row.size - start}};

    return hf_scan_bytes(&in, hf_scan_varint(&in));
}

uint32_t hf_spool_checksum(const struct hf_spool *spool)
{
    const struct hf_bytes added = {spool->row.data + spool->old_size,
                                   spool->row.size - spool->old_size};

    return (uint32_t)hf_bytes_hash(added, 0);
}

void hf_spool_free(struct hf_spool *spool)
{
    hf_buffer_free(&spool->row);
    hf_buffer_free(&spool->starts);
}

void hf_pack_history_free(struct hf_pack_history *history)
{
    free(history->data);
    *history = (struct hf_pack_history){0};
}
