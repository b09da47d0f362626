/* The queues as they are in memory: finding them, settling, and counting. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

struct hf_queue *hf_queue_by_id(struct hf_journal *journal, uint32_t id)
{
    struct hf_queue *queue = journal->queues;

    while (queue != NULL && queue->id != id)
        queue = queue->next;
    return queue;
}

static char *copy_text(struct hf_bytes text)
{
    return strndup(text.size > 0 ? (const char *)text.data : "", text.size);
}

static struct hf_queue *add(struct hf_journal *journal, uint32_t id, struct hf_queue_name name)
{
    struct hf_queue *queue = calloc(1, sizeof *queue);
    struct hf_queue *_Atomic *end = &journal->queues;

    if (queue == NULL)
        return NULL;
    queue->connection = copy_text(name.connection);
    queue->gate = copy_text(name.gate);
    if (queue->connection == NULL || queue->gate == NULL) {
        free(queue->connection);
        free(queue->gate);
        free(queue);
        return NULL;
    }
    queue->journal = journal;
    queue->id = id;
    queue->lane = name.lane;
    while (*end != NULL)
        end = &(*end)->next;
    *end = queue;
    return queue;
}

static bool has_name(const struct hf_queue *queue, struct hf_queue_name name)
{
    return queue->lane == name.lane &&
           hf_bytes_equal(hf_bytes_of(queue->connection), name.connection) &&
           hf_bytes_equal(hf_bytes_of(queue->gate), name.gate);
}

static struct hf_queue *find(const struct hf_journal *journal, struct hf_queue_name name)
{
    struct hf_queue *queue = journal->queues;

    while (queue != NULL && !has_name(queue, name))
        queue = queue->next;
    return queue;
}

static uint32_t unused_id(const struct hf_journal *journal)
{
    uint32_t last_id = 0;

    for (const struct hf_queue *queue = journal->queues; queue != NULL; queue = queue->next)
        last_id = HF_MAX(last_id, queue->id);
    return last_id + 1;
}

/* Queues that were made while the store could not be read are empty, and give way. */
struct hf_queue *hf_queue_claim(struct hf_journal *journal, uint32_t id, struct hf_queue_name name)
{
    struct hf_queue *queue = hf_queue_by_id(journal, id);

    if (queue != NULL && queue->is_claimed)
        return queue;
    if (queue != NULL)
        queue->id = unused_id(journal);
    queue = find(journal, name);
    if (queue == NULL || queue->is_claimed)
        queue = add(journal, id, name);
    if (queue != NULL) {
        queue->id = id;
        queue->is_claimed = true;
    }
    return queue;
}

static enum hf_status find_or_make(struct hf_journal *journal, struct hf_queue_name name,
                                   struct hf_queue **out, struct hf_error *err)
{
    if (name.connection.size == 0)
        return hf_fail(err, HF_EINVAL, "a connection needs a name");
    if (name.lane == HF_LANE_HELD && name.gate.size == 0)
        return hf_fail(err, HF_EINVAL, "a gate needs a name");
    pthread_mutex_lock(&journal->lock);
    struct hf_queue *queue = find(journal, name);
    if (queue == NULL && (queue = add(journal, unused_id(journal), name)) != NULL) {
        queue->is_claimed = journal->is_loaded;
        queue->changes++;
        hf_save_soon(journal);
    }
    pthread_mutex_unlock(&journal->lock);

    if (queue == NULL)
        return hf_fail_memory(err);
    *out = queue;
    return HF_OK;
}

enum hf_status hf_journal_queue(struct hf_journal *journal, const char *connection,
                                enum hf_lane lane, struct hf_queue **out, struct hf_error *err)
{
    return find_or_make(journal, (struct hf_queue_name){hf_bytes_of(connection), lane, {0}}, out,
                        err);
}

enum hf_status hf_journal_held_queue(struct hf_journal *journal, const char *connection,
                                     const char *gate, struct hf_queue **out, struct hf_error *err)
{
    const struct hf_queue_name name = {hf_bytes_of(connection), HF_LANE_HELD, hf_bytes_of(gate)};

    return find_or_make(journal, name, out, err);
}

enum hf_status hf_journal_lanes(struct hf_journal *journal, const char *connection,
                                enum hf_lane count, struct hf_queue **out, struct hf_error *err)
{
    enum hf_status status = HF_OK;

    for (enum hf_lane lane = 0; status == HF_OK && lane < count; lane++)
        status = hf_journal_queue(journal, connection, lane, &out[lane], err);
    return status;
}

