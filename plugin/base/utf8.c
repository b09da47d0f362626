#include "holdfast/utf8.h"

#include <string.h>

size_t hf_utf8_read(struct hf_bytes text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};

    if (text.size == 0)
        return 0;
    const uint8_t lead = text.data[0];
    *code = lead;
    if (lead < 0x80)
        return 1;

    const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC0 || lead > 0xF4 || length > text.size)
        return 0;
    *code &= 0x7FU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text.data[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (text.data[i] & 0x3FU);
    }
    const bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code < least[length] || *code > 0x10FFFF || surrogate ? 0 : length;
}

size_t hf_printable_length(struct hf_bytes text)
{
    uint32_t code = 0;
    const size_t length = hf_utf8_read(text, &code);
    const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0);
    const bool noncharacter = (code >= 0xFDD0 && code <= 0xFDEF) || (code & 0xFFFE) == 0xFFFE;

    return control || noncharacter ? 0 : length;
}

bool hf_is_utf8(struct hf_bytes bytes)
{
    uint8_t bits = 0;

    for (size_t i = 0; i < bytes.size; i++)
        bits |= bytes.data[i];
    if (bits < 0x80)
        return true;
    for (struct hf_scanner scanner = {.rest = bytes}; scanner.rest.size > 0;) {
        uint32_t code = 0;
        if (hf_scan_bytes(&scanner, hf_utf8_read(scanner.rest, &code)).size == 0)
            return false;
    }
    return true;
}

bool hf_is_text(struct hf_bytes bytes, const char *allowed)
{
    for (size_t at = 0, length; at < bytes.size; at += length) {
        const uint8_t byte = bytes.data[at];

        length = 1;
        if ((byte >= ' ' && byte <= '~') || (byte != 0 && strchr(allowed, byte) != NULL))
            continue;
        length = hf_printable_length((struct hf_bytes){bytes.data + at, bytes.size - at});
        if (length == 0)
            return false;
    }
    return true;
}

struct hf_bytes hf_without_bom(struct hf_bytes text)
{
    if (text.size >= strlen(HF_BOM) && memcmp(text.data, HF_BOM, strlen(HF_BOM)) == 0)
        return (struct hf_bytes){text.data + strlen(HF_BOM), text.size - strlen(HF_BOM)};
    return text;
}
