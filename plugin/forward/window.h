/* How many bytes may be unanswered: enough to fill the link, and no more, so that an urgent message
 * never finds a long queue in the network ahead of it. */
#ifndef HOLDFAST_FORWARD_WINDOW_H
#define HOLDFAST_FORWARD_WINDOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hf_window {
    uint64_t limit;
    uint64_t answered; /* Bytes so far. */
    int64_t least_rtt_ms;
    unsigned gain; /* By which it grows each round trip until it sees a queue; then 1. */
};

/* A gentle start takes longer to fill the link, and overshoots less. */
void hf_window_reset(struct hf_window *window, bool gentle);

/* Takes one answer: to a message of `size` bytes, sent rtt_ms ago, when window->answered was
 * answered_at_send. */
void hf_window_answer(struct hf_window *window, size_t size, uint64_t answered_at_send,
                      int64_t rtt_ms);

#endif
