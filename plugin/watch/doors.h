/* Ways into the broker, found among this process's own sockets. The watch dials nothing else. */
#ifndef HOLDFAST_WATCH_DOORS_H
#define HOLDFAST_WATCH_DOORS_H

#include <sys/socket.h>
#include <sys/types.h>

#include "holdfast/config.h"

struct hf_door {
    struct sockaddr_storage address;
    socklen_t address_size;
    char name[128];
    struct hf_listener listener;
};

/* The door to try when `tried` have failed, the best first. With none left it fails, and if that
 * leaves none tried, *err says why. mosquitto_conf may be NULL.
 *
 * Errors: HF_ENOTFOUND. */
enum hf_status hf_door_find(const char *mosquitto_conf, const struct hf_address *wanted,
                            size_t tried, struct hf_door *door, struct hf_error *err);

/* The broker's end of a connection. The broker may close it, and reuse its number. */
struct hf_far_end {
    int fd; /* -1 for a Unix socket, which needs no tending. */
    ino_t inode;
};

/* Whether this very process has the other end of fd. */
bool hf_far_end_find(int fd, struct hf_far_end *far);
bool hf_far_end_is_open(const struct hf_far_end *far);

#endif
