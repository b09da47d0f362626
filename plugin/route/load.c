#include "load.h"

static struct hf_append *appends_of(const struct hf_load *load)
{
    return (void *)load->appends.data;
}

void hf_load_add(struct hf_load *load, struct hf_queue *queue, const struct hf_record *record)
{
    hf_buffer_put(&load->records, record, sizeof *record);
    hf_buffer_put(&load->appends, &(struct hf_append){.queue = queue}, sizeof(struct hf_append));
    load->count++;
}

void hf_load_set_source(struct hf_load *load, struct hf_queue *source, uint64_t position)
{
    if (load->appends.failed)
        return;
    appends_of(load)[load->count - 1].source = source;
    appends_of(load)[load->count - 1].source_position = position;
}

void hf_load_add_note(struct hf_load *load, const struct hf_note *note)
{
    hf_buffer_put(&load->notes, note, sizeof *note);
}

enum hf_status hf_load_write(struct hf_load *load, struct hf_journal *journal, bool acknowledged,
                             struct hf_error *err)
{
    const struct hf_record *records = (void *)load->records.data;
    const struct hf_note *notes = (void *)load->notes.data;

    if (load->records.failed || load->appends.failed || load->notes.failed)
        return hf_fail_memory(err);
    if (load->count == 0 && load->notes.size == 0)
        return HF_OK;
    for (size_t i = 0; i < load->count; i++)
        appends_of(load)[i].record = &records[i];
    return hf_journal_append_with_notes(journal, appends_of(load), load->count, notes,
                                        load->notes.size / sizeof *notes, acknowledged, err);
}

void hf_load_clear(struct hf_load *load)
{
    hf_buffer_clear(&load->records);
    hf_buffer_clear(&load->appends);
    hf_buffer_clear(&load->notes);
    load->count = 0;
}

void hf_load_free(struct hf_load *load)
{
    hf_buffer_free(&load->records);
    hf_buffer_free(&load->appends);
    hf_buffer_free(&load->notes);
}
