/* Drives one uplink by itself, with no journal and no forwarder. */
#ifndef HOLDFAST_TEST_SENDER_H
#define HOLDFAST_TEST_SENDER_H

#include "holdfast/uplink.h"
#include "support/outcomes.h"
#include "support/wait.h"

struct hf_sender {
    struct hf_outcomes outcomes;
    struct hf_config *config;
    struct hf_uplink *uplink;
    struct hf_uplink_info info;
    bool up;
    struct hf_record record; /* Each message is this, with its number at the payload's start. */
    size_t padding;          /* Added to each payload. */
    uint64_t next;           /* A new link starts again from 0, and skips what has a verdict. */
    uint64_t wanted;         /* How many to send. */
};

/* format gives the lines of a connection block. Both exit on a fault in those; on a fault in making
 * the uplink, the second returns NULL. */
struct hf_sender *hf_sender_new(const char *format, ...) HF_PRINTF(1, 2);
struct hf_sender *hf_sender_try(const char *lines, struct hf_error *err);
void hf_sender_free(struct hf_sender *sender);

/* Makes one attempt, and returns whether it ended in `up`. */
bool hf_sender_connect(struct hf_sender *sender);

/* Sends what is wanted as far as there is room, waits for at most max_wait_ms, and steps. */
void hf_sender_turn(struct hf_sender *sender, int64_t max_wait_ms);

/* Turns until that many have a verdict, or the link is down. It wakes only when the uplink asks. */
void hf_sender_deliver(struct hf_sender *sender, unsigned count);

#define hf_assert_connects(sender) \
    ck_assert_msg(hf_sender_connect(sender), "%s", (sender)->outcomes.cause.text)

/* For conditions that the uplink does not hear of. */
#define hf_turn_until(sender, condition) \
    hf_assert_eventually((hf_sender_turn(sender, 10), (condition)))

#endif
