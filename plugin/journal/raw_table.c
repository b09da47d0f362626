/* A table is its data blocks, then an index and other blocks about them, then a footer.
 *
 *     block   bytes | compression 1 | checksum 4       compressed bytes start with their full size
 *     entry   shared, unshared and value sizes as varints | the key's unshared end | value
 *
 * The index is not used, since it may be what is lost: a block ends where its checksum fits, and
 * after a bad one the next is known by how it starts. */
#include <lz4.h>
#include <string.h>
#include <zstd.h>

#include "raw.h"

#define TRAILER ((size_t)5)
#define FOOTER ((size_t)53)
#define MAGIC UINT64_C(0x88E241B785F4CFF7)
#define VERSION 5
#define CHECKSUM_CRC32C 1
/* A key, and eight bytes for its sequence and kind. */
#define FULL_KEY (HF_KEY_SIZE + 8)
/* Its three sizes and its key. */
#define LONGEST_ENTRY_HEAD (2 + 5 + FULL_KEY)
#define LARGEST_BLOCK (UINT64_C(1) << 29)
/* How often the file's size may be gone through, in searches that find nothing. */
#define MOST_PASSES 256

enum {
    PLAIN = 0,
    LZ4 = 4,
    ZSTD = 7
};

struct reading {
    hf_entry_visit *visit;
    void *context;
    struct hf_buffer block;
    uint64_t wasted;
};

static bool starts_with_entry(struct hf_bytes bytes)
{
    return bytes.size >= 2 && bytes.data[0] == 0 && bytes.data[1] == FULL_KEY;
}

/* Two bytes alone turn up all through a large payload, and each false start costs a search to the
 * end of the file. So the key must also be a put or a deletion, with a sequence below 2^48. */
static bool starts_with_plain_entry(struct hf_bytes bytes)
{
    struct hf_scanner in = {.rest = bytes};

    if (!starts_with_entry(bytes))
        return false;
    hf_scan_bytes(&in, 2);
    hf_scan_varint(&in);
    const struct hf_bytes key = hf_scan_bytes(&in, FULL_KEY);
    return !in.failed && key.data[HF_KEY_SIZE] <= 1 && key.data[FULL_KEY - 1] == 0;
}

/* LZ4 begins with a run of bytes as they are, whose length goes on while it is 15 or 255. */
static bool starts_with_lz4_entry(struct hf_bytes bytes)
{
    struct hf_scanner in = {.rest = bytes};
    uint8_t head[LONGEST_ENTRY_HEAD];

    for (bool more = hf_scan_uint(&in, 1) >> 4 == 15; more;)
        more = hf_scan_uint(&in, 1) == 255;
    if (!starts_with_entry(in.rest))
        return false;
    const int size = LZ4_decompress_safe_partial((const char *)bytes.data, (char *)head,
                                                 (int)HF_MIN(bytes.size, LARGEST_BLOCK),
                                                 sizeof head, sizeof head);
    return size > 0 && starts_with_plain_entry((struct hf_bytes){head, (size_t)size});
}

/* How much of `rest` a data block that starts it could take; 0 if none can. */
static size_t longest_block(struct hf_bytes rest)
{
    struct hf_scanner in = {.rest = rest};
    const uint64_t full_size = hf_scan_varint(&in);

    if (starts_with_plain_entry(rest))
        return rest.size;
    if (in.failed || in.rest.size < 4 || full_size > LARGEST_BLOCK ||
        (hf_little(in.rest.data, 4) != ZSTD_MAGICNUMBER && !starts_with_lz4_entry(in.rest)))
        return 0;
    return (size_t)HF_MIN(full_size + 2 * TRAILER, rest.size);
}

/* Empty if it cannot be done. */
static struct hf_bytes expand(struct hf_buffer *out, struct hf_bytes stored, uint8_t compression)
{
    struct hf_scanner in = {.rest = stored};
    const uint64_t size = hf_scan_varint(&in);
    bool ok = false;

    if (compression == PLAIN)
        return stored;
    if (in.failed || size == 0 || size > LARGEST_BLOCK || in.rest.size > LARGEST_BLOCK ||
        (compression != LZ4 && compression != ZSTD) || hf_buffer_reserve(out, (size_t)size) == NULL)
        return (struct hf_bytes){0};
    if (compression == LZ4)
        ok = LZ4_decompress_safe((const char *)in.rest.data, (char *)out->data, (int)in.rest.size,
                                 (int)size) == (int)size;
    else
        ok = ZSTD_decompress(out->data, (size_t)size, in.rest.data, in.rest.size) == size;
    return (struct hf_bytes){out->data, ok ? (size_t)size : 0};
}

