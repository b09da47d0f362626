/* A byte stream to a server, never blocking: the name lookup, each address in turn, then TLS if it
 * is configured. */
#ifndef HOLDFAST_MQTT_STREAM_H
#define HOLDFAST_MQTT_STREAM_H

#include <poll.h>

#include "holdfast/mqtt.h"
#include "lookup.h"
#include "tls.h"

enum hf_stream_state {
    HF_STREAM_CLOSED,
    HF_STREAM_STARTING,
    HF_STREAM_RESOLVING,
    HF_STREAM_CONNECTING,
    HF_STREAM_SECURING,
    HF_STREAM_OPEN,
    HF_STREAM_ENDED, /* cause and by_server say why. */
};

struct hf_stream {
    enum hf_stream_state state;
    struct hf_error cause;
    bool by_server;

    const struct hf_address *address;
    int64_t patience_ms;
    int64_t deadline_ms;
    struct hf_lookup *lookup;
    const struct addrinfo *found;
    struct hf_tcp_config tcp;
    struct hf_lookup *source_lookup; /* Of tcp.bind_address, as is the next. */
    const struct addrinfo *sources;
    struct hf_socket_meter meter;
    size_t turn;  /* Which of the addresses found is in use. It carries over between attempts. */
    size_t tried; /* How many of them have failed in this attempt. */
    struct hf_socket sock;
    uint64_t confirmed; /* How many of sock.sent have left. */
    struct hf_tls *tls; /* NULL for plain TCP. */
};

/* Takes tcp, tls and bandwidth from options. patience_ms bounds each stage of opening.
 *
 * Errors: those of hf_tls_new(). */
enum hf_status hf_stream_init(struct hf_stream *stream, const struct hf_mqtt_options *options,
                              int64_t patience_ms, struct hf_error *err);
void hf_stream_fini(struct hf_stream *stream);

/* Closes the stream and has the next step begin to open it. address is borrowed until the close. */
void hf_stream_open(struct hf_stream *stream, const struct hf_address *address);
/* Only a gentle close lets what has been written go on to the server. */
void hf_stream_close(struct hf_stream *stream, bool gentle);
/* The server at this address was of no use: the next attempt starts with another. */
void hf_stream_pass_over(struct hf_stream *stream);

/* Says what to wait for, and returns when a step is due regardless. */
int64_t hf_stream_prepare(const struct hf_stream *stream, bool has_output, struct pollfd *fd);
/* Tells it the time, and carries on opening. */
void hf_stream_step(struct hf_stream *stream, int64_t now_ms);

/* These return the bytes moved. Only a read ends an open stream, once nothing is left to read. */
size_t hf_stream_read(struct hf_stream *stream, void *data, size_t size);
size_t hf_stream_write(struct hf_stream *stream, struct hf_bytes bytes);

/* Whether bytes have left this machine since the last call. If so, at most *behind of those written
 * have not. No event tells of this, so ask again while hf_stream_is_sending(). */
bool hf_stream_progress(struct hf_stream *stream, size_t *behind);
bool hf_stream_is_sending(const struct hf_stream *stream);

#endif
