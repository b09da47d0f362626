/* Values wait unencoded, since only when they are written is it known whether the host already
 * holds a newer one. */
#include <utlist.h>

#include "node.h"

/* History waits this long for company, or until this much has gathered. */
#define HOLD_MS 500
#define MOST_HELD ((size_t)2 << 20)
/* Where some messages are to pass others, they must not find a long line ahead of them. */
#define MOST_HELD_BEFORE_URGENT ((size_t)128 * 1024)
/* A DDATA ends once it is this large, which every server takes. */
#define FULL_SIZE ((size_t)32 * 1024)
/* MQTT's header and the topic's length, properties, and the fixed parts of a device's topic. */
#define PACKET_OVERHEAD (5 + 2 + 4 + sizeof HF_SPARKPLUG_PREFIX + sizeof "/DBIRTH//")

struct waiter {
    struct hf_sp_metric *metric;
    struct hf_sp_reading reading; /* Its text is at text_at in the device's waiting_texts. */
    size_t text_at;
    uint64_t token;
    bool historical;
    bool ends_record; /* The token is valid. */
};

size_t hf_sp_room(const struct hf_sp_node *node, const struct hf_sp_device *device)
{
    const struct hf_sparkplug_config *names = &node->devices.config->sparkplug;
    const size_t taken = PACKET_OVERHEAD + strlen(names->group) + strlen(names->node) +
                         device->id.size + HF_SP_HEAD_SIZE;

    return node->opening.max_packet_size - HF_MIN(taken, node->opening.max_packet_size);
}

int64_t hf_sp_time_ms(const struct hf_sp_node *node, const struct hf_sp_reading *reading)
{
    const struct hf_moment now = node->devices.now;
    const struct hf_moment accepted = reading->stamp.accepted;

    if (reading->time_ms != HF_SP_NO_TIME)
        return reading->time_ms;
    return accepted.wall_ms == 0 && accepted.boot_ms == 0 ? now.wall_ms
                                                          : hf_moment_wall_ms(accepted, now);
}

static size_t size_of_waiting(const struct hf_sp_device *device)
{
    return device->waiting.size + device->waiting_texts.size;
}

static void make_ready(struct hf_sp_node *node, struct hf_sp_device *device)
{
    if (!device->ready) {
        DL_DELETE(node->held, device);
        DL_APPEND(node->ready, device);
        device->ready = true;
    }
}

void hf_sp_flush(struct hf_sp_node *node)
{
    while (node->held != NULL)
        make_ready(node, node->held);
}

static bool is_full(const struct hf_sp_node *node)
{
    const struct hf_connection_config *config = node->devices.config;
    const bool urgent = config->live_first || config->priority_count > 0;

    return node->waiting_bytes >= (urgent ? MOST_HELD_BEFORE_URGENT : MOST_HELD);
}

void hf_sp_tend_waiting(struct hf_sp_node *node)
{
    if (node->caught_up || is_full(node) || node->devices.now.boot_ms >= node->held_ms + HOLD_MS)
        hf_sp_flush(node);
}

int64_t hf_sp_due_ms(const struct hf_sp_node *node)
{
    return node->phase == HF_SP_DATA && node->held != NULL ? node->held_ms + HOLD_MS : HF_NEVER;
}

bool hf_sp_can_take(const struct hf_sp_node *node)
{
    return node->phase == HF_SP_DATA && !is_full(node) &&
           (node->ready == NULL || node->ready->written == 0);
}

static void add(struct hf_sp_node *node, struct hf_sp_device *device, struct waiter waiter)
{
    if (device->prev == NULL) {
        if (node->held == NULL)
            node->held_ms = node->devices.now.boot_ms;
        DL_APPEND(node->held, device); /* NOLINT(clang-analyzer-core.NullDereference) */
    }
    node->waiting_bytes -= size_of_waiting(device);
    waiter.text_at = device->waiting_texts.size;
    hf_buffer_put_bytes(&device->waiting_texts, waiter.reading.value.text);
    hf_buffer_put(&device->waiting, &waiter, sizeof waiter);
    node->waiting_bytes += size_of_waiting(device);
}

static bool is_announced(const struct hf_sp_metric *metric, size_t room)
{
    return metric->birth_end <= room;
}

static bool fits(const struct hf_sp_metric *metric, struct hf_sp_value value, size_t room)
{
    const struct hf_sp_entry widest = {
        .alias = metric->alias, .time_ms = INT64_MAX, .historical = true, .value = value};

    return is_announced(metric, room) &&
           (value.type != HF_SP_STRING || hf_sp_entry_size(&widest) <= room);
}

/* Counts the samples up to the last that is to be sent. A null for a metric that no DBIRTH has room
 * for is not. */
