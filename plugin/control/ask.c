/* The command's end of the control socket. Besides the errors in control.h there are HF_EFULL, and
 * HF_EBUSY, which says that the same request may safely be sent again. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "holdfast/control.h"
#include "socket.h"

#define LONGEST_REPLY ((size_t)64 << 20)

static enum hf_status send_request(int fd, const json_t *request, struct hf_error *err)
{
    json_t *copy = json_deep_copy(request);
    struct hf_buffer bytes = {0};
    enum hf_status status = HF_OK;

    hf_socket_put(&bytes, copy, copy);
    json_decref(copy);
    if (bytes.failed)
        status = hf_fail_memory(err);
    for (size_t sent = 0; status == HF_OK && sent < bytes.size;) {
        const ssize_t size = send(fd, bytes.data + sent, bytes.size - sent, MSG_NOSIGNAL);
        if (size >= 0)
            sent += (size_t)size;
        else if (errno != EINTR)
            status = hf_fail(err, HF_EBUSY, "the broker did not take the request");
    }
    hf_buffer_free(&bytes);
    return status;
}

static enum hf_status read_reply(const json_t *reply, json_t **result, struct hf_error *err)
{
    const char *cause = json_string_value(json_object_get(reply, "error"));
    const char *passing = json_string_value(json_object_get(reply, "status"));

    *result = json_incref(json_object_get(reply, "result"));
    if (*result != NULL)
        return HF_OK;
    hf_error_set(err, "%s", cause != NULL ? cause : "the broker's answer has no result");
    if (passing == NULL)
        return HF_EINVAL;
    return strcmp(passing, "full") == 0 ? HF_EFULL : HF_EBUSY;
}

static enum hf_status await_reply(int fd, bool repeatable, json_t **result, struct hf_error *err)
{
    struct hf_socket_input reply = {0};
    enum hf_status status;

    do
        status = hf_socket_receive(fd, &reply, LONGEST_REPLY, "result", err);
    while (status == HF_EBUSY);

    if (status == HF_OK) {
        status = read_reply(reply.value, result, err);
    } else if (status == HF_EIO) {
        /* A reset says that the request was not read to its end. */
        if (errno == ECONNRESET || (errno == 0 && repeatable))
            status = HF_EBUSY;
        hf_error_set(err, "the broker did not answer");
    }
    hf_socket_input_free(&reply);
    return status;
}

enum hf_status hf_control_ask(const char *dir, const json_t *request, json_t **result,
                              struct hf_error *err)
{
    const int fd = hf_socket_connect(dir);

    if (fd < 0 && (errno == ENOENT || errno == ECONNREFUSED))
        return hf_fail(err, HF_ENOTFOUND, "no broker is running the journal in %s", dir);
    if (fd < 0 && errno == EINTR)
        return hf_fail(err, HF_EBUSY, "the broker did not take the request");
    if (fd < 0)
        return hf_fail(err, HF_EIO, "cannot reach the journal in %s: %s%s", dir, strerror(errno),
                       errno == EACCES ? "; run as root or as the broker's user" : "");

    enum hf_status status = send_request(fd, request, err);
    if (status == HF_OK)
        status = await_reply(fd, json_object_get(request, "data") == NULL, result, err);
    close(fd);
    return status;
}
