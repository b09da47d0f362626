/* The compose demo's consumer. It counts the simulated modem's readings at the upstream broker,
 * reads the backlog from the gateway's $SYS, and prints both each second. */
#include <inttypes.h>
#include <mosquitto.h>
#include <stdio.h>
#include <stdlib.h>

#include "holdfast/thread.h"
#include "support/ledger.h"
#include "support/modem.h"
#include "support/setup.h"
#include "support/wait.h"

#define PORT 1883
#define KEEPALIVE_S 5
#define RETRY_MS 500

struct feed {
    const char *host;
    const char *pattern;
    const char *session; /* A client id under which the broker keeps what we miss; or NULL. */
    void (*take)(const char *payload);
    atomic_bool connected;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct hf_ledger ledger;
static uint64_t queued;

static void take_reading(const char *payload)
{
    /* A modem that is started again numbers from 0. */
    if (hf_modem_number(hf_bytes_of(payload)) == 0)
        hf_ledger_free(&ledger);
    hf_ledger_add(&ledger, hf_bytes_of(payload));
}

static void take_backlog(const char *payload)
{
    queued = strtoull(payload, NULL, 10);
}

static void on_connect(struct mosquitto *client, void *context, int code)
{
    struct feed *feed = context;

    feed->connected = code == 0;
    mosquitto_subscribe(client, NULL, feed->pattern, 1);
}

static void on_message(struct mosquitto *client, void *context,
                       const struct mosquitto_message *message)
{
    const struct feed *feed = context;

    (void)client;
    pthread_mutex_lock(&lock);
    if (message->payloadlen > 0)
        feed->take(message->payload);
    pthread_mutex_unlock(&lock);
}

/* The library's own loop gives up when a name does not resolve, as a stopped container's does. */
static void *follow(void *context)
{
    struct feed *feed = context;
    struct mosquitto *client = mosquitto_new(feed->session, feed->session == NULL, feed);

    if (client == NULL)
        hf_die("out of memory");
    mosquitto_connect_callback_set(client, on_connect);
    mosquitto_message_callback_set(client, on_message);
    for (;; hf_sleep_ms(RETRY_MS)) {
        int code = mosquitto_connect(client, feed->host, PORT, KEEPALIVE_S);
        while (code == MOSQ_ERR_SUCCESS)
            code = mosquitto_loop(client, -1, 1);
        feed->connected = false;
    }
    return NULL;
}

static void start(struct feed *feed)
{
    struct hf_error err;
    pthread_t thread;

    if (hf_thread_start(&thread, "feed", follow, feed, &err) != HF_OK)
        hf_die("%s", err.text);
}

static void report(const struct feed *upstream, const struct feed *gateway)
{
    char backlog[24] = "?";

    pthread_mutex_lock(&lock);
    if (gateway->connected)
        snprintf(backlog, sizeof backlog, "%" PRIu64, queued);
    printf("gateway %-4s  upstream %-4s  queued %-5s  received %-6" PRIu64 "  repeated %" PRIu64
           "  missing %" PRIu64 "\n",
           gateway->connected ? "up" : "down", upstream->connected ? "up" : "down", backlog,
           ledger.received, ledger.repeated, hf_ledger_missing(&ledger));
    pthread_mutex_unlock(&lock);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        hf_die("usage: %s UPSTREAM_HOST GATEWAY_HOST", argv[0]);

    struct feed upstream = {argv[1], "sensor_data/#", "consumer", .take = take_reading};
    struct feed gateway = {argv[2], "$SYS/holdfast/connections/+/queued", .take = take_backlog};

    mosquitto_lib_init();
    start(&upstream);
    start(&gateway);
    for (;;) {
        hf_sleep_ms(1000);
        report(&upstream, &gateway);
    }
}
