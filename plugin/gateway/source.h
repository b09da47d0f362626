/* A connection's queues in the journal, as its forwarder's source. */
#ifndef HOLDFAST_GATEWAY_SOURCE_H
#define HOLDFAST_GATEWAY_SOURCE_H

#include "holdfast/forward.h"
#include "holdfast/journal.h"

struct hf_lanes {
    struct hf_journal *journal;
    struct hf_queue *queues[HF_LANE_COUNT];
    struct hf_reader *readers[HF_SENT_LANES];
};

/* *lanes starts as zeroes. bell rings after each append. Close it after a failure too. */
enum hf_status hf_lanes_open(struct hf_lanes *lanes, struct hf_journal *journal,
                             const char *connection, struct hf_bell *bell, struct hf_error *err);
void hf_lanes_close(struct hf_lanes *lanes);
struct hf_source hf_lanes_source(struct hf_lanes *lanes);

#endif