static enum hf_status check_sizes(const struct hf_sp_node *node, const struct hf_sp_report *report,
                                  size_t *count, struct hf_error *err)
{
    const size_t room = hf_sp_room(node, report->device);

    for (size_t i = 0; i < report->count; i++) {
        const struct hf_sp_sample *sample = &report->samples[i];

        if (fits(sample->metric, sample->value, room))
            *count = i + 1;
        else if (sample->value.type != HF_SP_NULL)
            return hf_fail(err, HF_EFORMAT,
                           "packet too large: with the metric %.200s, a %s would pass the limit of "
                           "%zu bytes",
                           sample->metric->name,
                           is_announced(sample->metric, room) ? "DDATA" : "DBIRTH",
                           node->opening.max_packet_size);
    }
    return HF_OK;
}

enum hf_status hf_sp_take(struct hf_sp_node *node, uint64_t token, const struct hf_record *record,
                          struct hf_error *err)
{
    struct hf_sp_devices *devices = &node->devices;
    struct hf_sp_report report;
    size_t count = 0;
    enum hf_status status;

    if ((status = hf_sp_devices_read(devices, record, &report, err)) != HF_OK ||
        (status = check_sizes(node, &report, &count, err)) != HF_OK)
        return status;
    struct hf_sp_device *device = report.device;
    const size_t room = hf_sp_room(node, device);

    if (!record->historical)
        hf_sp_devices_update(devices, &report);
    if (!hf_sp_is_before(devices, report.stamp, device->heard))
        device->owed = false;
    if (count == 0)
        return HF_ENOTFOUND;
    for (size_t i = 0; i < count; i++) {
        const struct hf_sp_sample *sample = &report.samples[i];
        if (is_announced(sample->metric, room))
            add(node, device,
                (struct waiter){.metric = sample->metric,
                                .reading = {sample->value, report.stamp, report.time_ms},
                                .token = token,
                                .historical = record->historical,
                                .ends_record = i + 1 == count && record->send_qos > 0});
    }
    if (!record->historical && devices->config->live_first) {
        make_ready(node, device);
    } else if (!record->historical) {
        /* The others' history goes first. */
        struct hf_sp_device **list = device->ready ? &node->ready : &node->held;
        DL_DELETE(*list, device);
        DL_APPEND(node->held, device);
        device->ready = false;
        hf_sp_flush(node);
    }
    return HF_OK;
}

void hf_sp_refresh(struct hf_sp_node *node, struct hf_sp_device *device)
{
    const size_t room = hf_sp_room(node, device);

    for (struct hf_sp_metric *metric = device->metrics; metric != NULL; metric = metric->hh.next) {
        if (hf_sp_is_before(&node->devices, metric->shown, metric->newest.stamp) &&
            fits(metric, metric->newest.value, room))
            add(node, device, (struct waiter){.metric = metric, .reading = metric->newest});
    }
    if (device->prev != NULL)
        make_ready(node, device);
}

static void release(struct hf_sp_node *node, struct hf_sp_device *device)
{
    DL_DELETE(node->ready, device);
    node->waiting_bytes -= size_of_waiting(device);
    hf_buffer_free(&device->waiting);
    hf_buffer_free(&device->waiting_texts);
    device->prev = NULL;
    device->ready = false;
    device->written = 0;
}

void hf_sp_write_waiting(struct hf_sp_node *node, struct hf_sp_device *device)
{
    const struct waiter *waiters = (const void *)device->waiting.data;
    const size_t count = device->waiting.size / sizeof *waiters;
    struct hf_buffer *out = &node->payload;
    const size_t most = out->size + hf_sp_room(node, device);
    int64_t live_ms = 0;

    out->failed |= device->waiting.failed || device->waiting_texts.failed;
    for (; device->written < count && out->size < FULL_SIZE && !out->failed; device->written++) {
        const struct waiter *waiter = &waiters[device->written];
        struct hf_sp_metric *metric = waiter->metric;
        const size_t before = out->size;
        struct hf_sp_entry entry = {
            .alias = metric->alias,
            .time_ms = hf_sp_time_ms(node, &waiter->reading),
            .historical = waiter->historical ||
                          hf_sp_is_before(&node->devices, waiter->reading.stamp, metric->shown),
            .value = waiter->reading.value,
        };

        if (entry.value.text.size > 0)
            entry.value.text.data = device->waiting_texts.data + waiter->text_at;
        hf_sp_put_entry(out, &entry);
        /* Within one message, live values have to be in the order of their times. */
        if (out->size > most || (!entry.historical && entry.time_ms < live_ms)) {
            out->size = before;
            break;
        }
        if (!entry.historical) {
            metric->shown = waiter->reading.stamp;
            live_ms = entry.time_ms;
        }
        if (waiter->ends_record)
            hf_buffer_put(&node->tokens, &waiter->token, sizeof waiter->token);
    }
    if (device->written == count)
        release(node, device);
}

void hf_sp_rewind_waiting(struct hf_sp_node *node)
{
    struct hf_sp_device *device = node->ready;

    if (device == NULL)
        return;
    const struct waiter *waiters = (const void *)device->waiting.data;
    while (device->written > 0 && !waiters[device->written - 1].ends_record)
        device->written--;
}

void hf_sp_drop_waiting(struct hf_sp_node *node)
{
    hf_sp_flush(node);
    while (node->ready != NULL)
        release(node, node->ready);
}
