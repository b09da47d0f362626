#ifndef HOLDFAST_CLI_STATUS_H
#define HOLDFAST_CLI_STATUS_H

#include <stdbool.h>

/* `holdfast status`. Returns the exit code. */
int hf_cli_status(const char *dir, bool as_json);

#endif
