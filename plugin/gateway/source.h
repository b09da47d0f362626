/* A connection's queues in the journal, as its forwarder's source. */
#ifndef HOLDFAST_GATEWAY_SOURCE_H
#define HOLDFAST_GATEWAY_SOURCE_H

#include "holdfast/forward.h"
#include "holdfast/journal.h"

struct hf_lanes {
    const struct hf_connection_config *config;
    struct hf_journal *journal;
    struct hf_queue *queues[HF_LANE_COUNT];
    struct hf_reader *readers[HF_LANE_COUNT];
    atomic_uint_least64_t arrivals;
    struct hf_buffer scratch;
};

/* *lanes starts as zeroes. Close it after a failure too. */
enum hf_status hf_lanes_open(struct hf_lanes *lanes, struct hf_journal *journal,
                             const struct hf_connection_config *config, struct hf_error *err);
void hf_lanes_close(struct hf_lanes *lanes);

/* bell rings after each append; NULL ends that. */
void hf_lanes_set_bell(const struct hf_lanes *lanes, struct hf_bell *bell);

/* All of a source but offer_relays and inbound. Its context is lanes. */
struct hf_forward_source hf_lanes_source(struct hf_lanes *lanes);

struct hf_uplink_notes hf_lanes_uplink_notes(struct hf_lanes *lanes);

#endif
