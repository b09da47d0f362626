/* A non-blocking TCP socket that remembers how it ended, so that reads and writes need only say
 * how many bytes they moved. It never raises SIGPIPE. */
#ifndef HOLDFAST_MQTT_SOCKET_H
#define HOLDFAST_MQTT_SOCKET_H

#include <netdb.h>
#include <stdbool.h>
#include <stdint.h>

struct hf_socket {
    int fd;        /* -1 when closed. */
    int error;     /* The first errno; EPIPE for an orderly close. */
    bool ended;    /* It has an error, and all that came before has been read. */
    uint64_t sent; /* Bytes handed to the kernel. */
};

/* Begins to connect. */
void hf_socket_open(struct hf_socket *sock, const struct addrinfo *address);

/* False while it is connecting, and with `error` set if that failed. */
bool hf_socket_is_connected(struct hf_socket *sock);

size_t hf_socket_read(struct hf_socket *sock, void *data, size_t size);
size_t hf_socket_write(struct hf_socket *sock, const void *data, size_t size);

/* How many of the bytes sent the other end has yet to confirm. */
size_t hf_socket_behind(const struct hf_socket *sock);

/* Unless it is gentle, what has not been sent is thrown away. */
void hf_socket_close(struct hf_socket *sock, bool gentle);

#endif
