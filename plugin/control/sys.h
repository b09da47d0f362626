#ifndef HOLDFAST_CONTROL_SYS_H
#define HOLDFAST_CONTROL_SYS_H

#include "holdfast/control.h"

/* Publishes under $SYS/holdfast/ the figures of a status report that differ from those in
 * `published`, an object from topic to text, and brings that up to date. */
void hf_sys_publish(const struct hf_host *host, json_t *report, json_t *published);

#endif
