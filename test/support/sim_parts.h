/* What the parts of the simulation ask of each other. */
#ifndef HOLDFAST_TEST_SIM_PARTS_H
#define HOLDFAST_TEST_SIM_PARTS_H

#include "support/sim.h"

struct hf_sim_packet {
    enum {
        HF_SIM_PUBLISH,
        HF_SIM_VERDICT,
        HF_SIM_PONG,
        HF_SIM_STATE,
        HF_SIM_CLOSE
    } type;
    int64_t left_ms;
    int64_t due_ms; /* HF_NEVER while it waits for company. */
    uint64_t token;
    uint32_t number;
    bool retain;
    bool ends_group;
    bool old_format;
    enum hf_verdict verdict;
    enum hf_blame blame;
    char state[64];
};

/* sim.c */
void hf_sim_trace(const struct hf_sim *sim, const char *format, ...) HF_PRINTF(2, 3);

/* sim_source.c */
struct hf_forward_source hf_sim_source(struct hf_sim *sim);
struct hf_sim_entry *hf_sim_entry(const struct hf_sim *sim, enum hf_lane lane, uint64_t position);
enum hf_lane hf_sim_lane_of(struct hf_sim_kind kind);
void hf_sim_undo_unsaved(struct hf_sim *sim);
void hf_sim_check_counters(const struct hf_sim *sim);

/* sim_link.c */
void hf_sim_link_init(struct hf_sim *sim);
/* NULL past the end. */
struct hf_sim_packet *hf_sim_peek(const struct hf_sim_line *line, size_t index);
void hf_sim_take(struct hf_sim_line *line, size_t count);
void hf_sim_send_down(struct hf_sim *sim, struct hf_sim_packet packet);
void hf_sim_close(struct hf_sim *sim, enum hf_blame blame);

/* sim_server.c */
int64_t hf_sim_server_due_ms(const struct hf_sim *sim);
void hf_sim_serve(struct hf_sim *sim);
void hf_sim_send_states(struct hf_sim *sim);
void hf_sim_left_unanswered(struct hf_sim *sim, struct hf_sim_message *message);

#endif
