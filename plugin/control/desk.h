/* The plugin's end of the control socket: one request and one reply for each client, with no call
 * that blocks, so that a slow client holds up nobody. An error that may pass has "status" too,
 * which is "busy" or "full". */
#ifndef HOLDFAST_CONTROL_DESK_H
#define HOLDFAST_CONTROL_DESK_H

#include <poll.h>

#include "holdfast/control.h"
#include "socket.h"

#define HF_DESK_CLIENTS 16
#define HF_DESK_FDS (HF_DESK_CLIENTS + 1)

struct hf_desk {
    enum hf_status (*handle)(void *context, const json_t *request, json_t **result,
                             struct hf_error *err);
    void *context;
    int listener; /* Or -1. */
    struct hf_desk_client {
        bool open;
        bool replying;
        int fd;
        int64_t active_ms;
        struct hf_socket_input request;
        struct hf_buffer reply;
        size_t sent;
    } clients[HF_DESK_CLIENTS];
};

void hf_desk_prepare(const struct hf_desk *desk, struct pollfd fds[HF_DESK_FDS]);
void hf_desk_step(struct hf_desk *desk, const struct pollfd fds[HF_DESK_FDS], int64_t now_ms);
void hf_desk_close(struct hf_desk *desk);

#endif
