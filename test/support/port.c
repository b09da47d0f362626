#include "support/port.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/setup.h"

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static int new_socket(int flags)
{
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);

    if (fd < 0)
        hf_die("cannot make a socket: %s", strerror(errno));
    return fd;
}

static void enable(int fd, int level, int option)
{
    const int on = 1;

    setsockopt(fd, level, option, &on, sizeof on);
}

/* The socket stays open, bound but not listening: that is the reservation. */
uint16_t hf_port_reserve(void)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    const int fd = new_socket(0);

    if (bind(fd, (struct sockaddr *)&address, size) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        hf_die("cannot reserve a port: %s", strerror(errno));
    enable(fd, SOL_SOCKET, SO_REUSEADDR);
    return ntohs(address.sin_port);
}

int hf_port_listen(uint16_t port)
{
    const struct sockaddr_in address = loopback(port);
    const int fd = new_socket(SOCK_NONBLOCK);

    enable(fd, SOL_SOCKET, SO_REUSEADDR);
    if (bind(fd, (const struct sockaddr *)&address, sizeof address) != 0 ||
        listen(fd, SOMAXCONN) != 0)
        hf_die("cannot listen on port %u: %s", port, strerror(errno));
    return fd;
}

int hf_port_accept(int listener)
{
    const int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    if (fd >= 0)
        enable(fd, IPPROTO_TCP, TCP_NODELAY);
    return fd;
}

int hf_port_connect(uint16_t port)
{
    const struct sockaddr_in address = loopback(port);
    const int fd = new_socket(0);

    if (connect(fd, (const struct sockaddr *)&address, sizeof address) != 0) {
        close(fd);
        return -1;
    }
    enable(fd, IPPROTO_TCP, TCP_NODELAY);
    return fd;
}
