/* The part of the status report that is about rules and gates. */
#ifndef HOLDFAST_CONTROL_RULE_STATUS_H
#define HOLDFAST_CONTROL_RULE_STATUS_H

#include "holdfast/control.h"

/* Adds to a report that has its connections. Where there is no rule or gate it adds nothing. */
void hf_add_rule_status(const struct hf_scene *scene, json_t *report);

#endif
