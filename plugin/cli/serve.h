/* `holdfast serve`: the status page and Prometheus metrics, read-only. */
#ifndef HOLDFAST_CLI_SERVE_H
#define HOLDFAST_CLI_SERVE_H

#define HF_DEFAULT_LISTEN "127.0.0.1:9883"

/* Serves until SIGINT or SIGTERM, and returns the exit code. listen is ADDRESS:PORT, or NULL for
 * the default. */
int hf_cli_serve(const char *dir, const char *listen);

#endif
