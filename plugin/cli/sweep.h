/* Going through a connection's messages in steps, up to those that were there at the beginning. */
#ifndef HOLDFAST_CLI_SWEEP_H
#define HOLDFAST_CLI_SWEEP_H

#include "session.h"

struct hf_cli_sweep {
    const char *command; /* One of the handlers in control/backlog.h. */
    const char *connection;
    const char *to; /* For a move. */
    bool queued;
    bool parked;
    const char *doing; /* For the line of progress; NULL for none. */
    /* Gets each step's batch; may be NULL. */
    enum hf_status (*take)(void *context, struct hf_bytes batch, struct hf_error *err);
    void *context;

    uint64_t count;  /* How many it has dealt with, after a failure too. */
    uint64_t left;   /* How many a requeue has left parked. */
    uint64_t others; /* How many were in the lanes left out. */
};

enum hf_status hf_cli_sweep(struct hf_session *session, struct hf_cli_sweep *sweep,
                            struct hf_error *err);

#endif
