/* A record as values of its device's metrics. */
#ifndef HOLDFAST_SPARKPLUG_REPORTS_H
#define HOLDFAST_SPARKPLUG_REPORTS_H

#include "devices.h"

struct hf_sp_sample {
    struct hf_sp_metric *metric;
    struct hf_sp_value value;
};

/* Valid until the next read. */
struct hf_sp_report {
    struct hf_sp_device *device;
    const struct hf_sp_sample *samples;
    size_t count;
    struct hf_sp_stamp stamp;
    int64_t time_ms;
};

/* Adds the device and the metrics that are new; after a failure, no metric.
 *
 * Errors: HF_EFORMAT (not JSON, or past a limit), HF_EFULL (no room for more), HF_ENOMEM. */
enum hf_status hf_sp_devices_read(struct hf_sp_devices *devices, const struct hf_record *record,
                                  struct hf_sp_report *report, struct hf_error *err);
/* Takes its values as the newest, where they are. */
void hf_sp_devices_update(struct hf_sp_devices *devices, const struct hf_sp_report *report);

#endif
