#include "socket.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* What the kernel may hold beyond what is on the wire. Nothing can overtake it. */
#define UNSENT_LIMIT (8 * 1024)

static void note_error(struct hf_socket *sock, int error)
{
    if (sock->error == 0 && error != EAGAIN && error != EINTR && error != EINPROGRESS)
        sock->error = error;
}

void hf_socket_open(struct hf_socket *sock, const struct addrinfo *address)
{
    const int on = 1;
    const int unsent = UNSENT_LIMIT;

    *sock = (struct hf_socket){
        .fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (sock->fd < 0) {
        note_error(sock, errno);
        return;
    }
    setsockopt(sock->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(sock->fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent, sizeof unsent);
    if (connect(sock->fd, address->ai_addr, address->ai_addrlen) != 0)
        note_error(sock, errno);
}

bool hf_socket_is_connected(struct hf_socket *sock)
{
    struct pollfd ready = {.fd = sock->fd, .events = POLLOUT};
    int error = 0;
    socklen_t size = sizeof error;

    if (sock->error != 0 || poll(&ready, 1, 0) <= 0)
        return false;
    if (getsockopt(sock->fd, SOL_SOCKET, SO_ERROR, &error, &size) != 0)
        error = errno;
    note_error(sock, error);
    return sock->error == 0;
}

size_t hf_socket_read(struct hf_socket *sock, void *data, size_t size)
{
    const ssize_t got = recv(sock->fd, data, size, 0);

    if (got > 0)
        return (size_t)got;
    note_error(sock, got == 0 ? EPIPE : errno);
    sock->ended = sock->error != 0;
    return 0;
}

size_t hf_socket_write(struct hf_socket *sock, const void *data, size_t size)
{
    const ssize_t put = send(sock->fd, data, size, MSG_NOSIGNAL);

    if (put < 0) {
        note_error(sock, errno);
        return 0;
    }
    sock->sent += (size_t)put;
    return (size_t)put;
}

size_t hf_socket_behind(const struct hf_socket *sock)
{
    int behind = 0;

    /* SIOCOUTQ, by the name that needs no kernel headers. */
    return ioctl(sock->fd, TIOCOUTQ, &behind) == 0 ? (size_t)behind : 0;
}

void hf_socket_close(struct hf_socket *sock, bool gentle)
{
    const struct linger reset = {.l_onoff = 1};

    if (sock->fd >= 0) {
        if (!gentle && hf_socket_behind(sock) > 0)
            setsockopt(sock->fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
        close(sock->fd);
    }
    *sock = (struct hf_socket){.fd = -1};
}
