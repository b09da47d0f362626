/* The note "sparkplug/CONNECTION" holds varints:
 *
 *     hash of group and node | next bdSeq | echoing | writable | slots | a cursor for each lane
 *
 * and "sparkplug/CONNECTION/SLOT/N" holds a part of a device. Devices are set before the cursors,
 * so a crash can only have some records looked at twice. The journal writes a note only if its
 * value has changed. */
#include "sparkplug_memory.h"

#include "holdfast/topic.h"

#define KIND "sparkplug/"
/* In one step, so that the link is tended in between. */
#define MOST_BYTES_AT_ONCE ((size_t)512 * 1024)

enum hf_status hf_sp_memory_open(struct hf_sp_memory *memory, struct hf_error *err)
{
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++) {
        const enum hf_status status = hf_journal_queue(memory->journal, memory->config->name, lane,
                                                       &memory->queues[lane], err);
        if (status != HF_OK)
            return status;
        memory->readers[lane] = hf_reader_new(memory->queues[lane]);
        if (memory->readers[lane] == NULL)
            return hf_fail_memory(err);
    }
    return HF_OK;
}

void hf_sp_memory_close(struct hf_sp_memory *memory)
{
    if (memory->loaded)
        hf_sp_memory_save(memory);
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++)
        hf_reader_free(memory->readers[lane]);
    hf_buffer_free(&memory->name);
    hf_buffer_free(&memory->note);
    hf_buffer_free(&memory->device);
}

static uint64_t identity(const struct hf_sp_memory *memory)
{
    const struct hf_sparkplug_config *names = &memory->config->sparkplug;

    return hf_bytes_hash(hf_bytes_of(names->node), hf_bytes_hash(hf_bytes_of(names->group), 0));
}

static const char *name_of_part(struct hf_sp_memory *memory, size_t slot, size_t part)
{
    hf_buffer_clear(&memory->name);
    hf_buffer_printf(&memory->name, "%s/%zu/%zu", memory->config->name, slot, part);
    return memory->name.failed ? "" : (const char *)memory->name.data;
}

/* Into memory->note. False past the device's last. */
static bool get_part(struct hf_sp_memory *memory, size_t slot, size_t part)
{
    hf_journal_get_note(memory->journal, KIND, name_of_part(memory, slot, part), &memory->note);
    return memory->note.size > 0;
}

static struct hf_bytes get_device(struct hf_sp_memory *memory, size_t slot)
{
    hf_buffer_clear(&memory->device);
    for (size_t part = 0; get_part(memory, slot, part); part++) {
        hf_buffer_put_varint(&memory->device, memory->note.size);
        hf_buffer_put_bytes(&memory->device, hf_buffer_bytes(&memory->note));
    }
    return hf_buffer_bytes(&memory->device);
}

static void set_device(struct hf_sp_memory *memory, size_t slot, struct hf_bytes device)
{
    struct hf_scanner parts = {.rest = device};

    for (size_t part = 0; parts.rest.size > 0 || get_part(memory, slot, part); part++)
        hf_journal_set_note(memory->journal, KIND, name_of_part(memory, slot, part),
                            hf_scan_bytes(&parts, hf_scan_varint(&parts)));
}

void hf_sp_memory_load(struct hf_sp_memory *memory)
{
    if (memory->loaded)
        return;
    memory->loaded = true;
    hf_journal_get_note(memory->journal, KIND, memory->config->name, &memory->note);

    struct hf_scanner scanner = {.rest = hf_buffer_bytes(&memory->note)};
    const bool same_node = hf_scan_varint(&scanner) == identity(memory);
    const uint8_t next_bdseq = (uint8_t)hf_scan_varint(&scanner);
    const uint64_t echoing = hf_scan_varint(&scanner);
    const uint64_t writable = hf_scan_varint(&scanner);
    const size_t slots = (size_t)hf_scan_varint(&scanner);

    /* Under another group or node id it is a new edge node, which starts from nothing. */
    if (!same_node) {
        for (size_t slot = 0; slot < slots; slot++)
            set_device(memory, slot, (struct hf_bytes){0});
        return;
    }
    memory->next_bdseq = next_bdseq;
    memory->echoing = echoing;
    memory->writable = writable;
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++) {
        const uint64_t cursor = hf_scan_varint(&scanner);
        memory->cursors[lane] = HF_MIN(cursor, hf_queue_tail(memory->queues[lane]));
    }
    for (; memory->slots < slots; memory->slots++) {
        if (!hf_sp_restore(memory->node, get_device(memory, memory->slots)))
            break;
    }
}

