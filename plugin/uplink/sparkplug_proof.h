/* The messages of one link that have yet to be proven, oldest first. A PINGRESP proves that the
 * server read a message, and its echo that the server did not throw it away. */
#ifndef HOLDFAST_UPLINK_SPARKPLUG_PROOF_H
#define HOLDFAST_UPLINK_SPARKPLUG_PROOF_H

#include "holdfast/sparkplug.h"

struct hf_sp_sent {
    struct hf_sp_sent *prev;
    struct hf_sp_sent *next;
    enum hf_sp_verb verb;
    size_t slot;
    uint64_t hash;
    bool echoed;
    bool orphaned;   /* Data behind a DBIRTH that was thrown away, which no host can read. */
    bool behind_gap; /* A host may drop what follows a missing seq, up to the next NBIRTH. */
    int64_t read_ms; /* HF_NEVER until the server is known to have read it. */
    size_t token_count;
    uint64_t tokens[];
};

/* All zeroes is an empty one. */
struct hf_sp_proof {
    struct hf_sp_sent *first;
    struct hf_sp_sent *unread;
    bool wants_echoes; /* Of each birth and DDATA. */
    int64_t echo_ms;   /* When the latest came. */
};

/* False when out of memory. */
bool hf_sp_proof_add(struct hf_sp_proof *proof, const struct hf_sp_packet *packet);
/* The server has read one more. */
void hf_sp_proof_read(struct hf_sp_proof *proof, int64_t now_ms);
void hf_sp_proof_echoed(struct hf_sp_proof *proof, const struct hf_message *echo, int64_t now_ms);

/* Whether it has been waited for in vain, if it is due. */
bool hf_sp_proof_lacks_echo(const struct hf_sp_proof *proof, const struct hf_sp_sent *sent);
/* The first was thrown away, which bears on those behind it. */
void hf_sp_proof_mark_gap(struct hf_sp_proof *proof);
/* When the first can be ruled on. */
int64_t hf_sp_proof_due_ms(const struct hf_sp_proof *proof);
void hf_sp_proof_drop_first(struct hf_sp_proof *proof);
void hf_sp_proof_clear(struct hf_sp_proof *proof);

#endif
