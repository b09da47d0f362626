#include "desk.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "socket.h"

#define MOST_REQUEST ((size_t)65536)
#define IDLE_MS 60000

static void drop(struct hf_desk_client *client)
{
    if (client->open)
        close(client->fd);
    hf_buffer_free(&client->bytes);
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

static void answer(const struct hf_desk *desk, struct hf_desk_client *client)
{
    json_t *request = json_loadb((const char *)client->bytes.data, client->bytes.size, 0, NULL);
    json_t *result = NULL;
    struct hf_error err = {"the request is not JSON"};
    json_t *reply;

    if (request != NULL && desk->handle(desk->context, request, &result, &err) == HF_OK) {
        reply = json_pack("{so}", "result", result);
    } else {
        hf_make_printable(err.text);
        reply = json_pack("{ss}", "error", err.text);
    }
    hf_buffer_clear(&client->bytes);
    hf_socket_put_line(&client->bytes, reply);
    client->replying = true;
    json_decref(reply);
    json_decref(request);
}

/* Both return false when the client is finished with. */
static bool receive(const struct hf_desk *desk, struct hf_desk_client *client)
{
    const size_t room = MOST_REQUEST - client->bytes.size;
    uint8_t *place = hf_buffer_reserve(&client->bytes, room);

    if (place == NULL || room == 0)
        return false;
    const ssize_t size = recv(client->fd, place, room, 0);
    if (size <= 0)
        return size < 0 && errno == EAGAIN;
    client->bytes.size += (size_t)size;
    if (memchr(place, '\n', (size_t)size) != NULL)
        answer(desk, client);
    return !client->bytes.failed;
}

static bool reply(struct hf_desk_client *client)
{
    const ssize_t size = send(client->fd, client->bytes.data + client->sent,
                              client->bytes.size - client->sent, MSG_NOSIGNAL);

    if (size < 0)
        return errno == EAGAIN;
    client->sent += (size_t)size;
    return client->sent < client->bytes.size;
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
