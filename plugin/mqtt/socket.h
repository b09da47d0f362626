/* A non-blocking TCP socket that remembers how it ended, so that reads and writes need only say
 * how many bytes they moved. It never raises SIGPIPE. */
#ifndef HOLDFAST_MQTT_SOCKET_H
#define HOLDFAST_MQTT_SOCKET_H

#include <netdb.h>
#include <stdbool.h>
#include <stdint.h>

#include "holdfast/bucket.h"
#include "holdfast/config.h"

/* Counts what sockets write, and holds it to a rate. */
struct hf_socket_meter {
    struct hf_bucket bucket; /* Of bits. */
    int64_t now_ms;          /* Its owner keeps it current. */
    int64_t held_ms;         /* When a write was last put off. */
    uint64_t sent;
};

static inline bool hf_socket_meter_is_spent(const struct hf_socket_meter *meter)
{
    return hf_bucket_due_ms(&meter->bucket) > meter->now_ms;
}

/* As much of size as the rate allows in this time, but never none of it. */
size_t hf_socket_meter_share(const struct hf_socket_meter *meter, size_t size, unsigned within_ms);

struct hf_socket {
    struct hf_socket_meter *meter;
    int fd;              /* -1 when closed. */
    int error;           /* The first errno; EPIPE for an orderly close. */
    bool ended;          /* It has an error, and all that came before has been read. */
    uint64_t sent;       /* Bytes handed to the kernel. */
    const char *culprit; /* The directive that the error is about, or NULL. */
};

/* Begins to connect, from one of `sources` unless that is NULL. meter is borrowed. */
void hf_socket_open(struct hf_socket *sock, const struct addrinfo *address,
                    const struct addrinfo *sources, const struct hf_tcp_config *tcp,
                    struct hf_socket_meter *meter);

/* False while it is connecting, and with `error` set if that failed. */
bool hf_socket_is_connected(struct hf_socket *sock);

size_t hf_socket_read(struct hf_socket *sock, void *data, size_t size);
size_t hf_socket_write(struct hf_socket *sock, const void *data, size_t size);

/* How many of the bytes sent the other end has yet to confirm. */
size_t hf_socket_behind(const struct hf_socket *sock);

/* Unless it is gentle, what has not been sent is thrown away. */
void hf_socket_close(struct hf_socket *sock, bool gentle);

#endif
