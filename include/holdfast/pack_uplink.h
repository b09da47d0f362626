/* The uplink of a connection with `pack true`. It wraps the MQTT uplink: stored records go in packs
 * and are settled by the receiver's receipts, and all else passes through. */
#ifndef HOLDFAST_PACK_UPLINK_H
#define HOLDFAST_PACK_UPLINK_H

#include "holdfast/journal.h"
#include "holdfast/uplink.h"

/* As hf_uplink_new(). journal is borrowed too; a step may wait for it to write one note. */
enum hf_status hf_pack_uplink_new(const struct hf_connection_config *config,
                                  struct hf_journal *journal, const struct hf_uplink_events *events,
                                  const struct hf_log *log, struct hf_uplink **out,
                                  struct hf_error *err);

/* Why messages stay queued although the server can be reached, or NULL. Such messages get no
 * verdict, so that they are neither parked nor sent in vain. */
const struct hf_error *hf_pack_uplink_obstacle(const struct hf_uplink *uplink);

#endif
