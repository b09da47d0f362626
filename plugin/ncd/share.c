#include "share.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_SIZE ((size_t)1024)
/* Over half a minute of a busy serial line. */
#define SEND_BUFFER (512 << 10)

_Static_assert(READ_SIZE <= HF_NCD_DEVICE_BACKLOG / 2 / HF_NCD_SHARE_CLIENTS,
               "one turn's reads must fit behind a half-full backlog");

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

enum hf_status hf_ncd_share_init(struct hf_ncd_share *share, const struct hf_ncd_endpoint *endpoint,
                                 struct hf_error *err)
{
    struct addrinfo *address = NULL;
    enum hf_status status = HF_OK;

    *share = (struct hf_ncd_share){.listener = -1};
    for (size_t i = 0; i < HF_NCD_SHARE_CLIENTS; i++)
        share->clients[i] = -1;
    if (endpoint->port[0] == '\0')
        return HF_OK;

    const int code = getaddrinfo(endpoint->host, endpoint->port,
                                 &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &address);
    if (code != 0)
        return hf_fail(err, HF_EIO, "--share: cannot find %s: %s", endpoint->host,
                       gai_strerror(code));
    share->listener = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (share->listener >= 0)
        set_option(share->listener, SOL_SOCKET, SO_REUSEADDR, 1);
    if (share->listener < 0 || bind(share->listener, address->ai_addr, address->ai_addrlen) != 0 ||
        listen(share->listener, HF_NCD_SHARE_CLIENTS) != 0)
        status = hf_fail(err, HF_EIO, "--share: cannot listen on %s port %s: %s", endpoint->host,
                         endpoint->port, strerror(errno));
    freeaddrinfo(address);
    return status;
}

static void hang_up(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void hf_ncd_share_fini(struct hf_ncd_share *share)
{
    hang_up(&share->listener);
    for (size_t i = 0; i < HF_NCD_SHARE_CLIENTS; i++)
        hang_up(&share->clients[i]);
}

void hf_ncd_share_prepare(const struct hf_ncd_share *share, const struct hf_ncd_device *device,
                          struct pollfd watches[HF_NCD_SHARE_WATCHES])
{
    /* Clients that write faster than the modem's line wait, and lose nothing. */
    const bool room = device->outgoing.size < HF_NCD_DEVICE_BACKLOG / 4;

    watches[0] = (struct pollfd){.fd = share->listener, .events = POLLIN};
    for (size_t i = 0; i < HF_NCD_SHARE_CLIENTS; i++)
        watches[1 + i] = (struct pollfd){.fd = room ? share->clients[i] : -1, .events = POLLIN};
}

static void admit(struct hf_ncd_share *share)
{
    const int fd = accept4(share->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd < 0)
        return;
    for (size_t i = 0; i < HF_NCD_SHARE_CLIENTS; i++) {
        if (share->clients[i] < 0) {
            set_option(fd, SOL_SOCKET, SO_SNDBUF, SEND_BUFFER);
            set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
            share->clients[i] = fd;
            hf_log_rationed(&hf_log_stderr, &share->arrivals, hf_clock_ms(), HF_LOG_NOTICE,
                            "a client now shares the modem");
            return;
        }
    }
    close(fd);
    hf_ncd_warn_rationed(&share->complaints, "turned a client away: %d share the modem already",
                         HF_NCD_SHARE_CLIENTS);
}

void hf_ncd_share_serve(struct hf_ncd_share *share, struct hf_ncd_device *device,
                        const struct pollfd watches[HF_NCD_SHARE_WATCHES])
{
    uint8_t bytes[READ_SIZE];

    for (size_t i = 0; i < HF_NCD_SHARE_CLIENTS; i++) {
        if (watches[1 + i].revents == 0 || share->clients[i] < 0)
            continue;
        const ssize_t got = read(share->clients[i], bytes, sizeof bytes);
        if (got > 0)
            hf_ncd_device_write(device, (struct hf_bytes){bytes, (size_t)got});
        else if (got == 0 || errno != EAGAIN)
            hang_up(&share->clients[i]);
    }
    if (watches[0].revents != 0)
        admit(share);
}

void hf_ncd_share_send(struct hf_ncd_share *share, struct hf_bytes bytes)
{
    for (size_t i = 0; i < HF_NCD_SHARE_CLIENTS; i++) {
        if (share->clients[i] < 0)
            continue;
        const ssize_t sent = write(share->clients[i], bytes.data, bytes.size);
        if (sent == (ssize_t)bytes.size)
            continue;
        if (sent >= 0 || errno == EAGAIN)
            hf_ncd_warn_rationed(&share->complaints,
                                 "closed a client that shares the modem: it does not keep up");
        hang_up(&share->clients[i]);
    }
}
