#include "holdfast/series.h"

#include <string.h>

#include "holdfast/random.h"

#define NOTE_KIND "pack:"

static bool load(struct hf_series *series)
{
    struct hf_buffer note = {0};
    struct hf_error err;

    hf_journal_get_note(series->journal, NOTE_KIND, series->connection, &note);
    struct hf_scanner in = {.rest = hf_buffer_bytes(&note)};
    bool ok = !note.failed;
    for (enum hf_lane lane = 0; ok && lane < HF_SENT_LANES; lane++) {
        struct hf_lane_series *state = &series->lanes[lane];
        const uint64_t count = hf_scan_varint(&in);

        ok = hf_journal_queue(series->journal, series->connection, lane, &state->queue, &err) ==
             HF_OK;
        for (state->count = 0; state->count < HF_MIN(count, HF_SERIES_KEPT); state->count++) {
            state->spans[state->count].series = hf_scan_uint(&in, 8);
            state->spans[state->count].end = hf_scan_varint(&in);
        }
        if (!ok || in.failed ||
            (state->count > 0 &&
             state->spans[state->count - 1].end > hf_queue_tail(state->queue))) {
            state->count = 0;
            series->unsaved |= ok && note.size > 0;
        }
    }
    hf_buffer_free(&note);
    return ok;
}

void hf_series_init(struct hf_series *series, struct hf_journal *journal, const char *connection)
{
    *series = (struct hf_series){.journal = journal, .connection = connection};
    if (load(series))
        hf_series_save(series);
}

uint64_t hf_series_of(struct hf_series *series, enum hf_lane lane, uint64_t position)
{
    struct hf_lane_series *state = &series->lanes[lane];

    if (!series->loaded && !(series->loaded = load(series)))
        return 0;
    for (size_t i = 0; i < state->count; i++) {
        if (position < state->spans[i].end)
            return state->spans[i].series;
    }
    if (!state->last_is_ours) {
        /* The oldest span's positions pass to the next, which has never used them. */
        if (state->count == HF_SERIES_KEPT)
            memmove(state->spans, state->spans + 1, --state->count * sizeof state->spans[0]);
        state->spans[state->count++].series = hf_random_seed();
        state->last_is_ours = true;
    }
    state->spans[state->count - 1].end = hf_queue_tail(state->queue);
    series->unsaved = true;
    return state->spans[state->count - 1].series;
}

void hf_series_save(struct hf_series *series)
{
    struct hf_buffer value = {0};
    struct hf_error err;

    if (!series->unsaved)
        return;
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++) {
        const struct hf_lane_series *state = &series->lanes[lane];

        hf_buffer_put_varint(&value, state->count);
        for (size_t i = 0; i < state->count; i++) {
            hf_buffer_put_uint(&value, state->spans[i].series, 8);
            hf_buffer_put_varint(&value, state->spans[i].end);
        }
    }
    const struct hf_note note = {NOTE_KIND, series->connection, hf_buffer_bytes(&value)};
    series->unsaved =
        value.failed ||
        (hf_journal_append_with_notes(series->journal, NULL, 0, &note, 1, true, &err) != HF_OK &&
         !hf_journal_set_note(series->journal, note.kind, note.name, note.value));
    hf_buffer_free(&value);
}
