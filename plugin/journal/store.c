/* Opening the store, writing to it and reading it. */
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store_parts.h"

/* A key's kind and queue. The memtable remembers where it last put a key of each. */
#define QUEUE_PREFIX 5
#define KEPT_BATCH_SIZE ((size_t)1 << 20)

enum hf_status hf_store_outcome(char *cause, const char *action, struct hf_error *err)
{
    enum hf_status status = HF_EIO;

    if (cause == NULL)
        return HF_OK;
    if (strstr(cause, "Write stall") != NULL)
        status = HF_EBUSY;
    else if (strstr(cause, strerror(ENOSPC)) != NULL || strstr(cause, strerror(EDQUOT)) != NULL)
        status = HF_EFULL;
    else if (strstr(cause, strerror(EMFILE)) != NULL || strstr(cause, strerror(ENFILE)) != NULL ||
             strstr(cause, strerror(ENOMEM)) != NULL)
        status = HF_ENOMEM;
    hf_error_set(err, "cannot %s the journal: %s", action, cause);
    rocksdb_free(cause);
    return status;
}

/* NOLINTBEGIN(readability-non-const-parameter): RocksDB sets the signature. */
static unsigned char filter_key(void *context, int level, const char *bytes, size_t size,
                                const char *value, size_t value_size, char **new_value,
                                size_t *new_size, unsigned char *changed)
{
    const struct hf_store *store = context;
    struct hf_key key;

    (void)level, (void)value, (void)value_size, (void)new_value, (void)new_size, (void)changed;
    return hf_unpack_key(bytes, size, &key) && store->given.is_trash(store->given.context, key);
}
/* NOLINTEND(readability-non-const-parameter) */

static const char *filter_name(void *context)
{
    (void)context;
    return "holdfast";
}

static void filter_destroy(void *context)
{
    (void)context;
}

void hf_store_tune(rocksdb_options_t *options, uint64_t unit, char **cause)
{
    rocksdb_options_t *defaults = rocksdb_options_create();
    char text[2048];

    snprintf(text, sizeof text,
             /* Durability */
             "create_if_missing=true;paranoid_checks=true;wal_recovery_mode=kPointInTimeRecovery;"
             /* Small and quiet side files */
             "info_log_level=HEADER_LEVEL;keep_log_file_num=1;stats_dump_period_sec=0;"
             "stats_persist_period_sec=0;allow_fallocate=false;max_manifest_file_size=%" PRIu64 ";"
             /* Memory and descriptors */
             "write_buffer_size=%" PRIu64 ";arena_block_size=%" PRIu64 ";"
             "max_write_buffer_number=8;allow_concurrent_memtable_write=false;"
             "memtable_insert_with_hint_prefix_extractor=fixed:%d;"
             "max_open_files=20;table_cache_numshardbits=0;max_file_opening_threads=1;"
             "skip_stats_update_on_db_open=true;max_background_jobs=2;"
             "writable_file_max_buffer_size=131072;compaction_readahead_size=0;"
             /* Levels */
             "num_levels=%d;level_compaction_dynamic_level_bytes=false;"
             "level0_file_num_compaction_trigger=4;level0_slowdown_writes_trigger=128;"
             "level0_stop_writes_trigger=128;soft_pending_compaction_bytes_limit=0;"
             "hard_pending_compaction_bytes_limit=0;ttl=0;periodic_compaction_seconds=0;"
             "target_file_size_base=%" PRIu64 ";max_bytes_for_level_base=%" PRIu64 ";"
             "max_compaction_bytes=%" PRIu64 ";"
             /* Table files */
             "compression_per_level=kLZ4Compression:kZSTD:kZSTD;compression_opts=-14:1:0;"
             "block_based_table_factory={format_version=5;checksum=kCRC32c;block_size=%" PRIu64 ";"
             "block_restart_interval=64;block_cache={capacity=1M;num_shard_bits=0}}",
             unit / 2, unit, unit / 32, QUEUE_PREFIX, HF_LAST_LEVEL + 1, unit, unit,
             unit * HF_COMPACTION_UNITS, HF_MIN(unit / 4, UINT64_C(65536)));
    rocksdb_get_options_from_string(defaults, text, options, cause);
    rocksdb_options_destroy(defaults);
}

/* RocksDB starts its threads here, and they inherit the signal mask. */
static rocksdb_t *open_without_signals(const struct hf_store *store,
                                       const rocksdb_options_t *options, char **cause)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    rocksdb_t *db = store->given.writable
                        ? rocksdb_open(options, store->given.dir, cause)
                        : rocksdb_open_for_read_only(options, store->given.dir, 0, cause);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return db;
}

enum hf_status hf_store_open(const struct hf_store_options *options, struct hf_store **out,
                             struct hf_error *err)
{
    struct hf_store *store = calloc(1, sizeof *store);
    char *cause = NULL;

