/* Notes: small named values that are kept in memory, and written with a save or an append. */
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "internal.h"

struct hf_stored_note {
    UT_hash_handle hh;
    struct hf_stored_note *next_unsaved;
    bool is_unsaved; /* It is on that list, until a save that holds its value has been synced. */
    bool is_saving;
    uint64_t id; /* 0 until it is loaded or first written, by when all stored ids are known. */
    struct hf_buffer value;
    size_t name_size;
    uint8_t name[];
};

/* A note of an append, with all the memory that taking it on will need. */
struct staged {
    struct hf_stored_note *note;
    struct hf_buffer value;
};

static struct hf_stored_note *find(const struct hf_notes *notes, struct hf_bytes name)
{
    struct hf_stored_note *note = NULL;

    HASH_FIND(hh, notes->by_name, name.data, (unsigned)name.size, note);
    return note;
}

static struct hf_stored_note *add(struct hf_notes *notes, struct hf_bytes name)
{
    struct hf_stored_note *note = calloc(1, sizeof *note + name.size);

    if (note == NULL)
        return NULL;
    note->name_size = name.size;
    memcpy(note->name, name.data, name.size);
    HASH_ADD_KEYPTR(hh, notes->by_name, note->name, (unsigned)name.size, note);
    if (note->hh.tbl == NULL) {
        free(note);
        return NULL;
    }
    return note;
}

static void forget(struct hf_notes *notes, struct hf_stored_note *note)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table holds the note. */
    HASH_DEL(notes->by_name, note);
    hf_buffer_free(&note->value);
    free(note);
}

static void mark_unsaved(struct hf_notes *notes, struct hf_stored_note *note)
{
    if (!note->is_unsaved) {
        note->next_unsaved = notes->unsaved;
        notes->unsaved = note;
    }
    note->is_unsaved = true;
    note->is_saving = false;
}

/* Returns false when out of memory. *found is NULL if there is none and `create` is not set. */
static bool look_up(struct hf_notes *notes, const char *kind, const char *name, bool create,
                    struct hf_stored_note **found)
{
    *found = NULL;
    hf_buffer_clear(&notes->name);
    hf_buffer_printf(&notes->name, "%s%s", kind, name);
    if (notes->name.failed)
        return false;
    *found = find(notes, hf_buffer_bytes(&notes->name));
    if (*found == NULL && create) {
        *found = add(notes, hf_buffer_bytes(&notes->name));
        if (*found != NULL)
            mark_unsaved(notes, *found);
    }
    return *found != NULL || !create;
}

static void swap_values(struct hf_stored_note *note, struct hf_buffer *value)
{
    const struct hf_buffer old = note->value;

    note->value = *value;
    *value = old;
}

bool hf_journal_set_note(struct hf_journal *journal, const char *kind, const char *name,
                         struct hf_bytes value)
{
    struct hf_stored_note *note = NULL;
    struct hf_buffer copy = {0};

    hf_buffer_put_bytes(&copy, value);
    pthread_mutex_lock(&journal->lock);
    const bool ok = !copy.failed && look_up(&journal->notes, kind, name, value.size > 0, &note);
    if (note != NULL && !hf_bytes_equal(value, hf_buffer_bytes(&note->value))) {
        swap_values(note, &copy);
        mark_unsaved(&journal->notes, note);
        hf_save_soon(journal);
    }
    pthread_mutex_unlock(&journal->lock);
    hf_buffer_free(&copy);
    return ok;
}

void hf_journal_get_note(struct hf_journal *journal, const char *kind, const char *name,
                         struct hf_buffer *value)
{
    struct hf_stored_note *note = NULL;

    hf_buffer_clear(value);
    pthread_mutex_lock(&journal->lock);
    value->failed = !look_up(&journal->notes, kind, name, false, &note);
    if (note != NULL)
        hf_buffer_put_bytes(value, hf_buffer_bytes(&note->value));
    pthread_mutex_unlock(&journal->lock);
}

bool hf_notes_load(struct hf_notes *notes, uint64_t id, struct hf_bytes stored)
{
    struct hf_bytes name;
    struct hf_bytes value;

    if (!hf_decode_note(stored, &name, &value))
        return true;
    notes->last_id = HF_MAX(notes->last_id, id);
    struct hf_stored_note *note = find(notes, name);
    if (note == NULL && (note = add(notes, name)) != NULL)
        hf_buffer_put_bytes(&note->value, value);
    if (note != NULL && note->id == 0)
        note->id = id;
    return note != NULL && !note->value.failed;
}

static bool put(struct hf_journal *journal, struct hf_stored_note *note, struct hf_bytes value)
{
    if (note->id == 0)
        note->id = ++journal->notes.last_id;
    const struct hf_key key = {.kind = HF_KEY_NOTE, .position = note->id};

    hf_buffer_clear(&journal->scratch);
    hf_encode_note_head(&journal->scratch, (struct hf_bytes){note->name, note->name_size});
    if (value.size == 0)
        hf_store_delete(journal->store, key);
    else if (!journal->scratch.failed)
        hf_store_put(journal->store, key, hf_buffer_bytes(&journal->scratch), value);
    return !journal->scratch.failed;
}

bool hf_notes_put_unsaved(struct hf_journal *journal)
{
    bool ok = true;

    for (struct hf_stored_note *note = journal->notes.unsaved; note != NULL && ok;
         note = note->next_unsaved) {
        ok = put(journal, note, hf_buffer_bytes(&note->value));
        note->is_saving = true;
    }
    return ok;
}

void hf_notes_mark_saved(struct hf_notes *notes)
{
    for (struct hf_stored_note **link = &notes->unsaved, *note; (note = *link) != NULL;) {
        if (!note->is_saving) {
            link = &note->next_unsaved;
            continue;
        }
        *link = note->next_unsaved;
        note->is_unsaved = false;
        if (note->value.size == 0)
            forget(notes, note);
    }
}

void hf_notes_mark_unsaved(struct hf_notes *notes)
{
    for (struct hf_stored_note *note = notes->by_name; note != NULL; note = note->hh.next)
        mark_unsaved(notes, note);
}

bool hf_notes_stage(struct hf_journal *journal, const struct hf_note *given)
{
    struct hf_notes *notes = &journal->notes;
    struct staged staged = {0};

    hf_buffer_put_bytes(&staged.value, given->value);
    if (staged.value.failed || hf_buffer_reserve(&notes->staged, sizeof staged) == NULL ||
        !look_up(notes, given->kind, given->name, true, &staged.note)) {
        hf_buffer_free(&staged.value);
        return false;
    }
    hf_buffer_put(&notes->staged, &staged, sizeof staged);
    return put(journal, staged.note, given->value);
}

void hf_notes_unstage(struct hf_journal *journal, bool is_written)
{
    struct hf_notes *notes = &journal->notes;
    struct staged *staged = (void *)notes->staged.data;

    for (size_t i = 0; i < notes->staged.size / sizeof *staged; i++) {
        if (is_written)
            swap_values(staged[i].note, &staged[i].value);
        /* An empty one is forgotten after the next save. */
        if (staged[i].note->value.size == 0) {
            mark_unsaved(notes, staged[i].note);
            hf_save_soon(journal);
        }
        hf_buffer_free(&staged[i].value);
    }
    hf_buffer_clear(&notes->staged);
}

void hf_notes_free(struct hf_notes *notes)
{
    while (notes->by_name != NULL)
        forget(notes, notes->by_name); /* NOLINT(clang-analyzer-unix.Malloc): it moves the head. */
    hf_buffer_free(&notes->name);
    hf_buffer_free(&notes->staged);
}
