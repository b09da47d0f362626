/* What the broker lends to the rest of the plugin. Any thread may call, and no call blocks: the
 * work is done at the broker's next tick. */
#ifndef HOLDFAST_HOST_H
#define HOLDFAST_HOST_H

#include "holdfast/log.h"
#include "holdfast/message.h"

struct hf_host {
    struct hf_log log;
    /* Publishes a copy to local subscribers. `routed` says that it has been through the route, and
     * must not be forwarded again. False if too much is waiting already. */
    bool (*publish)(void *context, const struct hf_message *message, bool routed);
    /* How many routed messages the broker has finished handing to subscribers. */
    uint64_t (*count_published)(void *context);
    void *context;
};

/* Publishes text as a topic's retained value. */
static inline bool hf_host_retain(const struct hf_host *host, const char *topic, const char *text)
{
    const struct hf_message message = {
        .topic = hf_bytes_of(topic), .payload = hf_bytes_of(text), .qos = 1, .retain = true};

    return host->publish(host->context, &message, false);
}

#endif
