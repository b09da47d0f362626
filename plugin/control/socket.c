#include "socket.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "holdfast/batch.h"
#include "holdfast/json.h"

#define NAME "control.sock"
#define BACKLOG 128
#define RECEIVE_SIZE ((size_t)256 << 10)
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

static void write_path(const char *dir, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/" NAME, dir);
}

bool hf_socket_is_there(const char *dir)
{
    char path[PATH_MAX];
    struct stat about;

    write_path(dir, path);
    return stat(path, &about) == 0 && S_ISSOCK(about.st_mode);
}

void hf_socket_remove(const char *dir)
{
    char path[PATH_MAX];

    write_path(dir, path);
    unlink(path);
}

void hf_socket_put(struct hf_buffer *buffer, const json_t *value, json_t *carrier)
{
    const struct hf_bytes batch = hf_batch_of(carrier);
    json_t *data = json_incref(json_object_get(carrier, "data"));

    if (data != NULL &&
        json_object_set_new(carrier, "data", json_integer((json_int_t)batch.size)) != 0)
        buffer->failed = true;
    hf_json_dump(buffer, value);
    hf_buffer_put(buffer, "\n", 1);
    hf_buffer_put_bytes(buffer, batch);
    json_decref(data);
}

static enum hf_status take_batch(struct hf_socket_input *input, json_t *carrier,
                                 struct hf_error *err)
{
    const json_t *data = json_object_get(carrier, "data");
    const uint64_t size = (uint64_t)json_integer_value(data);

    if (data == NULL)
        return HF_OK;
    if (!json_is_integer(data) || size > HF_BATCH_MAX)
        return hf_fail(err, HF_EFORMAT, "\"data\" is not a size up to %zu", HF_BATCH_MAX);
    if (input->bytes.size - input->line_size < size)
        return HF_EBUSY;
    if (!hf_batch_attach(carrier,
                         (struct hf_bytes){input->bytes.data + input->line_size, (size_t)size}))
        return hf_fail_memory(err);
    hf_buffer_free(&input->bytes);
    return HF_OK;
}

enum hf_status hf_socket_receive(int fd, struct hf_socket_input *input, size_t longest_line,
                                 const char *carrier, struct hf_error *err)
{
    struct hf_buffer *bytes = &input->bytes;
    const size_t room =
        input->value != NULL ? RECEIVE_SIZE : HF_MIN(RECEIVE_SIZE, longest_line - bytes->size);
    uint8_t *place = hf_buffer_reserve(bytes, room);

    if (place == NULL)
        return hf_fail_memory(err);
    errno = 0;
    const ssize_t size = recv(fd, place, room, 0);
    if (size <= 0)
        return errno == EINTR ? HF_EBUSY : HF_EIO;
    bytes->size += (size_t)size;

    if (input->value == NULL) {
        const uint8_t *end = memchr(place, '\n', (size_t)size);
        if (end == NULL && bytes->size < longest_line)
            return HF_EBUSY;
        if (end == NULL)
            return hf_fail(err, HF_EFORMAT, "the line is longer than %zu bytes", longest_line);
        input->line_size = (size_t)(end + 1 - bytes->data);
        input->value = json_loadb((const char *)bytes->data, input->line_size, 0, NULL);
        if (input->value == NULL)
            return hf_fail(err, HF_EFORMAT, "the line is not JSON");
    }
    return take_batch(input,
                      carrier != NULL ? json_object_get(input->value, carrier) : input->value, err);
}

void hf_socket_input_free(struct hf_socket_input *input)
{
    hf_buffer_free(&input->bytes);
    json_decref(input->value);
    *input = (struct hf_socket_input){0};
}
