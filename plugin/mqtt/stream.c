#include "stream.h"

#include <errno.h>
#include <string.h>

#include "holdfast/clock.h"

/* Together they bound an attempt. Twenty seconds hold five SYNs. */
#define MAX_TRIED ((size_t)8)
#define MAX_CONNECT_MS 20000

#define end(stream, ...) ((stream)->state = hf_fail(&(stream)->cause, HF_STREAM_ENDED, __VA_ARGS__))

enum hf_status hf_stream_init(struct hf_stream *stream, const struct hf_tls_config *tls,
                              int64_t patience_ms, struct hf_error *err)
{
    *stream = (struct hf_stream){.patience_ms = patience_ms, .sock = {.fd = -1}};
    return hf_tls_new(tls, &stream->tls, err);
}

static void drop_lookup(struct hf_stream *stream)
{
    hf_lookup_release(stream->lookup);
    stream->lookup = NULL;
    stream->found = NULL;
}

void hf_stream_fini(struct hf_stream *stream)
{
    hf_stream_close(stream, false);
    drop_lookup(stream);
    hf_tls_free(stream->tls);
}

void hf_stream_close(struct hf_stream *stream, bool gentle)
{
    if (stream->tls != NULL)
        hf_tls_end(stream->tls, gentle);
    hf_socket_close(&stream->sock, gentle);
    /* An unfinished lookup serves the next attempt, so a dead resolver costs only one thread. */
    if (stream->found != NULL)
        drop_lookup(stream);
    stream->state = HF_STREAM_CLOSED;
    stream->by_server = false;
    stream->confirmed = 0;
    stream->tried = 0;
}

void hf_stream_open(struct hf_stream *stream, const struct hf_address *address)
{
    hf_stream_close(stream, false);
    stream->address = address;
    stream->state = HF_STREAM_STARTING;
}

void hf_stream_pass_over(struct hf_stream *stream)
{
    if (stream->sock.fd >= 0)
        stream->turn++;
}

static void start(struct hf_stream *stream, int64_t now_ms)
{
    const struct addrinfo *list = NULL;

    if (stream->lookup != NULL &&
        (!hf_lookup_is_for(stream->lookup, stream->address) ||
         hf_lookup_result(stream->lookup, &list, &stream->cause) == HF_ENOTFOUND))
        drop_lookup(stream);
    const bool started = stream->lookup != NULL ||
                         hf_lookup_start(stream->address, &stream->lookup, &stream->cause) == HF_OK;
    stream->state = started ? HF_STREAM_RESOLVING : HF_STREAM_ENDED;
    stream->deadline_ms = now_ms + stream->patience_ms;
}

static size_t found_count(const struct hf_stream *stream)
{
    size_t count = 1;

    for (const struct addrinfo *next = stream->found->ai_next; next != NULL; next = next->ai_next)
        count++;
    return count;
}

static void dial(struct hf_stream *stream, int64_t now_ms)
{
    const struct addrinfo *address = stream->found;

    for (size_t i = stream->turn % found_count(stream); i > 0 && address->ai_next != NULL; i--)
        address = address->ai_next;
    hf_socket_open(&stream->sock, address);
    stream->state = HF_STREAM_CONNECTING;
    stream->deadline_ms = now_ms + HF_MIN(stream->patience_ms, MAX_CONNECT_MS);
}

static void step_resolving(struct hf_stream *stream, int64_t now_ms)
{
    const enum hf_status status = hf_lookup_result(stream->lookup, &stream->found, &stream->cause);

    if (status == HF_OK)
        dial(stream, now_ms);
    else if (status != HF_EBUSY)
        stream->state = HF_STREAM_ENDED;
    else if (now_ms >= stream->deadline_ms)
        end(stream, "cannot resolve %s: the name server does not answer", stream->address->host);
}

static void step_connecting(struct hf_stream *stream, int64_t now_ms)
{
    while (!hf_socket_is_connected(&stream->sock)) {
        const int error = stream->sock.error != 0 ? stream->sock.error : ETIMEDOUT;
        if (stream->sock.error == 0 && now_ms < stream->deadline_ms)
            return;
        /* That this machine lacks IPv6 says less than what became of another address. */
        if (stream->tried == 0 ||
            (error != ENETUNREACH && error != EADDRNOTAVAIL && error != EAFNOSUPPORT))
            hf_error_set(&stream->cause, "cannot connect to %s port %u: %s", stream->address->host,
                         (unsigned)stream->address->port, strerror(error));
        hf_socket_close(&stream->sock, false);
        stream->turn++;
        if (++stream->tried >= HF_MIN(found_count(stream), MAX_TRIED)) {
            stream->state = HF_STREAM_ENDED;
            return;
        }
        dial(stream, now_ms);
    }
    stream->state = stream->tls != NULL ? HF_STREAM_SECURING : HF_STREAM_OPEN;
    stream->deadline_ms = now_ms + stream->patience_ms;
    if (stream->tls != NULL)
        hf_tls_begin(stream->tls, &stream->sock, stream->address->host);
}

