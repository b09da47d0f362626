/* `holdfast verify` and `holdfast repair`. Each returns the exit code. */
#ifndef HOLDFAST_CLI_REPAIR_H
#define HOLDFAST_CLI_REPAIR_H

int hf_cli_verify(const char *dir);
int hf_cli_repair(const char *dir);

#endif
