#include "devices.h"

#include <stdlib.h>
#include <string.h>

#include "names.h"

#define MOST_TOPIC_SIZE 1024
#define MOST_BYTES ((size_t)32 << 20)
/* A longer text is sent like any other, but not kept: births have a null for it. */
#define MOST_KEPT_TEXT ((size_t)8 * 1024)
/* With the table of its metrics. */
#define DEVICE_SIZE (sizeof(struct hf_sp_device) + 1024)

bool hf_sp_is_before(const struct hf_sp_devices *devices, struct hf_sp_stamp a,
                     struct hf_sp_stamp b)
{
    const uint32_t boot_id = devices->now.boot_id;
    const bool same_boot = a.accepted.boot_id == b.accepted.boot_id;

    if (!same_boot && (a.accepted.boot_id == boot_id || b.accepted.boot_id == boot_id))
        return b.accepted.boot_id == boot_id;
    if (same_boot && a.accepted.boot_ms != b.accepted.boot_ms)
        return a.accepted.boot_ms < b.accepted.boot_ms;
    if (a.accepted.wall_ms != b.accepted.wall_ms)
        return a.accepted.wall_ms < b.accepted.wall_ms;
    return a.serial < b.serial;
}

bool hf_sp_is_silent(const struct hf_sp_devices *devices, const struct hf_sp_device *device)
{
    const int64_t timeout_ms = devices->config->sparkplug.device_timeout_ms;

    return timeout_ms > 0 && hf_moment_age_ms(device->heard.accepted, devices->now) > timeout_ms;
}

static struct hf_sp_metric *find_metric(const struct hf_sp_device *device, struct hf_bytes name)
{
    struct hf_sp_metric *metric = NULL;

    HASH_FIND(hh, device->metrics, name.data, (unsigned)name.size, metric);
    return metric;
}

static struct hf_sp_metric *last_metric(const struct hf_sp_device *device)
{
    const struct hf_sp_metric *first = device->metrics;

    return first != NULL ? ELMT_FROM_HH(first->hh.tbl, first->hh.tbl->tail) : NULL;
}

/* The last metric of that name, whatever its type, that is not `metric`; NULL if there is none. */
static struct hf_sp_metric *elder_of(const struct hf_sp_device *device,
                                     const struct hf_sp_metric *metric)
{
    const char *mark = strchr(metric->name, HF_SP_TYPE_MARK);

    if (mark == NULL)
        return NULL;
    struct hf_sp_metric *elder = find_metric(
        device, (struct hf_bytes){(const uint8_t *)metric->name, (size_t)(mark - metric->name)});
    while (elder != NULL && elder->other != NULL && elder->other != metric)
        elder = elder->other;
    return elder;
}

struct hf_sp_metric *hf_sp_metric_add(struct hf_sp_devices *devices, struct hf_sp_device *device,
                                      struct hf_bytes name, enum hf_sp_type type)
{
    const struct hf_sp_metric *last = last_metric(device);
    struct hf_sp_metric *metric = calloc(1, sizeof *metric + name.size + 1);

    if (metric == NULL)
        return NULL;
    memcpy(metric->name, name.data, name.size);
    HASH_ADD_KEYPTR(hh, device->metrics, metric->name, (unsigned)name.size, metric);
    if (metric->hh.tbl == NULL) {
        free(metric);
        return NULL;
    }
    struct hf_sp_metric *elder = elder_of(device, metric);
    if (elder != NULL)
        elder->other = metric;
    metric->type = type;
    metric->alias = HF_SP_BDSEQ_ALIAS + ++devices->aliases;
    metric->newest.time_ms = HF_SP_NO_TIME;

    const struct hf_sp_entry widest = {metric->name, type, metric->alias, INT64_MAX,
                                       .value = {HF_SP_UINT64, .bits = UINT64_MAX}};
    metric->birth_end = (last != NULL ? last->birth_end : 0) + hf_sp_entry_size(&widest);
    devices->bytes += sizeof *metric + name.size;
    return metric;
}

