/* The person at the other end of a long command: progress, complaints and Ctrl-C. */
#ifndef HOLDFAST_CLI_TERMINAL_H
#define HOLDFAST_CLI_TERMINAL_H

#include <stdbool.h>
#include <stdint.h>

#include "holdfast/error.h"

/* Keeps one line up to date, if standard error is a terminal. total is 0 if it is unknown. */
void hf_cli_progress(const char *doing, uint64_t done, uint64_t total);
void hf_cli_progress_end(void);

/* Writes a line to standard error, made printable. Returns EXIT_FAILURE. */
int hf_cli_complain(const char *format, ...) HF_PRINTF(1, 2);

/* From now on the first SIGINT, SIGTERM or SIGHUP is only noted, and cuts a wait short. */
void hf_cli_catch_interruptions(void);
bool hf_cli_interrupted(void);

/* For "%s": the ending of a plural. */
static inline const char *hf_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
