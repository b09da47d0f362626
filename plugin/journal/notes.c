/* Notes: small named values that are kept in memory and saved with the queues' states. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

struct hf_note {
    struct hf_note *next;
    uint32_t id;
    bool unsaved;
    size_t name_size;
    struct hf_buffer stored; /* The name's size as a varint, the name, the value. */
};

static void put_name(struct hf_buffer *out, const char *kind, const char *name)
{
    hf_buffer_put_varint(out, strlen(kind) + strlen(name));
    hf_buffer_printf(out, "%s%s", kind, name);
}

static struct hf_note *find(const struct hf_journal *journal, struct hf_bytes name)
{
    struct hf_note *note = journal->notes;

    while (note != NULL &&
           !hf_bytes_equal((struct hf_bytes){note->stored.data, note->name_size}, name))
        note = note->next;
    return note;
}

/* The newest note is first, and has the highest id. */
static struct hf_note *add(struct hf_journal *journal, uint32_t id, size_t name_size)
{
    struct hf_note *note = malloc(sizeof *note);

    if (note != NULL) {
        *note = (struct hf_note){.next = journal->notes, .id = id, .name_size = name_size};
        journal->notes = note;
    }
    return note;
}

bool hf_journal_set_note(struct hf_journal *journal, const char *kind, const char *name,
                         struct hf_bytes value)
{
    struct hf_buffer stored = {0};
    struct hf_note *note = NULL;

    put_name(&stored, kind, name);
    const size_t name_size = stored.size;
    hf_buffer_put_bytes(&stored, value);

    pthread_mutex_lock(&journal->lock);
    if (!stored.failed && (note = find(journal, (struct hf_bytes){stored.data, name_size})) == NULL)
        note = add(journal, journal->notes != NULL ? journal->notes->id + 1 : 1, name_size);
    if (note != NULL && !hf_bytes_equal(hf_buffer_bytes(&stored), hf_buffer_bytes(&note->stored))) {
        const struct hf_buffer old = note->stored;
        note->stored = stored;
        stored = old;
        note->unsaved = true;
        hf_save_soon(journal);
    }
    pthread_mutex_unlock(&journal->lock);
    hf_buffer_free(&stored);
    return note != NULL;
}

void hf_journal_get_note(struct hf_journal *journal, const char *kind, const char *name,
                         struct hf_buffer *value)
{
    hf_buffer_clear(value);
    put_name(value, kind, name);
    if (value->failed)
        return;
    pthread_mutex_lock(&journal->lock);
    const struct hf_note *note = find(journal, hf_buffer_bytes(value));
    hf_buffer_clear(value);
    if (note != NULL)
        hf_buffer_put(value, note->stored.data + note->name_size,
                      note->stored.size - note->name_size);
    pthread_mutex_unlock(&journal->lock);
}

bool hf_notes_load(void *context, struct hf_key key, struct hf_bytes value)
{
    struct hf_journal *journal = context;
    struct hf_scanner in = {.rest = value};
    struct hf_buffer stored = {0};

    hf_scan_bytes(&in, hf_scan_varint(&in));
    hf_buffer_put_bytes(&stored, value);
    struct hf_note *note =
        in.failed || stored.failed ? NULL : add(journal, key.queue, value.size - in.rest.size);
    if (note != NULL)
        note->stored = stored;
    else
        hf_buffer_free(&stored);
    return true;
}

bool hf_notes_put(struct hf_journal *journal)
{
    bool any = false;

    for (struct hf_note *note = journal->notes; note != NULL; note = note->next) {
        if (note->unsaved)
            hf_store_put(journal->store, (struct hf_key){HF_KEY_NOTE, note->id, 0},
                         hf_buffer_bytes(&note->stored), (struct hf_bytes){0});
        any |= note->unsaved;
        note->unsaved = false;
    }
    return any;
}

void hf_notes_mark_unsaved(struct hf_journal *journal)
{
    for (struct hf_note *note = journal->notes; note != NULL; note = note->next)
        note->unsaved = true;
}

void hf_notes_free(struct hf_journal *journal)
{
    for (struct hf_note *note = journal->notes, *next; note != NULL; note = next) {
        next = note->next;
        hf_buffer_free(&note->stored);
        free(note);
    }
}
