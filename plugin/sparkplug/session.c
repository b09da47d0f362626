#include <stdlib.h>

#include "node.h"

#define DEATHS_EVERY_MS 500
/* After so many failed births, a device's next goes alone; and then only with its records. */
#define FAILURES_TO_GO_ALONE 2
#define FAILURES_TO_SHUN 3

struct hf_sp_node *hf_sp_node_new(const struct hf_connection_config *config)
{
    struct hf_sp_node *node = calloc(1, sizeof *node);

    if (node != NULL)
        node->devices.config = config;
    return node;
}

void hf_sp_node_free(struct hf_sp_node *node)
{
    if (node == NULL)
        return;
    hf_sp_devices_free(&node->devices);
    hf_buffer_free(&node->topic);
    hf_buffer_free(&node->payload);
    hf_buffer_free(&node->tokens);
    free(node);
}

void hf_sp_set_time(struct hf_sp_node *node, struct hf_moment now)
{
    node->devices.now = now;
}

void hf_sp_observe(struct hf_sp_node *node, const struct hf_record *record)
{
    struct hf_sp_report report;
    struct hf_error err; /* It is reported when the record's turn comes. */

    node->caught_up = false;
    if (hf_sp_devices_read(&node->devices, record, &report, &err) == HF_OK)
        hf_sp_devices_update(&node->devices, &report);
}

void hf_sp_set_caught_up(struct hf_sp_node *node, bool caught_up)
{
    node->caught_up = caught_up;
}

void hf_sp_set_all_read(struct hf_sp_node *node, bool all_read)
{
    node->all_read = all_read;
}

static bool is_shunned(const struct hf_sp_device *device)
{
    return device->failed_births == FAILURES_TO_SHUN;
}

void hf_sp_tell_birth_fate(struct hf_sp_node *node, size_t slot, enum hf_sp_birth_fate fate)
{
    struct hf_sp_device *device = node->devices.slots[slot];

    if (fate == HF_SP_BIRTH_TAKEN) {
        device->failed_births = 0;
        return;
    }
    device->born = false;
    if (fate == HF_SP_BIRTH_DISCARDED)
        device->failed_births = FAILURES_TO_SHUN;
    else if (!is_shunned(device))
        device->failed_births++;
}

void hf_sp_begin(struct hf_sp_node *node, struct hf_sp_opening opening)
{
    node->opening = opening;
    node->phase = HF_SP_NODE_BIRTH;
    hf_sp_rewind_waiting(node);
}

static void mark_unborn(const struct hf_sp_node *node)
{
    for (size_t slot = 0; slot < node->devices.count; slot++)
        node->devices.slots[slot]->born = false;
}

void hf_sp_end(struct hf_sp_node *node)
{
    node->phase = HF_SP_OFF;
    node->caught_up = false;
    hf_sp_drop_waiting(node);
    mark_unborn(node);
}

void hf_sp_put_topic(struct hf_buffer *out, const struct hf_connection_config *config,
                     const char *verb, struct hf_bytes device)
{
    hf_buffer_printf(out, HF_SPARKPLUG_PREFIX "%s/%s/%s", config->sparkplug.group, verb,
                     config->sparkplug.node);
    if (device.size > 0)
        hf_buffer_printf(out, "/%.*s", HF_BYTES_ARG(device));
}

static void put_bdseq(struct hf_buffer *out, uint8_t bdseq, uint64_t alias, int64_t time_ms)
{
    hf_sp_put_entry(out, &(struct hf_sp_entry){"bdSeq", HF_SP_INT64, alias, time_ms,
                                               .value = {HF_SP_INT64, .bits = bdseq}});
}

void hf_sp_put_death(struct hf_buffer *out, uint8_t bdseq, int64_t wall_ms)
{
    hf_sp_put_head(out, wall_ms, HF_SP_NO_SEQ);
    put_bdseq(out, bdseq, 0, wall_ms);
}

