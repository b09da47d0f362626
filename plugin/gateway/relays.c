#include "relays.h"

#include <stdlib.h>

/* Past these, a link is not keeping up with its QoS 0 lines, and messages are passed over. */
#define MOST_BYTES ((size_t)8 << 20)
#define MOST_AGE_S 10U

static unsigned now_s(void)
{
    return (unsigned)(hf_clock_ms() / 1000);
}

void hf_relays_init(struct hf_relays *relays, bool about_gateway)
{
    /* A mailbox always takes one, and reports on the gateway are not worth queueing. */
    hf_mailbox_init(&relays->mailbox, about_gateway ? 1 : MOST_BYTES);
    relays->about_gateway = about_gateway;
}

void hf_relays_fini(struct hf_relays *relays)
{
    free(relays->next);
    hf_mailbox_fini(&relays->mailbox);
}

bool hf_relays_post(struct hf_relays *relays, const struct hf_message *message, bool up)
{
    const bool posted = up && hf_mailbox_post(&relays->mailbox, now_s(), message);

    relays->unsent += !posted;
    return posted;
}

void hf_relays_send(struct hf_relays *relays, struct hf_forward *forward)
{
    while (relays->next != NULL || (relays->next = hf_mailbox_take(&relays->mailbox)) != NULL) {
        const enum hf_status status =
            now_s() - relays->next->tag > MOST_AGE_S
                ? HF_EIO
                : hf_forward_relay(forward, &relays->next->message, relays->about_gateway);

        if (status == HF_EBUSY)
            return;
        ++*(status == HF_OK ? &relays->sent : &relays->unsent);
        free(relays->next);
        relays->next = NULL;
    }
}
