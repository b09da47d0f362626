/* Which of the broker's retained messages each connection is owed: once those of a stored topic
 * line that is new to it, and at every link-up those of its QoS 0 lines. They are fetched in
 * rounds. */
#ifndef HOLDFAST_WATCH_RETAINED_H
#define HOLDFAST_WATCH_RETAINED_H

#include "holdfast/watch.h"

struct hf_retained {
    struct hf_journal *journal;
    const struct hf_watch_plan *plan;
    uint64_t start_id;
    struct hf_debt *debts; /* One for each connection. */
    size_t count;
    struct hf_sighting *sightings;
    uint64_t serial;
    bool spoiled; /* The journal has refused part of this round. */
};

/* plan is borrowed for its life. */
void hf_retained_init(struct hf_retained *retained, struct hf_journal *journal,
                      const struct hf_watch_plan *plan);
void hf_retained_fini(struct hf_retained *retained);
/* The plan has changed, which ends a round. */
void hf_retained_follow(struct hf_retained *retained);

/* Looks for links that have come up, and says whether anything is owed. */
bool hf_retained_poll(struct hf_retained *retained);
/* A retained message has taken the ordinary way, so a round must leave its topic alone. */
void hf_retained_sight(struct hf_retained *retained, struct hf_bytes topic, bool came_down);

/* Lists the round's patterns, as in a cover. */
void hf_retained_begin(struct hf_retained *retained, struct hf_buffer *patterns);
void hf_retained_take(struct hf_retained *retained, const struct hf_message *message);
/* All have been taken. False if the round has to be repeated. */
bool hf_retained_end(struct hf_retained *retained);

#endif
