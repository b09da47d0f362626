/* The status report, which docs/status.md describes field by field. */
#ifndef HOLDFAST_CONTROL_STATUS_H
#define HOLDFAST_CONTROL_STATUS_H

#include "holdfast/control.h"
#include "meter.h"

/* meters has one for each configured connection. `brief` leaves out all that needs a read from the
 * disk. NULL when out of memory. */
json_t *hf_status_report(const struct hf_scene *scene, const struct hf_meter *meters, bool brief);

#endif
