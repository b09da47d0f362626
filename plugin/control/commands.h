/* The handlers of the holdfast command: one set, whether or not the broker runs. */
#ifndef HOLDFAST_CONTROL_COMMANDS_H
#define HOLDFAST_CONTROL_COMMANDS_H

#include "status.h"

/* On success the caller releases *result. */
typedef enum hf_status hf_handler(const struct hf_scene *scene, const json_t *request,
                                  json_t **result, struct hf_error *err);

enum hf_status hf_command_run(const struct hf_scene *scene, const struct hf_meter *meters,
                              const json_t *request, json_t **result, struct hf_error *err);

#endif
