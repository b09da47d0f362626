#include "seen.h"

#include <string.h>

static struct hf_ranges *bring_to_front(struct hf_seen *seen, uint64_t series)
{
    struct hf_seen_series found = {.series = series};
    size_t index = 0;

    while (index < seen->count && seen->latest[index].series != series)
        index++;
    if (index < seen->count)
        found = seen->latest[index];
    else if (seen->count < HF_SEEN_SERIES)
        seen->count++;
    else
        hf_ranges_free(&seen->latest[--index].positions);
    memmove(seen->latest + 1, seen->latest, index * sizeof found);
    seen->latest[0] = found;
    return &seen->latest[0].positions;
}

bool hf_seen_add(struct hf_seen *seen, uint64_t series, uint64_t position)
{
    uint64_t added = 1;

    if (series != 0)
        hf_ranges_add(bring_to_front(seen, series), (struct hf_range){position, position + 1},
                      &added);
    return added > 0;
}

void hf_seen_write(const struct hf_seen *seen, struct hf_buffer *out)
{
    size_t left = HF_SEEN_RANGES;

    for (size_t i = 0; i < seen->count; i++) {
        const struct hf_ranges *set = &seen->latest[i].positions;
        const size_t count = HF_MIN(set->count, left / 2);
        uint64_t end = 0;

        hf_buffer_put_uint(out, seen->latest[i].series, 8);
        hf_buffer_put_varint(out, count);
        for (size_t at = set->count - count; at < set->count; end = set->items[at++].end) {
            hf_buffer_put_varint(out, set->items[at].begin - end);
            hf_buffer_put_varint(out, set->items[at].end - set->items[at].begin);
        }
        left -= count;
    }
}

void hf_seen_read(struct hf_seen *seen, struct hf_bytes stored)
{
    struct hf_scanner in = {.rest = stored};

    while (in.rest.size > 0 && !in.failed && seen->count < HF_SEEN_SERIES) {
        struct hf_seen_series *entry = &seen->latest[seen->count++];
        struct hf_range range = {0, 0};

        *entry = (struct hf_seen_series){.series = hf_scan_uint(&in, 8)};
        for (uint64_t count = hf_scan_varint(&in); count > 0 && !in.failed; count--) {
            range.begin = range.end + hf_scan_varint(&in);
            range.end = range.begin + hf_scan_varint(&in);
            hf_ranges_add(&entry->positions, range, NULL);
        }
    }
}

void hf_seen_free(struct hf_seen *seen)
{
    while (seen->count > 0)
        hf_ranges_free(&seen->latest[--seen->count].positions);
}
