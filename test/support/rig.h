/* A journal under test, with numbered messages and a log that can be searched. */
#ifndef HOLDFAST_TEST_RIG_H
#define HOLDFAST_TEST_RIG_H

#include "holdfast/journal.h"

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)

struct hf_rig {
    struct hf_journal_options options; /* With no dir, opening picks a scratch folder. */
    size_t noise; /* If set, payloads are this many random bytes in place of readings. */
    struct hf_journal *journal;
    struct hf_queue *queue; /* The normal lane of connection "cloud". */
    uint64_t next;          /* The number of the next message. */
    struct hf_error err;
};

void hf_rig_open(struct hf_rig *rig);
void hf_rig_close(struct hf_rig *rig);
struct hf_queue *hf_rig_queue(struct hf_rig *rig, const char *connection, enum hf_lane lane);
struct hf_tally hf_rig_tally(const struct hf_rig *rig);
struct hf_journal_stats hf_rig_stats(const struct hf_rig *rig);

/* Offers the next message, which stays the next if it is refused. */
enum hf_status hf_rig_offer(struct hf_rig *rig, struct hf_queue *queue);
/* Appends count messages, none of which may be refused. */
void hf_rig_append(struct hf_rig *rig, struct hf_queue *queue, uint64_t count);
/* Appends until the journal reports a fault. */
void hf_rig_fill(struct hf_rig *rig);

/* What a drain found. Every message was whole, and their numbers never fell. */
struct hf_drained {
    uint64_t count;
    uint64_t distinct;
    uint64_t first;
    uint64_t last;
};

/* Settles up to `most` messages as delivered. */
struct hf_drained hf_rig_drain(struct hf_rig *rig, struct hf_queue *queue, uint64_t most);

/* How often the journals of this process have logged the text. */
unsigned hf_rig_logged(const char *text);

#endif
