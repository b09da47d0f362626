#include "devices.h"

#include <stdlib.h>
#include <string.h>

#include "names.h"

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

struct hf_sp_metric *hf_sp_metric_find(const struct hf_sp_device *device, struct hf_bytes name)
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
    struct hf_sp_metric *elder = hf_sp_metric_find(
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

void hf_sp_metrics_drop_past(struct hf_sp_devices *devices, struct hf_sp_device *device,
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

void hf_sp_devices_mark_unsaved(struct hf_sp_devices *devices, struct hf_sp_device *device)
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
    hf_sp_metrics_drop_past(devices, device, 0);
    if (device->id.size > 0) {
        devices->bytes -= DEVICE_SIZE + device->id.size;
        HASH_DEL(devices->by_id, device); /* NOLINT(clang-analyzer-core.NullDereference) */
    }
    hf_buffer_free(&device->id);
    hf_buffer_free(&device->waiting);
    hf_buffer_free(&device->waiting_texts);
    device->heard = (struct hf_sp_stamp){0};
    device->failed_births = 0;
    hf_sp_devices_mark_unsaved(devices, device);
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

enum hf_status hf_sp_devices_make_room(struct hf_sp_devices *devices,
                                       const struct hf_sp_device *spared, struct hf_error *err)
{
    while (devices->bytes >= MOST_BYTES) {
        if (evict(devices, spared) == NULL)
            return hf_fail(err, HF_EFULL, "the edge node's devices and metrics fill their 32 MiB");
    }
    return HF_OK;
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

enum hf_status hf_sp_device_of(struct hf_sp_devices *devices, struct hf_bytes topic,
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
    if (hf_sp_devices_make_room(devices, NULL, err) != HF_OK)
        return HF_EFULL;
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
    hf_sp_devices_mark_unsaved(devices, device);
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
