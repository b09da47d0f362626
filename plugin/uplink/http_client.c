#include "http_client.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "holdfast/clock.h"
#include "holdfast/log.h"
#include "http_options.h"

#define MOST_REPLY ((size_t)64 << 10)
#define MOST_SOCKETS 4 /* The lookup's, and one for each family of addresses. */
#define MOST_RETRY_AFTER_S 86400

struct hf_http_client {
    const struct hf_connection_config *config;
    struct hf_address_text place; /* All of the URL that may be shown. */
    char bare_url[330];           /* For a knock without TLS. */
    int epoll;                    /* Gathers libcurl's sockets into one descriptor. */
    CURLM *multi;                 /* Owns the connections; NULL after a hang-up. */
    CURL *easy;
    struct curl_slist *headers;
    char error[CURL_ERROR_SIZE];

    bool busy;
    bool broken; /* The exchange could not begin. */
    bool reply_cut;
    int64_t timer_ms;
    int64_t timeout_ms;
    int64_t sent_ms;
    struct hf_buffer reply;
    struct hf_http_traffic traffic;
};

static int on_socket(CURL *easy, curl_socket_t fd, int what, void *context, void *socket_context)
{
    struct hf_http_client *client = context;
    struct epoll_event event = {
        .events = (what & CURL_POLL_IN ? EPOLLIN : 0U) | (what & CURL_POLL_OUT ? EPOLLOUT : 0U),
        .data.fd = fd,
    };

    (void)easy;
    (void)socket_context;
    epoll_ctl(client->epoll, EPOLL_CTL_DEL, fd, NULL);
    /* If this fails, the exchange runs into its timeout. */
    if (what != CURL_POLL_REMOVE)
        epoll_ctl(client->epoll, EPOLL_CTL_ADD, fd, &event);
    return 0;
}

