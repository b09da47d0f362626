#include "support/relay.h"

#include <errno.h>
#include <math.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "holdfast/clock.h"
#include "holdfast/random.h"
#include "support/port.h"
#include "support/setup.h"
#include "support/wait.h"
#include "support/worker.h"

#define MAX_LINKS 64
#define DEFAULT_BUFFER 16384
#define SEGMENT_SIZE 1460
#define READ_SIZE 65536
#define MAX_HELD ((size_t)4 << 20)

enum {
    UP,
    DOWN
};

/* Bytes on their way. An empty chunk is the end of the stream. */
struct chunk {
    struct chunk *prev;
    struct chunk *next;
    int64_t due_ms;
    size_t size;
    size_t written;
    uint8_t data[];
};

struct direction {
    int source;
    struct chunk *chunks;
    size_t held;
    double line_free_ms; /* When the line will have carried all that it was given. */
    bool ended;
};

struct link {
    struct link *next;
    struct direction directions[2];
    struct hf_relay_shape shape;
    bool silent;
    int64_t dies_ms;
    int64_t bytes_left;
};

struct hf_relay {
    struct hf_worker worker;
    uint16_t port;
    uint16_t target_port;
    int listener;
    enum hf_relay_mode mode;
    atomic_bool mode_pending;
    struct hf_relay_shape shape;
    struct hf_relay_tally tally;
    struct link *links;
    size_t link_count;
};

static void close_link(struct hf_relay *relay, struct link *link)
{
    for (int way = UP; way <= DOWN; way++) {
        struct chunk *chunk;
        struct chunk *next;

        DL_FOREACH_SAFE (link->directions[way].chunks, chunk, next)
            free(chunk);
        if (link->directions[way].source >= 0)
            close(link->directions[way].source);
    }
    LL_DELETE(relay->links, link);
    relay->link_count--;
    free(link);
}

/* A thin link does not take megabytes off its sender. Connections inherit both sizes: set any
 * later, or with the 64 KiB segments of loopback, the small buffer stalls TCP for 200 ms at a time.
 */
static void narrow_listener(const struct hf_relay *relay)
{
    if (relay->listener < 0 || relay->shape.bits_per_s == 0)
        return;
    setsockopt(relay->listener, SOL_SOCKET, SO_RCVBUF, &(int){DEFAULT_BUFFER}, sizeof(int));
    setsockopt(relay->listener, IPPROTO_TCP, TCP_MAXSEG, &(int){SEGMENT_SIZE}, sizeof(int));
}

static void accept_link(struct hf_relay *relay)
{
    struct hf_relay_shape *shape = &relay->shape;
    const int fd = hf_port_accept(relay->listener);

    if (fd < 0)
        return;
    if (relay->link_count == MAX_LINKS)
        close_link(relay, relay->links);

    struct link *link = hf_must_alloc(sizeof *link);
    link->shape = *shape;
    link->silent = relay->mode == HF_RELAY_SILENT;
    link->dies_ms = HF_NEVER;
    link->bytes_left = INT64_MAX;
    if (shape->max_life_ms > 0)
        link->dies_ms =
            hf_clock_ms() + hf_random_between(&shape->seed, shape->min_life_ms, shape->max_life_ms);
    if (shape->max_life_bytes > 0)
        link->bytes_left =
            hf_random_between(&shape->seed, shape->min_life_bytes, shape->max_life_bytes);
    link->directions[UP].source = fd;
    link->directions[DOWN].source = link->silent ? -1 : hf_port_connect(relay->target_port);
    LL_APPEND(relay->links, link);
    relay->link_count++;
    relay->tally.connections++;
    if (!link->silent && link->directions[DOWN].source < 0)
        close_link(relay, link);
}

static double line_time_ms(const struct hf_relay_shape *shape, size_t size)
{
    return shape->bits_per_s == 0 ? 0 : (double)size * 8000 / (double)shape->bits_per_s;
}

/* When the buffer in front of the line has room. */
static int64_t readable_at_ms(const struct link *link, int way)
{
    const struct direction *direction = &link->directions[way];

    if (direction->ended || direction->held >= MAX_HELD)
        return HF_NEVER;
    return (int64_t)(direction->line_free_ms -
                     line_time_ms(&link->shape, link->shape.buffer_bytes));
}

static void take(struct link *link, int way, int64_t now_ms)
{
    struct direction *direction = &link->directions[way];
    const size_t size = link->shape.bits_per_s > 0 ? SEGMENT_SIZE : READ_SIZE;

    while (readable_at_ms(link, way) <= now_ms) {
        struct chunk *chunk = malloc(sizeof *chunk + size);
        if (chunk == NULL)
            hf_die("out of memory");

        const ssize_t got = recv(direction->source, chunk->data, size, MSG_DONTWAIT);
        if (got < 0 && errno == EAGAIN) {
            free(chunk);
            return;
        }
        *chunk = (struct chunk){.size = got > 0 ? (size_t)got : 0};
        direction->ended = got <= 0;
        direction->held += chunk->size;
        direction->line_free_ms =
            fmax(direction->line_free_ms, (double)now_ms) + line_time_ms(&link->shape, chunk->size);
        chunk->due_ms = (int64_t)direction->line_free_ms + link->shape.round_trip_ms / 2;
        DL_APPEND(direction->chunks, chunk);
    }
}

