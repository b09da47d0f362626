/* Messages that are never stored, on their way from any thread to a connection's forwarder. */
#ifndef HOLDFAST_GATEWAY_RELAYS_H
#define HOLDFAST_GATEWAY_RELAYS_H

#include "holdfast/forward.h"
#include "holdfast/mailbox.h"

struct hf_relays {
    struct hf_mailbox mailbox;
    struct hf_letter *next; /* The link could not take it yet. Tagged with its second of posting. */
    bool about_gateway;     /* As for hf_forward_relay(). */
    atomic_uint_least64_t sent;
    atomic_uint_least64_t unsent;
};

/* *relays starts as zeroes. */
void hf_relays_init(struct hf_relays *relays, bool about_gateway);
void hf_relays_fini(struct hf_relays *relays);

/* Any thread may call this. False if the message is passed over, as it is unless the link is up. */
bool hf_relays_post(struct hf_relays *relays, const struct hf_message *message, bool up);

/* On the forwarder's thread: gives it as many as it takes. */
void hf_relays_send(struct hf_relays *relays, struct hf_forward *forward);

#endif
