/* Messages that wait for the broker, in order and within a number of bytes; past it the oldest go.
 * One thread puts and another takes.
 *
 * Each kind of message can be held back by itself, so that a broker whose ACL refuses sensor_mode
 * for good does not stop the readings. So can the readings that have been set aside. */
#ifndef HOLDFAST_NCD_OUTBOX_H
#define HOLDFAST_NCD_OUTBOX_H

#include <pthread.h>

#include "holdfast/ncd.h"

/* There is a lane for each enum hf_ncd_kind, and one more. */
#define HF_NCD_ASIDE HF_NCD_KINDS
#define HF_NCD_LANES (HF_NCD_ASIDE + 1)

struct hf_ncd_letter {
    struct hf_ncd_letter *next, *prev;
    uint64_t serial;
    unsigned lane;
    struct hf_bytes payload;
    char topic[]; /* Then a NUL and the payload. */
};

/* put = published + queued + dropped. A letter that has been taken still counts as queued. */
struct hf_ncd_outbox_tally {
    uint64_t published;
    uint64_t queued;
    uint64_t queued_bytes;
    uint64_t dropped;
};

struct hf_ncd_outbox {
    pthread_mutex_t lock;
    uint64_t limit;
    uint64_t taken_bytes;
    uint64_t serial;
    struct hf_ncd_outbox_tally tally;
    struct hf_ncd_letter *lanes[HF_NCD_LANES];
};

enum hf_ncd_fate {
    HF_NCD_PUBLISHED,
    HF_NCD_RETURNED,  /* To the front. */
    HF_NCD_SET_ASIDE, /* To the back of that lane. */
    HF_NCD_DROPPED
};

void hf_ncd_outbox_init(struct hf_ncd_outbox *outbox, uint64_t limit);
void hf_ncd_outbox_fini(struct hf_ncd_outbox *outbox);

/* Copies both. False if this or older messages had to be dropped; a NULL topic is dropped too. */
bool hf_ncd_outbox_put(struct hf_ncd_outbox *outbox, const char *topic,
                       const struct hf_ncd_message *message);

/* The oldest letter whose lane's bit is not set in `held`, or NULL. Settle it before the next. */
struct hf_ncd_letter *hf_ncd_outbox_take(struct hf_ncd_outbox *outbox, unsigned held);
void hf_ncd_outbox_settle(struct hf_ncd_outbox *outbox, struct hf_ncd_letter *letter,
                          enum hf_ncd_fate fate);

struct hf_ncd_outbox_tally hf_ncd_outbox_tally(struct hf_ncd_outbox *outbox);

#endif