static void drop_metrics_past(struct hf_sp_devices *devices, struct hf_sp_device *device,
                              size_t count)
{
    while (HASH_COUNT(device->metrics) > count) {
        struct hf_sp_metric *metric = last_metric(device);
        struct hf_sp_metric *elder = elder_of(device, metric);

        if (elder != NULL)
            elder->other = NULL;
        devices->bytes -= sizeof *metric + metric->hh.keylen + metric->text.capacity;
        HASH_DEL(device->metrics, metric); /* NOLINT(clang-analyzer-unix.Malloc): it relinks. */
        hf_buffer_free(&metric->text);
        free(metric);
    }
}

static bool name_device(struct hf_sp_devices *devices, struct hf_sp_device *device,
                        struct hf_bytes id)
{
    hf_buffer_put_bytes(&device->id, id);
    if (!device->id.failed)
        HASH_ADD_KEYPTR(hh, devices->by_id, device->id.data, (unsigned)id.size, device);
    if (device->id.failed || device->hh.tbl == NULL) {
        hf_buffer_free(&device->id);
        return false;
    }
    devices->bytes += DEVICE_SIZE + id.size;
    return true;
}

static void mark_unsaved(struct hf_sp_devices *devices, struct hf_sp_device *device)
{
    if (!device->is_unsaved) {
        device->is_unsaved = true;
        device->next_unsaved = devices->unsaved;
        devices->unsaved = device;
    }
}

void hf_sp_devices_mark_changed(struct hf_sp_devices *devices, struct hf_sp_device *device)
{
    if (!device->is_changed) {
        device->is_changed = true;
        device->next_changed = devices->changed;
        devices->changed = device;
    }
}

/* Leaves the slot vacant, which an empty id shows. */
static void forget(struct hf_sp_devices *devices, struct hf_sp_device *device)
{
    drop_metrics_past(devices, device, 0);
    if (device->id.size > 0) {
        devices->bytes -= DEVICE_SIZE + device->id.size;
        HASH_DEL(devices->by_id, device); /* NOLINT(clang-analyzer-core.NullDereference) */
    }
    hf_buffer_free(&device->id);
    hf_buffer_free(&device->waiting);
    hf_buffer_free(&device->waiting_texts);
    device->heard = (struct hf_sp_stamp){0};
    device->failed_births = 0;
    mark_unsaved(devices, device);
}

/* Forgets the longest silent of the devices that the host does not know as alive. */
static struct hf_sp_device *evict(struct hf_sp_devices *devices, const struct hf_sp_device *spared)
{
    struct hf_sp_device *oldest = NULL;

    for (struct hf_sp_device *device = devices->by_id; device != NULL; device = device->hh.next) {
        if (device != spared && !device->born && device->prev == NULL &&
            hf_sp_is_silent(devices, device) &&
            (oldest == NULL || hf_sp_is_before(devices, device->heard, oldest->heard)))
            oldest = device;
    }
    if (oldest != NULL)
        forget(devices, oldest);
    return oldest;
}

static bool has_room(struct hf_sp_devices *devices, const struct hf_sp_device *spared)
{
    while (devices->bytes >= MOST_BYTES) {
        if (evict(devices, spared) == NULL)
            return false;
    }
    return true;
}

struct hf_sp_device *hf_sp_device_add(struct hf_sp_devices *devices, struct hf_bytes id)
{
    struct hf_sp_device *device = calloc(1, sizeof *device);

    if (device == NULL || (id.size > 0 && !name_device(devices, device, id))) {
        free(device);
        return NULL;
    }
    device->slot = devices->count;
    devices->slots[devices->count++] = device;
    return device;
}

static struct hf_sp_device *vacant_slot(const struct hf_sp_devices *devices)
{
    for (size_t slot = 0; HASH_COUNT(devices->by_id) < devices->count; slot++) {
        if (devices->slots[slot]->id.size == 0)
            return devices->slots[slot];
    }
    return NULL;
}

static enum hf_status fail_room(struct hf_error *err)
{
    return hf_fail(err, HF_EFULL, "the edge node's devices and metrics fill their 32 MiB");
}

