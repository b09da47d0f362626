#include "format.h"

enum {
    QOS_MASK = 0x03,
    SEND_QOS_SHIFT = 2,
    FLAG_RETAIN = 0x10,
    FLAG_SOURCE = 0x20,
    FLAGS_UNKNOWN = 0xC0,
};

_Static_assert(HF_FATE_COUNT <= HF_FATE_SLOTS, "every fate needs a slot");

void hf_put_field(struct hf_buffer *out, struct hf_bytes bytes)
{
    hf_buffer_put_varint(out, bytes.size);
    hf_buffer_put_bytes(out, bytes);
}

struct hf_bytes hf_scan_field(struct hf_scanner *in)
{
    return hf_scan_bytes(in, hf_scan_varint(in));
}

/* The serial and the wall clock are kept as differences, which repeat and so compress away. */
void hf_encode_record_head(struct hf_buffer *out, uint64_t position, const struct hf_record *record,
                           struct hf_source source)
{
    const struct hf_message *message = &record->message;
    const struct hf_moment *accepted = &record->accepted;
    const int flags = (message->qos & QOS_MASK) | (record->send_qos & QOS_MASK) << SEND_QOS_SHIFT |
                      (message->retain ? FLAG_RETAIN : 0) | (source.queue != 0 ? FLAG_SOURCE : 0);

    hf_buffer_put_uint(out, (uint64_t)flags, 1);
    hf_buffer_put_uint(out, record->id.origin, 8);
    hf_buffer_put_uint(out, accepted->boot_id, 4);
    hf_buffer_put_varint(out, record->id.serial - position);
    hf_buffer_put_varint(out, (uint64_t)accepted->wall_ms - (uint64_t)accepted->boot_ms);
    hf_buffer_put_varint(out, (uint64_t)accepted->boot_ms);
    if (source.queue != 0) {
        hf_buffer_put_varint(out, source.queue);
        hf_buffer_put_varint(out, source.position);
    }
    hf_put_field(out, record->reason);
    hf_put_field(out, message->properties);
    hf_put_field(out, message->topic);
}

bool hf_decode_record(struct hf_bytes value, uint64_t position, struct hf_record *record,
                      struct hf_source *source)
{
    struct hf_scanner in = {.rest = value};
    const uint64_t flags = hf_scan_uint(&in, 1);

    record->message.qos = flags & QOS_MASK;
    record->message.retain = (flags & FLAG_RETAIN) != 0;
    record->send_qos = flags >> SEND_QOS_SHIFT & QOS_MASK;
    record->id.origin = hf_scan_uint(&in, 8);
    record->accepted.boot_id = (uint32_t)hf_scan_uint(&in, 4);
    record->id.serial = hf_scan_varint(&in) + position;

    const uint64_t wall_offset = hf_scan_varint(&in);
    const uint64_t boot_ms = hf_scan_varint(&in);
    record->accepted.wall_ms = (int64_t)(wall_offset + boot_ms);
    record->accepted.boot_ms = (int64_t)boot_ms;

    *source = (struct hf_source){0};
    if ((flags & FLAG_SOURCE) != 0) {
        source->queue = (uint32_t)hf_scan_varint(&in);
        source->position = hf_scan_varint(&in);
    }
    record->reason = hf_scan_field(&in);
    record->message.properties = hf_scan_field(&in);
    record->message.topic = hf_scan_field(&in);
    record->message.payload = in.rest;
    return !in.failed && (flags & FLAGS_UNKNOWN) == 0 && record->message.qos <= 2 &&
           record->send_qos <= 2;
}

void hf_encode_queue(struct hf_buffer *out, struct hf_queue_name name,
                     const struct hf_queue_state *state)
{
    size_t fate_count = HF_FATE_SLOTS;
    uint64_t previous_end = 0;

    hf_put_field(out, name.connection);
    hf_buffer_put_uint(out, name.lane, 1);
    hf_put_field(out, name.gate);
    hf_buffer_put_varint(out, state->tail);
    hf_buffer_put_varint(out, state->bytes);

    while (fate_count > 0 && state->fates[fate_count - 1] == 0)
        fate_count--;
    hf_buffer_put_varint(out, fate_count);
    for (size_t i = 0; i < fate_count; i++)
        hf_buffer_put_varint(out, state->fates[i]);

    hf_buffer_put_varint(out, state->settled.count);
    for (size_t i = 0; i < state->settled.count; i++) {
        const struct hf_range range = state->settled.items[i];
        hf_buffer_put_varint(out, range.begin - previous_end);
        hf_buffer_put_varint(out, range.end - range.begin);
        previous_end = range.end;
    }
}

