/* `holdfast check FILE`. */
#ifndef HOLDFAST_CLI_CHECK_H
#define HOLDFAST_CLI_CHECK_H

/* Validates a holdfast.conf or a mosquitto.conf. Prints a summary to standard output, or what is
 * wrong to standard error, and returns the exit code: 0 or 1. */
int hf_cli_check(const char *path);

#endif
