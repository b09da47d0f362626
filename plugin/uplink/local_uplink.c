/* The uplink into the gateway's own broker. What a plugin publishes waits in the broker's memory
 * for its next turn, so the verdict comes only once the host has counted it. */
#include <stdlib.h>

#include "transports.h"

#define WINDOW 1024
/* Well under what the host takes, since a refusal there has all that is pending sent again. */
#define WINDOW_SIZE ((size_t)16 << 20)
#define CHECK_MS 10

struct local_uplink {
    struct hf_uplink base;
    const struct hf_host *host;
    struct hf_uplink_events events;
    enum {
        DOWN,
        CONNECTING,
        UP,
        BROKEN
    } state;
    int64_t stepped_ms;
    uint64_t published; /* Counts as the host does. */
    uint64_t confirmed;
    size_t pending_size;
    struct {
        uint64_t token;
        size_t size;
        bool wants_verdict;
    } pending[WINDOW];
};

static struct local_uplink *self_of(struct hf_uplink *uplink)
{
    return (struct local_uplink *)uplink;
}

static void local_connect(struct hf_uplink *uplink, int64_t now_ms)
{
    (void)now_ms;
    self_of(uplink)->state = CONNECTING;
}

static void local_hang_up(struct hf_uplink *uplink)
{
    struct local_uplink *self = self_of(uplink);

    self->state = DOWN;
    for (size_t i = 0; i < WINDOW; i++)
        self->pending[i].wants_verdict = false;
}

static int64_t local_prepare(struct hf_uplink *uplink, struct pollfd *fd)
{
    const struct local_uplink *self = self_of(uplink);

    fd->fd = -1;
    if (self->state == CONNECTING || self->state == BROKEN)
        return 0;
    return self->confirmed < self->published ? self->stepped_ms + CHECK_MS : HF_NEVER;
}

static void local_step(struct hf_uplink *uplink, short revents, int64_t now_ms)
{
    struct local_uplink *self = self_of(uplink);
    const struct hf_uplink_events *events = &self->events;
    const uint64_t counted = self->host->count_published(self->host->context);

    (void)revents;
    self->stepped_ms = now_ms;
    for (; self->confirmed < HF_MIN(counted, self->published); self->confirmed++) {
        const size_t place = self->confirmed % WINDOW;
        self->pending_size -= self->pending[place].size;
        if (self->pending[place].wants_verdict)
            events->verdict(events->context, self->pending[place].token, HF_VERDICT_OK, "");
    }
    if (self->state == CONNECTING) {
        self->state = UP;
        events->up(events->context, &(struct hf_uplink_info){.max_inflight = WINDOW,
                                                             .protocol = "local",
                                                             .reports_refusals = true});
    } else if (self->state == BROKEN) {
        local_hang_up(uplink);
        events->down(events->context, HF_BLAME_NONE, "the broker has too much waiting");
    }
}

static bool local_can_send(struct hf_uplink *uplink, const struct hf_record *record)
{
    const struct local_uplink *self = self_of(uplink);

    (void)record;
    return self->state == UP && self->published - self->confirmed < WINDOW &&
           self->pending_size < WINDOW_SIZE;
}

static void local_send(struct hf_uplink *uplink, uint64_t token, const struct hf_record *record)
{
    struct local_uplink *self = self_of(uplink);
    const size_t place = self->published % WINDOW;

    if (!self->host->publish(self->host->context, &record->message, true)) {
        self->state = BROKEN;
        return;
    }
    self->pending[place].token = token;
    self->pending[place].wants_verdict = record->send_qos > 0;
    self->pending[place].size = hf_message_size(&record->message);
    self->pending_size += self->pending[place].size;
    self->published++;
}

/* Nothing is lost on the way to the broker's own thread, so there is nothing to time out. */
static bool local_is_sending(struct hf_uplink *uplink, uint64_t token)
{
    (void)uplink;
    (void)token;
    return true;
}

static void local_destroy(struct hf_uplink *uplink)
{
    free(uplink);
}

enum hf_status hf_local_uplink_new(const struct hf_uplink_setup *setup, struct hf_uplink **out,
                                   struct hf_error *err)
{
    static const struct hf_uplink_ops ops = {
        .connect = local_connect,
        .hang_up = local_hang_up,
        .leave = local_hang_up,
        .prepare = local_prepare,
        .step = local_step,
        .can_send = local_can_send,
        .send = local_send,
        .is_sending = local_is_sending,
        .destroy = local_destroy,
    };
    struct local_uplink *self = calloc(1, sizeof *self);

    if (self == NULL)
        return hf_fail_memory(err);
    self->base.ops = &ops;
    self->host = setup->host;
    self->events = setup->events;
    *out = &self->base;
    return HF_OK;
}
