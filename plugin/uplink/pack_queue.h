/* The messages that a packing uplink has been given and has no receipt for, oldest first. It keeps
 * copies, so that they can be packed anew when a stream has to start again. */
#ifndef HOLDFAST_UPLINK_PACK_QUEUE_H
#define HOLDFAST_UPLINK_PACK_QUEUE_H

#include "holdfast/pack.h"
#include "pack_gauge.h"

struct hf_pack_entry {
    struct hf_pack_entry *prev;
    struct hf_pack_entry *next;
    uint64_t token;
    struct hf_packed packed;
    uint8_t bytes[];
};

/* All zeroes is an empty one. */
struct hf_pack_queue {
    struct hf_pack_entry *first;
    struct hf_pack_entry *loose; /* The first that is in no pack yet. */
    size_t loose_count;
    size_t loose_bytes;
    struct hf_buffer chosen;
};

/* False when out of memory. */
bool hf_pack_queue_add(struct hf_pack_queue *queue, uint64_t token, const struct hf_packed *packed);
/* Frees an entry that is in a pack, and returns its token. */
uint64_t hf_pack_queue_remove(struct hf_pack_queue *queue, struct hf_pack_entry *entry);
/* Makes all of them loose. */
void hf_pack_queue_rewind(struct hf_pack_queue *queue);
void hf_pack_queue_clear(struct hf_pack_queue *queue);

/* Whether the loose ones would fill a pack. */
bool hf_pack_queue_is_full(const struct hf_pack_queue *queue, const struct hf_pack_gauge *gauge);

/* Appends to out a body of as many loose messages as suit the gauge, but at least one. Returns
 * their number, or 0 when out of memory, after which the stream cannot go on. */
size_t hf_pack_queue_seal(struct hf_pack_queue *queue, struct hf_packer *packer,
                          struct hf_pack_gauge *gauge, struct hf_buffer *out);

#endif
