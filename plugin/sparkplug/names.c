#include "names.h"

#include <ctype.h>

#include "holdfast/topic.h"
#include "holdfast/utf8.h"

/* UTF-8 has no such byte, so no other key gives this. */
#define EMPTY_KEY "%FF"

/* Appends the character at `at`, as %XX if it is reserved, cannot be printed or would read as such
 * an escape. Returns how many bytes it took. */
static size_t put_character(struct hf_buffer *out, struct hf_bytes text, size_t at, bool reserved)
{
    const struct hf_bytes rest = {text.data + at, text.size - at};
    const size_t length = hf_printable_length(rest);
    const bool like_escape =
        rest.data[0] == '%' && rest.size > 2 && isxdigit(rest.data[1]) && isxdigit(rest.data[2]);

    if (length == 0 || reserved || like_escape) {
        hf_buffer_printf(out, "%%%02X", (unsigned)rest.data[0]);
        return 1;
    }
    hf_buffer_put(out, rest.data, length);
    return length;
}

static bool gives_dash(struct hf_bytes topic, size_t at)
{
    return at < topic.size && (topic.data[at] == '-' || topic.data[at] == '/');
}

/* A slash becomes two dashes, so a dash of the topic's own stays one only if it stands alone. */
void hf_sp_put_device_id(struct hf_buffer *out, struct hf_bytes topic)
{
    for (size_t at = 0; at < topic.size;) {
        const uint8_t byte = topic.data[at];
        const bool crowded =
            byte == '-' && (gives_dash(topic, at + 1) || (at > 0 && gives_dash(topic, at - 1)));

        if (byte == '/') {
            hf_buffer_put(out, "--", 2);
            at++;
        } else {
            at += put_character(out, topic, at, crowded || byte == '+' || byte == '#');
        }
    }
}

void hf_sp_put_key(struct hf_buffer *out, struct hf_bytes key)
{
    if (key.size == 0)
        hf_buffer_put_bytes(out, hf_bytes_of(EMPTY_KEY));
    for (size_t at = 0; at < key.size;)
        at += put_character(out, key, at, key.data[at] == '/' || key.data[at] == HF_SP_TYPE_MARK);
}
