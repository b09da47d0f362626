/* The uplink that posts batches of rows to a URL. */
#ifndef HOLDFAST_UPLINK_HTTP_UPLINK_H
#define HOLDFAST_UPLINK_HTTP_UPLINK_H

#include "holdfast/uplink.h"

/* As hf_uplink_new(). */
enum hf_status hf_http_uplink_new(const struct hf_connection_config *config,
                                  const struct hf_uplink_events *events, const struct hf_log *log,
                                  struct hf_uplink **out, struct hf_error *err);

#endif
