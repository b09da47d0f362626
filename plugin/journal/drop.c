/* Choosing what goes when the journal is full. */
#include <stdlib.h>

#include "internal.h"

/* The first record of a queue. */
struct head {
    struct hf_queue *queue;
    struct hf_reader *reader; /* NULL once the queue has no more to give. */
    uint64_t position;
    size_t size;
    int64_t age_ms;
    double disk_per_byte; /* Queues compress differently. */
};

/* The highest goes first. A parked message may have had any priority. */
static enum hf_lane rank(const struct head *head)
{
    return head->queue->lane == HF_LANE_PARKED ? HF_LANE_NORMAL : head->queue->lane;
}

static bool goes_before(const struct head *a, const struct head *b)
{
    return rank(a) != rank(b) ? rank(a) > rank(b) : a->age_ms > b->age_ms;
}

void hf_queue_set_expendable(struct hf_queue *queue, uint64_t begin, uint64_t end)
{
    queue->expendable_begin = begin;
    queue->expendable_end = end;
}

static bool may_drop(const struct hf_queue *queue, uint64_t position)
{
    return queue->lane != HF_LANE_HELD ||
           (position < queue->expendable_end && position >= queue->expendable_begin);
}

static void read_head(struct head *head, struct hf_moment now)
{
    struct hf_record record;
    struct hf_error ignored;

    head->position = HF_MAX(head->position, head->queue->expendable_begin);
    if (hf_reader_read(head->reader, &head->position, &record, &ignored) == HF_OK &&
        may_drop(head->queue, head->position)) {
        head->size = hf_message_size(&record.message);
        head->age_ms = hf_moment_age_ms(record.accepted, now);
    } else {
        hf_reader_free(head->reader);
        head->reader = NULL;
    }
}

static struct head first_head(struct hf_queue *queue, struct hf_moment now)
{
    struct hf_journal *journal = queue->journal;
    struct head head = {.queue = queue, .reader = hf_reader_new(queue)};

    if (head.reader != NULL)
        read_head(&head, now);
    const uint64_t disk = hf_store_size(journal->store, hf_record_key(queue, head.position),
                                        hf_record_key(queue, UINT64_MAX));
    pthread_mutex_lock(&journal->lock);
    head.disk_per_byte = (double)disk / (double)(queue->state.bytes + 1);
    pthread_mutex_unlock(&journal->lock);
    /* A queue too small to have a size of its own is taken not to compress. */
    if (disk == 0)
        head.disk_per_byte = 1;
    return head;
}

bool hf_has_held(struct hf_journal *journal)
{
    bool found = false;

    pthread_mutex_lock(&journal->lock);
    for (const struct hf_queue *queue = journal->queues; queue != NULL; queue = queue->next)
        found |= queue->expendable_begin < queue->expendable_end && queue->state.bytes > 0;
    pthread_mutex_unlock(&journal->lock);
    return found;
}

uint64_t hf_drop_oldest(struct hf_journal *journal, int64_t size, bool held)
{
    const struct hf_moment now = hf_moment_now();
    struct hf_buffer list = {0};
    uint64_t dropped = 0;

    for (struct hf_queue *queue = NULL; (queue = hf_journal_next_queue(journal, queue)) != NULL;) {
        if ((queue->lane == HF_LANE_HELD) != held)
            continue;
        if (hf_buffer_reserve(&list, sizeof(struct head)) == NULL)
            break;
        const struct head head = first_head(queue, now);
        hf_buffer_put(&list, &head, sizeof head);
    }
    struct head *heads = (void *)list.data;
    const size_t count = list.size / sizeof *heads;

    for (double left = (double)size; left > 0 && !list.failed;) {
        struct head *victim = NULL;
        for (size_t i = 0; i < count; i++) {
            if (heads[i].reader != NULL && (victim == NULL || goes_before(&heads[i], victim)))
                victim = &heads[i];
        }
        if (victim == NULL)
            break;
        /* Its gate may have opened since it was read. */
        if (may_drop(victim->queue, victim->position)) {
            hf_queue_settle(victim->queue, victim->position++, victim->size, HF_FATE_JOURNAL_FULL);
            left -= (double)victim->size * victim->disk_per_byte;
            dropped++;
        }
        read_head(victim, now);
    }
    for (size_t i = 0; i < count; i++)
        hf_reader_free(heads[i].reader);
    hf_buffer_free(&list);
    return dropped;
}
