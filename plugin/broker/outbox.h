/* The broker's logging and publishing are for its own thread only. The outbox is an hf_host that
 * collects both from any thread, until the broker's thread delivers them. */
#ifndef HOLDFAST_BROKER_OUTBOX_H
#define HOLDFAST_BROKER_OUTBOX_H

#include "holdfast/host.h"
#include "holdfast/mailbox.h"
#include "holdfast/watch.h"

struct hf_outbox {
    struct hf_host host;
    struct hf_mailbox lines;
    struct hf_mailbox messages;
    struct hf_watch *_Atomic watch; /* Set before the first delivery; it outlives all who post. */
    atomic_bool woken;
    struct hf_letter *next;
    int64_t delivered_ms;
    uint64_t handed_over; /* Routed messages, which the broker publishes before its next tick. */
    atomic_uint_least64_t published;
};

void hf_outbox_init(struct hf_outbox *outbox);
void hf_outbox_deliver(struct hf_outbox *outbox);
/* As struct hf_watch_broker has it. */
void hf_outbox_whisper(const char *clientid, const char *topic, const char *text);
/* Writes the last log lines. Messages still waiting have no broker to go to. */
void hf_outbox_fini(struct hf_outbox *outbox);

#endif
