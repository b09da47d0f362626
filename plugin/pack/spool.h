/* Messages as texts in a row: a stream's history, followed by those of the pack at hand. Each text
 * comes after its size, a varint. All zeroes is an empty row. */
#ifndef HOLDFAST_PACK_SPOOL_H
#define HOLDFAST_PACK_SPOOL_H

#include "holdfast/pack.h"

struct hf_spool {
    struct hf_buffer row;
    struct hf_buffer starts; /* A size_t for each text. */
    size_t count;
    size_t old_count; /* Those of the history. */
    size_t old_size;
};

/* These three return false when out of memory. */
bool hf_spool_begin(struct hf_spool *spool, const struct hf_pack_history *history);
bool hf_spool_add(struct hf_spool *spool, struct hf_bytes text);
/* Makes the last texts that fit its limit the history, and sets *dropped to the number of others.
 */
bool hf_spool_keep(const struct hf_spool *spool, struct hf_pack_history *history, size_t *dropped);

/* Valid until the next text is added. */
struct hf_bytes hf_spool_at(const struct hf_spool *spool, size_t index);
/* Of the texts that came after the history. */
uint32_t hf_spool_checksum(const struct hf_spool *spool);
void hf_spool_free(struct hf_spool *spool);

#endif
