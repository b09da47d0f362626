#include "holdfast/ranges.h"

#include <stdlib.h>
#include <string.h>

#include "holdfast/error.h"

/* The index of the first range that ends at or after position, or count. */
static size_t first_reaching(const struct hf_ranges *set, uint64_t position)
{
    size_t low = 0;

    for (size_t high = set->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (set->items[middle].end < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool make_room(struct hf_ranges *set)
{
    if (set->count < set->capacity)
        return true;
    const size_t capacity = set->capacity * 2 + 4;
    struct hf_range *items = reallocarray(set->items, capacity, sizeof *items);
    if (items == NULL)
        return false;
    set->items = items;
    set->capacity = capacity;
    return true;
}

bool hf_ranges_add(struct hf_ranges *set, struct hf_range range, uint64_t *added)
{
    uint64_t known = 0;

    if (range.begin < range.end) {
        const size_t first = first_reaching(set, range.begin);
        size_t after = first;
        for (; after < set->count && set->items[after].begin <= range.end; after++) {
            const struct hf_range other = set->items[after];
            known += other.end - other.begin;
            range.begin = HF_MIN(range.begin, other.begin);
            range.end = HF_MAX(range.end, other.end);
        }
        if (after == first && !make_room(set))
            return false;
        if (after != first + 1)
            memmove(set->items + first + 1, set->items + after,
                    (set->count - after) * sizeof range);
        set->items[first] = range;
        set->count = set->count + 1 - (after - first);
    }
    if (added != NULL)
        *added = range.begin < range.end ? range.end - range.begin - known : 0;
    return true;
}

struct hf_range hf_ranges_gap(const struct hf_ranges *set, uint64_t from)
{
    size_t next = first_reaching(set, from);

    if (next < set->count && set->items[next].begin <= from)
        from = set->items[next++].end;
    return (struct hf_range){from, next < set->count ? set->items[next].begin : UINT64_MAX};
}

void hf_ranges_drop_below(struct hf_ranges *set, uint64_t end)
{
    const size_t first = first_reaching(set, end + 1);

    set->count -= first;
    if (set->count == 0)
        return;
    if (first > 0)
        memmove(set->items, set->items + first, set->count * sizeof *set->items);
    set->items[0].begin = HF_MAX(set->items[0].begin, end);
}

bool hf_ranges_contain(const struct hf_ranges *set, uint64_t position)
{
    return hf_ranges_gap(set, position).begin != position;
}

void hf_ranges_free(struct hf_ranges *set)
{
    free(set->items);
    *set = (struct hf_ranges){0};
}
