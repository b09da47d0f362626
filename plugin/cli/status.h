#ifndef HOLDFAST_CLI_STATUS_H
#define HOLDFAST_CLI_STATUS_H

#include <stdbool.h>

/* `holdfast status`. Returns the exit code: 0 if all is well, 1 if something needs attention, and 3
 * if the broker is not running. */
int hf_cli_status(const char *dir, bool as_json);

#endif
