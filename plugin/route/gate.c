#include "gate.h"

#include <stdlib.h>
#include <string.h>

#define GATE_NOTE "gate/"

int64_t hf_gate_age_ms(struct hf_moment then, struct hf_moment now)
{
    const int64_t age_ms = hf_moment_age_ms(then, now);

    return then.boot_id == now.boot_id ? age_ms : HF_MAX(age_ms, now.boot_ms);
}

static enum hf_status add_gate(struct hf_gates *gates, const char *connection, const char *name,
                               struct hf_error *err)
{
    struct hf_gate *larger = reallocarray(gates->gates, gates->count + 1, sizeof *larger);

    if (larger == NULL)
        return hf_fail_memory(err);
    gates->gates = larger;
    struct hf_gate *gate = &larger[gates->count++];
    *gate = (struct hf_gate){0};
    hf_buffer_printf(&gate->name, "%s/%s", connection, name);

    enum hf_status status =
        hf_journal_held_queue(gates->journal, connection, name, &gate->held, err);
    if (status == HF_OK)
        status = hf_journal_lanes(gates->journal, connection, HF_LANE_COUNT, gate->lanes, err);
    if (status == HF_OK &&
        ((gate->reader = hf_reader_new(gate->held)) == NULL || gate->name.failed))
        return hf_fail_memory(err);
    return status;
}

static enum hf_status add_configured(struct hf_gates *gates,
                                     const struct hf_connection_config *connection,
                                     struct hf_error *err)
{
    for (size_t i = 0; i < connection->gate_count; i++) {
        const enum hf_status status =
            add_gate(gates, connection->name, connection->gates[i].name, err);
        if (status != HF_OK)
            return status;
        gates->gates[gates->count - 1].connection = connection;
        gates->gates[gates->count - 1].config = &connection->gates[i];
    }
    return HF_OK;
}

static bool has_queue(const struct hf_gates *gates, const struct hf_queue *queue)
{
    for (size_t i = 0; i < gates->count; i++) {
        if (gates->gates[i].held == queue)
            return true;
    }
    return false;
}

/* A gate that is no longer configured may still hold messages, some of them released. */
static enum hf_status add_removed(struct hf_gates *gates, const struct hf_config *config,
                                  struct hf_error *err)
{
    for (struct hf_queue *queue = NULL; (queue = hf_journal_next_queue(gates->journal, queue));) {
        if (hf_queue_lane(queue) != HF_LANE_HELD || has_queue(gates, queue))
            continue;
        const char *connection = hf_queue_connection(queue);
        const enum hf_status status = add_gate(gates, connection, hf_queue_gate(queue), err);
        if (status != HF_OK)
            return status;
        for (size_t i = 0; i < config->connection_count; i++) {
            if (strcmp(config->connections[i].name, connection) == 0)
                gates->gates[gates->count - 1].connection = &config->connections[i];
        }
    }
    return HF_OK;
}

enum hf_status hf_gates_new(const struct hf_config *config, struct hf_journal *journal,
                            const struct hf_log *log, struct hf_gates **out, struct hf_error *err)
{
    struct hf_gates *gates = calloc(1, sizeof *gates);

    if (gates == NULL)
        return hf_fail_memory(err);
    gates->journal = journal;
    gates->log = log;
    gates->firsts = calloc(config->connection_count + 1, sizeof *gates->firsts);
    pthread_mutex_init(&gates->lock, NULL);

    enum hf_status status = hf_bell_init(&gates->bell, err);
    if (gates->firsts == NULL)
        status = hf_fail_memory(err);
    for (size_t i = 0; status == HF_OK && i < config->connection_count; i++) {
        gates->firsts[i] = gates->count;
        status = add_configured(gates, &config->connections[i], err);
    }
    if (status == HF_OK)
        status = add_removed(gates, config, err);
    if (status == HF_OK)
        *out = gates;
    else
        hf_gates_free(gates);
    return status;
}

void hf_gates_free(struct hf_gates *gates)
{
    if (gates == NULL)
        return;
    hf_gates_stop(gates);
    for (size_t i = 0; i < gates->count; i++) {
        hf_reader_free(gates->gates[i].reader);
        hf_buffer_free(&gates->gates[i].name);
        hf_buffer_free(&gates->gates[i].note);
    }
    hf_bell_fini(&gates->bell);
    hf_load_free(&gates->load);
    hf_buffer_free(&gates->batch);
    hf_buffer_free(&gates->scratch);
    pthread_mutex_destroy(&gates->lock);
    free(gates->firsts);
    free(gates->gates);
    free(gates);
}

static void put_moment(struct hf_buffer *note, struct hf_moment moment)
{
    hf_buffer_put_varint(note, (uint64_t)moment.wall_ms);
    hf_buffer_put_varint(note, (uint64_t)moment.boot_ms);
    hf_buffer_put_varint(note, moment.boot_id);
}

static struct hf_moment scan_moment(struct hf_scanner *note)
{
    struct hf_moment moment;

    moment.wall_ms = (int64_t)hf_scan_varint(note);
    moment.boot_ms = (int64_t)hf_scan_varint(note);
    moment.boot_id = (uint32_t)hf_scan_varint(note);
    return moment;
}

static struct hf_note write_draft(struct hf_gate *gate)
{
    struct hf_buffer *note = &gate->note;

    hf_buffer_clear(note);
    hf_buffer_put_varint(note, gate->draft.open);
    put_moment(note, gate->draft.fired);
    put_moment(note, gate->draft.opened);
    hf_buffer_put_varint(note, gate->draft.opened_at);
    hf_buffer_put_varint(note, gate->draft.release_end);
    hf_buffer_put_varint(note, (uint64_t)gate->draft.before_ms);
    return (struct hf_note){GATE_NOTE, (const char *)gate->name.data, hf_buffer_bytes(note)};
}

