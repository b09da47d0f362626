/* The entry points that Mosquitto calls. Only the message and tick events are used: a plugin that
 * registers for authentication or ACL checks changes who may do what. */
#include <mosquitto.h>
#include <mosquitto_broker.h>
#include <stdlib.h>

#pragma GCC visibility push(default)
#include <mosquitto_plugin.h>
#pragma GCC visibility pop

#include "command_line.h"
#include "holdfast/gateway.h"
#include "outbox.h"
#include "properties.h"

#define API_VERSION 5

struct plugin {
    mosquitto_plugin_id_t *id;
    struct hf_outbox outbox;
    struct hf_gateway *gateway;
    struct hf_buffer properties;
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
    const bool safe =
        !plugin->properties.failed && hf_gateway_take(plugin->gateway, &message, &err) == HF_OK;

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

static const struct {
    int event;
    MOSQ_FUNC_generic_callback callback;
} events[] = {
    {MOSQ_EVT_MESSAGE, on_message},
    {MOSQ_EVT_TICK, on_tick},
};

static enum hf_status load_config(const struct mosquitto_opt *options, size_t count,
                                  struct hf_config **config, struct hf_error *err)
{
    struct hf_option *copies = calloc(count + 1, sizeof *copies);
    char *broker_config = hf_broker_config_path();
    enum hf_status status = copies != NULL ? HF_OK : hf_fail_memory(err);

    if (status == HF_OK && broker_config != NULL)
        status = hf_config_vet_broker(broker_config, err);
    if (status == HF_OK) {
        for (size_t i = 0; i < count; i++)
            copies[i] = (struct hf_option){options[i].key, options[i].value};
        status = hf_config_from_options(copies, count, config, err);
    }
    free(broker_config);
    free(copies);
    return status;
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

    if ((status = load_config(options, count, &config, err)) != HF_OK ||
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
