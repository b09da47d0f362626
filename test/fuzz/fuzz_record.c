/* Any bytes as each thing that the journal reads from its disk. What decodes must encode to
 * something that decodes the same. */
#include <stdlib.h>

#include "fuzz.h"
#include "journal/format.h"
#include "journal/raw.h"

#define POSITION 1000

static void try_record(struct hf_bytes bytes)
{
    struct hf_record record;
    struct hf_record again;
    struct hf_source source;
    struct hf_buffer out = {0};

    if (!hf_decode_record(bytes, POSITION, &record, &source))
        return;
    hf_encode_record_head(&out, POSITION, &record, source);
    hf_buffer_put_bytes(&out, record.message.payload);
    require(hf_decode_record(hf_buffer_bytes(&out), POSITION, &again, &source));
    require(hf_bytes_equal(record.message.topic, again.message.topic) &&
            hf_bytes_equal(record.message.payload, again.message.payload) &&
            hf_bytes_equal(record.message.properties, again.message.properties) &&
            record.id.serial == again.id.serial &&
            record.accepted.wall_ms == again.accepted.wall_ms);
    hf_buffer_free(&out);
}

static void try_state(struct hf_bytes bytes)
{
    struct hf_queue_name name;
    struct hf_queue_state state;
    struct hf_queue_state again = {0};
    struct hf_buffer out = {0};

    if (hf_decode_queue(bytes, &name, &state)) {
        hf_encode_queue(&out, name, &state);
        require(hf_decode_queue(hf_buffer_bytes(&out), &name, &again));
        require(state.tail == again.tail && state.settled.count == again.settled.count);
        require(hf_ranges_gap(&state.settled, 0).begin <= state.tail);
    }
    hf_ranges_free(&state.settled);
    hf_ranges_free(&again.settled);
    hf_buffer_free(&out);
}

static void try_note_and_spare(struct hf_bytes bytes)
{
    struct hf_bytes name;
    struct hf_bytes value;
    struct hf_spare_head head;
    struct hf_scanner queues = {.rest = bytes};

    if (hf_decode_note(bytes, &name, &value))
        require(name.size + value.size < bytes.size);
    hf_decode_totals(bytes);
    hf_decode_spare(bytes, &head, &queues);
    for (uint32_t id; hf_decode_spare_queue(&queues, &id, &value);)
        try_state(value);
}

static void try_entry(void *context, const struct hf_entry *entry)
{
    (void)context;
    try_record(entry->value);
}

/* With checksums put round them too, which a fuzzer would never get right. */
static void try_files(struct hf_bytes bytes)
{
    struct hf_buffer file = {0};

    hf_read_log(bytes, try_entry, NULL);
    hf_read_table(bytes, try_entry, NULL);

    hf_put_frames(&file, bytes);
    require(hf_read_log(hf_buffer_bytes(&file), try_entry, NULL) != HF_TORN);
    hf_buffer_clear(&file);
    hf_buffer_put_bytes(&file, bytes);
    hf_put_little(&file, hf_checksum(bytes), 4);
    hf_read_table(hf_buffer_bytes(&file), try_entry, NULL);
    hf_buffer_free(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct hf_bytes bytes = {data, size};

    try_record(bytes);
    try_state(bytes);
    try_note_and_spare(bytes);
    try_files(bytes);
    return 0;
}