bool hf_decode_queue(struct hf_bytes value, struct hf_queue_name *name,
                     struct hf_queue_state *state)
{
    struct hf_scanner in = {.rest = value};
    struct hf_range range = {0};

    *state = (struct hf_queue_state){0};
    name->connection = hf_scan_field(&in);
    name->lane = (enum hf_lane)hf_scan_uint(&in, 1);
    name->gate = hf_scan_field(&in);
    state->tail = hf_scan_varint(&in);
    state->bytes = hf_scan_varint(&in);

    const uint64_t fate_count = hf_scan_varint(&in);
    if (fate_count > HF_FATE_SLOTS)
        return false;
    for (size_t i = 0; i < fate_count; i++)
        state->fates[i] = hf_scan_varint(&in);

    for (uint64_t left = hf_scan_varint(&in); left > 0 && !in.failed; left--) {
        range.begin = range.end + hf_scan_varint(&in);
        range.end = range.begin + hf_scan_varint(&in);
        if (range.begin >= range.end || range.end > state->tail ||
            !hf_ranges_add(&state->settled, range, NULL))
            return false;
    }
    return !in.failed && name->connection.size > 0;
}

void hf_encode_note_head(struct hf_buffer *out, struct hf_bytes name)
{
    hf_put_field(out, name);
}

bool hf_decode_note(struct hf_bytes stored, struct hf_bytes *name, struct hf_bytes *value)
{
    struct hf_scanner in = {.rest = stored};

    *name = hf_scan_field(&in);
    *value = in.rest;
    return !in.failed && value->size > 0;
}

void hf_encode_totals(struct hf_buffer *out, struct hf_totals totals)
{
    hf_buffer_put_varint(out, totals.refused);
    hf_buffer_put_varint(out, totals.saves);
}

static struct hf_totals scan_totals(struct hf_scanner *in)
{
    const uint64_t refused = hf_scan_varint(in);

    return (struct hf_totals){refused, hf_scan_varint(in)};
}

struct hf_totals hf_decode_totals(struct hf_bytes value)
{
    return scan_totals(&(struct hf_scanner){.rest = value});
}

void hf_encode_spare_head(struct hf_buffer *out, const struct hf_spare_head *head)
{
    hf_buffer_put_varint(out, head->max_size);
    hf_buffer_put_varint(out, head->min_free);
    hf_buffer_put_varint(out, head->drop_oldest);
    hf_encode_totals(out, head->totals);
}

void hf_encode_spare_queue(struct hf_buffer *out, uint32_t id, struct hf_bytes state)
{
    hf_buffer_put_varint(out, id);
    hf_put_field(out, state);
}

void hf_seal_spare(struct hf_buffer *out)
{
    hf_buffer_put_varint(out, 0);
    hf_buffer_put_uint(out, hf_bytes_hash(hf_buffer_bytes(out), 0), 8);
}

bool hf_decode_spare_queue(struct hf_scanner *queues, uint32_t *id, struct hf_bytes *state)
{
    *id = (uint32_t)hf_scan_varint(queues);
    if (*id != 0)
        *state = hf_scan_field(queues);
    return *id != 0 && !queues->failed;
}

/* What follows the checksum is left from a longer spare. */
bool hf_decode_spare(struct hf_bytes file, struct hf_spare_head *head, struct hf_scanner *queues)
{
    struct hf_scanner in = {.rest = file};
    struct hf_spare_head found;
    struct hf_bytes state;

    found.max_size = hf_scan_varint(&in);
    found.min_free = hf_scan_varint(&in);
    found.drop_oldest = hf_scan_varint(&in) != 0;
    found.totals = scan_totals(&in);
    const struct hf_scanner first = in;
    for (uint32_t id; hf_decode_spare_queue(&in, &id, &state);)
        continue;
    const uint64_t hash = hf_bytes_hash((struct hf_bytes){file.data, file.size - in.rest.size}, 0);
    if (hf_scan_uint(&in, 8) != hash || in.failed)
        return false;
    *head = found;
    *queues = first;
    return true;
}
