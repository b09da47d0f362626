/* Picks the settings of one listening socket out of a mosquitto.conf's lines. */
#ifndef HOLDFAST_CONFIG_LISTENERS_H
#define HOLDFAST_CONFIG_LISTENERS_H

#include "holdfast/buffer.h"
#include "holdfast/config.h"

/* All but `bound` starts as zeroes. */
struct hf_listener_search {
    const struct hf_address *bound;
    bool incomplete; /* Some file could not be read. */
    struct hf_listener found;
    struct hf_listener open;
    bool past_default; /* Lines before the first `listener` are about the default one. */
    bool any;          /* With neither a `listener` nor a `port`, the broker listens on 1883. */
    bool limited;
};

void hf_listener_search_line(struct hf_listener_search *search, struct hf_bytes name,
                             const char *value);
struct hf_listener hf_listener_search_end(struct hf_listener_search *search);

#endif
