/* RocksDB's files as bytes. RocksDB gives up on a file at its first bad byte, and cannot open a
 * table that has lost its end, so salvage reads them itself. The store pins the formats.
 *
 * Nothing here does I/O, and any bytes may be given. */
#ifndef HOLDFAST_JOURNAL_RAW_H
#define HOLDFAST_JOURNAL_RAW_H

#include "store.h"

#define HF_KEY_SIZE 13

struct hf_raw_key {
    char bytes[HF_KEY_SIZE];
};

struct hf_raw_key hf_pack_key(struct hf_key key);
bool hf_unpack_key(const void *bytes, size_t size, struct hf_key *key);
/* As strcmp(). */
int hf_compare_keys(struct hf_key a, struct hf_key b);

/* RocksDB's fixed-width numbers are little-endian. */
uint64_t hf_little(const uint8_t *bytes, size_t width);
void hf_put_little(struct hf_buffer *out, uint64_t value, size_t width);

/* CRC-32C, masked as RocksDB stores it. */
uint32_t hf_checksum(struct hf_bytes bytes);

/* Looks for where a run of bytes ends, given its start. Begin with only `bytes` set. */
struct hf_checksum_search {
    struct hf_bytes bytes;
    size_t size;
    uint32_t crc;
};

/* Grows `size` until that many bytes have the checksum *wanted, or if that is NULL the one that
 * follows them. Returns false when the bytes run out. */
bool hf_checksum_find(struct hf_checksum_search *search, const uint32_t *wanted);

struct hf_entry {
    struct hf_key key;
    uint64_t sequence;
    bool is_put; /* Otherwise a deletion. */
    struct hf_bytes value;
};

/* The entry is borrowed. */
typedef void hf_entry_visit(void *context, const struct hf_entry *entry);

enum hf_soundness {
    HF_SOUND,
    HF_TORN, /* A log whose end is bad, as after a power cut. */
    HF_DAMAGED,
    HF_UNJUDGED /* Memory ran out. */
};

/* Each visits every entry that can be read, in the file's order. visit may be NULL. */
enum hf_soundness hf_read_table(struct hf_bytes file, hf_entry_visit *visit, void *context);
enum hf_soundness hf_read_log(struct hf_bytes file, hf_entry_visit *visit, void *context);

/* Each adds to a file that `out` holds from its start: a log, or a manifest. */
void hf_put_log_entry(struct hf_buffer *out, const struct hf_entry *entry);
void hf_put_frames(struct hf_buffer *out, struct hf_bytes record);

#endif
