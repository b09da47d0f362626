#include "support/sender.h"

#include <inttypes.h>
#include <stdlib.h>

#include "support/scratch.h"
#include "support/setup.h"

static void on_up(void *context, const struct hf_uplink_info *info)
{
    struct hf_sender *sender = context;

    sender->outcomes.ups++;
    sender->info = *info;
    sender->up = true;
    sender->next = 0;
}

static void on_down(void *context, enum hf_blame blame, const char *cause)
{
    struct hf_sender *sender = context;

    sender->up = false;
    hf_outcomes_down(context, blame, cause);
}

struct hf_sender *hf_sender_try(const char *lines, struct hf_error *err)
{
    struct hf_sender *sender = hf_must_alloc(sizeof *sender);
    const struct hf_uplink_events events = {on_up, on_down, hf_outcomes_verdict,
                                            hf_outcomes_inbound, sender};
    const char *path = hf_scratch_file(
        "holdfast.conf", "connection c\nremote_clientid sender\ntopic data/# out 1\n%s\n", lines);

    if (hf_config_from_file(path, &sender->config, err) != HF_OK)
        hf_die("%s", err->text);
    sender->record =
        (struct hf_record){.message.topic = hf_bytes_of("data/readings"), .send_qos = 1};
    const struct hf_uplink_setup setup = {.config = sender->config->connections,
                                          .events = events,
                                          .vault = {hf_outcomes_secure, sender}};
    if (hf_uplink_new(&setup, &sender->uplink, err) == HF_OK)
        return sender;
    hf_config_free(sender->config);
    free(sender);
    return NULL;
}

struct hf_sender *hf_sender_new(const char *format, ...)
{
    struct hf_error err;
    va_list arguments;

    va_start(arguments, format);
    char *lines = hf_vformat(format, arguments);
    va_end(arguments);
    struct hf_sender *sender = hf_sender_try(lines, &err);
    free(lines);
    if (sender == NULL)
        hf_die("%s", err.text);
    return sender;
}

void hf_sender_free(struct hf_sender *sender)
{
    sender->uplink->ops->destroy(sender->uplink);
    hf_config_free(sender->config);
    free(sender);
}

static void send_wanted(struct hf_sender *sender)
{
    struct hf_uplink *uplink = sender->uplink;

    for (; sender->next < sender->wanted; sender->next++) {
        struct hf_record record = sender->record;
        record.id.serial = sender->next;
        if (sender->outcomes.answered[sender->next])
            continue;
        if (!uplink->ops->can_send(uplink, &record))
            return;
        char *payload =
            hf_format("{\"seq\":%" PRIu64 ",%*s", sender->next, (int)sender->padding, "");
        record.message.payload = hf_bytes_of(payload);
        uplink->ops->send(uplink, sender->next, &record);
        free(payload);
    }
}

void hf_sender_turn(struct hf_sender *sender, int64_t max_wait_ms)
{
    struct hf_uplink *uplink = sender->uplink;
    struct pollfd fd;

    send_wanted(sender);
    const int64_t due_ms = uplink->ops->prepare(uplink, &fd);
    const int64_t now_ms = hf_clock_ms();
    poll(&fd, 1, hf_poll_timeout(HF_MIN(due_ms, now_ms + max_wait_ms), now_ms));
    uplink->ops->step(uplink, fd.revents, hf_clock_ms());
}

bool hf_sender_connect(struct hf_sender *sender)
{
    const unsigned events = sender->outcomes.ups + sender->outcomes.downs;

    sender->up = false;
    sender->uplink->ops->connect(sender->uplink, hf_clock_ms());
    while (sender->outcomes.ups + sender->outcomes.downs == events)
        hf_sender_turn(sender, HF_PATIENCE_MS);
    return sender->up;
}

void hf_sender_deliver(struct hf_sender *sender, unsigned count)
{
    sender->wanted = count;
    while (sender->up && sender->outcomes.verdicts < count)
        hf_sender_turn(sender, HF_PATIENCE_MS);
}
