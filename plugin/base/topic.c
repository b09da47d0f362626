#include "holdfast/topic.h"

#include <string.h>

#include "holdfast/utf8.h"

static const char *text_fault(struct hf_bytes text)
{
    if (text.size == 0)
        return "it is empty";
    if (text.size > HF_TOPIC_MAX)
        return "it is longer than 65,535 bytes";
    return hf_is_text(text, "") ? NULL : "it has a control character, or is not UTF-8";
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

bool hf_is_shared_pattern(const char *pattern)
{
    return strncmp(pattern, HF_SHARE_PREFIX, strlen(HF_SHARE_PREFIX)) == 0;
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
