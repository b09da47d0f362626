/* The clients that send packs to this broker. Each has a place, and a journal note named after that
 * place, so that memory and disk are bounded however many come and go. All zeroes but for the
 * journal is an empty table. */
#ifndef HOLDFAST_PACK_SENDERS_H
#define HOLDFAST_PACK_SENDERS_H

#include "allowance.h"
#include "holdfast/journal.h"
#include "holdfast/pack.h"
#include "seen.h"

#define HF_MOST_SENDERS 4096

/* A digest of the client id and the user name, as the broker has authenticated them. */
struct hf_sender_key {
    uint8_t digest[32];
};

struct hf_pack_sender {
    struct hf_sender_key key;
    char place[8];
    int64_t heard_ms;
    uint64_t waits_below; /* Its messages in `waiting` have positions below this. */
    struct hf_bucket allowance;
    bool streaming;
    uint32_t stream;
    uint64_t next_number;
    struct hf_pack_history history;
};

struct hf_senders {
    struct hf_journal *journal;
    struct hf_pack_sender *table; /* Read from the journal at the first use. */
    struct hf_queue *waiting;     /* What has normal priority waits here for subscribers. */
    size_t count;
    size_t granted; /* The sum of the histories' limits. */
    struct hf_buffer scratch;
};

/* Finds the client; if it is new, in the place of the one that has been silent longest once the
 * table is full. username may be NULL. Returns NULL when out of memory. */
struct hf_pack_sender *hf_senders_find(struct hf_senders *senders, const char *clientid,
                                       const char *username, int64_t now_ms);

/* Ends the sender's stream, and begins one with a share of the memory for histories. */
void hf_senders_open(struct hf_senders *senders, struct hf_pack_sender *sender, uint32_t stream);
void hf_senders_close(struct hf_senders *senders, struct hf_pack_sender *sender);

/* Both return false when out of memory. seen starts empty. *note lasts until the next call. */
bool hf_senders_recall(struct hf_senders *senders, const struct hf_pack_sender *sender,
                       struct hf_seen *seen);
bool hf_senders_note(struct hf_senders *senders, const struct hf_pack_sender *sender,
                     const struct hf_seen *seen, struct hf_note *note);

void hf_senders_free(struct hf_senders *senders);

#endif
