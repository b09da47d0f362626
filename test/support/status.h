/* What `holdfast status --json` says about a gateway, running or not. */
#ifndef HOLDFAST_TEST_STATUS_H
#define HOLDFAST_TEST_STATUS_H

#include <jansson.h>

#include "support/broker.h"

#define HF_COMMAND_PATH HF_BUILD_DIR "/holdfast"

/* The whole answer, for the caller to json_decref(). */
json_t *hf_status_json(const struct hf_broker *gateway);

/* One answer, as far as it concerns the journal and one connection. What it lacks is 0 or "". */
struct hf_report {
    bool running;
    uint64_t journal_bytes;
    uint64_t refused;
    uint64_t unpacked; /* Messages that it has ever taken out of packs. */
    bool full;
    char state[16];
    uint64_t accepted;
    uint64_t delivered;
    uint64_t queued;
    uint64_t parked;
    uint64_t dropped;
    uint64_t inflight;
    uint64_t unheard;
    char protocol[16];
    char last_error[512];
    char last_parked[512];
    char limit[512];
    char inbound_error[512];
    char notes[1024]; /* As a JSON array. */
};

struct hf_report hf_report(const struct hf_broker *gateway, const char *connection);

bool hf_state_is(const struct hf_broker *gateway, const char *connection, const char *state);

#endif
