/* The gates' thread, which takes messages out of the held queues: into their lanes, or for good. */
#include <poll.h>

#include "gate.h"
#include "holdfast/batch.h"
#include "holdfast/route.h"

/* A batch ends with the record that passes this. The broker's appends wait for a batch's write. */
#define BATCH_SIZE ((size_t)100 << 10)
#define RECORD_COST 64
#define PAUSE_MS 1
#define IDLE_MS 1000

enum choice {
    RELEASE,
    DISCARD,
    WAIT,
};

static enum choice choose(const struct hf_gate *gate, const struct hf_gate_state *state,
                          uint64_t position, struct hf_moment accepted, struct hf_moment now)
{
    if (position >= state->release_end)
        return gate->config == NULL || hf_gate_age_ms(accepted, now) > gate->config->before_ms
                   ? DISCARD
                   : WAIT;
    return position >= state->opened_at ||
                   hf_gate_age_ms(accepted, state->opened) <= state->before_ms
               ? RELEASE
               : DISCARD;
}

static void copy_released(struct hf_gates *gates, const struct hf_gate *gate, uint64_t position,
                          const struct hf_record *record)
{
    const enum hf_lane lane =
        gate->connection != NULL
            ? hf_route_lane(gate->connection, record->message.topic, &gates->scratch)
            : HF_LANE_NORMAL;

    hf_buffer_put_varint(&gates->batch, position);
    hf_batch_put(&gates->batch, lane, record);
}

static bool write_released(struct hf_gates *gates, const struct hf_gate *gate)
{
    struct hf_scanner batch = {.rest = hf_buffer_bytes(&gates->batch)};
    struct hf_record record;
    struct hf_error err;
    enum hf_lane lane;

    hf_load_clear(&gates->load);
    for (uint64_t position = hf_scan_varint(&batch); hf_batch_next(&batch, &lane, &record);
         position = hf_scan_varint(&batch)) {
        hf_load_add(&gates->load, gate->lanes[lane], &record);
        hf_load_set_source(&gates->load, gate->held, position);
    }
    return !gates->batch.failed &&
           hf_load_write(&gates->load, gates->journal, false, &err) == HF_OK;
}

/* Goes from *position up to end at most. True if it stopped only because the batch was full. */
static bool gather(struct hf_gates *gates, const struct hf_gate *gate,
                   const struct hf_gate_state *state, uint64_t *position, uint64_t end,
                   struct hf_moment now)
{
    for (size_t spent = 0; spent < BATCH_SIZE; ++*position) {
        uint64_t found = *position;
        struct hf_record record;
        struct hf_error err;
        const enum hf_status status =
            found < end ? hf_reader_read(gate->reader, &found, &record, &err) : HF_ENOTFOUND;

        if (status == HF_ENOTFOUND || (status == HF_OK && found >= end))
            *position = end;
        if (status != HF_OK || found >= end)
            return false;
        *position = found;

        const size_t size = hf_message_size(&record.message);
        const enum choice choice = choose(gate, state, found, record.accepted, now);
        if (choice == WAIT)
            return false;
        if (choice == RELEASE)
            copy_released(gates, gate, found, &record);
        else
            hf_queue_settle(gate->held, found, size, HF_FATE_UNGATED);
        spent += size + RECORD_COST;
    }
    return true;
}

static bool step_gate(struct hf_gates *gates, struct hf_gate *gate, struct hf_moment now)
{
    struct hf_error err;

    if (hf_gates_begin(gates, &err) != HF_OK)
        return false;
    hf_gate_note_closing(gates, gate, now);
    /* Taken together: a later record may have been released by a later state. */
    const struct hf_gate_state state = gate->state;
    const uint64_t end = hf_queue_tail(gate->held);
    uint64_t position = gate->cursor;
    hf_gates_end(gates, false);

    hf_buffer_clear(&gates->batch);
    const bool more = gather(gates, gate, &state, &position, end, now);
    if (!write_released(gates, gate))
        return false;
    pthread_mutex_lock(&gates->lock);
    gate->cursor = position;
    pthread_mutex_unlock(&gates->lock);
    return more;
}

bool hf_gates_step(struct hf_gates *gates, struct hf_moment now)
{
    bool more = false;

    for (size_t i = 0; i < gates->count; i++)
        more |= step_gate(gates, &gates->gates[i], now);
    return more;
}

static void *run(void *argument)
{
    struct hf_gates *gates = argument;
    struct pollfd bell = {.fd = gates->bell.fd, .events = POLLIN};

    while (!gates->stopping) {
        const bool more = hf_gates_step(gates, hf_moment_now());

        /* Lets the broker's thread at the journal between batches. */
        poll(NULL, 0, PAUSE_MS);
        if (poll(&bell, 1, more ? 0 : IDLE_MS) > 0)
            hf_bell_answer(&gates->bell);
    }
    return NULL;
}

enum hf_status hf_gates_start(struct hf_gates *gates, struct hf_error *err)
{
    if (gates->count == 0)
        return HF_OK;
    const enum hf_status status = hf_thread_start(&gates->thread, "hf-gates", run, gates, err);
    gates->running = status == HF_OK;
    return status;
}

void hf_gates_stop(struct hf_gates *gates)
{
    if (gates == NULL || !gates->running)
        return;
    gates->stopping = true;
    hf_bell_ring(&gates->bell);
    pthread_join(gates->thread, NULL);
    gates->running = false;
}
