/* Keys, numbers and checksums as RocksDB's files have them. */
#include "raw.h"

#include <endian.h>
#include <pthread.h>
#include <string.h>

#define CASTAGNOLI UINT32_C(0x82F63B78)
#define MASK_DELTA UINT32_C(0xA282EAD8)

struct hf_raw_key hf_pack_key(struct hf_key key)
{
    const uint32_t queue = htobe32(key.queue);
    const uint64_t position = htobe64(key.position);
    struct hf_raw_key raw = {{(char)key.kind}};

    memcpy(raw.bytes + 1, &queue, sizeof queue);
    memcpy(raw.bytes + 1 + sizeof queue, &position, sizeof position);
    return raw;
}

bool hf_unpack_key(const void *bytes, size_t size, struct hf_key *key)
{
    struct hf_scanner scanner = {.rest = {bytes, size}};

    key->kind = (uint8_t)hf_scan_uint(&scanner, 1);
    key->queue = (uint32_t)hf_scan_uint(&scanner, 4);
    key->position = hf_scan_uint(&scanner, 8);
    return size == HF_KEY_SIZE;
}

int hf_compare_keys(struct hf_key a, struct hf_key b)
{
    return memcmp(hf_pack_key(a).bytes, hf_pack_key(b).bytes, HF_KEY_SIZE);
}

uint64_t hf_little(const uint8_t *bytes, size_t width)
{
    uint64_t value = 0;

    memcpy(&value, bytes, width);
    return le64toh(value);
}

void hf_put_little(struct hf_buffer *out, uint64_t value, size_t width)
{
    value = htole64(value);
    hf_buffer_put(out, &value, width);
}

/* A search needs the checksum after every byte, which no library's call gives cheaply. */
static uint32_t crc_table[256];
static pthread_once_t crc_table_once = PTHREAD_ONCE_INIT;

static void make_crc_table(void)
{
    for (uint32_t byte = 0; byte < HF_COUNT(crc_table); byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? CASTAGNOLI : 0);
        crc_table[byte] = crc;
    }
}

static uint32_t extend(uint32_t crc, uint8_t byte)
{
    return ~(crc_table[(~crc ^ byte) & 0xFF] ^ ~crc >> 8);
}

static uint32_t mask(uint32_t crc)
{
    return (crc >> 15 | crc << 17) + MASK_DELTA;
}

uint32_t hf_checksum(struct hf_bytes bytes)
{
    uint32_t crc = 0;

    pthread_once(&crc_table_once, make_crc_table);
    for (size_t i = 0; i < bytes.size; i++)
        crc = extend(crc, bytes.data[i]);
    return mask(crc);
}

bool hf_checksum_find(struct hf_checksum_search *search, const uint32_t *wanted)
{
    const uint8_t *data = search->bytes.data;
    const size_t after = wanted != NULL ? 0 : sizeof *wanted;
    size_t size = search->size;
    uint32_t crc = search->crc;
    bool found = false;

    pthread_once(&crc_table_once, make_crc_table);
    while (!found && size + after < search->bytes.size) {
        crc = extend(crc, data[size++]);
        found = mask(crc) == (wanted != NULL ? *wanted : hf_little(data + size, sizeof crc));
    }
    search->size = size;
    search->crc = crc;
    return found;
}
