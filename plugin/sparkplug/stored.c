/* A device, as stored. Numbers are varints, and a text has its length before it.
 *
 *     device:  part, as a text...
 *     part:    id | in the first, the stamp of its latest message | metric...
 *     metric:  name | type | when | type of the value | its 64 bits, bytes reversed | its text
 *     when:    0 if as for the metric before it in the part, or 1 | stamp | own time + 1
 *     stamp:   wall clock | boot clock | boot id | serial
 *
 * Each part is a note of its own, so a new value has only its part written, however many metrics
 * the device has. */
#include <byteswap.h>

#include "node.h"

#define METRICS_IN_A_PART 16

static void put_text(struct hf_buffer *out, struct hf_bytes text)
{
    hf_buffer_put_varint(out, text.size);
    hf_buffer_put_bytes(out, text);
}

static void put_stamp(struct hf_buffer *out, struct hf_sp_stamp stamp)
{
    hf_buffer_put_varint(out, (uint64_t)stamp.accepted.wall_ms);
    hf_buffer_put_varint(out, (uint64_t)stamp.accepted.boot_ms);
    hf_buffer_put_varint(out, stamp.accepted.boot_id);
    hf_buffer_put_varint(out, stamp.serial);
}

static bool is_same_time(const struct hf_sp_devices *devices, const struct hf_sp_reading *a,
                         const struct hf_sp_reading *b)
{
    return a->time_ms == b->time_ms && !hf_sp_is_before(devices, a->stamp, b->stamp) &&
           !hf_sp_is_before(devices, b->stamp, a->stamp);
}

/* Returns the first metric of the next part. */
static const struct hf_sp_metric *put_metrics(const struct hf_sp_devices *devices,
                                              const struct hf_sp_metric *metric,
                                              struct hf_buffer *out)
{
    const struct hf_sp_reading *before = NULL;

    for (size_t i = 0; metric != NULL && i < METRICS_IN_A_PART; i++, metric = metric->hh.next) {
        const struct hf_sp_reading *newest = &metric->newest;
        const bool has_time = before == NULL || !is_same_time(devices, before, newest);

        put_text(out, hf_bytes_of(metric->name));
        hf_buffer_put_varint(out, metric->type);
        hf_buffer_put_varint(out, has_time);
        if (has_time) {
            put_stamp(out, newest->stamp);
            hf_buffer_put_varint(out, (uint64_t)(newest->time_ms + 1));
        }
        hf_buffer_put_varint(out, newest->value.type);
        /* A round number's Double ends in zeroes. */
        hf_buffer_put_varint(out, bswap_64(newest->value.bits));
        put_text(out, newest->value.text);
        before = newest;
    }
    return metric;
}

bool hf_sp_save_next(struct hf_sp_node *node, size_t *slot, struct hf_buffer *out)
{
    struct hf_sp_device *device = node->devices.unsaved;
    struct hf_buffer part = {0};

    if (device == NULL)
        return false;
    node->devices.unsaved = device->next_unsaved;
    device->is_unsaved = false;
    *slot = device->slot;
    hf_buffer_clear(out);

    const struct hf_sp_metric *metric = device->metrics;
    do {
        hf_buffer_clear(&part);
        put_text(&part, hf_buffer_bytes(&device->id));
        if (metric == device->metrics)
            put_stamp(&part, device->heard);
        metric = put_metrics(&node->devices, metric, &part);
        put_text(out, hf_buffer_bytes(&part));
        out->failed |= part.failed;
    } while (metric != NULL);
    hf_buffer_free(&part);
    return true;
}

static struct hf_bytes scan_text(struct hf_scanner *scanner)
{
    return hf_scan_bytes(scanner, hf_scan_varint(scanner));
}

static struct hf_sp_stamp scan_stamp(struct hf_scanner *scanner)
{
    struct hf_sp_stamp stamp;

    stamp.accepted.wall_ms = (int64_t)hf_scan_varint(scanner);
    stamp.accepted.boot_ms = (int64_t)hf_scan_varint(scanner);
    stamp.accepted.boot_id = (uint32_t)hf_scan_varint(scanner);
    stamp.serial = hf_scan_varint(scanner);
    return stamp;
}

static void restore_metrics(struct hf_sp_devices *devices, struct hf_sp_device *device,
                            struct hf_scanner *part)
{
    struct hf_sp_reading newest = {0};

    while (part->rest.size > 0) {
        const struct hf_bytes name = scan_text(part);
        const enum hf_sp_type type = (enum hf_sp_type)hf_scan_varint(part);

        if (hf_scan_varint(part) != 0) {
            newest.stamp = scan_stamp(part);
            newest.time_ms = (int64_t)(hf_scan_varint(part) - 1);
        }
        newest.value.type = (enum hf_sp_type)hf_scan_varint(part);
        newest.value.bits = bswap_64(hf_scan_varint(part));
        newest.value.text = scan_text(part);

        struct hf_sp_metric *metric =
            part->failed ? NULL : hf_sp_metric_add(devices, device, name, type);
        if (metric == NULL)
            break;
        hf_sp_metric_set(devices, metric, newest);
    }
}

bool hf_sp_restore(struct hf_sp_node *node, struct hf_bytes stored)
{
    struct hf_sp_devices *devices = &node->devices;
    struct hf_scanner parts = {.rest = stored};
    struct hf_scanner part = {.rest = scan_text(&parts)};
    const struct hf_bytes id = scan_text(&part);

    if (devices->count == HF_SP_MOST_DEVICES)
        return false;
    struct hf_sp_device *device = hf_sp_device_add(devices, id);
    if (device == NULL)
        return false;
    device->heard = scan_stamp(&part);
    /* A crash may have left parts of the device that had the slot before. */
    do {
        restore_metrics(devices, device, &part);
        part = (struct hf_scanner){.rest = scan_text(&parts)};
    } while (part.rest.size > 0 && hf_bytes_equal(scan_text(&part), id));
    return true;
}