void hf_sp_memory_save(struct hf_sp_memory *memory)
{
    struct hf_buffer *note = &memory->note;

    for (size_t slot = 0; hf_sp_save_next(memory->node, &slot, &memory->device);) {
        if (!memory->device.failed)
            set_device(memory, slot, hf_buffer_bytes(&memory->device));
        memory->slots = HF_MAX(memory->slots, slot + 1);
    }
    hf_buffer_clear(note);
    hf_buffer_put_varint(note, identity(memory));
    hf_buffer_put_varint(note, memory->next_bdseq);
    hf_buffer_put_varint(note, memory->echoing);
    hf_buffer_put_varint(note, memory->writable);
    hf_buffer_put_varint(note, memory->slots);
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++)
        hf_buffer_put_varint(note, memory->cursors[lane]);
    if (!note->failed)
        hf_journal_set_note(memory->journal, KIND, memory->config->name, hf_buffer_bytes(note));
}

enum hf_status hf_sp_memory_take_bdseq(struct hf_sp_memory *memory, uint8_t *bdseq,
                                       struct hf_error *err)
{
    *bdseq = memory->next_bdseq++;
    hf_sp_memory_save(memory);
    return hf_journal_sync(memory->journal, err);
}

bool hf_sp_memory_look_ahead(struct hf_sp_memory *memory)
{
    bool more = false;

    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++) {
        const uint64_t tail = hf_queue_tail(memory->queues[lane]);
        uint64_t *cursor = &memory->cursors[lane];
        enum hf_status status = HF_OK;
        struct hf_record record;
        struct hf_error err; /* The forwarder meets the same fault, and reports it. */

        for (size_t bytes = 0; *cursor < tail && bytes < MOST_BYTES_AT_ONCE; ++*cursor) {
            if ((status = hf_reader_read(memory->readers[lane], cursor, &record, &err)) != HF_OK)
                break;
            if (!hf_is_sparkplug_topic(record.message.topic))
                hf_sp_observe(memory->node, &record);
            bytes += hf_message_size(&record.message);
        }
        if (status == HF_ENOTFOUND)
            *cursor = HF_MAX(*cursor, tail);
        more |= status == HF_OK && *cursor < tail;
    }
    return more;
}

void hf_sp_memory_set_goal(struct hf_sp_memory *memory)
{
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++)
        memory->goals[lane] = hf_queue_tail(memory->queues[lane]);
}

bool hf_sp_memory_has_reached_goal(const struct hf_sp_memory *memory)
{
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++) {
        if (memory->cursors[lane] < memory->goals[lane])
            return false;
    }
    return true;
}

void hf_sp_memory_find_backlog(struct hf_sp_memory *memory, struct hf_sp_opening *opening)
{
    const struct hf_moment now = hf_moment_now();

    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++) {
        uint64_t position = 0;
        struct hf_record record;
        struct hf_error err;

        if (hf_reader_read(memory->readers[lane], &position, &record, &err) != HF_OK)
            continue;
        if (!opening->has_backlog ||
            hf_moment_age_ms(record.accepted, now) > hf_moment_age_ms(opening->oldest, now))
            opening->oldest = record.accepted;
        opening->has_backlog = true;
    }
}