static const char *tls_fault(const struct hf_stream *stream)
{
    return stream->tls != NULL ? hf_tls_fault(stream->tls) : NULL;
}

static void end_if_broken(struct hf_stream *stream, bool socket_ended, const char *when)
{
    const int error = stream->sock.error;

    if (tls_fault(stream) != NULL) {
        end(stream, "%s", tls_fault(stream));
    } else if (socket_ended) {
        stream->by_server = error == EPIPE || error == ECONNRESET;
        if (stream->by_server)
            end(stream, "the server closed the connection%s", when);
        else
            end(stream, "the link failed: %s", strerror(error));
    }
}

static void step_securing(struct hf_stream *stream, int64_t now_ms)
{
    if (hf_tls_handshake(stream->tls)) {
        stream->state = HF_STREAM_OPEN;
        return;
    }
    if (now_ms >= stream->deadline_ms)
        end(stream, "TLS: the server did not finish the handshake in time");
    /* A handshake that cannot write does not go on to read. */
    end_if_broken(
        stream, stream->sock.ended || (stream->sock.error != 0 && hf_tls_wants_write(stream->tls)),
        " during the TLS handshake; check that this port speaks TLS");
}

void hf_stream_step(struct hf_stream *stream, int64_t now_ms)
{
    if (stream->state == HF_STREAM_STARTING)
        start(stream, now_ms);
    if (stream->state == HF_STREAM_RESOLVING)
        step_resolving(stream, now_ms);
    if (stream->state == HF_STREAM_CONNECTING)
        step_connecting(stream, now_ms);
    if (stream->state == HF_STREAM_SECURING)
        step_securing(stream, now_ms);
}

int64_t hf_stream_prepare(const struct hf_stream *stream, bool has_output, struct pollfd *fd)
{
    const bool tls_writes = stream->tls != NULL && hf_tls_wants_write(stream->tls);

    *fd = (struct pollfd){.fd = stream->sock.fd, .events = POLLIN};
    switch (stream->state) {
    case HF_STREAM_CLOSED:
        return HF_NEVER;
    case HF_STREAM_RESOLVING:
        fd->fd = hf_lookup_fd(stream->lookup);
        return stream->deadline_ms;
    case HF_STREAM_CONNECTING:
    case HF_STREAM_SECURING:
        if (stream->state == HF_STREAM_CONNECTING || tls_writes)
            fd->events = POLLOUT;
        return stream->deadline_ms;
    case HF_STREAM_OPEN:
        if (has_output || tls_writes)
            fd->events |= POLLOUT;
        return stream->sock.error != 0 || tls_fault(stream) != NULL ? 0 : HF_NEVER;
    default:
        return 0;
    }
}

size_t hf_stream_read(struct hf_stream *stream, void *data, size_t size)
{
    const size_t got = stream->tls != NULL ? hf_tls_read(stream->tls, data, size)
                                           : hf_socket_read(&stream->sock, data, size);

    if (got == 0)
        end_if_broken(stream, stream->sock.error != 0, "");
    return got;
}

size_t hf_stream_write(struct hf_stream *stream, struct hf_bytes bytes)
{
    if (bytes.size == 0 || stream->sock.error != 0)
        return 0;
    return stream->tls != NULL ? hf_tls_write(stream->tls, bytes.data, bytes.size)
                               : hf_socket_write(&stream->sock, bytes.data, bytes.size);
}

bool hf_stream_is_sending(const struct hf_stream *stream)
{
    return stream->confirmed < stream->sock.sent;
}

bool hf_stream_progress(struct hf_stream *stream, size_t *behind)
{
    if (!hf_stream_is_sending(stream))
        return false;
    /* Under TLS this counts the records' overhead too, which errs on the safe side. */
    *behind = hf_socket_behind(&stream->sock);
    if (stream->confirmed + *behind >= stream->sock.sent)
        return false;
    stream->confirmed = stream->sock.sent - *behind;
    return true;
}
