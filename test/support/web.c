#include "support/web.h"

#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "holdfast/clock.h"
#include "support/port.h"
#include "support/scratch.h"
#include "support/setup.h"

#define BLOCK 65536

struct hf_web {
    struct hf_web_options options;
    uint16_t port;
    struct MHD_Daemon *daemon;
    pthread_mutex_t lock;
    unsigned refusals;
    struct hf_web_reply refusal;
    unsigned losses;
    struct hf_web_tally tally;
};

static void gunzip(struct hf_buffer *body)
{
    z_stream stream = {.next_in = body->data, .avail_in = (uInt)body->size};
    struct hf_buffer plain = {0};
    int code = inflateInit2(&stream, MAX_WBITS + 16);

    while (code == Z_OK) {
        stream.next_out = hf_buffer_reserve(&plain, BLOCK);
        stream.avail_out = BLOCK;
        code = inflate(&stream, Z_NO_FLUSH);
        plain.size = stream.total_out;
    }
    if (code != Z_STREAM_END)
        hf_die("a request says gzip, and is not");
    inflateEnd(&stream);
    hf_buffer_free(body);
    *body = plain;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    const char *value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);

    return value != NULL ? value : "";
}

static void count_request(struct hf_web_tally *tally, struct MHD_Connection *connection)
{
    const union MHD_ConnectionInfo *tls =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    unsigned chain = 0;

    tally->client_certificate =
        tls != NULL && gnutls_certificate_get_peers(tls->tls_session, &chain) != NULL;
    tally->requests++;
    tally->gap_ms = hf_clock_ms() - tally->request_ms;
    tally->request_ms += tally->gap_ms;
    snprintf(tally->authorization, sizeof tally->authorization, "%s",
             header(connection, "Authorization"));
    snprintf(tally->content_type, sizeof tally->content_type, "%s",
             header(connection, "Content-Type"));
}

static struct hf_web_reply decide(struct hf_web *web, const struct hf_web_request *request)
{
    struct hf_web_reply reply = {.status = 204};

    if (web->refusals > 0) {
        web->refusals--;
        return web->refusal;
    }
    if (web->options.handle != NULL)
        reply = web->options.handle(web->options.context, request);
    if (web->losses > 0) {
        web->losses--;
        reply.status = 0;
    }
    return reply;
}

static ssize_t read_reply(void *context, uint64_t position, char *out, size_t room)
{
    const char *rest = (const char *)context + position;
    const size_t size = strnlen(rest, room);

    memcpy(out, rest, size);
    return size > 0 ? (ssize_t)size : MHD_CONTENT_READER_END_OF_STREAM;
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, struct hf_web_reply reply)
{
    if (reply.status == 0)
        return MHD_NO;

    struct MHD_Response *response =
        reply.body == NULL ? MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT)
                           : MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK, read_reply,
                                                               hf_format("%s", reply.body), free);
    if (reply.header != NULL)
        MHD_add_response_header(response, reply.header, reply.value);
    const enum MHD_Result result = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result answer(struct hf_web *web, struct MHD_Connection *connection,
                              const char *path, struct hf_buffer *body)
{
    const bool gzipped = strcmp(header(connection, "Content-Encoding"), "gzip") == 0;
    char *password = NULL;
    char *username = MHD_basic_auth_get_username_password(connection, &password);

    if (gzipped)
        gunzip(body);
    hf_buffer_printf(body, "%s", "");

    hf_web_lock(web);
    count_request(&web->tally, connection);
    web->tally.gzipped += gzipped;
    const struct hf_web_request request = {path, username, password, hf_buffer_bytes(body)};
    const enum MHD_Result result = send_reply(connection, decide(web, &request));
    hf_web_unlock(web);
    MHD_free(username);
    MHD_free(password);
    return result;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *data, size_t *size, void **body)
{
    (void)version;
    if (strcmp(method, "POST") != 0)
        hf_die("the web server got a %s", method);
    if (*body == NULL) {
        *body = hf_must_alloc(sizeof(struct hf_buffer));
        return MHD_YES;
    }
    if (*size == 0)
        return answer(context, connection, path, *body);
    hf_buffer_put(*body, data, *size);
    *size = 0;
    return MHD_YES;
}

static void on_end(void *context, struct MHD_Connection *connection, void **body,
                   enum MHD_RequestTerminationCode why)
{
    (void)context;
    (void)connection;
    (void)why;
    if (*body != NULL)
        hf_buffer_free(*body);
    free(*body);
}

struct hf_web *hf_web_new(struct hf_web_options options)
{
    struct hf_web *web = hf_must_alloc(sizeof *web);

    web->options = options;
    web->port = hf_port_reserve();
    pthread_mutex_init(&web->lock, NULL);
    return web;
}

void hf_web_start(struct hf_web *web)
{
    const struct hf_certificates *tls = web->options.tls;
    char *key = tls != NULL ? hf_read_file(tls->server_key) : NULL;
    char *certificate = tls != NULL ? hf_read_file(tls->server_cert) : NULL;
    char *ca = tls != NULL ? hf_read_file(tls->ca) : NULL;

    web->daemon = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC | (tls != NULL ? MHD_USE_TLS : 0), 0, NULL, NULL,
        on_request, web, MHD_OPTION_LISTEN_SOCKET, hf_port_listen(web->port),
        MHD_OPTION_NOTIFY_COMPLETED, on_end, NULL, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        (size_t)4 * BLOCK, tls != NULL ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, key,
        MHD_OPTION_HTTPS_MEM_CERT, certificate, MHD_OPTION_HTTPS_MEM_TRUST, ca, MHD_OPTION_END);
    if (web->daemon == NULL)
        hf_die("the web server cannot start");
    free(key);
    free(certificate);
    free(ca);
}

void hf_web_stop(struct hf_web *web)
{
    if (web->daemon != NULL)
        MHD_stop_daemon(web->daemon);
    web->daemon = NULL;
}

void hf_web_free(struct hf_web *web)
{
    hf_web_stop(web);
    pthread_mutex_destroy(&web->lock);
    free(web);
}

uint16_t hf_web_port(const struct hf_web *web)
{
    return web->port;
}

void hf_web_refuse(struct hf_web *web, unsigned count, struct hf_web_reply reply)
{
    hf_web_lock(web);
    web->refusals = count;
    web->refusal = reply;
    hf_web_unlock(web);
}

void hf_web_lose_replies(struct hf_web *web, unsigned count)
{
    hf_web_lock(web);
    web->losses = count;
    hf_web_unlock(web);
}

struct hf_web_tally hf_web_tally(struct hf_web *web)
{
    hf_web_lock(web);
    const struct hf_web_tally tally = web->tally;
    hf_web_unlock(web);
    return tally;
}

void hf_web_lock(struct hf_web *web)
{
    pthread_mutex_lock(&web->lock);
}

void hf_web_unlock(struct hf_web *web)
{
    pthread_mutex_unlock(&web->lock);
}
