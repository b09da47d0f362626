/* The status report's part for what this broker has unpacked. */
#ifndef HOLDFAST_CONTROL_UNPACK_STATUS_H
#define HOLDFAST_CONTROL_UNPACK_STATUS_H

#include "holdfast/control.h"

/* Adds nothing unless there are `unpack` lines, or messages that came by them still wait. */
void hf_add_unpack_status(const struct hf_scene *scene, json_t *report);

#endif
