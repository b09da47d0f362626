/* One exchange at a time with a connection's URL, through libcurl. No call blocks. */
#ifndef HOLDFAST_UPLINK_HTTP_CLIENT_H
#define HOLDFAST_UPLINK_HTTP_CLIENT_H

#include <poll.h>

#include "http_reply.h"

enum hf_http_end {
    HF_HTTP_BUSY, /* It has not ended. */
    HF_HTTP_ANSWERED,
    HF_HTTP_HUNG_UP, /* The server took the request, or part of it, and closed. */
    HF_HTTP_SILENT,
    HF_HTTP_FAILED,
};

struct hf_http_outcome {
    struct hf_http_reply reply; /* Valid until the next exchange. A knock has none. */
    int64_t retry_after_ms;
    struct hf_error cause; /* If there was no answer. */
};

struct hf_http_traffic {
    uint64_t bytes_sent; /* Headers and bodies, without TLS. */
    int64_t heard_ms;
};

struct hf_http_client;

/* config is borrowed.
 *
 * Errors: HF_EINVAL (such as a certificate that cannot be read), HF_EIO, HF_ENOMEM. */
enum hf_status hf_http_client_new(const struct hf_connection_config *config,
                                  const char *content_type, struct hf_http_client **out,
                                  struct hf_error *err);
/* Accepts NULL. */
void hf_http_client_free(struct hf_http_client *client);

/* Each begins an exchange in the place of any that is under way. It ends in a later step, at the
 * latest when nothing has been sent for timeout_ms. */

/* Connects and hangs up again, after the TLS handshake if that is asked for and the URL has one. */
void hf_http_client_knock(struct hf_http_client *client, bool handshake, int64_t timeout_ms);
/* body is borrowed until the exchange ends. */
void hf_http_client_post(struct hf_http_client *client, struct hf_bytes body, int64_t timeout_ms);

/* Ends any exchange, closes all sockets and forgets the server's addresses. */
void hf_http_client_hang_up(struct hf_http_client *client);

/* As an uplink's. */
int64_t hf_http_client_prepare(const struct hf_http_client *client, struct pollfd *fd);
enum hf_http_end hf_http_client_step(struct hf_http_client *client, int64_t now_ms,
                                     struct hf_http_outcome *outcome);

struct hf_http_traffic hf_http_client_traffic(const struct hf_http_client *client);

#endif
