/* How a command reaches the journal: through the running plugin, or else by opening it. */
#ifndef HOLDFAST_CLI_SESSION_H
#define HOLDFAST_CLI_SESSION_H

#include "holdfast/control.h"

/* Takes request. The caller releases *result. */
enum hf_status hf_cli_request(const char *dir, json_t *request, json_t **result,
                              struct hf_error *err);

#endif
