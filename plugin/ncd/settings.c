#include "settings.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "holdfast/topic.h"
#include "holdfast/utf8.h"
#include "holdfast/values.h"

#define PASSWORD_VARIABLE "HOLDFAST_NCD_PASSWORD"
#define MQTT_PORT 1883
#define MQTT_TLS_PORT 8883

void hf_ncd_settings_init(struct hf_ncd_settings *settings)
{
    *settings = (struct hf_ncd_settings){
        .speed = B115200,
        .silence_ms = INT64_C(20) * 60 * 1000,
        .broker = {.host = "localhost", .keepalive_s = 60},
        .topic = "sensor_data/${addr}",
        .status_interval_ms = 5000,
        .queue_size = UINT64_C(64) << 20,
    };
}

void hf_ncd_settings_fini(struct hf_ncd_settings *settings)
{
    free(settings->broker.password);
}

enum hf_status hf_ncd_set_password(struct hf_ncd_broker *broker, const char *password,
                                   struct hf_error *err)
{
    free(broker->password);
    broker->password = strdup(password);
    return broker->password != NULL ? HF_OK : hf_fail_memory(err);
}

/* Without a byte order mark or the line's end. */
enum hf_status hf_ncd_read_password(struct hf_ncd_broker *broker, const char *path,
                                    struct hf_error *err)
{
    char line[HF_MAX_VALUE + sizeof HF_BOM "\r\n"] = "";
    FILE *file = fopen(path, "re");
    const bool failed = file == NULL || (fgets(line, sizeof line, file) == NULL && ferror(file));
    const int cause = errno;

    if (file != NULL)
        fclose(file);
    if (failed)
        return hf_fail(err, HF_EIO, "cannot read %s: %s", path, strerror(cause));
    line[strcspn(line, "\r\n")] = '\0';
    const char *password = (const char *)hf_without_bom(hf_bytes_of(line)).data;
    if (*password == '\0' || strlen(password) > HF_MAX_VALUE)
        return hf_fail(err, HF_EINVAL, "the first line of %s must have 1 to 65,535 bytes", path);
    return hf_ncd_set_password(broker, password, err);
}

/* The same on each start, and different for each gateway and modem. */
static void make_client_id(struct hf_ncd_settings *settings)
{
    char host[65] = "";
    char *id = settings->default_client_id;
    const char *device = settings->device;

    gethostname(host, sizeof host - 1);
    if (settings->tcp.port[0] != '\0')
        device += strlen(HF_NCD_TCP_SCHEME);
    else if (strncmp(device, "/dev/", strlen("/dev/")) == 0)
        device += strlen("/dev/");
    snprintf(id, sizeof settings->default_client_id, "ncd-%s-%.180s", host, device);
    settings->broker.client_id = id;
    for (; *id != '\0'; id++) {
        if (!isalnum((unsigned char)*id))
            *id = '-';
    }
}

enum hf_status hf_ncd_settings_complete(struct hf_ncd_settings *settings, struct hf_error *err)
{
    struct hf_ncd_broker *broker = &settings->broker;
    const bool has_authority = broker->cafile != NULL || broker->capath != NULL || broker->os_certs;
    const char *password = getenv(PASSWORD_VARIABLE);

    if (settings->device == NULL)
        return hf_fail(err, HF_EINVAL, "--device is needed: a serial port or tcp://HOST[:PORT]");
    if (broker->port == 0)
        broker->port = has_authority ? MQTT_TLS_PORT : MQTT_PORT;
    broker->os_certs |= !has_authority && broker->port == MQTT_TLS_PORT;
    if (!has_authority && !broker->os_certs &&
        (broker->cert || broker->ciphers || broker->tls_alpn || broker->tls_version ||
         broker->insecure))
        return hf_fail(err, HF_EINVAL, "TLS needs --cafile, --capath or --tls-use-os-certs");
    if ((broker->cert == NULL) != (broker->key == NULL))
        return hf_fail(err, HF_EINVAL, "--cert and --key go together");
    if (broker->password == NULL && password != NULL && *password != '\0' &&
        hf_ncd_set_password(broker, password, err) != HF_OK)
        return HF_ENOMEM;
    if (broker->password != NULL && broker->username == NULL)
        return hf_fail(err, HF_EINVAL, "a password needs a user name: add -u");
    if (broker->client_id == NULL)
        make_client_id(settings);
    if (settings->status_topic != NULL)
        return HF_OK;
    settings->status_topic = settings->default_status_topic;
    if ((size_t)snprintf(settings->default_status_topic, sizeof settings->default_status_topic,
                         "holdfast/ncd/%s/status",
                         broker->client_id) >= sizeof settings->default_status_topic ||
        hf_topic_name_fault(hf_bytes_of(settings->status_topic)) != NULL)
        return hf_fail(err, HF_EINVAL, "--id cannot be part of a topic: add --status-topic");
    return HF_OK;
}