/* False when the link is over. */
static bool give(struct hf_relay *relay, struct link *link, int way, int64_t now_ms)
{
    struct direction *direction = &link->directions[way];
    struct chunk *chunk;
    struct chunk *next;

    DL_FOREACH_SAFE (direction->chunks, chunk, next) {
        int64_t size = (int64_t)(chunk->size - chunk->written);

        if (chunk->due_ms > now_ms)
            break;
        if (way == UP)
            size = HF_MIN(size, link->bytes_left);
        if (size == 0)
            return false;

        const ssize_t put = send(link->directions[!way].source, chunk->data + chunk->written,
                                 (size_t)size, MSG_DONTWAIT | MSG_NOSIGNAL);
        /* After a failure, the other direction still brings what the peer said last. */
        if (put < 0 && errno == EAGAIN)
            break;
        if (put > 0 && way == UP) {
            link->bytes_left -= put;
            relay->tally.bytes_up += (uint64_t)put;
        } else if (put > 0) {
            relay->tally.bytes_down += (uint64_t)put;
        }
        chunk->written = put < 0 ? chunk->size : chunk->written + (size_t)put;
        if (chunk->written < chunk->size)
            break;
        direction->held -= chunk->size;
        DL_DELETE(direction->chunks, chunk);
        free(chunk);
    }
    return true;
}

/* Fills in the link's two entries, and returns when it is due regardless. */
static int64_t watch(const struct link *link, struct pollfd fds[2], int64_t now_ms)
{
    int64_t due_ms = link->dies_ms;

    fds[UP] = fds[DOWN] = (struct pollfd){0};
    for (int way = UP; way <= DOWN; way++) {
        const struct chunk *first = link->directions[way].chunks;
        const int64_t readable_ms = readable_at_ms(link, way);

        if (readable_ms <= now_ms)
            fds[way].events |= POLLIN;
        else
            due_ms = HF_MIN(due_ms, readable_ms);
        if (first != NULL && first->due_ms <= now_ms)
            fds[!way].events |= POLLOUT;
        else if (first != NULL)
            due_ms = HF_MIN(due_ms, first->due_ms);
    }
    for (int way = UP; way <= DOWN; way++)
        fds[way].fd = fds[way].events != 0 ? link->directions[way].source : -1;
    return due_ms;
}

static void apply_mode(struct hf_relay *relay)
{
    struct link *link;
    struct link *next;

    LL_FOREACH_SAFE (relay->links, link, next) {
        link->silent |= relay->mode == HF_RELAY_SILENT;
        if (relay->mode == HF_RELAY_CUT)
            close_link(relay, link);
    }
    if (relay->mode == HF_RELAY_CUT && relay->listener >= 0) {
        /* Takes effect even while a child that has yet to exec holds a copy. */
        shutdown(relay->listener, SHUT_RDWR);
        close(relay->listener);
        relay->listener = -1;
    } else if (relay->mode != HF_RELAY_CUT && relay->listener < 0) {
        relay->listener = hf_port_listen(relay->port);
        narrow_listener(relay);
    }
    relay->mode_pending = false;
}

static void turn(struct hf_relay *relay)
{
    struct pollfd fds[2 + 2 * MAX_LINKS] = {[1] = {.fd = relay->listener, .events = POLLIN}};
    size_t count = 2;
    int64_t due_ms = HF_NEVER;
    const int64_t now_ms = hf_clock_ms();
    struct link *link;
    struct link *next;

    LL_FOREACH_SAFE (relay->links, link, next) {
        if (link->silent)
            continue;
        take(link, UP, now_ms);
        take(link, DOWN, now_ms);
        if (now_ms >= link->dies_ms || !give(relay, link, DOWN, now_ms) ||
            !give(relay, link, UP, now_ms)) {
            close_link(relay, link);
            continue;
        }

        const int64_t link_due_ms = watch(link, &fds[count], now_ms);
        due_ms = HF_MIN(due_ms, link_due_ms);
        count += 2;
    }
    hf_worker_poll(&relay->worker, fds, count, hf_poll_timeout(due_ms, hf_clock_ms()));
    if (fds[1].revents != 0)
        accept_link(relay);
}

static void *run(void *argument)
{
    struct hf_relay *relay = argument;

    hf_worker_lock(&relay->worker);
    while (!relay->worker.stopping) {
        if (relay->mode_pending)
            apply_mode(relay);
        turn(relay);
    }
    relay->mode = HF_RELAY_CUT;
    apply_mode(relay);
    hf_worker_unlock(&relay->worker);
    return NULL;
}

struct hf_relay *hf_relay_new(uint16_t target_port)
{
    struct hf_relay *relay = hf_must_alloc(sizeof *relay);

    relay->port = hf_port_reserve();
    relay->target_port = target_port;
    relay->listener = hf_port_listen(relay->port);
    hf_worker_start(&relay->worker, "relay", run, relay);
    return relay;
}

void hf_relay_free(struct hf_relay *relay)
{
    hf_worker_stop(&relay->worker);
    free(relay);
}

uint16_t hf_relay_port(const struct hf_relay *relay)
{
    return relay->port;
}

void hf_relay_set(struct hf_relay *relay, enum hf_relay_mode mode)
{
    hf_worker_lock(&relay->worker);
    relay->mode = mode;
    relay->mode_pending = true;
    hf_worker_wake(&relay->worker);
    HF_WAIT_UNTIL(applied, HF_PATIENCE_MS, !relay->mode_pending);
    if (!applied)
        hf_die("the relay is stuck");
}

void hf_relay_shape(struct hf_relay *relay, struct hf_relay_shape shape)
{
    if (shape.buffer_bytes == 0)
        shape.buffer_bytes = DEFAULT_BUFFER;
    hf_worker_lock(&relay->worker);
    relay->shape = shape;
    narrow_listener(relay);
    hf_worker_unlock(&relay->worker);
}

struct hf_relay_tally hf_relay_tally(struct hf_relay *relay)
{
    hf_worker_lock(&relay->worker);
    const struct hf_relay_tally tally = relay->tally;
    hf_worker_unlock(&relay->worker);
    return tally;
}