static bool load_state(struct hf_journal *journal, struct hf_gate *gate)
{
    struct hf_gate_state *state = &gate->state;

    hf_journal_get_note(journal, GATE_NOTE, (const char *)gate->name.data, &gate->note);
    struct hf_scanner note = {.rest = hf_buffer_bytes(&gate->note)};
    state->open = hf_scan_varint(&note) != 0;
    state->fired = scan_moment(&note);
    state->opened = scan_moment(&note);
    state->opened_at = hf_scan_varint(&note);
    state->release_end = hf_scan_varint(&note);
    state->before_ms = (int64_t)hf_scan_varint(&note);
    /* A repair may have shortened the queue. */
    state->release_end = HF_MIN(state->release_end, hf_queue_tail(gate->held));
    gate->draft = *state;
    return !gate->note.failed;
}

enum hf_status hf_gates_begin(struct hf_gates *gates, struct hf_error *err)
{
    pthread_mutex_lock(&gates->lock);
    for (size_t i = 0; !gates->loaded && i < gates->count; i++) {
        if (!load_state(gates->journal, &gates->gates[i])) {
            pthread_mutex_unlock(&gates->lock);
            return hf_fail_memory(err);
        }
    }
    gates->loaded = true;
    return HF_OK;
}

static void log_change(struct hf_gates *gates, const struct hf_gate *gate)
{
    hf_log_rationed(gates->log, &gates->opening_lines, hf_clock_ms(), HF_LOG_NOTICE,
                    "connection %s: gate %s is %s", hf_queue_connection(gate->held),
                    hf_queue_gate(gate->held), gate->draft.open ? "open" : "closed");
}

static void end_draft(struct hf_gates *gates, struct hf_gate *gate, bool written)
{
    if (written && gate->draft.open != gate->state.open)
        log_change(gates, gate);
    if (written)
        gate->state = gate->draft;
    gate->draft = gate->state;
    gate->drafted = false;
    if (gate->cursor < gate->state.release_end)
        hf_bell_ring(&gates->bell);
}

void hf_gates_end(struct hf_gates *gates, bool written)
{
    for (size_t i = 0; i < gates->count; i++) {
        struct hf_gate *gate = &gates->gates[i];

        gate->joining = 0;
        if (gate->drafted)
            end_draft(gates, gate, written);
        hf_queue_set_expendable(gate->held, gate->state.release_end, hf_queue_tail(gate->held));
    }
    pthread_mutex_unlock(&gates->lock);
}

static bool is_within_time(const struct hf_gate *gate, struct hf_moment now)
{
    return gate->draft.open && gate->config != NULL &&
           hf_gate_age_ms(gate->draft.fired, now) < gate->config->after_ms;
}

/* Even with no time after, the message that opens a gate passes it. */
bool hf_gate_is_open(const struct hf_gate *gate, struct hf_moment now)
{
    return gate->drafted || is_within_time(gate, now);
}

static uint64_t drafted_tail(const struct hf_gate *gate)
{
    return hf_queue_tail(gate->held) + gate->joining;
}

void hf_gates_draft_opening(struct hf_gates *gates, const char *name, struct hf_moment now)
{
    for (size_t i = 0; i < gates->count; i++) {
        struct hf_gate *gate = &gates->gates[i];
        struct hf_gate_state *draft = &gate->draft;

        if (gate->config == NULL || strcmp(gate->config->name, name) != 0)
            continue;
        /* An earlier opening whose messages have not all gone yet is extended instead. */
        if (gate->cursor >= draft->release_end) {
            draft->opened = now;
            draft->opened_at = drafted_tail(gate);
            draft->before_ms = gate->config->before_ms;
        }
        draft->release_end = drafted_tail(gate);
        draft->open = true;
        draft->fired = now;
        gate->drafted = true;
    }
}

bool hf_gate_draft_holding(struct hf_gate *gate, struct hf_moment now)
{
    const bool open = hf_gate_is_open(gate, now);

    if (open && gate->cursor >= gate->draft.release_end)
        return false;
    gate->joining++;
    if (open) {
        gate->draft.release_end = drafted_tail(gate);
        gate->drafted = true;
    }
    return true;
}

void hf_gates_add_notes(struct hf_gates *gates, struct hf_load *load)
{
    for (size_t i = 0; i < gates->count; i++) {
        if (gates->gates[i].drafted) {
            const struct hf_note note = write_draft(&gates->gates[i]);
            load->notes.failed |= gates->gates[i].note.failed;
            hf_load_add_note(load, &note);
        }
    }
}

void hf_gate_note_closing(struct hf_gates *gates, struct hf_gate *gate, struct hf_moment now)
{
    if (!gate->state.open || is_within_time(gate, now))
        return;
    gate->draft.open = false;

    const struct hf_note note = write_draft(gate);
    if (!gate->note.failed &&
        hf_journal_set_note(gates->journal, note.kind, note.name, note.value)) {
        log_change(gates, gate);
        gate->state = gate->draft;
    }
    gate->draft = gate->state;
}

bool hf_gates_is_open(struct hf_gates *gates, size_t connection, size_t gate, struct hf_moment now)
{
    struct hf_error err;

    if (hf_gates_begin(gates, &err) != HF_OK)
        return false;
    const bool open = is_within_time(&gates->gates[gates->firsts[connection] + gate], now);
    hf_gates_end(gates, false);
    return open;
}
