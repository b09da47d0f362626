/* Building and taking apart byte strings. Both kinds remember their first failure, so a caller
 * makes a run of calls and checks `failed` once. Integers are big-endian. */
#ifndef HOLDFAST_BUFFER_H
#define HOLDFAST_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "holdfast/error.h"

/* Borrowed bytes. data may be NULL when size is 0. */
struct hf_bytes {
    const uint8_t *data;
    size_t size;
};

struct hf_bytes hf_bytes_of(const char *text);
bool hf_bytes_equal(struct hf_bytes a, struct hf_bytes b);

/* A 64-bit hash that is the same on every machine, so it may be stored. Not for secrets. To hash
 * several pieces, give each the hash of those before it as its seed. */
uint64_t hf_bytes_hash(struct hf_bytes bytes, uint64_t seed);

/* For printf's "%.*s". */
#define HF_BYTES_ARG(bytes) (int)(bytes).size, (const char *)(bytes).data

/* A growing byte string; all zeroes is an empty one. */
struct hf_buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed; /* Memory ran out, and every put since was ignored. */
};

/* Makes room for `more` bytes and returns where they go, or NULL. Leaves size alone. */
uint8_t *hf_buffer_reserve(struct hf_buffer *buffer, size_t more);
void hf_buffer_put(struct hf_buffer *buffer, const void *data, size_t size);
void hf_buffer_put_bytes(struct hf_buffer *buffer, struct hf_bytes bytes);
/* Without its NUL. */
static inline void hf_buffer_put_text(struct hf_buffer *buffer, const char *text)
{
    hf_buffer_put_bytes(buffer, hf_bytes_of(text));
}
/* The low `width` bytes of value, 1 to 8. */
void hf_buffer_put_uint(struct hf_buffer *buffer, uint64_t value, size_t width);
/* Seven bits a byte, lowest first: MQTT's variable byte integer, for up to 64 bits. */
void hf_buffer_put_varint(struct hf_buffer *buffer, uint64_t value);
void hf_base64_put(struct hf_buffer *out, struct hf_bytes bytes);
/* Keeps a NUL after the text, not counted in size. */
void hf_buffer_printf(struct hf_buffer *buffer, const char *format, ...) HF_PRINTF(2, 3);
/* Removes the first `size` bytes. */
void hf_buffer_consume(struct hf_buffer *buffer, size_t size);
/* Empties it and forgets a failure. Memory is kept, unless one large use made it grow. */
void hf_buffer_clear(struct hf_buffer *buffer);
void hf_buffer_free(struct hf_buffer *buffer);
struct hf_bytes hf_buffer_bytes(const struct hf_buffer *buffer);

/* Reads from the front of `rest`. After a failure everything reads as zero or empty. */
struct hf_scanner {
    struct hf_bytes rest;
    bool failed; /* A read went past the end, or a varint past 64 bits. */
};

struct hf_bytes hf_scan_bytes(struct hf_scanner *scanner, uint64_t size);
uint64_t hf_scan_uint(struct hf_scanner *scanner, size_t width);
uint64_t hf_scan_varint(struct hf_scanner *scanner);

#endif
