#include "socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define NAME "control.sock"
#define BACKLOG 16
#define ANSWER_S 60

static void close_quietly(int fd)
{
    const int cause = errno;

    if (fd >= 0)
        close(fd);
    errno = cause;
}

static bool bind_and_listen(int fd, const struct sockaddr_un *address)
{
    unlink(address->sun_path);
    return bind(fd, (const struct sockaddr *)address, sizeof *address) == 0 &&
           chmod(address->sun_path, 0600) == 0 && listen(fd, BACKLOG) == 0 &&
           fcntl(fd, F_SETFL, O_NONBLOCK) == 0;
}

static bool connect_patiently(int fd, const struct sockaddr_un *address)
{
    const struct timeval patience = {.tv_sec = ANSWER_S};

    return setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
           setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
           connect(fd, (const struct sockaddr *)address, sizeof *address) == 0;
}

static int open_socket(const char *dir, bool (*attach)(int, const struct sockaddr_un *))
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const size_t room = sizeof address.sun_path;
    int dir_fd = -1;

    /* An address holds about a hundred bytes; a longer path goes by way of a descriptor. */
    if ((size_t)snprintf(address.sun_path, room, "%s/" NAME, dir) >= room) {
        dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (dir_fd < 0)
            return -1;
        snprintf(address.sun_path, room, "/proc/self/fd/%d/" NAME, dir_fd);
    }
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && !attach(fd, &address)) {
        close_quietly(fd);
        fd = -1;
    }
    close_quietly(dir_fd);
    return fd;
}

int hf_socket_listen(const char *dir)
{
    return open_socket(dir, bind_and_listen);
}

int hf_socket_connect(const char *dir)
{
    return open_socket(dir, connect_patiently);
}

void hf_socket_remove(const char *dir)
{
    const int dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (dir_fd >= 0) {
        unlinkat(dir_fd, NAME, 0);
        close(dir_fd);
    }
}

static int put_piece(const char *piece, size_t size, void *buffer)
{
    hf_buffer_put(buffer, piece, size);
    return 0;
}

void hf_socket_put_line(struct hf_buffer *buffer, const json_t *value)
{
    if (value == NULL || json_dump_callback(value, put_piece, buffer, JSON_COMPACT) != 0)
        buffer->failed = true;
    hf_buffer_put(buffer, "\n", 1);
}
