/* Times a backlog's way over a simulated link, through an upstream Mosquitto, to a subscriber. */
#ifndef HOLDFAST_BENCH_DRAIN_H
#define HOLDFAST_BENCH_DRAIN_H

#include "bench/table.h"
#include "holdfast/buffer.h"
#include "support/broker.h"
#include "support/relay.h"

struct hf_drain {
    struct hf_broker *(*gateway)(uint16_t upstream); /* Starts one, with sides.h. */
    const char *upstream_lines;                      /* For the upstream's mosquitto.conf. */
    struct hf_relay_shape link;
    uint64_t backlog;
    const char *upstream_holdfast; /* Lines for its holdfast.conf; NULL for a plain Mosquitto. */
    void (*put)(struct hf_buffer *out, uint64_t number); /* As in load.h; NULL for readings. */
    /* The results. Time runs from the gateway's TCP connection to the last arrival. */
    struct hf_figure readings_per_s;
    struct hf_figure bytes_per_reading; /* Sent up the link, without TCP's headers. */
    struct hf_figure both_ways_per_reading;
};

/* Fills each gateway while its link is cut, and then drains them all at once: on thin links they
 * take too little of the processor to hinder each other. */
void hf_drain_run(struct hf_drain *drains, size_t count);

#endif
