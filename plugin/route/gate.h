/* One gate of one connection. Its held queue, by position:
 *
 *     ... opened_at ................ release_end ................ tail
 *     go if they were young enough | go, having come while open | wait, and are discarded with age
 *     when the gate opened         | or since                   |
 *
 * While any are still to go, new messages join the held queue behind them, which keeps the order.
 * Positions, unlike times, mean the same after a restart or a step of the clock. */
#ifndef HOLDFAST_ROUTE_GATE_H
#define HOLDFAST_ROUTE_GATE_H

#include "holdfast/gates.h"
#include "load.h"

/* What the gate's note holds. */
struct hf_gate_state {
    bool open; /* Until it is seen that its time has passed. */
    struct hf_moment fired;
    struct hf_moment opened;
    uint64_t opened_at;
    uint64_t release_end;
    int64_t before_ms; /* As configured at the opening. */
};

struct hf_gate {
    /* Either is NULL where only the journal knows of it. */
    const struct hf_connection_config *connection;
    const struct hf_gate_config *config;
    struct hf_queue *held;
    struct hf_queue *lanes[HF_LANE_COUNT];
    struct hf_buffer name; /* Of its note. */
    struct hf_buffer note;

    struct hf_gate_state state;
    struct hf_gate_state draft; /* As state, but for what the write at hand will change. */
    bool drafted;
    uint64_t joining; /* Records that the write at hand adds to the held queue. */
    uint64_t cursor;  /* All before it have left. Written by the mover, under the lock. */
    struct hf_reader *reader;
};

struct hf_gates {
    struct hf_journal *journal;
    const struct hf_log *log;
    pthread_mutex_t lock;
    bool loaded;
    struct hf_gate *gates; /* The configured ones first, in their order. */
    size_t count;
    size_t *firsts; /* The index of each connection's first gate. */
    struct hf_log_ration opening_lines;

    pthread_t thread; /* This and the rest are the mover's. */
    bool running;
    atomic_bool stopping;
    struct hf_bell bell;
    struct hf_load load;
    struct hf_buffer batch;
    struct hf_buffer scratch;
};

/* As hf_moment_age_ms(), but a moment of another boot is no younger than this boot, whatever the
 * wall clock has been set to. */
int64_t hf_gate_age_ms(struct hf_moment then, struct hf_moment now);

/* Takes the lock, unless it fails for lack of memory. */
enum hf_status hf_gates_begin(struct hf_gates *gates, struct hf_error *err);
/* Keeps or forgets what was drafted, and lets go of the lock. */
void hf_gates_end(struct hf_gates *gates, bool written);

/* The rest are called between those two. This opens the gates of that name, on all connections. */
void hf_gates_draft_opening(struct hf_gates *gates, const char *name, struct hf_moment now);
bool hf_gate_is_open(const struct hf_gate *gate, struct hf_moment now);
/* Whether one more message must go into the held queue, rather than straight into its lane. */
bool hf_gate_draft_holding(struct hf_gate *gate, struct hf_moment now);
void hf_gates_add_notes(struct hf_gates *gates, struct hf_load *load);
/* Notes that the gate has closed, if it has, so that no later clock can make it seem open. */
void hf_gate_note_closing(struct hf_gates *gates, struct hf_gate *gate, struct hf_moment now);

#endif
