#include "stream.h"

#include <errno.h>
#include <string.h>

#include "holdfast/clock.h"

/* Together they bound an attempt. Twenty seconds hold five SYNs. */
#define MAX_TRIED ((size_t)8)
#define MAX_CONNECT_MS 20000
/* A server sees nothing of a TLS record before its end, so under a cap one lasts this at most. */
#define RECORD_MS 1000

#define end(stream, ...) ((stream)->state = hf_fail(&(stream)->cause, HF_STREAM_ENDED, __VA_ARGS__))

enum hf_status hf_stream_init(struct hf_stream *stream, const struct hf_mqtt_options *options,
                              int64_t patience_ms, struct hf_error *err)
{
    *stream = (struct hf_stream){.patience_ms = patience_ms,
                                 .tcp = options->tcp,
                                 .meter.bucket.rate = options->bandwidth,
                                 .sock = {.fd = -1}};
    return hf_tls_new(&options->tls, &stream->tls, err);
}

static void drop_lookups(struct hf_stream *stream)
{
    hf_lookup_release(stream->lookup);
    hf_lookup_release(stream->source_lookup);
    stream->lookup = stream->source_lookup = NULL;
    stream->found = stream->sources = NULL;
}

void hf_stream_fini(struct hf_stream *stream)
{
    hf_stream_close(stream, false);
    drop_lookups(stream);
    hf_tls_free(stream->tls);
}

void hf_stream_close(struct hf_stream *stream, bool gentle)
{
    if (stream->tls != NULL)
        hf_tls_end(stream->tls, gentle);
    hf_socket_close(&stream->sock, gentle);
    /* An unfinished lookup serves the next attempt, so a dead resolver costs only one thread. */
    if (stream->found != NULL)
        drop_lookups(stream);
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

static bool look_up(struct hf_lookup **lookup, const struct hf_address *address,
                    struct hf_error *err)
{
    const struct addrinfo *list = NULL;

    if (*lookup != NULL && hf_lookup_is_for(*lookup, address) &&
        hf_lookup_result(*lookup, &list, err) != HF_ENOTFOUND)
        return true;
    hf_lookup_release(*lookup);
    *lookup = NULL;
    return hf_lookup_start(address, lookup, err) == HF_OK;
}

static void start(struct hf_stream *stream, int64_t now_ms)
{
    const struct hf_address source = {stream->tcp.bind_address, 0};
    const bool started =
        look_up(&stream->lookup, stream->address, &stream->cause) &&
        (source.host == NULL || look_up(&stream->source_lookup, &source, &stream->cause));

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
    hf_socket_open(&stream->sock, address, stream->sources, &stream->tcp, &stream->meter);
    stream->state = HF_STREAM_CONNECTING;
    stream->deadline_ms = now_ms + HF_MIN(stream->patience_ms, MAX_CONNECT_MS);
}

static bool lacks_source(const struct hf_stream *stream)
{
    return stream->source_lookup != NULL && stream->sources == NULL;
}

static void step_resolving(struct hf_stream *stream, int64_t now_ms)
{
    enum hf_status status = HF_OK;

    if (lacks_source(stream))
        status = hf_lookup_result(stream->source_lookup, &stream->sources, &stream->cause);
    if (status == HF_OK)
        status = hf_lookup_result(stream->lookup, &stream->found, &stream->cause);
    if (status == HF_OK)
        dial(stream, now_ms);
    else if (status != HF_EBUSY)
        stream->state = HF_STREAM_ENDED;
    else if (now_ms >= stream->deadline_ms)
        end(stream, "cannot resolve %s: the name server does not answer",
            lacks_source(stream) ? stream->tcp.bind_address : stream->address->host);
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
            hf_error_set(&stream->cause, "cannot connect to %s port %u%s%s: %s",
                         stream->address->host, (unsigned)stream->address->port,
                         stream->sock.culprit != NULL ? " with this " : "",
                         stream->sock.culprit != NULL ? stream->sock.culprit : "", strerror(error));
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
    stream->meter.now_ms = now_ms;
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
    const bool writes = tls_writes || has_output;
    const bool held = writes && hf_socket_meter_is_spent(&stream->meter);
    const int64_t free_ms = held ? hf_bucket_due_ms(&stream->meter.bucket) : HF_NEVER;

    *fd = (struct pollfd){.fd = stream->sock.fd, .events = POLLIN};
    switch (stream->state) {
    case HF_STREAM_CLOSED:
        return HF_NEVER;
    case HF_STREAM_RESOLVING:
        fd->fd = hf_lookup_fd(lacks_source(stream) ? stream->source_lookup : stream->lookup);
        return stream->deadline_ms;
    case HF_STREAM_CONNECTING:
        fd->events = POLLOUT;
        return stream->deadline_ms;
    case HF_STREAM_SECURING:
        if (tls_writes)
            *fd = (struct pollfd){.fd = held ? -1 : stream->sock.fd, .events = POLLOUT};
        return HF_MIN(stream->deadline_ms, free_ms);
    case HF_STREAM_OPEN:
        if (writes && !held)
            fd->events |= POLLOUT;
        return stream->sock.error != 0 || tls_fault(stream) != NULL ? 0 : free_ms;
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
    if (stream->tls == NULL)
        return hf_socket_write(&stream->sock, bytes.data, bytes.size);
    return hf_tls_write(stream->tls, bytes.data,
                        hf_socket_meter_share(&stream->meter, bytes.size, RECORD_MS));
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
