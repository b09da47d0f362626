/* What the demo prints, in colour if standard output is a terminal. */
#ifndef HOLDFAST_DEMO_SCREEN_H
#define HOLDFAST_DEMO_SCREEN_H

#include "support/ledger.h"

struct hf_demo_scene {
    uint64_t published;
    uint64_t in_shim;
    uint64_t queued;
    uint64_t received;
    bool gateway_running;
    bool link_up;
};

void hf_screen_open(const char *holdfast_conf);
/* Starts the next numbered step. */
void hf_screen_step(const char *title, const char *remark);
/* One line. The backlog's bar is full at `scale` readings. */
void hf_screen_scene(struct hf_demo_scene scene, uint64_t scale);
void hf_screen_verdict(uint64_t published, const struct hf_ledger *ledger, const char *sample,
                       bool passed);

#endif
