#include "serve_address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "serve.h"

#define BACKLOG 64

/* Returns what follows the host, or NULL if text does not start with one. */
static const char *read_host(const char *text, struct hf_serve_address *address)
{
    const bool v6 = text[0] == '[';
    const char *start = text + v6;
    const size_t length = strcspn(start, v6 ? "]" : ":");
    char host[INET6_ADDRSTRLEN];

    *address = (struct hf_serve_address){0};
    if (length >= sizeof host || (v6 && start[length] != ']'))
        return NULL;
    snprintf(host, sizeof host, "%.*s", (int)length, start);
    if (v6) {
        struct in6_addr *ip = &address->socket.v6.sin6_addr;

        if (inet_pton(AF_INET6, host, ip) != 1)
            return NULL;
        address->loopback = IN6_IS_ADDR_LOOPBACK(ip) ||
                            (IN6_IS_ADDR_V4MAPPED(ip) && ip->s6_addr[12] == IN_LOOPBACKNET);
    } else {
        struct in_addr *ip = &address->socket.v4.sin_addr;

        if (inet_pton(AF_INET, strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host, ip) != 1)
            return NULL;
        address->loopback = ntohl(ip->s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    address->socket.any.sa_family = v6 ? AF_INET6 : AF_INET;
    return start + length + v6;
}

/* 0 unless text is a colon and a port. */
static uint16_t read_port(const char *text)
{
    if (text[0] != ':' || text[1 + strspn(text + 1, "0123456789")] != '\0')
        return 0;
    const unsigned long port = strtoul(text + 1, NULL, 10);
    return port <= UINT16_MAX ? (uint16_t)port : 0;
}

enum hf_status hf_serve_address_parse(const char *text, struct hf_serve_address *address,
                                      struct hf_error *err)
{
    const char *rest = read_host(text, address);
    const uint16_t port = rest != NULL ? read_port(rest) : 0;

    if (port == 0)
        return hf_fail(err, HF_EINVAL,
                       "cannot listen on \"%s\": give a numeric address and a port from 1 to "
                       "65535, such as " HF_DEFAULT_LISTEN ", 0.0.0.0:9883 or [::1]:9883",
                       text);
    if (address->socket.any.sa_family == AF_INET6)
        address->socket.v6.sin6_port = htons(port);
    else
        address->socket.v4.sin_port = htons(port);
    return HF_OK;
}

int hf_serve_listen(const struct hf_serve_address *address)
{
    const int family = address->socket.any.sa_family;
    const int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const int on = 1;

    if (fd < 0)
        return -1;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(fd, &address->socket.any,
             family == AF_INET6 ? sizeof address->socket.v6 : sizeof address->socket.v4) == 0 &&
        listen(fd, BACKLOG) == 0)
        return fd;

    const int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

bool hf_serve_host_is_literal(const char *host)
{
    struct hf_serve_address address;
    const char *rest = read_host(host, &address);

    return rest != NULL && (rest[0] == '\0' || read_port(rest) != 0);
}
