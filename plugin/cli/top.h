/* `holdfast top`. */
#ifndef HOLDFAST_CLI_TOP_H
#define HOLDFAST_CLI_TOP_H

/* Shows the gateway live until q or a signal. Where standard output is no terminal, prints the
 * view once, and fails if the broker is down. Returns the exit code. */
int hf_cli_top(const char *dir);

#endif
