/* A name lookup that never blocks its owner. getaddrinfo() cannot be interrupted, so it runs on a
 * detached thread, and whichever of the two lets go last frees the lookup. */
#ifndef HOLDFAST_MQTT_LOOKUP_H
#define HOLDFAST_MQTT_LOOKUP_H

#include <netdb.h>

#include "holdfast/config.h"

struct hf_lookup;

/* address is copied. A number needs no thread, and is done at once.
 *
 * Errors: HF_EBUSY (too many are stuck), HF_EIO, HF_ENOMEM. */
enum hf_status hf_lookup_start(const struct hf_address *address, struct hf_lookup **out,
                               struct hf_error *err);

bool hf_lookup_is_for(const struct hf_lookup *lookup, const struct hf_address *address);

/* Becomes readable when the lookup is done. */
int hf_lookup_fd(const struct hf_lookup *lookup);

/* *list lives as long as the lookup.
 *
 * Errors: HF_EBUSY (not done; *err is left alone), HF_ENOTFOUND. */
enum hf_status hf_lookup_result(const struct hf_lookup *lookup, const struct addrinfo **list,
                                struct hf_error *err);

/* Never waits. Accepts NULL. */
void hf_lookup_release(struct hf_lookup *lookup);

#endif
