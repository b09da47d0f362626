/* The entry points that Mosquitto calls. It registers for no authentication or ACL check, as that
 * would change who may do what. */
#include <stdlib.h>
#include <string.h>

/* What these declare is exported. Which of them has the entry points differs between versions. */
#pragma GCC visibility push(default)
#include <mosquitto.h>
#include <mosquitto_broker.h>
#include <mosquitto_plugin.h>
#pragma GCC visibility pop

#include "command_line.h"
#include "holdfast/gateway.h"
#include "holdfast/pack.h"
#include "outbox.h"
#include "packs.h"
#include "properties.h"
#include "version.h"

#define API_VERSION 5
/* MOSQ_EVT_CLIENT_OFFLINE, which 2.1 sends for a disconnection that leaves a session behind. */
#define EVENT_CLIENT_OFFLINE 28
#define IDLE_TICK_MS 100

struct plugin {
    mosquitto_plugin_id_t *id;
    struct hf_outbox outbox;
    struct hf_outbox unpacked;
    struct hf_gateway *gateway;
    struct hf_watch *watch;
    char *mosquitto_conf; /* NULL if it is not known. */
    bool last_in_line;
    struct hf_buffer properties;
    /* The broker reads plugin_opt_ lines only once, so a reload goes by a copy. */
    struct hf_option *options;
    size_t option_count;
    struct hf_buffer option_texts;
};

/* A process has one plugin. It is kept here for the broker that exits without cleaning up. */
static struct plugin *loaded;

static int on_message(int event, void *event_data, void *context)
{
    struct plugin *plugin = context;
    const struct mosquitto_evt_message *published = event_data;
    const struct hf_bytes topic = hf_bytes_of(published->topic);
    struct hf_error err;

    (void)event;
    if (hf_is_pack_topic(topic))
        return hf_take_pack(plugin->gateway, event_data);
    if (!hf_gateway_wants(plugin->gateway, topic))
        return MOSQ_ERR_SUCCESS;
    hf_watch_announce(plugin->watch, published->client, published->retain);
    hf_buffer_clear(&plugin->properties);
    hf_properties_encode(published->properties, &plugin->properties);

    const struct hf_message message = {
        .topic = topic,
        .payload = {published->payload, published->payloadlen},
        .properties = hf_buffer_bytes(&plugin->properties),
        .qos = published->qos,
        .retain = published->retain,
    };
    const struct hf_arrival arrival = {message, mosquitto_client_id(published->client),
                                       mosquitto_client_username(published->client),
                                       hf_moment_now()};
    const bool safe =
        !plugin->properties.failed && hf_gateway_take(plugin->gateway, &arrival, &err) == HF_OK;

    /* Only this error leaves the message with its publisher, who is closed unacknowledged and sends
     * it again. After any other, some clients get an ordinary PUBACK and some never come back. */
    if (!safe && message.qos > 0)
        return MOSQ_ERR_CONN_LOST;
    hf_watch_show(plugin->watch, &message);
    return MOSQ_ERR_SUCCESS;
}

/* The broker tells callbacks apart by their address, and this one must stand beside the other. */
static int on_message_at_first(int event, void *event_data, void *context)
{
    return on_message(event, event_data, context);
}

/* Plugins loaded after this one may change or deny a message. Once all are there it goes behind
 * them, so that it journals what subscribers get, and the watch knows that again. */
static void go_last_in_line(struct plugin *plugin)
{
    plugin->last_in_line = mosquitto_callback_register(plugin->id, MOSQ_EVT_MESSAGE, on_message,
                                                       NULL, plugin) == MOSQ_ERR_SUCCESS;
    if (plugin->last_in_line)
        mosquitto_callback_unregister(plugin->id, MOSQ_EVT_MESSAGE, on_message_at_first, NULL);
}

