#include "reports.h"

#include <string.h>

#include "names.h"

#define MOST_TOPIC_SIZE 1024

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
    struct hf_sp_metric *first = hf_sp_metric_find(device, name);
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
    if (hf_sp_devices_make_room(devices, device, err) != HF_OK)
        return HF_EFULL;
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
        (status = hf_sp_device_of(devices, topic, &device, err)) != HF_OK)
        return status;

    const size_t known = HASH_COUNT(device->metrics);
    if ((status = place_leaves(devices, device, err)) != HF_OK) {
        hf_sp_metrics_drop_past(devices, device, known);
        return status;
    }
    if (HASH_COUNT(device->metrics) > known) {
        device->grown = true;
        hf_sp_devices_mark_unsaved(devices, device);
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
    hf_sp_devices_mark_unsaved(devices, device);
    hf_sp_devices_mark_changed(devices, device);
}
