/* The entry points that Mosquitto calls. Only the message, tick and reload events are used: a
 * plugin that registers for authentication or ACL checks changes who may do what. */
#include <mosquitto.h>
#include <mosquitto_broker.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)
#include <mosquitto_plugin.h>
#pragma GCC visibility pop

#include "command_line.h"
#include "holdfast/gateway.h"
#include "outbox.h"
#include "properties.h"
#include "version.h"

#define API_VERSION 5

struct plugin {
    mosquitto_plugin_id_t *id;
    struct hf_outbox outbox;
    struct hf_gateway *gateway;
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
    if (!hf_gateway_wants(plugin->gateway, topic))
        return MOSQ_ERR_SUCCESS;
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
    return safe || message.qos == 0 ? MOSQ_ERR_SUCCESS : MOSQ_ERR_CONN_LOST;
}

static int on_tick(int event, void *event_data, void *context)
{
    struct plugin *plugin = context;

    (void)event;
    (void)event_data;
    hf_outbox_deliver(&plugin->outbox);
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

    /* Never an error. On anything but a deferral, 2.0 runs on without its passwords and ACLs; on
     * anything but success, 2.1 exits. */
    return hf_broker_is_2_1() ? MOSQ_ERR_SUCCESS : MOSQ_ERR_PLUGIN_DEFER;
}

static const struct {
    int event;
    MOSQ_FUNC_generic_callback callback;
} events[] = {
    {MOSQ_EVT_MESSAGE, on_message},
    {MOSQ_EVT_TICK, on_tick},
    {MOSQ_EVT_RELOAD, on_reload},
};

static enum hf_status vet_broker(struct hf_error *err)
{
    char *path = hf_broker_config_path();
    const enum hf_status status = path != NULL ? hf_config_vet_broker(path, err) : HF_OK;

    free(path);
    return status;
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

    if ((status = vet_broker(err)) != HF_OK ||
        (status = keep_options(plugin, options, count, err)) != HF_OK ||
        (status = hf_config_from_options(plugin->options, count, &config, err)) != HF_OK ||
        (status = hf_gateway_start(config, &plugin->outbox.host, &plugin->gateway, err)) != HF_OK)
        return status;
    if (atexit(stop_at_exit) != 0)
        return hf_fail_memory(err);
    for (size_t i = 0; i < HF_COUNT(events); i++) {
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
    hf_gateway_stop(loaded->gateway);
    hf_outbox_fini(&loaded->outbox);
    hf_buffer_free(&loaded->properties);
    hf_buffer_free(&loaded->option_texts);
    free(loaded->options);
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
