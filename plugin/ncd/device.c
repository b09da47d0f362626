#include "device.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#define RETRY_MS 500
#define CONNECT_MS 10000

static bool is_tcp(const struct hf_ncd_device *device)
{
    return device->settings->tcp.port[0] != '\0';
}

static void close_line(struct hf_ncd_device *device)
{
    if (device->fd >= 0)
        close(device->fd);
    device->fd = -1;
    device->open = false;
    hf_buffer_clear(&device->outgoing);
}

static void forget_addresses(struct hf_ncd_device *device)
{
    if (device->addresses != NULL)
        freeaddrinfo(device->addresses);
    device->addresses = device->next_address = NULL;
}

static void fail(struct hf_ncd_device *device, const char *cause, int64_t now_ms)
{
    struct hf_error err;

    hf_error_set(&err, "%s %s: %s", device->open ? "lost" : "cannot open", device->settings->device,
                 cause);
    close_line(device);
    device->due_ms = now_ms;
    if (device->next_address != NULL)
        return;
    device->due_ms += RETRY_MS;
    hf_ncd_trouble_report(&device->trouble, &err);
}

static void succeed(struct hf_ncd_device *device)
{
    forget_addresses(device);
    device->open = true;
    if (hf_ncd_trouble_ends(&device->trouble) || !device->announced)
        hf_ncd_note("reading from %s", device->settings->device);
    device->announced = true;
}

/* Each returns NULL, or the cause of its failure. */

static const char *open_serial(struct hf_ncd_device *device)
{
    struct termios line;

    device->fd = open(device->settings->device, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (device->fd < 0)
        return strerror(errno);
    /* Two readers would each get a part of the bytes. Node-RED takes the same lock. */
    if (flock(device->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return "another program, such as Node-RED, is using it";
    if (tcgetattr(device->fd, &line) != 0)
        return errno == ENOTTY ? "it is not a serial port" : strerror(errno);
    cfmakeraw(&line);
    line.c_iflag &= ~(tcflag_t)(IXOFF | IXANY | INPCK);
    line.c_cflag = (line.c_cflag & ~(tcflag_t)(CSTOPB | CRTSCTS)) | CLOCAL | CREAD;
    if (cfsetspeed(&line, device->settings->speed) != 0 ||
        tcsetattr(device->fd, TCSANOW, &line) != 0)
        return strerror(errno);
    succeed(device);
    return NULL;
}

static const char *start_connecting(struct hf_ncd_device *device)
{
    /* A modem that loses power says nothing; these find it out within a minute. */
    static const int options[][3] = {{SOL_SOCKET, SO_KEEPALIVE, 1},
                                     {IPPROTO_TCP, TCP_KEEPIDLE, 30},
                                     {IPPROTO_TCP, TCP_KEEPINTVL, 10},
                                     {IPPROTO_TCP, TCP_USER_TIMEOUT, 60000},
                                     {IPPROTO_TCP, TCP_NODELAY, 1}};
    const struct hf_ncd_endpoint *tcp = &device->settings->tcp;

    if (device->next_address == NULL) {
        forget_addresses(device);
        const int code =
            getaddrinfo(tcp->host, tcp->port, &(struct addrinfo){.ai_socktype = SOCK_STREAM},
                        &device->addresses);
        if (code != 0)
            return gai_strerror(code);
        device->next_address = device->addresses;
    }
    const struct addrinfo *address = device->next_address;
    device->next_address = address->ai_next;
    device->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (device->fd < 0)
        return strerror(errno);
    for (size_t i = 0; i < HF_COUNT(options); i++)
        setsockopt(device->fd, options[i][0], options[i][1], &options[i][2], sizeof(int));
    if (connect(device->fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)
        return strerror(errno);
    return NULL;
}

static const char *finish_connecting(struct hf_ncd_device *device)
{
    int code = 0;

    if (getsockopt(device->fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code}) != 0)
        code = errno;
    if (code != 0)
        return strerror(code);
    succeed(device);
    return NULL;
}

void hf_ncd_device_init(struct hf_ncd_device *device, const struct hf_ncd_settings *settings)
{
    *device = (struct hf_ncd_device){.settings = settings, .fd = -1};
}

void hf_ncd_device_fini(struct hf_ncd_device *device)
{
    close_line(device);
    forget_addresses(device);
    hf_buffer_free(&device->outgoing);
}

int64_t hf_ncd_device_prepare(struct hf_ncd_device *device, struct pollfd *watch, int64_t now_ms)
{
    if (!device->open && device->due_ms <= now_ms) {
        const char *cause = device->fd >= 0  ? strerror(ETIMEDOUT)
                            : is_tcp(device) ? start_connecting(device)
                                             : open_serial(device);
        now_ms = hf_clock_ms(); /* A lookup may have taken long. */
        device->due_ms = now_ms + CONNECT_MS;
        if (cause != NULL)
            fail(device, cause, now_ms);
    }
    *watch = (struct pollfd){.fd = device->fd, .events = POLLIN};
    if (!device->open || device->outgoing.size > 0)
        watch->events |= POLLOUT;
    return device->open ? HF_NEVER : device->due_ms;
}

size_t hf_ncd_device_serve(struct hf_ncd_device *device, short events, uint8_t *bytes, size_t size,
                           int64_t now_ms)
{
    if (events == 0)
        return 0;
    if (!device->open) {
        const char *cause = finish_connecting(device);
        if (cause != NULL)
            fail(device, cause, now_ms);
        return 0;
    }
    /* What breaks a write also breaks reading, once all that came has been read. */
    if (events & POLLOUT) {
        const ssize_t sent = write(device->fd, device->outgoing.data, device->outgoing.size);
        if (sent >= 0 || errno != EAGAIN)
            hf_buffer_consume(&device->outgoing, sent >= 0 ? (size_t)sent : device->outgoing.size);
    }
    const ssize_t got = read(device->fd, bytes, size);
    if (got > 0)
        return (size_t)got;
    if (got == 0 || errno != EAGAIN || (events & POLLHUP))
        fail(device, got == 0 || errno == EAGAIN ? "it hung up" : strerror(errno), now_ms);
    return 0;
}

void hf_ncd_device_write(struct hf_ncd_device *device, struct hf_bytes bytes)
{
    if (device->open && device->outgoing.size + bytes.size <= HF_NCD_DEVICE_BACKLOG)
        hf_buffer_put_bytes(&device->outgoing, bytes);
}
