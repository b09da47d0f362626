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
/* One write takes at most this much of a capped rate, which is 2% of any ten seconds. */
#define SLICE_MS 200

static void note_error(struct hf_socket *sock, int error)
{
    if (sock->error == 0 && error != EAGAIN && error != EINTR && error != EINPROGRESS)
        sock->error = error;
}

static void blame(struct hf_socket *sock, const char *directive, int error)
{
    if (sock->error == 0)
        sock->culprit = directive;
    note_error(sock, error);
}

static void tune(struct hf_socket *sock, const struct hf_tcp_config *tcp)
{
    const struct {
        int level;
        int name;
        uint32_t value;
        const char *directive;
    } settings[] = {
        {SOL_SOCKET, SO_KEEPALIVE, tcp->keepalive_idle_s != 0, "bridge_tcp_keepalive"},
        {IPPROTO_TCP, TCP_KEEPIDLE, tcp->keepalive_idle_s, "bridge_tcp_keepalive"},
        {IPPROTO_TCP, TCP_KEEPINTVL, tcp->keepalive_interval_s, "bridge_tcp_keepalive"},
        {IPPROTO_TCP, TCP_KEEPCNT, tcp->keepalive_count, "bridge_tcp_keepalive"},
        {IPPROTO_TCP, TCP_USER_TIMEOUT, tcp->user_timeout_ms, "bridge_tcp_user_timeout"},
    };

    for (size_t i = 0; i < HF_COUNT(settings); i++) {
        if (settings[i].value != 0 && setsockopt(sock->fd, settings[i].level, settings[i].name,
                                                 &settings[i].value, sizeof settings[i].value) != 0)
            blame(sock, settings[i].directive, errno);
    }
}

static void bind_to(struct hf_socket *sock, const struct addrinfo *source, int family)
{
    while (source != NULL && source->ai_family != family)
        source = source->ai_next;
    if (source == NULL)
        blame(sock, "bridge_bind_address", EAFNOSUPPORT);
    else if (bind(sock->fd, source->ai_addr, source->ai_addrlen) != 0)
        blame(sock, "bridge_bind_address", errno);
}

void hf_socket_open(struct hf_socket *sock, const struct addrinfo *address,
                    const struct addrinfo *sources, const struct hf_tcp_config *tcp,
                    struct hf_socket_meter *meter)
{
    const int on = 1;
    const int unsent = UNSENT_LIMIT;

    *sock = (struct hf_socket){
        .meter = meter,
        .fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (sock->fd < 0) {
        note_error(sock, errno);
        return;
    }
    setsockopt(sock->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(sock->fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent, sizeof unsent);
    tune(sock, tcp);
    if (sources != NULL)
        bind_to(sock, sources, address->ai_family);
    if (sock->error == 0 && connect(sock->fd, address->ai_addr, address->ai_addrlen) != 0)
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

size_t hf_socket_meter_share(const struct hf_socket_meter *meter, size_t size, unsigned within_ms)
{
    const uint64_t share = meter->bucket.rate / 8 * within_ms / 1000 + 1;

    return meter->bucket.rate != 0 && share < size ? (size_t)share : size;
}

size_t hf_socket_write(struct hf_socket *sock, const void *data, size_t size)
{
    struct hf_socket_meter *meter = sock->meter;

    if (hf_socket_meter_is_spent(meter)) {
        meter->held_ms = meter->now_ms;
        return 0;
    }
    const ssize_t put =
        send(sock->fd, data, hf_socket_meter_share(meter, size, SLICE_MS), MSG_NOSIGNAL);
    if (put < 0) {
        note_error(sock, errno);
        return 0;
    }
    sock->sent += (size_t)put;
    meter->sent += (size_t)put;
    hf_bucket_spend(&meter->bucket, (uint64_t)put * 8, meter->now_ms);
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
