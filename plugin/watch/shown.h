/* The messages that have been dealt with, and whose copies the watch has yet to receive. Each entry
 * cancels one copy. All zeroes is an empty list. */
#ifndef HOLDFAST_WATCH_SHOWN_H
#define HOLDFAST_WATCH_SHOWN_H

#include "holdfast/message.h"

struct hf_shown_entry {
    uint64_t hash;
    uint64_t topic_hash;
    int64_t until;   /* In the list's own unit. */
    bool repeatable; /* Retained, and so to be journaled again if something older follows it. */
    bool promised;   /* Its copy should come. */
    char topic[70];  /* Cut to fit, for the log. */
};

struct hf_shown {
    struct hf_buffer entries; /* Oldest first. */
    size_t first;
};

/* Returns an entry with its hashes and topic, valid until the next call. NULL if out of memory. */
struct hf_shown_entry *hf_shown_add(struct hf_shown *shown, const struct hf_message *message);
size_t hf_shown_count(const struct hf_shown *shown);

/* Takes out the oldest entry for this topic and payload. False if there is none. */
bool hf_shown_cancel(struct hf_shown *shown, const struct hf_message *message);
/* Takes out the repeatable entries for this topic. */
void hf_shown_repeat(struct hf_shown *shown, struct hf_bytes topic);
/* Takes out and returns the oldest entry if its `until` has been reached, or else NULL. */
const struct hf_shown_entry *hf_shown_expire(struct hf_shown *shown, int64_t now);

void hf_shown_free(struct hf_shown *shown);

#endif
