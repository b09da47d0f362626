/* The receiving side of packs: the receiver, and the connection that hands what it has journaled to
 * local subscribers. That is apart from the one for `in` lines, so that a command never waits
 * behind a backlog. All calls come from the broker's thread. */
#ifndef HOLDFAST_GATEWAY_UNPACKING_H
#define HOLDFAST_GATEWAY_UNPACKING_H

#include "lineup.h"

struct hf_unpacking;

/* around is copied. host is borrowed, and is for this alone. NULL when out of memory. */
struct hf_unpacking *hf_unpacking_new(const struct hf_surroundings *around,
                                      const struct hf_host *host);
/* Accepts NULL. */
void hf_unpacking_free(struct hf_unpacking *unpacking);

/* Starts the connection if there is work for it, or starts it anew at another unpack_rate. */
enum hf_status hf_unpacking_follow(struct hf_unpacking *unpacking, const struct hf_config *config,
                                   struct hf_error *err);

/* As hf_receiver_take(). */
enum hf_status hf_unpacking_take(struct hf_unpacking *unpacking, const struct hf_lineup *lineup,
                                 const struct hf_arrival *pack, struct hf_bytes *receipt,
                                 struct hf_error *err);

#endif
