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
    bool gentle;
    bool dipping;   /* The limit is halved for a round trip, to see if the path has got shorter. */
    int64_t dip_ms; /* When the latest dip began. */
    int64_t rtt_before_dip_ms;
};

/* A gentle window gives up a little speed to keep the queue short: it starts more slowly, and dips
 * now and then. */
void hf_window_reset(struct hf_window *window, bool gentle, int64_t now_ms);

/* Takes one answer: to a message of `size` bytes, sent when window->answered was
 * answered_at_send. */
void hf_window_answer(struct hf_window *window, size_t size, uint64_t answered_at_send,
                      int64_t sent_ms, int64_t now_ms);

#endif
