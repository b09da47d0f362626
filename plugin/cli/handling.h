/* The commands that get at a backlog. Each returns the exit code. */
#ifndef HOLDFAST_CLI_HANDLING_H
#define HOLDFAST_CLI_HANDLING_H

#include "arguments.h"

int hf_cli_export(const struct hf_arguments *arguments);
int hf_cli_import(const struct hf_arguments *arguments);
int hf_cli_requeue(const struct hf_arguments *arguments);
int hf_cli_purge(const struct hf_arguments *arguments);
int hf_cli_move(const struct hf_arguments *arguments);
int hf_cli_pause(const struct hf_arguments *arguments);
int hf_cli_resume(const struct hf_arguments *arguments);

#endif
