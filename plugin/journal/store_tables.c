/* The store's table files: deleting, compacting and measuring them. */
#include <poll.h>
#include <stdlib.h>

#include "store_parts.h"

#define LONGEST_MOVE_MS 1000
#define DISK_BLOCK UINT64_C(4096)

/* RocksDB's BottommostLevelCompaction. */
enum {
    LAST_LEVEL_SKIP = 0,
    LAST_LEVEL_REWRITE = 3
};

enum hf_status hf_store_delete_files(struct hf_store *store, struct hf_key first,
                                     struct hf_key last, struct hf_error *err)
{
    const struct hf_raw_key lower = hf_pack_key(first);
    const struct hf_raw_key upper = hf_pack_key(last);
    char *cause = NULL;

    rocksdb_delete_file_in_range(store->db, lower.bytes, HF_KEY_SIZE, upper.bytes, HF_KEY_SIZE,
                                 &cause);
    return hf_store_outcome(cause, "trim", err);
}

static void compact(struct hf_store *store, const char *first, const char *last,
                    unsigned char last_level)
{
    rocksdb_compactoptions_t *options = rocksdb_compactoptions_create();

    rocksdb_compactoptions_set_exclusive_manual_compaction(options, 1);
    rocksdb_compactoptions_set_bottommost_level_compaction(options, last_level);
    rocksdb_compact_range_opt(store->db, options, first, HF_KEY_SIZE, last, HF_KEY_SIZE);
    rocksdb_compactoptions_destroy(options);
}

/* One file at a time: given the newest files of two queues at once, RocksDB would rewrite the whole
 * backlog that lies between them. A file of level 0 spans the queues, and is named by one key. */
static void compact_level(struct hf_store *store, int level)
{
    const rocksdb_livefiles_t *files = rocksdb_livefiles(store->db);

    for (int i = 0; i < rocksdb_livefiles_count(files); i++) {
        size_t first_size;
        size_t last_size;
        const char *first = rocksdb_livefiles_smallestkey(files, i, &first_size);
        const char *last = rocksdb_livefiles_largestkey(files, i, &last_size);

        if (rocksdb_livefiles_level(files, i) == level && first_size == HF_KEY_SIZE &&
            last_size == HF_KEY_SIZE)
            compact(store, first, level == 0 ? first : last, LAST_LEVEL_SKIP);
    }
    rocksdb_livefiles_destroy(files);
}

/* A file that overlaps nothing in the last level can be moved there only by RocksDB itself, which
 * does so as soon as level 1 exceeds its unit. */
static void await_moves(struct hf_store *store)
{
    for (int waited_ms = 0; waited_ms < LONGEST_MOVE_MS; waited_ms++) {
        uint64_t pending = 0;
        uint64_t running = 0;

        rocksdb_property_int(store->db, "rocksdb.compaction-pending", &pending);
        rocksdb_property_int(store->db, "rocksdb.num-running-compactions", &running);
        if (pending + running == 0 || hf_store_has_failed(store))
            return;
        poll(NULL, 0, 1);
    }
}

enum hf_status hf_store_flush(struct hf_store *store, struct hf_error *err)
{
    rocksdb_flushoptions_t *options = rocksdb_flushoptions_create();
    char *cause = NULL;

    rocksdb_flushoptions_set_wait(options, 1);
    rocksdb_flush(store->db, options, &cause);
    rocksdb_flushoptions_destroy(options);
    return hf_store_outcome(cause, "compact", err);
}

enum hf_status hf_store_compact_staged(struct hf_store *store, struct hf_error *err)
{
    const enum hf_status status = hf_store_flush(store, err);

    for (int level = 0; level < HF_LAST_LEVEL && status == HF_OK; level++)
        compact_level(store, level);
    await_moves(store);
    return status;
}

void hf_store_compact(struct hf_store *store, struct hf_key first, struct hf_key last)
{
    const struct hf_raw_key lower = hf_pack_key(first);
    const struct hf_raw_key upper = hf_pack_key(last);

    compact(store, lower.bytes, upper.bytes, LAST_LEVEL_REWRITE);
}

bool hf_store_has_failed(struct hf_store *store)
{
    uint64_t errors = 0;

    rocksdb_property_int(store->db, "rocksdb.background-errors", &errors);
    return errors > 0;
}

struct hf_tables hf_store_tables(struct hf_store *store)
{
    const rocksdb_livefiles_t *files = rocksdb_livefiles(store->db);
    struct hf_tables tables = {0};

    for (int i = 0; i < rocksdb_livefiles_count(files); i++) {
        const uint64_t blocks = (rocksdb_livefiles_size(files, i) + DISK_BLOCK - 1) / DISK_BLOCK;
        const uint64_t size = blocks * DISK_BLOCK;
        if (rocksdb_livefiles_level(files, i) < HF_LAST_LEVEL) {
            tables.staged += size;
        } else {
            tables.at_rest += size;
            tables.largest = HF_MAX(tables.largest, size);
        }
    }
    rocksdb_livefiles_destroy(files);
    return tables;
}

uint64_t hf_store_size(struct hf_store *store, struct hf_key from, struct hf_key to)
{
    const struct hf_raw_key lower = hf_pack_key(from);
    const struct hf_raw_key upper = hf_pack_key(to);
    const char *const lowers[] = {lower.bytes};
    const char *const uppers[] = {upper.bytes};
    const size_t sizes[] = {HF_KEY_SIZE};
    uint64_t size = 0;
    char *cause = NULL;

    rocksdb_approximate_sizes(store->db, 1, lowers, sizes, uppers, sizes, &size, &cause);
    rocksdb_free(cause);
    return size;
}

bool hf_store_list_tables(struct hf_store *store, struct hf_ranges *numbers)
{
    const rocksdb_livefiles_t *files = rocksdb_livefiles(store->db);
    bool ok = true;

    for (int i = 0; i < rocksdb_livefiles_count(files) && ok; i++) {
        const char *name = rocksdb_livefiles_name(files, i);
        const uint64_t number = strtoull(name + (name[0] == '/'), NULL, 10);
        ok = hf_ranges_add(numbers, (struct hf_range){number, number + 1}, NULL);
    }
    rocksdb_livefiles_destroy(files);
    return ok;
}
