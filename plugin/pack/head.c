/* What packs and receipts have in common, and what both ends must agree may be packed. */
#include <string.h>

#include "holdfast/pack.h"
#include "holdfast/topic.h"

void hf_pack_put_head(struct hf_buffer *out, enum hf_pack_kind kind, uint32_t stream,
                      uint64_t number)
{
    hf_buffer_put_uint(out, HF_PACK_FORMAT, 1);
    hf_buffer_put_uint(out, kind, 1);
    hf_buffer_put_uint(out, stream, 4);
    hf_buffer_put_varint(out, number);
}

struct hf_pack_head hf_pack_scan_head(struct hf_scanner *in)
{
    struct hf_pack_head head;

    head.format = (uint8_t)hf_scan_uint(in, 1);
    head.kind = (uint8_t)hf_scan_uint(in, 1);
    head.stream = (uint32_t)hf_scan_uint(in, 4);
    head.number = hf_scan_varint(in);
    return head;
}

bool hf_is_pack_topic(struct hf_bytes topic)
{
    const size_t size = strlen(HF_PACK_TOPIC);

    return topic.size >= size && memcmp(topic.data, HF_PACK_TOPIC, size) == 0;
}

bool hf_pack_allows(struct hf_bytes patterns, struct hf_bytes topic)
{
    struct hf_scanner in = {.rest = patterns};

    if (topic.size == 0 || topic.data[0] == '$' || hf_is_pack_topic(topic))
        return false;
    while (in.rest.size > 0) {
        const size_t size = strnlen((const char *)in.rest.data, in.rest.size);

        if (hf_topic_matches(hf_scan_bytes(&in, size), topic))
            return true;
        hf_scan_bytes(&in, HF_MIN(in.rest.size, 1));
    }
    return false;
}
