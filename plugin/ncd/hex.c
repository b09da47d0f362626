#include "hex.h"

#include <ctype.h>
#include <string.h>

#include "holdfast/utf8.h"

static bool starts(struct hf_bytes line, size_t at, const char *text)
{
    const size_t size = strlen(text);

    return line.size - at >= size && memcmp(line.data + at, text, size) == 0;
}

/* Web pages add no-break and zero-width spaces, editors a byte order mark, and Node.js a word. */
static size_t separator_size(struct hf_bytes line, size_t at)
{
    static const char plain[] = " \t\r,;:-[]{}()<>\"'`";
    static const char *const wide[] = {"\xC2\xA0", "\xE2\x80\x8B", HF_BOM, "Buffer"};

    if (memchr(plain, line.data[at], sizeof plain - 1) != NULL)
        return 1;
    for (size_t i = 0; i < HF_COUNT(wide); i++) {
        if (starts(line, at, wide[i]))
            return strlen(wide[i]);
    }
    return 0;
}

static size_t prefix_size(struct hf_bytes line, size_t at)
{
    return line.size - at > 2 && (line.data[at + 1] | 0x20) == 'x' &&
                   (line.data[at] == '0' || line.data[at] == '\\')
               ? 2
               : 0;
}

static unsigned digit_value(uint8_t digit)
{
    return (digit & 15U) + 9U * (digit >> 6U);
}

enum hf_status hf_ncd_read_hex(struct hf_bytes line, struct hf_buffer *out, struct hf_error *err)
{
    if (hf_buffer_reserve(out, line.size) == NULL)
        return hf_fail_memory(err);

    for (size_t at = 0; at < line.size && line.data[at] != '#' && !starts(line, at, "//");) {
        const size_t gap = separator_size(line, at);
        if (gap > 0) {
            at += gap;
            continue;
        }
        at += prefix_size(line, at);
        size_t end = at;
        while (end < line.size && isxdigit(line.data[end]) && prefix_size(line, end) == 0)
            end++;
        if (end == at && isgraph(line.data[at]))
            return hf_fail(err, HF_EINVAL, "column %zu: '%c' is not a hex digit", at + 1,
                           line.data[at]);
        if (end == at)
            return hf_fail(err, HF_EINVAL, "column %zu: expected hex digits in ASCII or UTF-8",
                           at + 1);
        if (end - at == 1)
            out->data[out->size++] = (uint8_t)digit_value(line.data[at++]);
        if ((end - at) % 2 != 0 && end < line.size && isalpha(line.data[end]))
            at = end; /* The letter is the cause, and the next turn names it. */
        if ((end - at) % 2 != 0)
            return hf_fail(err, HF_EINVAL, "column %zu: an odd number of hex digits", at + 1);
        for (; at < end; at += 2)
            out->data[out->size++] =
                (uint8_t)(digit_value(line.data[at]) << 4 | digit_value(line.data[at + 1]));
    }
    return HF_OK;
}
