/* Where `holdfast serve` listens, and by which names it may be reached. */
#ifndef HOLDFAST_CLI_SERVE_ADDRESS_H
#define HOLDFAST_CLI_SERVE_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>

#include "holdfast/error.h"

struct hf_serve_address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } socket;
    bool loopback;
};

/* Reads IPV4:PORT, [IPV6]:PORT or localhost:PORT. */
enum hf_status hf_serve_address_parse(const char *text, struct hf_serve_address *address,
                                      struct hf_error *err);

/* A listening socket, or -1 with errno set. */
int hf_serve_listen(const struct hf_serve_address *address);

/* Whether a Host header is localhost or a numeric address, with any port. A web site can point a
 * name of its own at 127.0.0.1 and read what answers there, but it cannot own one of these. */
bool hf_serve_host_is_literal(const char *host);

#endif
