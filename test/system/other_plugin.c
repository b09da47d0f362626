/* Another plugin, for the watch's tests. It turns a payload "raw" into "new" and answers it with a
 * message of its own, and it denies a payload "bad". */
#include <string.h>

/* What these declare is exported. Which of them has the entry points differs between versions. */
#pragma GCC visibility push(default)
#include <mosquitto.h>
#include <mosquitto_broker.h>
#include <mosquitto_plugin.h>
#pragma GCC visibility pop

static int on_message(int event, void *event_data, void *context)
{
    struct mosquitto_evt_message *message = event_data;

    (void)event;
    (void)context;
    if (message->payloadlen != 3)
        return MOSQ_ERR_SUCCESS;
    if (memcmp(message->payload, "bad", 3) == 0)
        return MOSQ_ERR_ACL_DENIED;
    if (memcmp(message->payload, "raw", 3) != 0)
        return MOSQ_ERR_SUCCESS;
    message->payload = mosquitto_strdup("new");
    return mosquitto_broker_publish(NULL, "sensor_data/echo", 4, mosquitto_strdup("echo"), 1, false,
                                    NULL);
}

int mosquitto_plugin_version(int supported_version_count, const int *supported_versions)
{
    (void)supported_version_count;
    (void)supported_versions;
    return 5;
}

int mosquitto_plugin_init(mosquitto_plugin_id_t *identifier, void **userdata,
                          struct mosquitto_opt *options, int option_count)
{
    (void)options;
    (void)option_count;
    *userdata = identifier;
    return mosquitto_callback_register(identifier, MOSQ_EVT_MESSAGE, on_message, NULL, NULL);
}

int mosquitto_plugin_cleanup(void *userdata, struct mosquitto_opt *options, int option_count)
{
    (void)options;
    (void)option_count;
    return mosquitto_callback_unregister(userdata, MOSQ_EVT_MESSAGE, on_message, NULL);
}
