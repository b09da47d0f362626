#include "desk.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define MOST_REQUEST ((size_t)65536)
#define IDLE_MS 60000

static void drop(struct hf_desk_client *client)
{
    if (client->open)
        close(client->fd);
    hf_socket_input_free(&client->request);
    hf_buffer_free(&client->reply);
    *client = (struct hf_desk_client){0};
}

/* With every place taken, the client that has been silent longest makes way. */
static void admit(struct hf_desk *desk, int64_t now_ms)
{
    const int fd = accept4(desk->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    struct hf_desk_client *place = &desk->clients[0];

    if (fd < 0) {
        /* Out of descriptors, the listener would stay ready and spin the thread. */
        if (errno != EAGAIN && errno != ECONNABORTED) {
            close(desk->listener);
            desk->listener = -1;
        }
        return;
    }
    for (size_t i = 1; i < HF_DESK_CLIENTS; i++) {
        if (desk->clients[i].active_ms < place->active_ms)
            place = &desk->clients[i];
    }
    drop(place);
    *place = (struct hf_desk_client){.open = true, .fd = fd, .active_ms = now_ms};
}

/* Both return false when the client is finished with. */
static bool reply(struct hf_desk_client *client)
{
    const ssize_t size = send(client->fd, client->reply.data + client->sent,
                              client->reply.size - client->sent, MSG_NOSIGNAL);

    if (size < 0)
        return errno == EAGAIN;
    client->sent += (size_t)size;
    return client->sent < client->reply.size;
}

/* The reply starts in the same step, so that only a crash can part a deed from the news of it. */
static bool receive(const struct hf_desk *desk, struct hf_desk_client *client)
{
    struct hf_error err;
    json_t *result = NULL;
    json_t *answer;
    enum hf_status status =
        hf_socket_receive(client->fd, &client->request, MOST_REQUEST, NULL, &err);

    if (status == HF_EBUSY || status == HF_EIO)
        return status == HF_EBUSY || errno == EAGAIN;
    if (status == HF_OK)
        status = desk->handle(desk->context, client->request.value, &result, &err);
    hf_socket_input_free(&client->request);

    if (status == HF_OK) {
        answer = json_pack("{so}", "result", result);
    } else {
        const char *passing = status == HF_EFULL ? "full" : status == HF_EBUSY ? "busy" : NULL;
        hf_make_printable(err.text);
        answer = json_pack("{ss ss*}", "error", err.text, "status", passing);
    }
    hf_socket_put(&client->reply, answer, json_object_get(answer, "result"));
    json_decref(answer);
    client->replying = true;
    return !client->reply.failed && reply(client);
}

void hf_desk_prepare(const struct hf_desk *desk, struct pollfd fds[HF_DESK_FDS])
{
    for (size_t i = 0; i < HF_DESK_CLIENTS; i++) {
        const struct hf_desk_client *client = &desk->clients[i];
        fds[i] = (struct pollfd){.fd = client->open ? client->fd : -1,
                                 .events = client->replying ? POLLOUT : POLLIN};
    }
    fds[HF_DESK_CLIENTS] = (struct pollfd){.fd = desk->listener, .events = POLLIN};
}

void hf_desk_step(struct hf_desk *desk, const struct pollfd fds[HF_DESK_FDS], int64_t now_ms)
{
    for (size_t i = 0; i < HF_DESK_CLIENTS; i++) {
        struct hf_desk_client *client = &desk->clients[i];
        bool keep = now_ms - client->active_ms < IDLE_MS;

        if (fds[i].revents != 0) {
            client->active_ms = now_ms;
            keep = client->replying ? reply(client) : receive(desk, client);
        }
        if (client->open && !keep)
            drop(client);
    }
    if (fds[HF_DESK_CLIENTS].revents != 0)
        admit(desk, now_ms);
}

void hf_desk_close(struct hf_desk *desk)
{
    for (size_t i = 0; i < HF_DESK_CLIENTS; i++)
        drop(&desk->clients[i]);
    if (desk->listener >= 0)
        close(desk->listener);
    desk->listener = -1;
}
