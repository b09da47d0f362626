/* A time-series database keeps one row for each series and tick, and says nothing when a second one
 * takes its place. So each row claims a tick: its own, or the next free one. The latest claims are
 * kept in the journal's notes, so that a resend gets the same time whatever has happened since. */
#ifndef HOLDFAST_UPLINK_HTTP_CLAIMS_H
#define HOLDFAST_UPLINK_HTTP_CLAIMS_H

#include "holdfast/uplink.h"

#define HF_CLAIMS_KEPT 16384U
#define HF_MOST_SHIFT_S 10

struct hf_claims;

/* Loads what was saved. notes is copied. NULL when out of memory. */
struct hf_claims *hf_claims_new(int64_t tick_ns, const struct hf_uplink_notes *notes);
void hf_claims_free(struct hf_claims *claims);

/* series and owner are hashes, of the table and of the record. Moves *ns to the time to write, and
 * sets *shift_ns to how far a new claim has moved it. False if that would be too far. */
bool hf_claims_take(struct hf_claims *claims, uint64_t series, uint64_t owner, int64_t *ns,
                    int64_t *shift_ns);

/* Due before the rows go out, so that their claims reach the disk no later than their verdicts. */
void hf_claims_save(struct hf_claims *claims);

#endif
