/* A Sparkplug host's view of the edge node plant/gw1. It checks each message against the 3.0
 * specification's assertions, and names the one that fails by its id. It does no I/O. */
#ifndef HOLDFAST_TEST_SPARKPLUG_HOST_H
#define HOLDFAST_TEST_SPARKPLUG_HOST_H

#include "holdfast/message.h"
#include "support/arrivals.h"

#define HF_HOST_LINES "format sparkplug\nsparkplug_group plant\nsparkplug_node gw1\n"

struct hf_sp_host;

struct hf_sp_tally {
    unsigned nbirths;
    unsigned ndeaths;
    unsigned dbirths;
    unsigned ddeaths;
    unsigned ddatas;
    unsigned strays; /* Messages that came while it had no NBIRTH. */
    uint64_t live;   /* Values in DDATA. */
    uint64_t historical;
    uint64_t historical_after_live; /* Since the latest NBIRTH. */
    size_t largest;                 /* Topic and payload. */
    bool online;
    int bdseq;                       /* Of the latest NBIRTH. */
    struct hf_arrival_tally numbers; /* The values that DDATA has for the metric "seq". */
    struct hf_error fault;           /* The first, or empty. */
};

/* With `story`, it keeps a line for each message. */
struct hf_sp_host *hf_sp_host_new(bool story);
void hf_sp_host_free(struct hf_sp_host *host);

void hf_sp_host_hear(struct hf_sp_host *host, const struct hf_message *message);
/* As after a restart, it knows the node no more. Tallies and data types stay. */
void hf_sp_host_forget(struct hf_sp_host *host);

struct hf_sp_tally hf_sp_host_tally(const struct hf_sp_host *host);
const struct hf_arrivals *hf_sp_host_numbers(const struct hf_sp_host *host);
/* A metric's current value, as hf_wire_print() has it; "stale" if its device is not alive. */
const char *hf_sp_host_value(struct hf_sp_host *host, const char *device, const char *metric);
int64_t hf_sp_host_time(struct hf_sp_host *host, const char *device, const char *metric);

/* The lines since the last call, such as "DBIRTH a t:Double=20\nDDATA a t=(19) t=20\n", where
 * brackets mark history. */
const char *hf_sp_host_story(struct hf_sp_host *host);

#endif
