/* A device, as stored. Numbers are varints, and a text has its length before it.
 *
 *     device:  id | stamp | metric...
 *     metric:  name | type | stamp | own time + 1 | type of the value | its 64 bits | its text
 *     stamp:   wall clock | boot clock | boot id | serial */
#include "node.h"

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

bool hf_sp_save_next(struct hf_sp_node *node, size_t *slot, struct hf_buffer *out)
{
    struct hf_sp_device *device = node->devices.unsaved;

    if (device == NULL)
        return false;
    node->devices.unsaved = device->next_unsaved;
    device->is_unsaved = false;
    *slot = device->slot;
    hf_buffer_clear(out);
    put_text(out, hf_buffer_bytes(&device->id));
    put_stamp(out, device->heard);
    for (const struct hf_sp_metric *metric = device->metrics; metric != NULL;
         metric = metric->hh.next) {
        const struct hf_sp_reading *newest = &metric->newest;

        put_text(out, hf_bytes_of(metric->name));
        hf_buffer_put_varint(out, metric->type);
        put_stamp(out, newest->stamp);
        hf_buffer_put_varint(out, (uint64_t)(newest->time_ms + 1));
        hf_buffer_put_varint(out, newest->value.type);
        hf_buffer_put_varint(out, newest->value.bits);
        put_text(out, newest->value.text);
    }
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

bool hf_sp_restore(struct hf_sp_node *node, struct hf_bytes stored)
{
    struct hf_sp_devices *devices = &node->devices;
    struct hf_scanner scanner = {.rest = stored};

    if (devices->count == HF_SP_MOST_DEVICES)
        return false;
    struct hf_sp_device *device = hf_sp_device_add(devices, scan_text(&scanner));
    if (device == NULL)
        return false;
    device->heard = scan_stamp(&scanner);
    while (scanner.rest.size > 0 && !scanner.failed) {
        const struct hf_bytes name = scan_text(&scanner);
        const enum hf_sp_type type = (enum hf_sp_type)hf_scan_varint(&scanner);
        struct hf_sp_reading newest;

        newest.stamp = scan_stamp(&scanner);
        newest.time_ms = (int64_t)(hf_scan_varint(&scanner) - 1);
        newest.value.type = (enum hf_sp_type)hf_scan_varint(&scanner);
        newest.value.bits = hf_scan_varint(&scanner);
        newest.value.text = scan_text(&scanner);

        struct hf_sp_metric *metric =
            scanner.failed ? NULL : hf_sp_metric_add(devices, device, name, type);
        if (metric == NULL)
            break;
        hf_sp_metric_set(devices, metric, newest);
    }
    return true;
}