struct hf_queue *hf_journal_next_queue(struct hf_journal *journal, struct hf_queue *previous)
{
    struct hf_queue *queue = previous == NULL ? journal->queues : previous->next;

    /* The lanes of a later version are kept as they are, out of sight. */
    while (queue != NULL && queue->lane > HF_LANE_HELD)
        queue = queue->next;
    return queue;
}

const char *hf_queue_connection(const struct hf_queue *queue)
{
    return queue->connection;
}

enum hf_lane hf_queue_lane(const struct hf_queue *queue)
{
    return queue->lane;
}

const char *hf_queue_gate(const struct hf_queue *queue)
{
    return queue->gate;
}

uint64_t hf_queue_tail(const struct hf_queue *queue)
{
    return queue->tail;
}

uint64_t hf_queue_floor(const struct hf_queue *queue)
{
    pthread_mutex_lock(&queue->journal->lock);
    const uint64_t floor = hf_ranges_gap(&queue->state.settled, 0).begin;
    pthread_mutex_unlock(&queue->journal->lock);
    return floor;
}

void hf_queue_set_bell(struct hf_queue *queue, struct hf_bell *bell)
{
    hf_lock_writes(queue->journal);
    queue->bell = bell;
    hf_unlock_writes(queue->journal);
}

static uint64_t count_unsettled(const struct hf_queue_state *state)
{
    uint64_t count = state->tail;

    for (size_t fate = 0; fate < HF_FATE_SLOTS; fate++)
        count -= state->fates[fate];
    return count;
}

/* If memory runs out the records stay queued, and at worst are sent twice. */
static uint64_t settle(struct hf_queue *queue, struct hf_range range, uint64_t size_each,
                       enum hf_fate fate)
{
    struct hf_queue_state *state = &queue->state;
    uint64_t added = 0;

    range.end = HF_MIN(range.end, state->tail);
    if (!hf_ranges_add(&state->settled, range, &added) || added == 0)
        return 0;
    state->fates[fate] += added;
    state->bytes -= HF_MIN(state->bytes, added * size_each);
    if (hf_ranges_gap(&state->settled, 0).begin == state->tail)
        state->bytes = 0;
    queue->changes++;
    queue->journal->garbage += (int64_t)(added * size_each);
    hf_save_soon(queue->journal);
    return added;
}

void hf_queue_settle(struct hf_queue *queue, uint64_t position, size_t size, enum hf_fate fate)
{
    pthread_mutex_lock(&queue->journal->lock);
    settle(queue, (struct hf_range){position, position + 1}, size, fate);
    pthread_mutex_unlock(&queue->journal->lock);
}

uint64_t hf_queue_write_off(struct hf_queue *queue, struct hf_range range)
{
    const uint64_t count = count_unsettled(&queue->state);

    return count > 0 ? settle(queue, range, queue->state.bytes / count, HF_FATE_DAMAGED) : 0;
}

void hf_queue_admit(struct hf_queue *queue, uint64_t position, size_t size)
{
    queue->state.tail = position + 1;
    queue->state.bytes += size;
    queue->peak_bytes = HF_MAX(queue->peak_bytes, queue->state.bytes);
    queue->changes++;
    queue->tail = queue->state.tail;
}

void hf_queue_hand_over(struct hf_queue *queue, uint64_t position, size_t size)
{
    settle(queue, (struct hf_range){position, position + 1}, size, HF_FATE_TRANSFERRED);
}

struct hf_tally hf_journal_tally(struct hf_journal *journal, const char *connection)
{
    struct hf_tally tally = {0};

    pthread_mutex_lock(&journal->lock);
    for (const struct hf_queue *queue = journal->queues; queue != NULL; queue = queue->next) {
        const struct hf_queue_state *state = &queue->state;
        if (strcmp(queue->connection, connection) != 0)
            continue;
        const uint64_t kept = state->tail - state->fates[HF_FATE_TRANSFERRED];
        if (queue->lane == HF_LANE_HELD) {
            tally.held += count_unsettled(state);
            tally.discarded += kept - count_unsettled(state);
            continue;
        }
        tally.accepted += kept;
        *(queue->lane == HF_LANE_PARKED ? &tally.parked : &tally.queued) += count_unsettled(state);
        tally.bytes += state->bytes;
        for (size_t fate = 0; fate < HF_FATE_COUNT; fate++)
            tally.by_fate[fate] += state->fates[fate];
    }
    pthread_mutex_unlock(&journal->lock);

    tally.delivered = tally.by_fate[HF_FATE_DELIVERED];
    tally.dropped = tally.accepted - tally.delivered - tally.queued - tally.parked;
    return tally;
}
