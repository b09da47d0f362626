/* The handlers that work on a connection's messages. Each request is a small step, and leaves no
 * state behind. Every one names a "connection".
 *
 *   parked    "limit"                  -> [{"topic", "reason", "time_ms", "size"}], oldest first
 *   extent                             -> {"tails": one for each lane, "queued", "parked"}
 *   append    a batch                  -> {}
 *
 * These go through the positions "from" up to "end" of a "lane". Each answers with the "count" that
 * it has dealt with and the "next" position, which is "end" at last. Any may safely be repeated.
 *
 *   read      the result has a batch
 *   purge
 *   requeue   into the lanes that are sent from
 *   move      into the same lane of the connection "to" */
#ifndef HOLDFAST_CONTROL_BACKLOG_H
#define HOLDFAST_CONTROL_BACKLOG_H

#include "commands.h"

hf_handler hf_backlog_parked, hf_backlog_extent, hf_backlog_append;
hf_handler hf_backlog_read, hf_backlog_purge, hf_backlog_requeue, hf_backlog_move;

#endif
