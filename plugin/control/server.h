/* The plugin's end of the control socket: one request and one reply for each client, with no call
 * that blocks, so that a slow client holds up nobody. */
#ifndef HOLDFAST_CONTROL_SERVER_H
#define HOLDFAST_CONTROL_SERVER_H

#include <poll.h>

#include "holdfast/control.h"

#define HF_SERVER_CLIENTS 16
#define HF_SERVER_FDS (HF_SERVER_CLIENTS + 1)

struct hf_server {
    enum hf_status (*handle)(void *context, const json_t *request, json_t **result,
                             struct hf_error *err);
    void *context;
    int listener; /* Or -1. */
    struct hf_server_client {
        bool open;
        bool replying;
        int fd;
        int64_t active_ms;
        struct hf_buffer bytes; /* The request, then the reply. */
        size_t sent;
    } clients[HF_SERVER_CLIENTS];
};

void hf_server_prepare(const struct hf_server *server, struct pollfd fds[HF_SERVER_FDS]);
void hf_server_step(struct hf_server *server, const struct pollfd fds[HF_SERVER_FDS],
                    int64_t now_ms);
void hf_server_close(struct hf_server *server);

#endif