static int on_disconnect(int event, void *event_data, void *context)
{
    struct plugin *plugin = context;
    const struct mosquitto_evt_disconnect *gone = event_data;

    (void)event;
    hf_watch_part(plugin->watch, gone->client);
    return MOSQ_ERR_SUCCESS;
}

/* Left alone, an idle 2.1 sleeps for seconds. It sleeps no longer than the sum of these two fields,
 * but withholds ticks until the time that they add up to, and forgets the bound if it wakes before.
 * It carries only one second over from the milliseconds, so these values withhold none. */
static void bound_sleep(struct mosquitto_evt_tick *tick)
{
    const long next_ms = 2000 + IDLE_TICK_MS;

    tick->next_s = -2;
    /* The field after now_ns, which the two versions' headers name differently. */
    memcpy((char *)tick + offsetof(struct mosquitto_evt_tick, now_ns) + sizeof next_ms, &next_ms,
           sizeof next_ms);
}

static int on_tick(int event, void *event_data, void *context)
{
    struct plugin *plugin = context;

    (void)event;
    if (!plugin->last_in_line)
        go_last_in_line(plugin);
    hf_watch_step(plugin->watch,
                  &(struct hf_watch_broker){plugin->mosquitto_conf, hf_outbox_whisper});
    hf_outbox_deliver(&plugin->outbox);
    hf_outbox_deliver(&plugin->unpacked);
    if (hf_broker_is_2_1())
        bound_sleep(event_data);
    return MOSQ_ERR_SUCCESS;
}

static int on_reload(int event, void *event_data, void *context)
{
    struct plugin *plugin = context;
    struct hf_config *config = NULL;
    struct hf_error err;

    (void)event;
    (void)event_data;
    if (hf_config_from_options(plugin->options, plugin->option_count, &config, &err) == HF_OK &&
        hf_gateway_reload(plugin->gateway, config, &err) == HF_OK)
        hf_log(&plugin->outbox.host.log, HF_LOG_NOTICE, "reloaded the configuration");
    else
        hf_log(&plugin->outbox.host.log, HF_LOG_ERROR, "the old configuration stays in force: %s",
               err.text);
    hf_watch_retry(plugin->watch);

    /* Never an error. On anything but a deferral, 2.0 runs on without its passwords and ACLs; on
     * anything but success, 2.1 exits. */
    return hf_broker_is_2_1() ? MOSQ_ERR_SUCCESS : MOSQ_ERR_PLUGIN_DEFER;
}

static const struct {
    int event;
    bool needs_2_1;
    MOSQ_FUNC_generic_callback callback;
} events[] = {
    {MOSQ_EVT_MESSAGE, false, on_message_at_first},
    {MOSQ_EVT_TICK, false, on_tick},
    {MOSQ_EVT_RELOAD, false, on_reload},
    {MOSQ_EVT_DISCONNECT, false, on_disconnect},
    {EVENT_CLIENT_OFFLINE, true, on_disconnect},
};

static enum hf_status vet_broker(struct plugin *plugin, struct hf_error *err)
{
    plugin->mosquitto_conf = hf_broker_config_path();
    return plugin->mosquitto_conf != NULL ? hf_config_vet_broker(plugin->mosquitto_conf, err)
                                          : HF_OK;
}

static enum hf_status keep_options(struct plugin *plugin, const struct mosquitto_opt *options,
                                   size_t count, struct hf_error *err)
{
    struct hf_buffer *texts = &plugin->option_texts;

    for (size_t i = 0; i < count; i++) {
        hf_buffer_put(texts, options[i].key, strlen(options[i].key) + 1);
        hf_buffer_put(texts, options[i].value, strlen(options[i].value) + 1);
    }
    plugin->options = calloc(count + 1, sizeof *plugin->options);
    if (plugin->options == NULL || texts->failed)
        return hf_fail_memory(err);
    for (const char *text = (const char *)texts->data; plugin->option_count < count;) {
        const char *value = text + strlen(text) + 1;
        plugin->options[plugin->option_count++] = (struct hf_option){text, value};
        text = value + strlen(value) + 1;
    }
    return HF_OK;
}

