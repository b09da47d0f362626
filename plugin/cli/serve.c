#include "serve.h"

#include <errno.h>
#include <limits.h>
#include <microhttpd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "holdfast/log.h"
#include "metrics.h"
#include "metrics_feed.h"
#include "page.h"
#include "serve_address.h"
#include "terminal.h"

#define MAX_CONNECTIONS 64u
#define MAX_CONNECTIONS_PER_PEER 16u /* Not on loopback, where everyone is the same peer. */
#define IDLE_S 10u
#define REQUEST_BYTES ((size_t)32768)

#define PLAIN_TYPE "text/plain; charset=utf-8"

struct site {
    struct hf_feed *feed;
    struct hf_page_policy policy;
    bool loopback;
};

struct answer {
    unsigned code;
    const char *type;
    struct hf_buffer body;
};

static struct answer text_answer(unsigned code, const char *type, const char *text)
{
    struct answer answer = {code, type, {0}};

    hf_buffer_put_text(&answer.body, text);
    return answer;
}

static struct answer metrics_answer(const struct site *site)
{
    struct answer answer = {MHD_HTTP_OK, HF_METRICS_TYPE, {0}};
    json_t *view = hf_feed_read(site->feed, HF_SPAN_10_MINUTES);

    answer.body.failed = view == NULL;
    hf_metrics_write(&answer.body, json_object_get(view, "status"));
    json_decref(view);
    return answer;
}

static struct answer status_answer(const struct site *site, const char *span_name)
{
    static const char *const span_names[HF_SPANS] = {
        [HF_SPAN_10_MINUTES] = "10m", [HF_SPAN_6_HOURS] = "6h", [HF_SPAN_7_DAYS] = "7d"};
    char host[HOST_NAME_MAX + 1] = "";
    int span = 0;

    while (span_name != NULL && strcmp(span_name, span_names[span]) != 0) {
        if (++span == HF_SPANS)
            return text_answer(MHD_HTTP_BAD_REQUEST, PLAIN_TYPE, "span is 10m, 6h or 7d.\n");
    }
    json_t *view = hf_feed_read(site->feed, (enum hf_history_span)span);
    gethostname(host, sizeof host - 1);
    json_object_set_new(view, "host", json_string(host));

    char *text = json_dumps(view, JSON_COMPACT | JSON_REAL_PRECISION(12));
    struct answer answer = text_answer(MHD_HTTP_OK, "application/json", text != NULL ? text : "");
    answer.body.failed |= text == NULL;
    free(text);
    json_decref(view);
    return answer;
}

static struct answer choose_answer(const struct site *site, struct MHD_Connection *connection,
                                   const char *path, bool reads)
{
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");

    if (site->loopback && host != NULL && !hf_serve_host_is_literal(host))
        return text_answer(MHD_HTTP_FORBIDDEN, PLAIN_TYPE,
                           "On loopback, this server answers only to localhost or a numeric "
                           "address in the Host header.\n");
    if (!reads)
        return text_answer(MHD_HTTP_METHOD_NOT_ALLOWED, PLAIN_TYPE, "This server is read-only.\n");
    if (strcmp(path, "/") == 0)
        return text_answer(MHD_HTTP_OK, "text/html; charset=utf-8", hf_page_html);
    if (strcmp(path, "/metrics") == 0)
        return metrics_answer(site);
    if (strcmp(path, "/status.json") == 0)
        return status_answer(
            site, MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "span"));
    return text_answer(MHD_HTTP_NOT_FOUND, PLAIN_TYPE, "There is /, /metrics and /status.json.\n");
}

static enum MHD_Result send_answer(const struct site *site, struct MHD_Connection *connection,
                                   const struct answer *answer)
{
    const char *const headers[][2] = {
        {"Content-Type", answer->type},
        {"Content-Security-Policy", site->policy.text},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cache-Control", "no-store"},
        {"Allow", "GET, HEAD"},
    };
    struct MHD_Response *response = MHD_create_response_from_buffer(
        answer->body.size, answer->body.data, MHD_RESPMEM_MUST_COPY);
    enum MHD_Result result = MHD_YES;

    if (response == NULL)
        return MHD_NO;
    for (size_t i = 0; result == MHD_YES && i < HF_COUNT(headers); i++)
        result = MHD_add_response_header(response, headers[i][0], headers[i][1]);
    if (result == MHD_YES)
        result = MHD_queue_response(connection, answer->code, response);
    MHD_destroy_response(response);
    return result;
}

/* Answering at the first call, on the headers alone, means that no body is ever read, and that the
 * connection is closed afterwards: nobody keeps one of the few places between requests. */
static enum MHD_Result on_request(void *site, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, // NOLINT(readability-non-const-parameter)
                                  void **request)
{
    const bool reads = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
    struct answer answer = choose_answer(site, connection, path, reads);
    const enum MHD_Result result =
        answer.body.failed ? MHD_NO : send_answer(site, connection, &answer);

    (void)version;
    (void)upload;
    (void)upload_size;
    (void)request;
    hf_buffer_free(&answer.body);
    return result;
}

/* Takes fd. */
static enum hf_status serve_until_stopped(struct site *site, int fd, const char *listen,
                                          struct hf_error *err)
{
    sigset_t stops;
    int received;

    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);

    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, fd, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL},
        {MHD_OPTION_PER_IP_CONNECTION_LIMIT, site->loopback ? 0 : MAX_CONNECTIONS_PER_PEER, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_S, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, REQUEST_BYTES, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    struct MHD_Daemon *daemon =
        MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request,
                         site, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (daemon == NULL)
        return hf_fail(err, HF_EIO, "cannot start the web server on %s", listen);

    hf_log(&hf_log_stderr, HF_LOG_NOTICE, "holdfast: serving http://%s/ and /metrics%s", listen,
           site->loopback ? "" : ", with no password, to anyone who can reach that address");
    sigwait(&stops, &received);
    MHD_stop_daemon(daemon);
    return HF_OK;
}

static enum hf_status serve(const char *dir, const char *listen, struct hf_error *err)
{
    struct hf_serve_address address;
    enum hf_status status = hf_serve_address_parse(listen, &address, err);

    if (status != HF_OK)
        return status;
    /* Before the feed gives up root, which a port below 1024 needs. */
    const int fd = hf_serve_listen(&address);
    if (fd < 0)
        return hf_fail(err, HF_EIO, "cannot listen on %s: %s", listen, strerror(errno));

    struct site site = {.policy = hf_page_policy(), .loopback = address.loopback};
    if ((status = hf_feed_start(dir, true, &hf_log_stderr, &site.feed, err)) != HF_OK) {
        close(fd);
        return status;
    }
    status = serve_until_stopped(&site, fd, listen, err);
    hf_feed_stop(site.feed);
    return status;
}

int hf_cli_serve(const char *dir, const char *listen)
{
    struct hf_error err;

    if (serve(dir, listen != NULL ? listen : HF_DEFAULT_LISTEN, &err) == HF_OK)
        return EXIT_SUCCESS;
    return hf_cli_complain("%s", err.text);
}