    if (store == NULL)
        return hf_fail_memory(err);
    store->given = *options;
    store->filter = rocksdb_compactionfilter_create(store, filter_destroy, filter_key, filter_name);
    store->batch = rocksdb_writebatch_create();
    store->get_options = rocksdb_readoptions_create();
    store->write_options = rocksdb_writeoptions_create();
    rocksdb_writeoptions_set_no_slowdown(store->write_options, 1);

    rocksdb_options_t *settings = rocksdb_options_create();
    hf_store_tune(settings, options->unit, &cause);
    if (cause == NULL) {
        rocksdb_options_set_compaction_filter(settings, store->filter);
        rocksdb_options_set_create_if_missing(settings, options->writable);
        store->db = open_without_signals(store, settings, &cause);
    }
    rocksdb_options_destroy(settings);

    const enum hf_status status = hf_store_outcome(cause, "open", err);
    if (status == HF_OK)
        *out = store;
    else
        hf_store_close(store);
    return status;
}

void hf_store_close(struct hf_store *store)
{
    if (store == NULL)
        return;
    if (store->db != NULL)
        rocksdb_close(store->db);
    rocksdb_compactionfilter_destroy(store->filter);
    rocksdb_writebatch_destroy(store->batch);
    rocksdb_readoptions_destroy(store->get_options);
    rocksdb_writeoptions_destroy(store->write_options);
    free(store);
}

void hf_store_put(struct hf_store *store, struct hf_key key, struct hf_bytes head,
                  struct hf_bytes body)
{
    const struct hf_raw_key raw = hf_pack_key(key);
    const char *const keys[] = {raw.bytes};
    const size_t key_sizes[] = {HF_KEY_SIZE};
    const char *const parts[] = {(const char *)head.data, (const char *)body.data};
    const size_t part_sizes[] = {head.size, body.size};

    rocksdb_writebatch_putv(store->batch, 1, keys, key_sizes, body.size > 0 ? 2 : 1, parts,
                            part_sizes);
}

void hf_store_delete(struct hf_store *store, struct hf_key key)
{
    rocksdb_writebatch_delete(store->batch, hf_pack_key(key).bytes, HF_KEY_SIZE);
}

size_t hf_store_pending(struct hf_store *store)
{
    size_t size;

    rocksdb_writebatch_data(store->batch, &size);
    return size;
}

void hf_store_discard(struct hf_store *store)
{
    if (hf_store_pending(store) > KEPT_BATCH_SIZE) {
        rocksdb_writebatch_destroy(store->batch);
        store->batch = rocksdb_writebatch_create();
    } else {
        rocksdb_writebatch_clear(store->batch);
    }
}

enum hf_status hf_store_commit(struct hf_store *store, bool sync, struct hf_error *err)
{
    char *cause = NULL;

    rocksdb_writeoptions_set_sync(store->write_options, sync);
    rocksdb_write(store->db, store->write_options, store->batch, &cause);
    hf_store_discard(store);
    return hf_store_outcome(cause, "write", err);
}

enum hf_status hf_store_scan(struct hf_store *store, struct hf_key from, struct hf_key to,
                             hf_store_visit *visit, void *context, struct hf_error *err)
{
    const struct hf_raw_key lower = hf_pack_key(from);
    const struct hf_raw_key upper = hf_pack_key(to);
    rocksdb_readoptions_t *options = rocksdb_readoptions_create();
    char *cause = NULL;

    rocksdb_readoptions_set_iterate_upper_bound(options, upper.bytes, HF_KEY_SIZE);
    /* There are none. Minding them, 7.8 skips a file whose start it cannot read, with no error. */
    rocksdb_readoptions_set_ignore_range_deletions(options, 1);
    rocksdb_iterator_t *iterator = rocksdb_create_iterator(store->db, options);
    for (rocksdb_iter_seek(iterator, lower.bytes, HF_KEY_SIZE); rocksdb_iter_valid(iterator);
         rocksdb_iter_next(iterator)) {
        struct hf_key key;
        struct hf_bytes value;
        size_t key_size;
        const char *key_bytes = rocksdb_iter_key(iterator, &key_size);

        value.data = (const uint8_t *)rocksdb_iter_value(iterator, &value.size);
        if (hf_unpack_key(key_bytes, key_size, &key) && !visit(context, key, value))
            break;
    }
    rocksdb_iter_get_error(iterator, &cause);
    rocksdb_iter_destroy(iterator);
    rocksdb_readoptions_destroy(options);
    return hf_store_outcome(cause, "read", err);
}

enum hf_status hf_store_get(struct hf_store *store, struct hf_key key, hf_store_visit *visit,
                            void *context, struct hf_error *err)
{
    const struct hf_raw_key raw = hf_pack_key(key);
    char *cause = NULL;
    rocksdb_pinnableslice_t *found =
        rocksdb_get_pinned(store->db, store->get_options, raw.bytes, HF_KEY_SIZE, &cause);

    if (found != NULL) {
        struct hf_bytes value;
        value.data = (const uint8_t *)rocksdb_pinnableslice_value(found, &value.size);
        visit(context, key, value);
        rocksdb_pinnableslice_destroy(found);
    }
    return hf_store_outcome(cause, "read", err);
}
