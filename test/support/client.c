#include "support/client.h"

#include <mqtt_protocol.h>

#include "support/setup.h"
#include "support/wait.h"

#define KEEPALIVE_S 300
#define RETRY_MS 20
#define IDLE_MS 1000

static void on_connect(struct mosquitto *handle, void *context, int code)
{
    struct hf_client *client = context;

    if (code == 0 && client->pattern != NULL)
        mosquitto_subscribe_v5(handle, NULL, client->pattern, 2,
                               client->options.v311 ? 0 : MQTT_SUB_OPT_RETAIN_AS_PUBLISHED, NULL);
    client->connected = code == 0;
    client->connections += code == 0;
    client->rejections += code != 0;
}

static void on_subscribe(struct mosquitto *handle, void *context, int mid, int count,
                         const int *codes)
{
    struct hf_client *client = context;

    (void)handle;
    (void)mid;
    client->subscribed = count == 1 && codes[0] < MQTT_RC_UNSPECIFIED;
}

static bool dial(const struct hf_client_options *options, struct mosquitto *handle)
{
    mosquitto_property *properties = NULL;

    mosquitto_int_option(handle, MOSQ_OPT_PROTOCOL_VERSION,
                         options->v311 ? MQTT_PROTOCOL_V311 : MQTT_PROTOCOL_V5);
    mosquitto_int_option(handle, MOSQ_OPT_TCP_NODELAY, 1);
    mosquitto_int_option(handle, MOSQ_OPT_SEND_MAXIMUM, UINT16_MAX);
    mosquitto_int_option(handle, MOSQ_OPT_RECEIVE_MAXIMUM, 1000);
    mosquitto_username_pw_set(handle, options->username, options->password);
    mosquitto_connect_callback_set(handle, on_connect);
    if (options->session != NULL && !options->v311)
        mosquitto_property_add_int32(&properties, MQTT_PROP_SESSION_EXPIRY_INTERVAL, UINT32_MAX);

    const int result = mosquitto_connect_bind_v5(handle, "127.0.0.1", options->port, KEEPALIVE_S,
                                                 NULL, properties);
    mosquitto_property_free_all(&properties);
    return result == MOSQ_ERR_SUCCESS;
}

static void converse(struct hf_client *client, struct mosquitto *handle)
{
    while (!client->worker.stopping) {
        const int timeout_ms = client->connected && client->hooks.turn != NULL
                                   ? client->hooks.turn(client->hooks.owner, handle)
                                   : IDLE_MS;
        struct pollfd fds[2] = {
            [1] = {.fd = mosquitto_socket(handle),
                   .events = mosquitto_want_write(handle) ? POLLIN | POLLOUT : POLLIN}};

        if (fds[1].fd < 0)
            return;
        hf_worker_poll(&client->worker, fds, HF_COUNT(fds), timeout_ms);
        if ((fds[1].revents & ~POLLOUT) != 0 && mosquitto_loop_read(handle, 1) != MOSQ_ERR_SUCCESS)
            return;
        if (mosquitto_loop_write(handle, 1) != MOSQ_ERR_SUCCESS ||
            mosquitto_loop_misc(handle) != MOSQ_ERR_SUCCESS)
            return;
    }
    mosquitto_disconnect(handle);
}

static void *run(void *argument)
{
    struct hf_client *client = argument;
    struct pollfd bell;

    hf_worker_lock(&client->worker);
    while (!client->worker.stopping) {
        const char *session = client->options.session;
        struct mosquitto *handle = mosquitto_new(session, session == NULL, client);

        if (handle == NULL)
            hf_die("cannot make an MQTT client");
        mosquitto_subscribe_callback_set(handle, on_subscribe);
        client->hooks.prepare(client->hooks.owner, handle);
        if (dial(&client->options, handle))
            converse(client, handle);
        client->connected = false;
        mosquitto_destroy(handle);
        if (!client->worker.stopping)
            hf_worker_poll(&client->worker, &bell, 1, RETRY_MS);
    }
    hf_worker_unlock(&client->worker);
    return NULL;
}

static void start(struct hf_client *client, struct hf_client_options options,
                  struct hf_client_hooks hooks, const char *pattern)
{
    mosquitto_lib_init();
    *client = (struct hf_client){.options = options, .hooks = hooks, .pattern = pattern};
    hf_worker_start(&client->worker, "client", run, client);
}

void hf_client_start(struct hf_client *client, struct hf_client_options options,
                     struct hf_client_hooks hooks)
{
    start(client, options, hooks, NULL);
}

void hf_client_start_subscribed(struct hf_client *client, struct hf_client_options options,
                                struct hf_client_hooks hooks, const char *pattern)
{
    start(client, options, hooks, pattern);
    HF_WAIT_UNTIL(granted, HF_PATIENCE_MS, client->subscribed);
    if (!granted)
        hf_die("cannot subscribe to %s on port %u", pattern, options.port);
}

void hf_client_stop(struct hf_client *client)
{
    hf_worker_stop(&client->worker);
}
