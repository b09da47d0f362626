#include "manifest.h"

#include "folder.h"
#include "format.h"

/* A manifest is framed as a log is, and its records are tagged fields. */
enum {
    TAG_COMPARATOR = 1,
    TAG_OLDEST_LOG = 2,
    TAG_NEXT_FILE = 3,
    TAG_LAST_SEQUENCE = 4,
    TAG_TABLE = 100,
};

static void put_number(struct hf_buffer *out, uint64_t tag, uint64_t number)
{
    hf_buffer_put_varint(out, tag);
    hf_buffer_put_varint(out, number);
}

static void put_bound(struct hf_buffer *out, const struct hf_entry *entry)
{
    hf_buffer_put_varint(out, HF_KEY_SIZE + 8);
    hf_buffer_put(out, hf_pack_key(entry->key).bytes, HF_KEY_SIZE);
    hf_put_little(out, entry->sequence << 8 | entry->is_put, 8);
}

static void put_table(struct hf_buffer *out, const struct hf_table *table)
{
    put_number(out, TAG_TABLE, table->level);
    hf_buffer_put_varint(out, table->number);
    hf_buffer_put_varint(out, table->size);
    put_bound(out, &table->first);
    put_bound(out, &table->last);
    hf_buffer_put_varint(out, table->sequence); /* The lowest, and the highest. */
    hf_buffer_put_varint(out, table->sequence);
}

enum hf_status hf_write_manifest(int folder, struct hf_bytes tables, uint64_t number,
                                 uint64_t last_sequence, struct hf_error *err)
{
    const struct hf_file manifest = hf_file_of(HF_FILE_MANIFEST, number);
    const struct hf_table *list = (const void *)tables.data;
    struct hf_buffer record = {0};
    struct hf_buffer file = {0};

    hf_buffer_put_varint(&record, TAG_COMPARATOR);
    hf_put_field(&record, hf_bytes_of("leveldb.BytewiseComparator"));
    put_number(&record, TAG_OLDEST_LOG, 0);
    put_number(&record, TAG_NEXT_FILE, number + 1);
    put_number(&record, TAG_LAST_SEQUENCE, last_sequence);
    for (size_t i = 0; i < tables.size / sizeof *list; i++) {
        if (list[i].has_entries)
            put_table(&record, &list[i]);
    }
    file.failed = record.failed;
    hf_put_frames(&file, hf_buffer_bytes(&record));

    enum hf_status status = hf_folder_write(folder, manifest.name, &file, err);
    hf_buffer_clear(&file);
    hf_buffer_printf(&file, "%s\n", manifest.name);
    if (status == HF_OK)
        status = hf_folder_write(folder, HF_ROOT_FILE, &file, err);
    hf_buffer_free(&record);
    hf_buffer_free(&file);
    return status;
}
