/* What the store's files share. Only they see RocksDB. */
#ifndef HOLDFAST_JOURNAL_STORE_PARTS_H
#define HOLDFAST_JOURNAL_STORE_PARTS_H

#include <rocksdb/c.h>

#include "raw.h"

struct hf_store {
    struct hf_store_options given;
    rocksdb_t *db;
    rocksdb_compactionfilter_t *filter;
    rocksdb_writebatch_t *batch;
    rocksdb_writeoptions_t *write_options;
    rocksdb_readoptions_t *get_options;
};

/* Turns RocksDB's error text, which is all that its C API gives, into a status, and frees it. */
enum hf_status hf_store_outcome(char *cause, const char *action, struct hf_error *err);

void hf_store_tune(rocksdb_options_t *options, uint64_t unit, char **cause);

#endif
