/* How the table `latest` reads what hf_latest_put() has kept. */
#ifndef HOLDFAST_SQL_LATEST_H
#define HOLDFAST_SQL_LATEST_H

#include "holdfast/sql.h"

struct hf_last {
    struct hf_bytes topic;
    struct hf_bytes payload;
    int64_t received_ms;
};

/* Each returns NULL if there is none. The walk starts with NULL, and goes from old to new. */
const struct hf_last *hf_latest_find(const struct hf_latest *latest, struct hf_bytes topic);
const struct hf_last *hf_latest_next(const struct hf_latest *latest, const struct hf_last *last);

#endif