/* A broker that cannot open its listeners just exits. Our threads must end before RocksDB's static
 * objects do, and this runs first because it is registered after they were made. */
static void stop_at_exit(void)
{
    if (loaded != NULL) {
        hf_gateway_stop(loaded->gateway);
        loaded->gateway = NULL;
    }
}

static enum hf_status start(struct plugin *plugin, const struct mosquitto_opt *options,
                            size_t count, struct hf_error *err)
{
    struct hf_config *config = NULL;
    enum hf_status status;

    if ((status = vet_broker(plugin, err)) != HF_OK ||
        (status = keep_options(plugin, options, count, err)) != HF_OK ||
        (status = hf_config_from_options(plugin->options, count, &config, err)) != HF_OK ||
        (status = hf_gateway_start(config, &plugin->outbox.host, &plugin->unpacked.host,
                                   &plugin->gateway, err)) != HF_OK)
        return status;
    plugin->outbox.watch = plugin->unpacked.watch = plugin->watch =
        hf_gateway_watch(plugin->gateway);
    if (atexit(stop_at_exit) != 0)
        return hf_fail_memory(err);
    for (size_t i = 0; i < HF_COUNT(events); i++) {
        if (events[i].needs_2_1 && !hf_broker_is_2_1())
            continue;
        const int cause = mosquitto_callback_register(plugin->id, events[i].event,
                                                      events[i].callback, NULL, plugin);
        if (cause != MOSQ_ERR_SUCCESS)
            return hf_fail(err, HF_EIO, "the broker refused event %d with error %d",
                           events[i].event, cause);
    }
    return HF_OK;
}

static void unload(void)
{
    if (loaded == NULL)
        return;
    for (size_t i = 0; i < HF_COUNT(events); i++)
        mosquitto_callback_unregister(loaded->id, events[i].event, events[i].callback, NULL);
    mosquitto_callback_unregister(loaded->id, MOSQ_EVT_MESSAGE, on_message, NULL);
    hf_gateway_stop(loaded->gateway);
    hf_outbox_fini(&loaded->outbox);
    hf_outbox_fini(&loaded->unpacked);
    hf_buffer_free(&loaded->properties);
    hf_buffer_free(&loaded->option_texts);
    free(loaded->options);
    free(loaded->mosquitto_conf);
    free(loaded);
    loaded = NULL;
}

int mosquitto_plugin_version(int supported_version_count, const int *supported_versions)
{
    for (int i = 0; i < supported_version_count; i++) {
        if (supported_versions[i] == API_VERSION)
            return API_VERSION;
    }
    return -1;
}

int mosquitto_plugin_init(mosquitto_plugin_id_t *identifier, void **userdata,
                          struct mosquitto_opt *options, int option_count)
{
    struct hf_error err;

    if (loaded != NULL) {
        mosquitto_log_printf(MOSQ_LOG_ERR,
                             "holdfast: the plugin is loaded twice; load it once, and "
                             "without per_listener_settings");
        return MOSQ_ERR_INVAL;
    }
    loaded = calloc(1, sizeof *loaded);
    if (loaded == NULL)
        return MOSQ_ERR_NOMEM;
    loaded->id = identifier;
    hf_outbox_init(&loaded->outbox);
    hf_outbox_init(&loaded->unpacked);
    if (start(loaded, options, (size_t)option_count, &err) != HF_OK) {
        hf_log(&loaded->outbox.host.log, HF_LOG_ERROR, "%s", err.text);
        unload();
        return MOSQ_ERR_INVAL;
    }
    *userdata = loaded;
    return MOSQ_ERR_SUCCESS;
}

int mosquitto_plugin_cleanup(void *userdata, struct mosquitto_opt *options, int option_count)
{
    (void)options;
    (void)option_count;
    if (userdata == loaded)
        unload();
    return MOSQ_ERR_SUCCESS;
}