static enum hf_status find_device(struct hf_sp_devices *devices, struct hf_bytes topic,
                                  struct hf_sp_device **out, struct hf_error *err)
{
    struct hf_sp_device *device = NULL;

    hf_buffer_clear(&devices->name);
    hf_sp_put_device_id(&devices->name, topic);
    if (devices->name.failed)
        return hf_fail_memory(err);
    const struct hf_bytes id = hf_buffer_bytes(&devices->name);
    HASH_FIND(hh, devices->by_id, id.data, (unsigned)id.size, device);
    if ((*out = device) != NULL)
        return HF_OK;
    if (!has_room(devices, NULL))
        return fail_room(err);
    device = vacant_slot(devices);
    if (device == NULL && devices->count == HF_SP_MOST_DEVICES &&
        (device = evict(devices, NULL)) == NULL)
        return hf_fail(err, HF_EFULL, "the edge node has 10,000 live devices already");
    if (device == NULL)
        device = hf_sp_device_add(devices, id);
    else if (!name_device(devices, device, id))
        device = NULL;
    if ((*out = device) == NULL)
        return hf_fail_memory(err);
    mark_unsaved(devices, device);
    return HF_OK;
}

static void add_sample(struct hf_sp_devices *devices, struct hf_sp_metric *metric,
                       struct hf_sp_value value)
{
    const struct hf_sp_sample sample = {metric, value};

    metric->read_serial = devices->read_serial;
    hf_buffer_put(&devices->samples, &sample, sizeof sample);
}

static const char *type_name(enum hf_sp_type type)
{
    static const char *const names[] = {
        [HF_SP_INT64] = "Int64",     [HF_SP_UINT64] = "UInt64", [HF_SP_DOUBLE] = "Double",
        [HF_SP_BOOLEAN] = "Boolean", [HF_SP_STRING] = "String",
    };

    return names[type];
}

/* A metric never changes its type. A value that it cannot hold goes to a second metric beside it,
 * and those of the name that do not get the value get a null. */
static enum hf_status place_leaf(struct hf_sp_devices *devices, struct hf_sp_device *device,
                                 struct hf_bytes name, const struct hf_sp_leaf *leaf,
                                 struct hf_error *err)
{
    struct hf_sp_metric *first = find_metric(device, name);
    bool placed = false;

    for (struct hf_sp_metric *metric = first; metric != NULL; metric = metric->other) {
        struct hf_sp_value value;
        const bool takes = !placed && hf_sp_leaf_as(leaf, metric->type, &value);

        add_sample(devices, metric, takes ? value : (struct hf_sp_value){0});
        placed |= takes;
    }
    if (placed)
        return HF_OK;
    if (HASH_COUNT(device->metrics) == HF_SP_MOST_METRICS)
        return hf_fail(err, HF_EFULL, "its device would have more than 2,000 metrics");
    if (!has_room(devices, device))
        return fail_room(err);
    hf_buffer_clear(&devices->name);
    hf_buffer_put_bytes(&devices->name, name);
    if (first != NULL)
        hf_buffer_printf(&devices->name, "%c%s", HF_SP_TYPE_MARK, type_name(leaf->value.type));

    struct hf_sp_metric *added =
        devices->name.failed
            ? NULL
            : hf_sp_metric_add(devices, device, hf_buffer_bytes(&devices->name), leaf->value.type);
    if (added == NULL)
        return hf_fail_memory(err);
    add_sample(devices, added, leaf->value);
    return HF_OK;
}

static void blank_under(struct hf_sp_devices *devices, const struct hf_sp_device *device,
                        struct hf_bytes name)
{
    for (struct hf_sp_metric *metric = device->metrics; metric != NULL; metric = metric->hh.next) {
        if (metric->read_serial == devices->read_serial || metric->hh.keylen < name.size ||
            memcmp(metric->name, name.data, name.size) != 0)
            continue;
        const char next = metric->name[name.size];
        if (next == '\0' || next == '/' || next == HF_SP_TYPE_MARK)
            add_sample(devices, metric, (struct hf_sp_value){0});
    }
}

