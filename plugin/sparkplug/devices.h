/* The devices of an edge node: their metrics, data types and newest values. */
#ifndef HOLDFAST_SPARKPLUG_DEVICES_H
#define HOLDFAST_SPARKPLUG_DEVICES_H

#include <uthash.h>

#include "holdfast/config.h"
#include "leaves.h"

#define HF_SP_MOST_DEVICES 10000
#define HF_SP_BDSEQ_ALIAS 1

/* When a message was accepted. All zeroes is before any. */
struct hf_sp_stamp {
    struct hf_moment accepted;
    uint64_t serial;
};

struct hf_sp_reading {
    struct hf_sp_value value;
    struct hf_sp_stamp stamp;
    int64_t time_ms; /* HF_SP_NO_TIME for that of the stamp, which a clock set later puts right. */
};

struct hf_sp_metric {
    UT_hash_handle hh;
    struct hf_sp_metric *other; /* The next with this name and another type. */
    enum hf_sp_type type;
    uint64_t alias;
    size_t birth_end; /* The room that it and those before it need in a DBIRTH, without texts. */
    uint64_t read_serial;
    struct hf_sp_reading newest;
    struct hf_buffer text;    /* Of newest. */
    struct hf_sp_stamp shown; /* Of the value that the host holds as current. */
    char name[];
};

/* It keeps its place in memory, and is emptied when its slot goes to another. */
struct hf_sp_device {
    UT_hash_handle hh;
    struct hf_buffer id;
    size_t slot;
    struct hf_sp_metric *metrics; /* In the order in which they appeared. */
    struct hf_sp_stamp heard;
    bool grown;            /* It has a metric that no DBIRTH has named. */
    bool owed;             /* Messages of it may yet come from the journal. */
    uint8_t failed_births; /* In a row. */
    bool is_unsaved;
    bool is_changed; /* It may have a value newer than the one shown. */
    struct hf_sp_device *next_unsaved;
    struct hf_sp_device *next_changed;

    /* The session's. */
    bool born;
    bool ready;
    struct hf_sp_device *prev; /* NULL unless values wait. */
    struct hf_sp_device *next;
    struct hf_buffer waiting;
    struct hf_buffer waiting_texts;
    size_t written;
};

/* All zeroes but for config is an empty set. */
struct hf_sp_devices {
    const struct hf_connection_config *config;
    struct hf_moment now;
    struct hf_sp_device *by_id;
    struct hf_sp_device *slots[HF_SP_MOST_DEVICES];
    size_t count;
    size_t bytes;
    uint64_t aliases;
    struct hf_sp_device *unsaved;
    struct hf_sp_device *changed;
    uint64_t read_serial;
    struct hf_sp_leaves leaves;
    struct hf_buffer samples;
    struct hf_buffer name;
};

bool hf_sp_is_before(const struct hf_sp_devices *devices, struct hf_sp_stamp a,
                     struct hf_sp_stamp b);
bool hf_sp_is_silent(const struct hf_sp_devices *devices, const struct hf_sp_device *device);

void hf_sp_devices_mark_unsaved(struct hf_sp_devices *devices, struct hf_sp_device *device);
void hf_sp_devices_mark_changed(struct hf_sp_devices *devices, struct hf_sp_device *device);
void hf_sp_devices_free(struct hf_sp_devices *devices);

/* Finds the topic's device, or adds it. Errors: HF_EFULL, HF_ENOMEM. */
enum hf_status hf_sp_device_of(struct hf_sp_devices *devices, struct hf_bytes topic,
                               struct hf_sp_device **out, struct hf_error *err);
/* Forgets dead devices, but not `spared`, until there is memory for more. Errors: HF_EFULL. */
enum hf_status hf_sp_devices_make_room(struct hf_sp_devices *devices,
                                       const struct hf_sp_device *spared, struct hf_error *err);

/* NULL if there is none. */
struct hf_sp_metric *hf_sp_metric_find(const struct hf_sp_device *device, struct hf_bytes name);
/* Leaves the device its first `count`. */
void hf_sp_metrics_drop_past(struct hf_sp_devices *devices, struct hf_sp_device *device,
                             size_t count);

/* The first two heed no limit, and are NULL when out of memory. A device takes the next slot. */
struct hf_sp_device *hf_sp_device_add(struct hf_sp_devices *devices, struct hf_bytes id);
struct hf_sp_metric *hf_sp_metric_add(struct hf_sp_devices *devices, struct hf_sp_device *device,
                                      struct hf_bytes name, enum hf_sp_type type);
void hf_sp_metric_set(struct hf_sp_devices *devices, struct hf_sp_metric *metric,
                      struct hf_sp_reading reading);

#endif
