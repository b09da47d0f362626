#include "holdfast/buffer.h"

#include <openssl/evp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define FIRST_CAPACITY ((size_t)256)
#define KEPT_CAPACITY ((size_t)1 << 20)

struct hf_bytes hf_bytes_of(const char *text)
{
    return (struct hf_bytes){(const uint8_t *)text, strlen(text)};
}

bool hf_bytes_equal(struct hf_bytes a, struct hf_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

uint64_t hf_bytes_hash(struct hf_bytes bytes, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.size, seed);
}

static bool grow(struct hf_buffer *buffer, size_t more)
{
    if (more > SIZE_MAX / 2 - buffer->size)
        return false;
    const size_t doubled = HF_MAX(buffer->capacity * 2, FIRST_CAPACITY);
    const size_t capacity = HF_MAX(buffer->size + more, doubled);
    uint8_t *data = realloc(buffer->data, capacity);
    if (data == NULL)
        return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

uint8_t *hf_buffer_reserve(struct hf_buffer *buffer, size_t more)
{
    if (!buffer->failed && (buffer->data == NULL || more > buffer->capacity - buffer->size))
        buffer->failed = !grow(buffer, more);
    return buffer->failed ? NULL : buffer->data + buffer->size;
}

void hf_buffer_put(struct hf_buffer *buffer, const void *data, size_t size)
{
    uint8_t *place = size > 0 ? hf_buffer_reserve(buffer, size) : NULL;

    if (place != NULL) {
        memcpy(place, data, size);
        buffer->size += size;
    }
}

void hf_buffer_put_bytes(struct hf_buffer *buffer, struct hf_bytes bytes)
{
    hf_buffer_put(buffer, bytes.data, bytes.size);
}

void hf_buffer_put_uint(struct hf_buffer *buffer, uint64_t value, size_t width)
{
    uint8_t *place = hf_buffer_reserve(buffer, width);

    if (place == NULL)
        return;
    for (size_t i = width; i > 0; i--, value >>= 8)
        place[i - 1] = (uint8_t)value;
    buffer->size += width;
}

void hf_buffer_put_varint(struct hf_buffer *buffer, uint64_t value)
{
    uint8_t *place = hf_buffer_reserve(buffer, 10);

    if (place == NULL)
        return;
    for (; value >= 0x80; value >>= 7)
        *place++ = (uint8_t)(value | 0x80);
    *place++ = (uint8_t)value;
    buffer->size = (size_t)(place - buffer->data);
}

void hf_base64_put(struct hf_buffer *out, struct hf_bytes bytes)
{
    uint8_t *place = hf_buffer_reserve(out, bytes.size / 3 * 4 + 5);

    if (place != NULL)
        out->size += (size_t)EVP_EncodeBlock(place, bytes.data, (int)bytes.size);
}

void hf_buffer_printf(struct hf_buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    buffer->failed |= length < 0;

    uint8_t *place = hf_buffer_reserve(buffer, (size_t)length + 1);
    if (place == NULL)
        return;
    va_start(arguments, format);
    vsnprintf((char *)place, (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer->size += (size_t)length;
}

void hf_buffer_consume(struct hf_buffer *buffer, size_t size)
{
    if (size == 0)
        return;
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size);
}

void hf_buffer_clear(struct hf_buffer *buffer)
{
    if (buffer->capacity > KEPT_CAPACITY)
        hf_buffer_free(buffer);
    buffer->size = 0;
    buffer->failed = false;
}

void hf_buffer_free(struct hf_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct hf_buffer){0};
}

struct hf_bytes hf_buffer_bytes(const struct hf_buffer *buffer)
{
    return (struct hf_bytes){buffer->data, buffer->size};
}

struct hf_bytes hf_scan_bytes(struct hf_scanner *scanner, uint64_t size)
{
    scanner->failed |= size > scanner->rest.size;
    if (scanner->failed || size == 0)
        return (struct hf_bytes){0};

    const struct hf_bytes taken = {scanner->rest.data, (size_t)size};
    scanner->rest.data += taken.size;
    scanner->rest.size -= taken.size;
    return taken;
}

uint64_t hf_scan_uint(struct hf_scanner *scanner, size_t width)
{
    const struct hf_bytes bytes = hf_scan_bytes(scanner, width);
    uint64_t value = 0;

    for (size_t i = 0; i < bytes.size; i++)
        value = value << 8 | bytes.data[i];
    return value;
}

uint64_t hf_scan_varint(struct hf_scanner *scanner)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint64_t byte = hf_scan_uint(scanner, 1);
        if (scanner->failed || (shift == 63 && byte > 1))
            break;
        value |= (byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    scanner->failed = true;
    return 0;
}
