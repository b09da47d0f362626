/* What holdfast-ncd can do. Each returns the exit code, and reports on standard error. */
#ifndef HOLDFAST_NCD_COMMANDS_H
#define HOLDFAST_NCD_COMMANDS_H

#include "settings.h"

#define HF_NCD_EXIT_USAGE 2

/* Publishes what the modem hears, until SIGTERM or SIGINT. */
int hf_ncd_run(const struct hf_ncd_settings *settings);

/* Hex on standard input to JSON lines on standard output. Carries on past bad input, and fails. */
int hf_ncd_decode(const struct hf_ncd_settings *settings);

#endif
