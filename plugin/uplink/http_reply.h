/* What a server's reply to a batch means. */
#ifndef HOLDFAST_UPLINK_HTTP_REPLY_H
#define HOLDFAST_UPLINK_HTTP_REPLY_H

#include <jansson.h>

#include "holdfast/buffer.h"
#include "holdfast/config.h"

struct hf_http_reply {
    long status;
    struct hf_bytes body; /* A long one is cut. */
};

enum hf_reply_class {
    HF_REPLY_DELIVERED,
    HF_REPLY_TRANSIENT, /* Send the same again. All that is unknown is taken for this. */
    HF_REPLY_SET_UP,    /* No row can pass until someone mends something. */
    HF_REPLY_ROW,       /* One row may be at fault, or all. */
    HF_REPLY_TOO_LARGE,
};

/* For a reply that is no delivery, and whose body says no more than its status. */
enum hf_reply_class hf_status_class(long status);
/* code is the low 16 bits of TDengine's error. */
enum hf_reply_class hf_tdengine_class(const struct hf_http_reply *reply, unsigned code, bool is_2x);

/* Unless it is a delivery, says why in *reason, with the connection's secrets struck out. */
enum hf_reply_class hf_http_judge(const struct hf_connection_config *config,
                                  const struct hf_http_reply *reply, struct hf_error *reason);

#endif
