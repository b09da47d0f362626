/* The status report, fetched once a second on a thread of its own, so that a broker that hangs
 * holds up neither the terminal nor a scrape. It only ever asks the control socket: opening the
 * journal of a stopped broker would wear the flash, and keep the broker from starting.
 *
 * In a process run by root, it changes to the user who owns the folder as soon as that exists. */
#ifndef HOLDFAST_CLI_METRICS_FEED_H
#define HOLDFAST_CLI_METRICS_FEED_H

#include <stdbool.h>

#include "holdfast/log.h"
#include "metrics_history.h"

/* How many of a connection's parked messages are listed. */
#define HF_FEED_PARKED 20

struct hf_feed;

/* Returns after the first answer, or after the time that one may take. log, which may be NULL,
 * hears when the report stops and starts. It and dir are borrowed for the life of the process. */
enum hf_status hf_feed_start(const char *dir, bool list_parked, const struct hf_log *log,
                             struct hf_feed **out, struct hf_error *err);
void hf_feed_stop(struct hf_feed *feed);

/* For any thread. The caller releases the result, which has "history" (metrics_history.h) and
 * either "error", which says why there is no report, or else "status" and "parked": {NAME: [...]}.
 * NULL if memory ran out. */
json_t *hf_feed_read(struct hf_feed *feed, enum hf_history_span span);

#endif
