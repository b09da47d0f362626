/* The command's end of the control socket. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "holdfast/control.h"
#include "socket.h"

static size_t receive(void *place, size_t room, void *fd)
{
    return (size_t)recv(*(const int *)fd, place, room, 0);
}

static enum hf_status exchange(int fd, const json_t *request, json_t **result, struct hf_error *err)
{
    struct hf_buffer line = {0};
    enum hf_status status = HF_OK;
    json_t *reply = NULL;

    hf_socket_put_line(&line, request);
    if (line.failed)
        status = hf_fail_memory(err);
    else if (send(fd, line.data, line.size, MSG_NOSIGNAL) != (ssize_t)line.size ||
             (reply = json_load_callback(receive, &fd, 0, NULL)) == NULL)
        status = hf_fail(err, HF_EIO, "the broker did not answer");
    else if ((*result = json_incref(json_object_get(reply, "result"))) == NULL)
        status = hf_fail(err, HF_EINVAL, "%s", json_string_value(json_object_get(reply, "error")));
    json_decref(reply);
    hf_buffer_free(&line);
    return status;
}

enum hf_status hf_control_ask(const char *dir, const json_t *request, json_t **result,
                              struct hf_error *err)
{
    const int fd = hf_socket_connect(dir);

    if (fd < 0 && (errno == ENOENT || errno == ECONNREFUSED))
        return hf_fail(err, HF_ENOTFOUND, "no broker is running the journal in %s", dir);
    if (fd < 0)
        return hf_fail(err, HF_EIO, "cannot reach the journal in %s: %s%s", dir, strerror(errno),
                       errno == EACCES ? "; run as root or as the broker's user" : "");

    const enum hf_status status = exchange(fd, request, result, err);
    close(fd);
    return status;
}