static void start(struct hf_sp_node *node, const char *verb, const struct hf_sp_device *device)
{
    hf_sp_put_topic(&node->topic, node->devices.config, verb,
                    device != NULL ? hf_buffer_bytes(&device->id) : (struct hf_bytes){0});
    hf_sp_put_head(&node->payload, node->devices.now.wall_ms, node->seq++);
    node->slot = device != NULL ? device->slot : 0;
    node->lone_birth = false;
}

static enum hf_sp_verb write_node_birth(struct hf_sp_node *node)
{
    const int64_t now_ms = node->devices.now.wall_ms;

    mark_unborn(node);
    node->phase = HF_SP_DEVICE_BIRTHS;
    node->next_slot = 0;
    node->seq = 0;
    start(node, "NBIRTH", NULL);
    put_bdseq(&node->payload, node->opening.bdseq, HF_SP_BDSEQ_ALIAS, now_ms);
    hf_sp_put_entry(&node->payload, &(struct hf_sp_entry){HF_SP_REBIRTH, HF_SP_BOOLEAN, 0, now_ms,
                                                          .value = {HF_SP_BOOLEAN, .bits = 0}});
    return HF_SP_NBIRTH;
}

struct announcement {
    struct hf_sp_metric *metric;
    int64_t time_ms;
};

static int by_time(const void *left, const void *right)
{
    const struct announcement *a = left;
    const struct announcement *b = right;

    if (a->time_ms != b->time_ms)
        return a->time_ms < b->time_ms ? -1 : 1;
    return a->metric->alias < b->metric->alias ? -1 : 1;
}

/* Under a small limit on packets, a text that finds no room is null here, and follows as data. */
static enum hf_sp_verb write_device_birth(struct hf_sp_node *node, struct hf_sp_device *device)
{
    struct announcement *list = malloc((HASH_COUNT(device->metrics) + 1) * sizeof *list);
    const size_t room = hf_sp_room(node, device);
    size_t spare = room;
    size_t count = 0;

    start(node, "DBIRTH", device);
    node->payload.failed |= list == NULL;
    if (list == NULL)
        return HF_SP_DBIRTH;
    for (struct hf_sp_metric *metric = device->metrics; metric != NULL && metric->birth_end <= room;
         metric = metric->hh.next) {
        list[count++] = (struct announcement){metric, hf_sp_time_ms(node, &metric->newest)};
        spare = room - metric->birth_end;
    }
    qsort(list, count, sizeof *list, by_time);
    for (size_t i = 0; i < count; i++) {
        struct hf_sp_metric *metric = list[i].metric;
        struct hf_sp_entry entry = {metric->name, metric->type, metric->alias, list[i].time_ms,
                                    .value = metric->newest.value};

        metric->shown = metric->newest.stamp;
        if (entry.value.text.size > spare) {
            entry.value = (struct hf_sp_value){0};
            metric->shown = (struct hf_sp_stamp){0};
            hf_sp_devices_mark_changed(&node->devices, device);
        }
        spare -= entry.value.text.size;
        hf_sp_put_entry(&node->payload, &entry);
    }
    free(list);
    device->born = true;
    device->grown = false;
    return HF_SP_DBIRTH;
}

/* A silent device is born only to carry its history. */
static enum hf_sp_verb continue_births(struct hf_sp_node *node)
{
    const struct hf_sp_devices *devices = &node->devices;
    const struct hf_sp_stamp oldest = {.accepted = node->opening.oldest};

