/* Telling whether a connection has changed from one load to the next. It works from the table of
 * directives, so a new directive counts without further code. */
#ifndef HOLDFAST_CONFIG_FINGERPRINT_H
#define HOLDFAST_CONFIG_FINGERPRINT_H

#include "directives.h"

/* A digest of what went into `digest`, followed by bytes. The first is 0. */
uint64_t hf_digest_add(uint64_t digest, struct hf_bytes bytes);

/* Reads the files that the connection names. One that cannot be read is no error. */
uint64_t hf_fingerprint(const struct hf_connection_config *connection, const struct hf_uses *uses);

#endif
