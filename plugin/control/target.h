/* The connection that a request names. */
#ifndef HOLDFAST_CONTROL_TARGET_H
#define HOLDFAST_CONTROL_TARGET_H

#include "holdfast/control.h"

struct hf_target {
    const char *name; /* Borrowed from the request. */
    bool is_running;
    size_t index; /* Into the configuration's connections, if it is running. */
    struct hf_queue *queues[HF_LANE_COUNT];
};

/* Looks up the name under `key`. A removed connection counts only if it is to give messages up.
 *
 * Errors: HF_EINVAL (which lists the connections that there are), HF_ENOMEM. */
enum hf_status hf_target_find(const struct hf_scene *scene, const json_t *request, const char *key,
                              bool may_be_removed, struct hf_target *target, struct hf_error *err);

#endif
