/* How many bytes may be unanswered: enough to fill the link, and no more, so that an urgent message
 * never finds a long queue in the network ahead of it. */
#ifndef HOLDFAST_FORWARD_WINDOW_H
#define HOLDFAST_FORWARD_WINDOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The limit is lowered for one round trip, to see the path without the window's own queue. */
enum hf_probe {
    HF_PROBE_NONE,
    HF_PROBE_SHORTER, /* Halved: a full window hides a path that has become shorter. */
    HF_PROBE_LONGER,  /* Nearly shut: answers are late though little is in flight. */
};

struct hf_window {
    uint64_t limit;
    uint64_t answered; /* Bytes so far. */
    int64_t least_rtt_ms;
    bool gentle;
    bool starting; /* It multiplies each round trip, until it sees a queue. */
    enum hf_probe probe;
    int64_t probe_ms; /* When the latest began. */
    int64_t rtt_before_probe_ms;
};

/* A gentle window gives up a little speed to keep the queue short: it starts more slowly, and looks
 * for a shorter path now and then. */
void hf_window_reset(struct hf_window *window, bool gentle, int64_t now_ms);

/* Takes one answer: to a message of `size` bytes, sent when window->answered was
 * answered_at_send. */
void hf_window_answer(struct hf_window *window, size_t size, uint64_t answered_at_send,
                      int64_t sent_ms, int64_t now_ms);

#endif