/* A block ends with the offsets of its unshared keys and their count, four bytes each. */
static bool visit_block(struct hf_bytes block, hf_entry_visit *visit, void *context)
{
    uint8_t key[FULL_KEY];

    if (block.size < 4 || !starts_with_entry(block))
        return false;
    const uint64_t end_size = 4 * (hf_little(block.data + block.size - 4, 4) + 1);
    if (end_size >= block.size)
        return false;
    for (struct hf_scanner in = {.rest = {block.data, block.size - (size_t)end_size}};
         in.rest.size > 0;) {
        const uint64_t shared = hf_scan_varint(&in);
        const uint64_t unshared = hf_scan_varint(&in);
        const uint64_t value_size = hf_scan_varint(&in);
        const struct hf_bytes key_end = hf_scan_bytes(&in, unshared);
        struct hf_entry entry = {.value = hf_scan_bytes(&in, value_size)};

        if (in.failed || shared >= FULL_KEY || shared + unshared != FULL_KEY)
            return false;
        memcpy(key + shared, key_end.data, key_end.size);
        hf_unpack_key(key, HF_KEY_SIZE, &entry.key);
        entry.is_put = key[HF_KEY_SIZE] == 1;
        entry.sequence = hf_little(key + HF_KEY_SIZE + 1, 7);
        if (visit != NULL)
            visit(context, &entry);
    }
    return true;
}

/* Returns the size of the data block that starts `rest`, or 0. */
static size_t read_block(struct reading *reading, struct hf_bytes rest)
{
    struct hf_checksum_search search = {.bytes = {rest.data, longest_block(rest)}};

    while (search.bytes.size > 0 && hf_checksum_find(&search, NULL)) {
        const struct hf_bytes stored = {rest.data, search.size - 1};
        const struct hf_bytes block = expand(&reading->block, stored, rest.data[stored.size]);

        if (visit_block(block, NULL, NULL)) {
            if (reading->visit != NULL)
                visit_block(block, reading->visit, reading->context);
            return stored.size + TRAILER;
        }
    }
    reading->wasted += search.size;
    return 0;
}

/* Where the data blocks end, if all that follows them is sound; otherwise 0. */
static size_t end_of_data(struct hf_bytes file)
{
    if (file.size < FOOTER)
        return 0;
    const size_t end = file.size - FOOTER;
    const uint8_t *footer = file.data + end;
    struct hf_scanner in = {.rest = {footer + 1, FOOTER - 1}};
    const uint64_t last_at = hf_scan_varint(&in);
    const uint64_t last_size = hf_scan_varint(&in);
    const uint64_t index_at = hf_scan_varint(&in);
    const uint64_t index_size = hf_scan_varint(&in);
    struct hf_checksum_search search = {0};

    if (footer[0] != CHECKSUM_CRC32C || hf_little(footer + FOOTER - 12, 4) != VERSION ||
        hf_little(footer + FOOTER - 8, 8) != MAGIC || index_at >= end)
        return 0;
    for (size_t at = (size_t)index_at; at < end; at += search.size + TRAILER - 1) {
        search = (struct hf_checksum_search){.bytes = {file.data + at, end - at}};
        if (!hf_checksum_find(&search, NULL) || (at == index_at && search.size - 1 != index_size))
            return 0;
    }
    const size_t size = search.size - 1;
    return last_size == size && last_at == end - size - TRAILER ? (size_t)index_at : 0;
}

enum hf_soundness hf_read_table(struct hf_bytes file, hf_entry_visit *visit, void *context)
{
    struct reading reading = {.visit = visit, .context = context};
    const size_t data_end = end_of_data(file);
    const size_t end = data_end > 0 ? data_end : file.size;
    enum hf_soundness soundness = data_end > 0 ? HF_SOUND : HF_DAMAGED;

    for (size_t at = 0; at < end && reading.wasted / MOST_PASSES <= end && !reading.block.failed;) {
        const size_t size = read_block(&reading, (struct hf_bytes){file.data + at, end - at});

        if (size == 0)
            soundness = HF_DAMAGED;
        at += HF_MAX(size, 1);
    }
    if (reading.block.failed)
        soundness = HF_UNJUDGED;
    hf_buffer_free(&reading.block);
    return soundness;
}