static int on_timer(CURLM *multi, long wait_ms, void *context)
{
    struct hf_http_client *client = context;

    (void)multi;
    /* Rounded up, since libcurl does not repeat a timer that was served too early. */
    client->timer_ms = wait_ms < 0 ? HF_NEVER : hf_clock_ms() + wait_ms + (wait_ms > 0);
    return 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is libcurl's.
static size_t on_reply(char *data, size_t size, size_t count, void *context)
{
    struct hf_http_client *client = context;
    const size_t kept = HF_MIN(size * count, MOST_REPLY - client->reply.size);

    hf_buffer_put(&client->reply, data, kept);
    client->reply_cut = kept < size * count;
    return kept;
}

/* The only callback that sees the headers go out too. */
// NOLINTNEXTLINE(readability-non-const-parameter)
static int on_traffic(CURL *easy, curl_infotype type, char *data, size_t size, void *context)
{
    struct hf_http_client *client = context;

    (void)easy;
    (void)data;
    if (type == CURLINFO_HEADER_OUT || type == CURLINFO_DATA_OUT) {
        client->traffic.bytes_sent += size;
        client->sent_ms = hf_clock_ms();
    } else if (type == CURLINFO_HEADER_IN) {
        client->traffic.heard_ms = hf_clock_ms();
    }
    return 0;
}

static CURLcode library_code;

static void start_library(void)
{
    library_code = curl_global_init(CURL_GLOBAL_DEFAULT);
}

static enum hf_status set_up(struct hf_http_client *client, const char *content_type,
                             struct hf_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    client->place = hf_address_text(client->config->addresses);
    snprintf(client->bare_url, sizeof client->bare_url, "http://%s", client->place.text);
    if ((client->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0)
        return hf_fail(err, HF_EIO, "cannot wait for sockets: %s", strerror(errno));
    pthread_once(&once, start_library);
    if (library_code != CURLE_OK)
        return hf_fail(err, HF_EIO, "libcurl cannot start: %s", curl_easy_strerror(library_code));
    if ((client->easy = curl_easy_init()) == NULL)
        return hf_fail_memory(err);

    curl_easy_setopt(client->easy, CURLOPT_ERRORBUFFER, client->error);
    curl_easy_setopt(client->easy, CURLOPT_WRITEFUNCTION, on_reply);
    curl_easy_setopt(client->easy, CURLOPT_WRITEDATA, client);
    curl_easy_setopt(client->easy, CURLOPT_DEBUGFUNCTION, on_traffic);
    curl_easy_setopt(client->easy, CURLOPT_DEBUGDATA, client);
    curl_easy_setopt(client->easy, CURLOPT_VERBOSE, 1L);
    return hf_http_options_set(client->easy, client->config, content_type, &client->headers, err);
}

enum hf_status hf_http_client_new(const struct hf_connection_config *config,
                                  const char *content_type, struct hf_http_client **out,
                                  struct hf_error *err)
{
    struct hf_http_client *client = malloc(sizeof *client);

    if (client == NULL)
        return hf_fail_memory(err);
    *client = (struct hf_http_client){.config = config, .epoll = -1, .timer_ms = HF_NEVER};

    const enum hf_status status = set_up(client, content_type, err);
    if (status == HF_OK)
        *out = client;
    else
        hf_http_client_free(client);
    return status;
}

void hf_http_client_free(struct hf_http_client *client)
{
    if (client == NULL)
        return;
    hf_http_client_hang_up(client);
    curl_easy_cleanup(client->easy);
    curl_slist_free_all(client->headers);
    hf_buffer_free(&client->reply);
    if (client->epoll >= 0)
        close(client->epoll);
    free(client);
}

static void end_exchange(struct hf_http_client *client)
{
    if (client->busy && !client->broken)
        curl_multi_remove_handle(client->multi, client->easy);
    client->busy = false;
}

void hf_http_client_hang_up(struct hf_http_client *client)
{
    end_exchange(client);
    if (client->multi != NULL)
        curl_multi_cleanup(client->multi);
    client->multi = NULL;
}

static void begin(struct hf_http_client *client, const char *url, bool knock, int64_t timeout_ms)
{
    if (client->multi == NULL && (client->multi = curl_multi_init()) != NULL) {
        curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
        curl_multi_setopt(client->multi, CURLMOPT_SOCKETDATA, client);
        curl_multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, on_timer);
        curl_multi_setopt(client->multi, CURLMOPT_TIMERDATA, client);
    }
    hf_buffer_clear(&client->reply);
    client->reply_cut = false;
    client->error[0] = '\0';
    client->timeout_ms = timeout_ms;
    client->sent_ms = hf_clock_ms();
    client->busy = true;
    curl_easy_setopt(client->easy, CURLOPT_CONNECT_ONLY, (long)knock);
    /* So that libcurl shares the time out among the host's addresses. */
    curl_easy_setopt(client->easy, CURLOPT_CONNECTTIMEOUT_MS, (long)timeout_ms);
    client->broken = client->multi == NULL ||
                     curl_easy_setopt(client->easy, CURLOPT_URL, url) != CURLE_OK ||
                     curl_multi_add_handle(client->multi, client->easy) != CURLM_OK;
}

void hf_http_client_knock(struct hf_http_client *client, bool handshake, int64_t timeout_ms)
{
    end_exchange(client);
    begin(client, handshake ? client->config->http.url : client->bare_url, true, timeout_ms);
}

void hf_http_client_post(struct hf_http_client *client, struct hf_bytes body, int64_t timeout_ms)
{
    end_exchange(client);
    curl_easy_setopt(client->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
    curl_easy_setopt(client->easy, CURLOPT_POSTFIELDS, (const char *)body.data);
    begin(client, client->config->http.url, false, timeout_ms);
}

int64_t hf_http_client_prepare(const struct hf_http_client *client, struct pollfd *fd)
{
    *fd = (struct pollfd){.fd = client->busy ? client->epoll : -1, .events = POLLIN};
    if (!client->busy)
        return HF_NEVER;
    return client->broken ? 0 : HF_MIN(client->timer_ms, client->sent_ms + client->timeout_ms);
}

static void drive(struct hf_http_client *client, int64_t now_ms)
{
    struct epoll_event events[MOST_SOCKETS];
    const int count = epoll_wait(client->epoll, events, MOST_SOCKETS, 0);
    int running = 0;

    for (int i = 0; i < count; i++)
        curl_multi_socket_action(client->multi, events[i].data.fd, 0, &running);
    if (client->timer_ms <= now_ms) {
        client->timer_ms = HF_NEVER;
        curl_multi_socket_action(client->multi, CURL_SOCKET_TIMEOUT, 0, &running);
    }
}

static bool is_hang_up(CURLcode code)
{
    return code == CURLE_GOT_NOTHING || code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR;
}

static enum hf_http_end conclude(struct hf_http_client *client, CURLcode code,
                                 struct hf_http_outcome *outcome)
{
    curl_off_t retry_after_s = 0;
    long system_error = 0;

    outcome->reply = (struct hf_http_reply){.body = hf_buffer_bytes(&client->reply)};
    curl_easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &outcome->reply.status);
    curl_easy_getinfo(client->easy, CURLINFO_RETRY_AFTER, &retry_after_s);
    curl_easy_getinfo(client->easy, CURLINFO_OS_ERRNO, &system_error);
    outcome->retry_after_ms = HF_MIN(HF_MAX(retry_after_s, 0), MOST_RETRY_AFTER_S) * 1000;
    /* A server may refuse a request and close before it has all of it. */
    if (code == CURLE_OK || client->reply_cut || outcome->reply.status >= 300)
        return HF_HTTP_ANSWERED;

    /* Without the milliseconds, a repeated cause is logged once. */
    char *duration = strstr(client->error, " after ");
    if (duration != NULL)
        *duration = '\0';
    if (code == CURLE_COULDNT_CONNECT && system_error != 0)
        hf_error_set(&outcome->cause, "cannot connect to %s: %s", client->place.text,
                     strerror((int)system_error));
    else
        hf_error_set(&outcome->cause, "%s: %s", client->place.text,
                     client->error[0] != '\0' ? client->error : curl_easy_strerror(code));
    hf_make_printable(outcome->cause.text);
    return is_hang_up(code) ? HF_HTTP_HUNG_UP : HF_HTTP_FAILED;
}

static enum hf_http_end progress(struct hf_http_client *client, int64_t now_ms,
                                 struct hf_http_outcome *outcome)
{
    int left = 0;

    if (client->broken) {
        hf_error_set(&outcome->cause, "out of memory");
        return HF_HTTP_FAILED;
    }
    drive(client, now_ms);

    const CURLMsg *message = curl_multi_info_read(client->multi, &left);
    if (message != NULL)
        return conclude(client, message->data.result, outcome);
    if (now_ms < client->sent_ms + client->timeout_ms)
        return HF_HTTP_BUSY;
    hf_error_set(&outcome->cause, "%s did not answer within %g s", client->place.text,
                 (double)client->timeout_ms / 1000);
    return HF_HTTP_SILENT;
}

enum hf_http_end hf_http_client_step(struct hf_http_client *client, int64_t now_ms,
                                     struct hf_http_outcome *outcome)
{
    const enum hf_http_end end = client->busy ? progress(client, now_ms, outcome) : HF_HTTP_BUSY;

    if (end != HF_HTTP_BUSY)
        end_exchange(client);
    return end;
}

struct hf_http_traffic hf_http_client_traffic(const struct hf_http_client *client)
{
    return client->traffic;
}
