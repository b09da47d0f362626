#include "holdfast/topic.h"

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

bool hf_is_printable(struct hf_bytes text, bool tabs)
{
    for (struct hf_scanner scanner = {.rest = text}; scanner.rest.size > 0;) {
        const bool tab = tabs && scanner.rest.data[0] == '\t';
        if (hf_scan_bytes(&scanner, tab ? 1 : hf_printable_length(scanner.rest)).size == 0)
            return false;
    }
    return true;
}

static const char *text_fault(struct hf_bytes text)
{
    if (text.size == 0)
        return "it is empty";
    if (text.size > HF_TOPIC_MAX)
        return "it is longer than 65,535 bytes";
    return hf_is_printable(text, false) ? NULL : "it has a control character, or is not UTF-8";
}

const char *hf_topic_name_fault(struct hf_bytes name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] == '+' || name.data[i] == '#')
            return "it has a wildcard, + or #";
    }
    return text_fault(name);
}

const char *hf_topic_pattern_fault(struct hf_bytes pattern)
{
    for (size_t i = 0; i < pattern.size; i++) {
        const bool last = i + 1 == pattern.size;
        const bool starts_level = i == 0 || pattern.data[i - 1] == '/';
        if (pattern.data[i] == '#' && !(starts_level && last))
            return "# must be the whole last level";
        if (pattern.data[i] == '+' && !(starts_level && (last || pattern.data[i + 1] == '/')))
            return "+ must be a whole level";
    }
    return text_fault(pattern);
}

bool hf_is_sparkplug_topic(struct hf_bytes topic)
{
    return hf_topic_matches(hf_bytes_of(HF_SPARKPLUG_PREFIX "+/#"), topic);
}

bool hf_topic_matches(struct hf_bytes pattern, struct hf_bytes topic)
{
    size_t at = 0;

    for (size_t i = 0; i < pattern.size; i++) {
        const uint8_t wanted = pattern.data[i];
        if (wanted != '+' && wanted != '#') {
            if (at == topic.size) /* "a/#" matches "a" too. */
                return i + 2 == pattern.size && memcmp(pattern.data + i, "/#", 2) == 0;
            if (topic.data[at++] != wanted)
                return false;
            continue;
        }
        if (i == 0 && topic.size > 0 && topic.data[0] == '$')
            return false;
        if (wanted == '#')
            return true;
        while (at < topic.size && topic.data[at] != '/')
            at++;
    }
    return at == topic.size;
}