    if (node->lone_birth && !node->all_read)
        return HF_SP_NOTHING;
    while (node->next_slot < devices->count) {
        struct hf_sp_device *device = devices->slots[node->next_slot];
        const bool alone = device->failed_births == FAILURES_TO_GO_ALONE;

        if (alone && !node->all_read)
            return HF_SP_NOTHING;
        node->next_slot++;
        device->owed = device->prev != NULL || (node->opening.has_backlog &&
                                                !hf_sp_is_before(devices, device->heard, oldest));
        if (device->id.size > 0 && hf_sp_room(node, device) > 0 && !is_shunned(device) &&
            (device->owed || !hf_sp_is_silent(devices, device))) {
            write_device_birth(node, device);
            node->lone_birth = alone;
            return HF_SP_DBIRTH;
        }
    }
    node->phase = HF_SP_DATA;
    node->next_slot = SIZE_MAX;
    return HF_SP_NOTHING;
}

static enum hf_sp_verb write_data(struct hf_sp_node *node, struct hf_sp_device *device)
{
    if (!device->born || device->grown) {
        device->owed |= hf_sp_is_silent(&node->devices, device);
        return write_device_birth(node, device);
    }
    start(node, "DDATA", device);
    hf_sp_write_waiting(node, device);
    return HF_SP_DDATA;
}

/* A newest value may have gone as history, or have expired. Once nothing more is queued, the host
 * is given it as the current one. */
static enum hf_sp_verb bring_up_to_date(struct hf_sp_node *node)
{
    struct hf_sp_devices *devices = &node->devices;

    while (node->caught_up && devices->changed != NULL) {
        struct hf_sp_device *device = devices->changed;

        devices->changed = device->next_changed;
        device->is_changed = false;
        if (device->id.size == 0 || hf_sp_room(node, device) == 0 ||
            (!device->born && (is_shunned(device) || hf_sp_is_silent(devices, device))))
            continue;
        if (!device->born || device->grown)
            return write_device_birth(node, device);
        hf_sp_refresh(node, device);
        if (device->ready)
            return write_data(node, device);
    }
    return HF_SP_NOTHING;
}

static enum hf_sp_verb continue_deaths(struct hf_sp_node *node)
{
    const struct hf_sp_devices *devices = &node->devices;

    if (node->next_slot == SIZE_MAX && devices->now.boot_ms >= node->deaths_ms) {
        node->next_slot = 0;
        node->deaths_ms = devices->now.boot_ms + DEATHS_EVERY_MS;
    }
    while (node->next_slot < devices->count) {
        struct hf_sp_device *device = devices->slots[node->next_slot++];

        if (device->born && device->prev == NULL && (node->caught_up || !device->owed) &&
            hf_sp_is_silent(devices, device)) {
            device->born = false;
            start(node, "DDEATH", device);
            return HF_SP_DDEATH;
        }
    }
    node->next_slot = SIZE_MAX;
    return HF_SP_NOTHING;
}

static enum hf_sp_verb write_next(struct hf_sp_node *node)
{
    enum hf_sp_verb verb;

    if (node->phase == HF_SP_OFF)
        return HF_SP_NOTHING;
    if (node->phase == HF_SP_NODE_BIRTH)
        return write_node_birth(node);
    if (node->phase == HF_SP_DEVICE_BIRTHS) {
        verb = continue_births(node);
        if (node->phase == HF_SP_DEVICE_BIRTHS)
            return verb;
    }
    hf_sp_tend_waiting(node);
    if (node->ready != NULL)
        return write_data(node, node->ready);
    verb = bring_up_to_date(node);
    return verb != HF_SP_NOTHING ? verb : continue_deaths(node);
}

bool hf_sp_next(struct hf_sp_node *node, struct hf_sp_packet *packet)
{
    hf_buffer_clear(&node->topic);
    hf_buffer_clear(&node->payload);
    hf_buffer_clear(&node->tokens);
    packet->verb = write_next(node);
    packet->slot = node->slot;
    packet->message = (struct hf_message){.topic = hf_buffer_bytes(&node->topic),
                                          .payload = hf_buffer_bytes(&node->payload)};
    packet->tokens = (const void *)node->tokens.data;
    packet->token_count = node->tokens.size / sizeof *packet->tokens;
    return !node->topic.failed && !node->payload.failed && !node->tokens.failed;
}