static enum hf_status place_leaves(struct hf_sp_devices *devices, struct hf_sp_device *device,
                                   struct hf_error *err)
{
    const struct hf_sp_leaves *leaves = &devices->leaves;
    enum hf_status status = HF_OK;

    devices->read_serial++;
    hf_buffer_clear(&devices->samples);
    for (size_t i = 0; i < leaves->count && status == HF_OK; i++) {
        const struct hf_sp_leaf *leaf = &leaves->items[i];
        const struct hf_bytes name = {leaves->names.data + leaf->name_at, leaf->name_size};

        if (leaf->value.type == HF_SP_NULL)
            blank_under(devices, device, name);
        else
            status = place_leaf(devices, device, name, leaf, err);
    }
    if (status == HF_OK && devices->samples.failed)
        return hf_fail_memory(err);
    return status;
}

enum hf_status hf_sp_devices_read(struct hf_sp_devices *devices, const struct hf_record *record,
                                  struct hf_sp_report *report, struct hf_error *err)
{
    const struct hf_bytes topic = record->message.topic;
    struct hf_sp_device *device = NULL;
    enum hf_status status;

    if (topic.size == 0 || topic.size > MOST_TOPIC_SIZE)
        return hf_fail(err, HF_EFORMAT, "a device needs a topic of 1 to 1,024 bytes");
    if ((status = hf_sp_leaves_read(&devices->leaves, record, devices->config->time_field, err)) !=
            HF_OK ||
        (status = find_device(devices, topic, &device, err)) != HF_OK)
        return status;

    const size_t known = HASH_COUNT(device->metrics);
    if ((status = place_leaves(devices, device, err)) != HF_OK) {
        drop_metrics_past(devices, device, known);
        return status;
    }
    if (HASH_COUNT(device->metrics) > known) {
        device->grown = true;
        mark_unsaved(devices, device);
    }
    *report = (struct hf_sp_report){
        .device = device,
        .samples = (const void *)devices->samples.data,
        .count = devices->samples.size / sizeof(struct hf_sp_sample),
        .stamp = {record->send_qos > 0 ? record->accepted : devices->now, record->id.serial},
        .time_ms = devices->leaves.time_ms,
    };
    return HF_OK;
}

void hf_sp_metric_set(struct hf_sp_devices *devices, struct hf_sp_metric *metric,
                      struct hf_sp_reading reading)
{
    const struct hf_bytes text = reading.value.text;
    const bool fits = text.size <= metric->text.capacity ||
                      (text.size <= MOST_KEPT_TEXT && devices->bytes < MOST_BYTES);

    devices->bytes -= metric->text.capacity;
    hf_buffer_clear(&metric->text);
    if (fits && text.size > 0)
        hf_buffer_put_bytes(&metric->text, text);
    devices->bytes += metric->text.capacity;
    metric->newest = reading;
    metric->newest.value.text = hf_buffer_bytes(&metric->text);
    if (!fits || metric->text.failed)
        metric->newest.value = (struct hf_sp_value){0};
}

void hf_sp_devices_update(struct hf_sp_devices *devices, const struct hf_sp_report *report)
{
    struct hf_sp_device *device = report->device;

    for (size_t i = 0; i < report->count; i++) {
        const struct hf_sp_sample *sample = &report->samples[i];
        if (!hf_sp_is_before(devices, report->stamp, sample->metric->newest.stamp))
            hf_sp_metric_set(devices, sample->metric,
                             (struct hf_sp_reading){sample->value, report->stamp, report->time_ms});
    }
    if (hf_sp_is_before(devices, device->heard, report->stamp)) {
        device->heard = report->stamp;
        device->owed = true;
    }
    mark_unsaved(devices, device);
    hf_sp_devices_mark_changed(devices, device);
}

void hf_sp_devices_free(struct hf_sp_devices *devices)
{
    for (size_t slot = 0; slot < devices->count; slot++) {
        forget(devices, devices->slots[slot]);
        free(devices->slots[slot]);
    }
    hf_sp_leaves_free(&devices->leaves);
    hf_buffer_free(&devices->samples);
    hf_buffer_free(&devices->name);
}
