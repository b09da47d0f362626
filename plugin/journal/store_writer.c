/* Writing a table file outside any store. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "store_parts.h"

struct hf_table_writer {
    rocksdb_sstfilewriter_t *file;
    char *cause;
    bool has_entries;
};

struct hf_table_writer *hf_table_writer_new(const struct hf_store_options *options,
                                            const char *name)
{
    struct hf_table_writer *writer = calloc(1, sizeof *writer);
    char path[PATH_MAX];

    if (writer == NULL)
        return NULL;
    rocksdb_envoptions_t *environment = rocksdb_envoptions_create();
    rocksdb_options_t *settings = rocksdb_options_create();
    hf_store_tune(settings, options->unit, &writer->cause);
    writer->file = rocksdb_sstfilewriter_create(environment, settings);
    snprintf(path, sizeof path, "%s/%s", options->dir, name);
    if (writer->cause == NULL)
        rocksdb_sstfilewriter_open(writer->file, path, &writer->cause);
    rocksdb_options_destroy(settings);
    rocksdb_envoptions_destroy(environment);
    return writer;
}

void hf_table_writer_put(struct hf_table_writer *writer, struct hf_key key, struct hf_bytes value)
{
    if (writer->cause == NULL)
        rocksdb_sstfilewriter_put(writer->file, hf_pack_key(key).bytes, HF_KEY_SIZE,
                                  (const char *)value.data, value.size, &writer->cause);
    writer->has_entries = true;
}

enum hf_status hf_table_writer_end(struct hf_table_writer *writer, struct hf_error *err)
{
    if (writer->cause == NULL && writer->has_entries)
        rocksdb_sstfilewriter_finish(writer->file, &writer->cause);
    rocksdb_sstfilewriter_destroy(writer->file);

    const enum hf_status status = hf_store_outcome(writer->cause, "salvage", err);
    free(writer);
    return status;
}
