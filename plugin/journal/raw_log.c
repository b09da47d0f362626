/* A log is a row of 32 KiB blocks, and a write is one frame, or several where it crosses blocks.
 *
 *     frame   checksum 4 | size 2 | kind 1 | bytes        the checksum covers the last two
 *     write   sequence 8 | count 4 | for each: 1 put or 0 delete, key field, value field if a put
 */
#include "format.h"
#include "raw.h"

#define BLOCK ((size_t)32768)
#define HEADER ((size_t)7)
#define WRITE_HEADER 12

enum {
    WHOLE = 1,
    FIRST,
    MIDDLE,
    LAST
};

struct reading {
    hf_entry_visit *visit;
    void *context;
    struct hf_buffer write; /* Its frames so far. */
    bool is_in_write;
    enum hf_soundness soundness;
};

static void visit_write(struct reading *reading, struct hf_bytes write)
{
    if (reading->soundness == HF_TORN || write.size < WRITE_HEADER)
        reading->soundness = HF_DAMAGED;
    if (write.size < WRITE_HEADER || reading->visit == NULL)
        return;
    struct hf_scanner in = {.rest = {write.data + WRITE_HEADER, write.size - WRITE_HEADER}};
    for (uint64_t sequence = hf_little(write.data, 8); in.rest.size > 0; sequence++) {
        const uint64_t kind = hf_scan_uint(&in, 1);
        const struct hf_bytes key = hf_scan_field(&in);
        struct hf_entry entry = {.sequence = sequence, .is_put = kind == 1};

        if (entry.is_put)
            entry.value = hf_scan_field(&in);
        if (in.failed || kind > 1 || !hf_unpack_key(key.data, key.size, &entry.key)) {
            reading->soundness = HF_DAMAGED;
            return;
        }
        reading->visit(reading->context, &entry);
    }
}

static void lose_track(struct reading *reading)
{
    reading->soundness = HF_MAX(reading->soundness, HF_TORN);
    reading->is_in_write = false;
}

static void take_frame(struct reading *reading, uint8_t kind, struct hf_bytes bytes)
{
    const bool starts = kind == WHOLE || kind == FIRST;

    if (starts == reading->is_in_write)
        lose_track(reading);
    if (starts)
        reading->write.size = 0;
    else if (!reading->is_in_write)
        return;
    hf_buffer_put_bytes(&reading->write, bytes);
    reading->is_in_write = kind == FIRST || kind == MIDDLE;
    if (!reading->is_in_write)
        visit_write(reading, hf_buffer_bytes(&reading->write));
}

/* Returns how far on the next frame may start. A message could hold what looks like a frame, so the
 * search goes byte by byte only where no header says how much to skip. */
static size_t read_frame(struct reading *reading, struct hf_bytes rest, size_t block_room,
                         bool *is_in_step)
{
    const uint32_t checksum = (uint32_t)hf_little(rest.data, 4);
    const size_t size = (size_t)hf_little(rest.data + 4, 2);
    const uint8_t kind = rest.data[HEADER - 1];
    const bool is_header = kind >= WHOLE && kind <= LAST;
    struct hf_checksum_search search = {.bytes = {rest.data + HEADER - 1, rest.size - HEADER + 1}};

    if (is_header && HEADER + size <= rest.size &&
        hf_checksum((struct hf_bytes){search.bytes.data, size + 1}) == checksum) {
        take_frame(reading, kind, (struct hf_bytes){rest.data + HEADER, size});
        *is_in_step = true;
        return HEADER + size;
    }
    /* Only the size is wrong. */
    if (*is_in_step && is_header && hf_checksum_find(&search, &checksum)) {
        reading->soundness = HF_DAMAGED;
        take_frame(reading, kind, (struct hf_bytes){rest.data + HEADER, search.size - 1});
        return HEADER + search.size - 1;
    }
    lose_track(reading);
    const bool can_skip = *is_in_step && is_header && HEADER + size <= block_room;
    *is_in_step = false;
    return can_skip ? HEADER + size : 1;
}

enum hf_soundness hf_read_log(struct hf_bytes file, hf_entry_visit *visit, void *context)
{
    struct reading reading = {.visit = visit, .context = context};

    for (size_t block = 0; block < file.size; block += BLOCK) {
        const size_t size = HF_MIN(BLOCK, file.size - block);
        bool is_in_step = true;
        size_t at = 0;

        while (at + HEADER <= size && !reading.write.failed)
            at += read_frame(&reading, (struct hf_bytes){file.data + block + at, size - at},
                             BLOCK - at, &is_in_step);
        if (at < size && at + HEADER <= BLOCK)
            lose_track(&reading);
    }
    if (reading.is_in_write)
        lose_track(&reading);
    if (reading.write.failed)
        reading.soundness = HF_UNJUDGED;
    hf_buffer_free(&reading.write);
    return reading.soundness;
}

void hf_put_frames(struct hf_buffer *out, struct hf_bytes record)
{
    struct hf_buffer frame = {0};

    for (size_t done = 0; done < record.size && !out->failed;) {
        size_t room = BLOCK - out->size % BLOCK;
        if (room < HEADER) {
            hf_put_little(out, 0, room);
            room = BLOCK;
        }
        const size_t size = HF_MIN(record.size - done, room - HEADER);
        const bool starts = frame.size == 0;
        const bool ends = done + size == record.size;

        frame.size = 0;
        hf_buffer_put_uint(&frame, starts ? (ends ? WHOLE : FIRST) : (ends ? LAST : MIDDLE), 1);
        hf_buffer_put(&frame, record.data + done, size);
        hf_put_little(out, hf_checksum(hf_buffer_bytes(&frame)), 4);
        hf_put_little(out, size, 2);
        hf_buffer_put_bytes(out, hf_buffer_bytes(&frame));
        out->failed |= frame.failed;
        done += size;
    }
    hf_buffer_free(&frame);
}

void hf_put_log_entry(struct hf_buffer *out, const struct hf_entry *entry)
{
    const struct hf_raw_key key = hf_pack_key(entry->key);
    struct hf_buffer write = {0};

    hf_put_little(&write, entry->sequence, 8);
    hf_put_little(&write, 1, 4);
    hf_buffer_put_uint(&write, entry->is_put, 1);
    hf_put_field(&write, (struct hf_bytes){(const uint8_t *)key.bytes, HF_KEY_SIZE});
    if (entry->is_put)
        hf_put_field(&write, entry->value);
    out->failed |= write.failed;
    hf_put_frames(out, hf_buffer_bytes(&write));
    hf_buffer_free(&write);
}
