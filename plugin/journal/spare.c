/* The spare: a second copy of the queues' states, outside the store, with the limits last used.
 *
 * It tells what the store ought to hold, and so what a damaged one has lost. It is written only
 * after all that it speaks of has been synced, and is itself not synced: an old one is still true,
 * and a torn one fails its checksum. */
#include "internal.h"

void hf_spare_take(struct hf_journal *journal)
{
    const struct hf_spare_head head = {journal->max_size, journal->min_free, journal->drop_oldest,
                                       journal->totals};

    hf_buffer_clear(&journal->spare);
    hf_encode_spare_head(&journal->spare, &head);
    for (const struct hf_queue *queue = journal->queues; queue != NULL; queue = queue->next) {
        hf_buffer_clear(&journal->scratch);
        hf_encode_queue(&journal->scratch, hf_queue_name(queue), &queue->state);
        journal->spare.failed |= journal->scratch.failed;
        hf_encode_spare_queue(&journal->spare, queue->id, hf_buffer_bytes(&journal->scratch));
    }
    hf_seal_spare(&journal->spare);
}

void hf_spare_write(struct hf_journal *journal)
{
    if (!journal->spare.failed)
        hf_folder_overwrite(journal->folder, HF_SPARE_FILE, hf_buffer_bytes(&journal->spare));
}

bool hf_spare_read(int folder, struct hf_buffer *file, struct hf_spare_head *head,
                   struct hf_scanner *queues)
{
    struct hf_error ignored;

    *queues = (struct hf_scanner){0};
    return hf_folder_read(folder, HF_SPARE_FILE, file, &ignored) == HF_OK &&
           hf_decode_spare(hf_buffer_bytes(file), head, queues);
}
