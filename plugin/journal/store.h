/* RocksDB, tuned for queues, as an ordered map from keys to bytes. docs/journal.md gives the
 * reasons for its settings.
 *
 * Threads: one at a time may put and commit; the other calls may run alongside. */
#ifndef HOLDFAST_JOURNAL_STORE_H
#define HOLDFAST_JOURNAL_STORE_H

#include "holdfast/buffer.h"
#include "holdfast/ranges.h"

/* Stored numbers. What is rewritten sorts after the records, so that a new table file overlaps only
 * the newest of the old ones. */
enum hf_key_kind {
    HF_KEY_RECORD = 0x10,
    HF_KEY_QUEUE = 0x80,
    HF_KEY_TOTALS = 0x90,
    HF_KEY_NOTE = 0xA0,
};

struct hf_key {
    uint8_t kind;
    uint32_t queue;
    uint64_t position;
};

struct hf_store;

struct hf_store_options {
    const char *dir;
    bool writable;
    uint64_t unit; /* The size of a memtable, and so of a log, and of a table file. */
    /* Asked from RocksDB's threads about each key that a compaction would copy. */
    bool (*is_trash)(void *context, struct hf_key key);
    void *context;
};

#define HF_LAST_LEVEL 2

/* Of the files at rest, a compaction takes in one, and this many units more. */
#define HF_COMPACTION_UNITS 2

/* Gets borrowed bytes, and returns whether to go on. */
typedef bool hf_store_visit(void *context, struct hf_key key, struct hf_bytes value);

/* Opening to write makes the store if need be. Opening to read writes nothing.
 *
 * Errors: HF_EFULL, HF_EIO, HF_ENOMEM. */
enum hf_status hf_store_open(const struct hf_store_options *options, struct hf_store **out,
                             struct hf_error *err);
/* Accepts NULL. */
void hf_store_close(struct hf_store *store);

/* Adds to the next commit a value made of head and body. */
void hf_store_put(struct hf_store *store, struct hf_key key, struct hf_bytes head,
                  struct hf_bytes body);
void hf_store_delete(struct hf_store *store, struct hf_key key);
/* The bytes that the next commit will write, before framing. */
size_t hf_store_pending(struct hf_store *store);
/* Forgets the puts since the last commit. */
void hf_store_discard(struct hf_store *store);

/* Errors: HF_EBUSY (the background work is too far behind; nothing was written). After HF_EFULL or
 *         HF_EIO the puts may or may not be on disk, and another commit can abort: close it. */
enum hf_status hf_store_commit(struct hf_store *store, bool sync, struct hf_error *err);

/* Visits the keys from `from` up to but not including `to`. */
enum hf_status hf_store_scan(struct hf_store *store, struct hf_key from, struct hf_key to,
                             hf_store_visit *visit, void *context, struct hf_error *err);
/* Visits one key, if it is there. For a recent one, this opens no file. */
enum hf_status hf_store_get(struct hf_store *store, struct hf_key key, hf_store_visit *visit,
                            void *context, struct hf_error *err);

/* Deletes the table files that hold nothing outside first to last. */
enum hf_status hf_store_delete_files(struct hf_store *store, struct hf_key first,
                                     struct hf_key last, struct hf_error *err);
/* Writes what memory holds of the logs to a table, which empties them. Blocks. */
enum hf_status hf_store_flush(struct hf_store *store, struct hf_error *err);
/* Empties the logs and compacts the staged files, without their trash. Up to a unit of them may
 * stay staged. Blocks. */
enum hf_status hf_store_compact_staged(struct hf_store *store, struct hf_error *err);
/* Rewrites the files that hold any of first to last, without their trash. Blocks. */
void hf_store_compact(struct hf_store *store, struct hf_key first, struct hf_key last);
/* Whether a flush or a compaction has failed since the opening. */
bool hf_store_has_failed(struct hf_store *store);

/* Bytes in table files, in whole blocks. */
struct hf_tables {
    uint64_t staged;  /* Still to be rewritten by a compaction. */
    uint64_t at_rest; /* In the last level. */
    uint64_t largest; /* The largest file at rest. */
};

struct hf_tables hf_store_tables(struct hf_store *store);
/* Roughly the bytes in table files from `from` up to `to`. */
uint64_t hf_store_size(struct hf_store *store, struct hf_key from, struct hf_key to);

/* Adds the numbers of the table files in use. False when out of memory. */
bool hf_store_list_tables(struct hf_store *store, struct hf_ranges *numbers);

/* Writes a table file in a store's folder, with no store open. NULL when out of memory. */
struct hf_table_writer *hf_table_writer_new(const struct hf_store_options *options,
                                            const char *name);
/* In rising order. */
void hf_table_writer_put(struct hf_table_writer *writer, struct hf_key key, struct hf_bytes value);
/* Frees the writer. A file with no put is left unfinished. */
enum hf_status hf_table_writer_end(struct hf_table_writer *writer, struct hf_error *err);

#endif
