/* Rules in the holdfast command. */
#ifndef HOLDFAST_CLI_RULE_H
#define HOLDFAST_CLI_RULE_H

#include "arguments.h"
#include "holdfast/config.h"

/* holdfast rule test. Returns the exit code. */
int hf_cli_rule(const struct hf_arguments *arguments);

/* For holdfast check. */
void hf_cli_print_gates(const struct hf_connection_config *connection);
void hf_cli_print_rules(const struct hf_config *config);

#endif
