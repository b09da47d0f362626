/* Writing RocksDB's manifest, the list of a store's tables, from nothing. */
#ifndef HOLDFAST_JOURNAL_MANIFEST_H
#define HOLDFAST_JOURNAL_MANIFEST_H

#include "raw.h"

struct hf_table {
    uint64_t number;
    uint64_t size;
    unsigned level;
    uint64_t sequence; /* Its place in level 0, or 0 for none. */
    bool has_entries;  /* Otherwise it is left out. */
    bool lacks_sequences;
    bool is_ours;          /* Written by this rebuilding, and not by RocksDB. */
    struct hf_entry first; /* The values of these two are not kept. */
    struct hf_entry last;
};

/* Writes the manifest with this number, which must be the highest in the folder, and then CURRENT.
 * `tables` holds struct hf_table. All logs will be replayed. Errors: as hf_folder_write(). */
enum hf_status hf_write_manifest(int folder, struct hf_bytes tables, uint64_t number,
                                 uint64_t last_sequence, struct hf_error *err);

#endif
