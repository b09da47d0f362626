/* A TCP relay between two loopback ports that stands in for a bad link. "Up" is the direction from
 * the side that connects. Any thread may call. */
#ifndef HOLDFAST_TEST_RELAY_H
#define HOLDFAST_TEST_RELAY_H

#include <stddef.h>
#include <stdint.h>

struct hf_relay;

enum hf_relay_mode {
    HF_RELAY_OPEN,
    HF_RELAY_CUT, /* Closes its connections, and refuses new ones. */
    /* Passes nothing and closes nothing, on old connections and new. These stay dead for good, as
     * behind a NAT that has forgotten them, even when the relay is open again. */
    HF_RELAY_SILENT,
};

/* Zeroes make a perfect link. */
struct hf_relay_shape {
    uint64_t bits_per_s; /* In each direction. */
    unsigned round_trip_ms;
    size_t buffer_bytes; /* That may wait for a slow line: 16 KiB. */
    /* Each connection is closed after a random time, or count of bytes up, within these bounds. */
    int64_t min_life_ms;
    int64_t max_life_ms;
    int64_t min_life_bytes;
    int64_t max_life_bytes;
    uint64_t seed;
};

struct hf_relay_tally {
    uint64_t bytes_up; /* Handed to the far side. */
    uint64_t bytes_down;
    unsigned connections;
};

/* It starts open, and perfect. */
struct hf_relay *hf_relay_new(uint16_t target_port);
void hf_relay_free(struct hf_relay *relay);

uint16_t hf_relay_port(const struct hf_relay *relay);
/* In force when it returns. */
void hf_relay_set(struct hf_relay *relay, enum hf_relay_mode mode);
/* For connections made from now on. */
void hf_relay_shape(struct hf_relay *relay, struct hf_relay_shape shape);
struct hf_relay_tally hf_relay_tally(struct hf_relay *relay);

#endif
