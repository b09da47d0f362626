/* Journaling the messages of a pack, with all that topic lines and rules make of them, in one
 * write.
 */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

struct relay {
    size_t connection;
    struct hf_message message;
};

struct batch {
    struct hf_route *route;
    struct hf_queue *queues[HF_SENT_LANES];
    struct hf_buffer copies; /* Pointers to free. */
    struct hf_buffer relays;
    bool failed;
};

/* The route's buffers are used again for the next message, so what is not the message's own needs a
 * copy to last until the write. */
static void keep(struct batch *batch, struct hf_bytes *bytes, struct hf_bytes own)
{
    if (bytes->size == 0 || bytes->data == own.data)
        return;
    uint8_t *copy = hf_buffer_reserve(&batch->copies, sizeof copy) ? malloc(bytes->size) : NULL;
    batch->failed |= copy == NULL;
    if (copy != NULL) {
        bytes->data = memcpy(copy, bytes->data, bytes->size);
        hf_buffer_put(&batch->copies, &copy, sizeof copy);
    }
}

static void keep_records(struct batch *batch, size_t first, const struct hf_message *own)
{
    struct hf_load *load = &batch->route->job.load;
    struct hf_record *records = (void *)load->records.data;

    for (size_t i = first; !load->records.failed && i < load->count; i++) {
        keep(batch, &records[i].message.topic, own->topic);
        keep(batch, &records[i].message.payload, own->payload);
        keep(batch, &records[i].message.properties, own->properties);
        keep(batch, &records[i].reason, (struct hf_bytes){0});
    }
}

static void keep_relays(struct batch *batch, const struct hf_message *own)
{
    const struct hf_route *route = batch->route;

    for (size_t i = 0; i < route->touched_count; i++) {
        const struct hf_outlet *outlet = route->touched[i];
        struct relay relay = {(size_t)(outlet - route->outlets), outlet->relayed};

        if (relay.message.topic.size > 0) {
            keep(batch, &relay.message.topic, own->topic);
            hf_buffer_put(&batch->relays, &relay, sizeof relay);
        }
    }
}

static enum hf_status add(struct batch *batch, const struct hf_arrival *arrival, enum hf_lane lane,
                          struct hf_error *err)
{
    struct hf_route *route = batch->route;
    struct hf_job *job = &route->job;
    const size_t first = job->load.count;

    hf_buffer_clear(&job->effects);
    hf_buffer_clear(&job->properties);
    hf_route_find(route, arrival->message.topic, NULL);

    const enum hf_status status = hf_route_draft(route, arrival, err);
    if (status != HF_OK)
        return status;
    keep_records(batch, first, &arrival->message);
    keep_relays(batch, &arrival->message);
    hf_load_add(&job->load, batch->queues[lane],
                &(struct hf_record){.message = arrival->message,
                                    .id = job->last_id,
                                    .accepted = arrival->time,
                                    .send_qos = 1});
    for (size_t i = 0; i < route->rule_count; i++) {
        hf_rules_count(route->setup.rules, route->rules[i], arrival->message.topic);
        hf_rules_remember(route->setup.rules, route->rules[i], arrival);
    }
    if (batch->failed || batch->relays.failed)
        return hf_fail_memory(err);
    return HF_OK;
}

enum hf_status hf_route_take_unpacked(struct hf_route *route, const struct hf_unpacked *unpacked,
                                      struct hf_error *err)
{
    const struct hf_route_setup *setup = &route->setup;
    struct hf_arrival arrival = {
        .clientid = unpacked->clientid, .username = unpacked->username, .time = hf_moment_now()};
    struct batch batch = {.route = route};
    enum hf_status status =
        hf_journal_lanes(setup->journal, HF_UNPACKED_CONNECTION, HF_SENT_LANES, batch.queues, err);

    hf_rules_lock(setup->rules);
    for (size_t i = 0; status == HF_OK && i < unpacked->count; i++) {
        arrival.message = unpacked->messages[i].message;
        status = add(&batch, &arrival, unpacked->messages[i].lane, err);
    }
    hf_load_add_note(&route->job.load, unpacked->note);
    status = hf_job_finish(&route->job, setup, status, true, err);
    hf_rules_unlock(setup->rules);
    hf_job_clear(&route->job);

    const struct relay *relays = (void *)batch.relays.data;
    for (size_t i = 0; status == HF_OK && i < batch.relays.size / sizeof *relays; i++)
        setup->sink.relay(setup->sink.context, relays[i].connection, &relays[i].message);
    uint8_t **copies = (void *)batch.copies.data;
    for (size_t i = 0; i < batch.copies.size / sizeof *copies; i++)
        free(copies[i]);
    hf_buffer_free(&batch.copies);
    hf_buffer_free(&batch.relays);
    return status;
}
