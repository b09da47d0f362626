#include "options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <mosquitto.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "holdfast/topic.h"
#include "holdfast/utf8.h"
#include "holdfast/values.h"
#include "template.h"

#define PASSWORD_VARIABLE "HOLDFAST_NCD_PASSWORD"
#define TCP_SCHEME "tcp://"
#define MQTT_PORT 1883
#define MQTT_TLS_PORT 8883

enum {
    API_MODE = 256,
    BAUD,
    CAFILE,
    CAPATH,
    CERT,
    CIPHERS,
    DEVICE,
    HELP,
    INSECURE,
    KEY,
    ORIGINAL,
    OS_CERTS,
    PASSWORD_FILE,
    QUEUE_SIZE,
    RSSI,
    SHARE,
    SILENCE,
    STATUS_INTERVAL,
    STATUS_TOPIC,
    TLS_ALPN,
    TLS_VERSION,
    UNIX
};

static const struct option flags[] = {
    {"api-mode", required_argument, NULL, API_MODE},
    {"baud", required_argument, NULL, BAUD},
    {"cafile", required_argument, NULL, CAFILE},
    {"capath", required_argument, NULL, CAPATH},
    {"cert", required_argument, NULL, CERT},
    {"ciphers", required_argument, NULL, CIPHERS},
    {"device", required_argument, NULL, DEVICE},
    {"help", no_argument, NULL, HELP},
    {"host", required_argument, NULL, 'h'},
    {"id", required_argument, NULL, 'i'},
    {"insecure", no_argument, NULL, INSECURE},
    {"keepalive", required_argument, NULL, 'k'},
    {"key", required_argument, NULL, KEY},
    {"original", no_argument, NULL, ORIGINAL},
    /* Else it would be short for --password-file, and an error would show the password. */
    {"password", required_argument, NULL, 'P'},
    {"password-file", required_argument, NULL, PASSWORD_FILE},
    {"port", required_argument, NULL, 'p'},
    {"protocol-version", required_argument, NULL, 'V'},
    {"pw", required_argument, NULL, 'P'},
    {"queue-size", required_argument, NULL, QUEUE_SIZE},
    {"rssi", no_argument, NULL, RSSI},
    {"share", required_argument, NULL, SHARE},
    {"silence", required_argument, NULL, SILENCE},
    {"status-interval", required_argument, NULL, STATUS_INTERVAL},
    {"status-topic", required_argument, NULL, STATUS_TOPIC},
    {"tls-alpn", required_argument, NULL, TLS_ALPN},
    {"tls-use-os-certs", no_argument, NULL, OS_CERTS},
    {"tls-version", required_argument, NULL, TLS_VERSION},
    {"topic", required_argument, NULL, 't'},
    {"unix", required_argument, NULL, UNIX},
    {"username", required_argument, NULL, 'u'},
    {0},
};

struct choice {
    const char *word;
    int value;
};

static const struct choice speeds[] = {
    {"1200", B1200},     {"2400", B2400},     {"4800", B4800},     {"9600", B9600},
    {"19200", B19200},   {"38400", B38400},   {"57600", B57600},   {"115200", B115200},
    {"230400", B230400}, {"460800", B460800}, {"921600", B921600}, {0}};
static const struct choice modes[] = {
    {"auto", HF_XBEE_AUTO}, {"1", HF_XBEE_PLAIN}, {"2", HF_XBEE_ESCAPED}, {0}};
static const struct choice protocols[] = {{"5", MQTT_PROTOCOL_V5},
                                          {"311", MQTT_PROTOCOL_V311},
                                          {"31", MQTT_PROTOCOL_V31},
                                          {"mqttv5", MQTT_PROTOCOL_V5},
                                          {"mqttv311", MQTT_PROTOCOL_V311},
                                          {"mqttv31", MQTT_PROTOCOL_V31},
                                          {0}};
static const struct choice commands[] = {
    {"decode", HF_NCD_DECODE}, {"types", HF_NCD_TYPES}, {"help", HF_NCD_HELP}, {0}};

static enum hf_status take_choice(const char **rest, const struct choice *choices, int *value,
                                  struct hf_error *err)
{
    hf_error_set(err, "expected one of");
    for (const struct choice *choice = choices; choice->word != NULL; choice++) {
        *value = choice->value;
        if (hf_take_keyword(rest, choice->word))
            return HF_OK;
        hf_error_set(err, "%s%s %s", err->text, choice == choices ? "" : ",", choice->word);
    }
    return HF_EINVAL;
}

static enum hf_status copy_text(char *out, size_t size, const char *text, size_t length,
                                struct hf_error *err)
{
    if (length >= size)
        return hf_fail(err, HF_EINVAL, "longer than %zu bytes", size - 1);
    memcpy(out, text, length);
    out[length] = '\0';
    return HF_OK;
}

/* HOST:PORT or [IPV6]:PORT. A lone word is the port if there is a default host, else the host. */
static enum hf_status read_endpoint(const char *text, struct hf_ncd_endpoint *endpoint,
                                    struct hf_error *err)
{
    const bool bracketed = text[0] == '[';
    const char *host = text + bracketed;
    const size_t length = strcspn(host, bracketed ? "]" : ":/");
    const char *port = host + length + (bracketed && host[length] == ']');
    uint32_t number = 0;

    if (endpoint->host[0] != '\0' && strchr(text, ':') == NULL)
        port = text;
    else if (length == 0)
        return hf_fail(err, HF_EINVAL, "the host is missing");
    else if (copy_text(endpoint->host, sizeof endpoint->host, host, length, err) != HF_OK)
        return HF_EINVAL;
    else if (*port == ':')
        port++;
    else if (*port == '\0' && endpoint->port[0] != '\0')
        return HF_OK;

    if (hf_take_number(&port, 1, UINT16_MAX, &number, err) != HF_OK || *port != '\0')
        return hf_fail(err, HF_EINVAL, "expected a port from 1 to 65535");
    snprintf(endpoint->port, sizeof endpoint->port, "%u", (unsigned)(uint16_t)number);
    return HF_OK;
}

static enum hf_status set_password(struct hf_ncd_broker *broker, const char *password,
                                   struct hf_error *err)
{
    free(broker->password);
    broker->password = strdup(password);
    return broker->password != NULL ? HF_OK : hf_fail_memory(err);
}

/* Its first line, without a byte order mark or the line's end. */
static enum hf_status read_password(struct hf_ncd_broker *broker, const char *path,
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
    return set_password(broker, password, err);
}

static enum hf_status readable(const char **setting, const char *path, struct hf_error *err)
{
    *setting = path;
    if (access(path, R_OK) != 0)
        return hf_fail(err, HF_EIO, "cannot read %s: %s", path, strerror(errno));
    return HF_OK;
}

static enum hf_status check_topic(struct hf_bytes topic, struct hf_error *err)
{
    const char *fault = hf_topic_name_fault(topic);

    return fault == NULL ? HF_OK : hf_fail(err, HF_EINVAL, "not a valid topic: %s", fault);
}

static enum hf_status check_template(const char *template, struct hf_error *err)
{
    const struct hf_ncd_message longest = {
        .addr = "00:00:00:00:00:00:00:00", .sensor_type = UINT16_MAX, .node_id = UINT8_MAX};
    struct hf_buffer topic = {0};
    enum hf_status status = HF_OK;

    if (hf_ncd_expand_topic(&topic, template, &longest))
        status = check_topic(hf_buffer_bytes(&topic), err);
    else
        status = hf_fail(err, HF_EINVAL, "the variables are ${addr}, ${sensor_type} and ${nodeId}");
    hf_buffer_free(&topic);
    return status;
}

/* For flags whose value is a number, a quantity or one of a few words. */
static enum hf_status take_value(struct hf_ncd_settings *settings, int flag, const char **rest,
                                 struct hf_error *err)
{
    enum hf_status status = HF_OK;
    int choice = 0;

    switch (flag) {
    case API_MODE:
        status = take_choice(rest, modes, &choice, err);
        settings->mode = (enum hf_xbee_mode)choice;
        return status;
    case BAUD:
        status = take_choice(rest, speeds, &choice, err);
        settings->speed = (speed_t)choice;
        return status;
    case 'V':
        return take_choice(rest, protocols, &settings->broker.protocol, err);
    case 'k':
        return hf_take_number(rest, 5, UINT16_MAX, &settings->broker.keepalive_s, err);
    case 'p':
        return hf_take_number(rest, 1, UINT16_MAX, &settings->broker.port, err);
    case SILENCE:
        return hf_take_duration(rest, &settings->silence_ms, err);
    case STATUS_INTERVAL:
        return hf_take_duration(rest, &settings->status_interval_ms, err);
    default:
        status = hf_take_size(rest, &settings->queue_size, err);
        if (status == HF_OK && settings->queue_size < 1000)
            return hf_fail(err, HF_EINVAL, "too small to hold a reading; try a size such as 64MiB");
        return status;
    }
}

static enum hf_status apply(struct hf_ncd_settings *settings, int flag, char *value,
                            struct hf_error *err)
{
    struct hf_ncd_broker *broker = &settings->broker;
    enum hf_status status = HF_OK;
    const char *rest = value;

    // clang-format off
    switch (flag) {
    case HELP: settings->command = HF_NCD_HELP; return HF_OK;
    case ORIGINAL: settings->original = true; return HF_OK;
    case RSSI: settings->rssi = true; return HF_OK;
    case INSECURE: broker->insecure = true; return HF_OK;
    case OS_CERTS: broker->os_certs = true; return HF_OK;
    case 'h': broker->host = value; return HF_OK;
    case 'u': broker->username = value; return HF_OK;
    case UNIX: broker->unix_path = value; return HF_OK;
    case CIPHERS: broker->ciphers = value; return HF_OK;
    case TLS_ALPN: broker->tls_alpn = value; return HF_OK;
    case TLS_VERSION: broker->tls_version = value; return HF_OK;
    case CAFILE: return readable(&broker->cafile, value, err);
    case CAPATH: return readable(&broker->capath, value, err);
    case CERT: return readable(&broker->cert, value, err);
    case KEY: return readable(&broker->key, value, err);
    case PASSWORD_FILE: return read_password(broker, value, err);
    // clang-format on
    case 'P':
        status = set_password(broker, value, err);
        memset(value, 0, strlen(value));
        return status;
    case 'i':
        return copy_text(broker->client_id, sizeof broker->client_id, value, strlen(value), err);
    case 't':
        settings->topic = value;
        return check_template(value, err);
    case STATUS_TOPIC:
        if (*value != '\0' && check_topic(hf_bytes_of(value), err) != HF_OK)
            return HF_EINVAL;
        return copy_text(settings->status_topic, sizeof settings->status_topic, value,
                         strlen(value), err);
    case DEVICE:
        settings->device = value;
        settings->tcp = (struct hf_ncd_endpoint){0};
        if (strncmp(value, TCP_SCHEME, strlen(TCP_SCHEME)) == 0) {
            settings->tcp = (struct hf_ncd_endpoint){.port = "2101"};
            return read_endpoint(value + strlen(TCP_SCHEME), &settings->tcp, err);
        }
        if (*value == '\0' || strstr(value, "://") != NULL)
            return hf_fail(err, HF_EINVAL, "expected a serial port's path or tcp://HOST[:PORT]");
        return HF_OK;
    case SHARE:
        settings->share = (struct hf_ncd_endpoint){.host = "127.0.0.1"};
        return read_endpoint(value, &settings->share, err);
    default:
        status = take_value(settings, flag, &rest, err);
        if (status == HF_OK && *rest != '\0')
            return hf_fail(err, HF_EINVAL, "unexpected \"%s\"", rest);
        return status;
    }
}

static const char *name_of(int flag)
{
    const struct option *option = flags;

    while (option->val != flag)
        option++;
    return option->name;
}

/* The same on each start, and different for each gateway and modem. */
static void make_client_id(struct hf_ncd_settings *settings)
{
    char host[65] = "";
    char *id = settings->broker.client_id;
    const char *device = settings->device;

    gethostname(host, sizeof host - 1);
    if (settings->tcp.port[0] != '\0')
        device += strlen(TCP_SCHEME);
    else if (strncmp(device, "/dev/", strlen("/dev/")) == 0)
        device += strlen("/dev/");
    snprintf(id, sizeof settings->broker.client_id, "ncd-%s-%.180s", host, device);
    for (; *id != '\0'; id++) {
        if (!isalnum((unsigned char)*id))
            *id = '-';
    }
}

static enum hf_status complete(struct hf_ncd_settings *settings, bool has_status_topic,
                               struct hf_error *err)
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
        set_password(broker, password, err) != HF_OK)
        return HF_ENOMEM;
    if (broker->password != NULL && broker->username == NULL)
        return hf_fail(err, HF_EINVAL, "a password needs a user name: add -u");
    if (broker->client_id[0] == '\0')
        make_client_id(settings);
    if (has_status_topic)
        return HF_OK;
    snprintf(settings->status_topic, sizeof settings->status_topic, "holdfast/ncd/%s/status",
             broker->client_id);
    if (check_topic(hf_bytes_of(settings->status_topic), err) != HF_OK)
        return hf_fail(err, HF_EINVAL, "--id cannot be part of a topic: add --status-topic");
    return HF_OK;
}

enum hf_status hf_ncd_settings_init(struct hf_ncd_settings *settings, int argc, char **argv,
                                    struct hf_error *err)
{
    bool has_status_topic = false;
    int command = HF_NCD_RUN;

    *settings = (struct hf_ncd_settings){
        .speed = B115200,
        .silence_ms = INT64_C(20) * 60 * 1000,
        .broker = {.host = "localhost", .keepalive_s = 60},
        .topic = "sensor_data/${addr}",
        .status_interval_ms = 5000,
        .queue_size = UINT64_C(64) << 20,
    };
    /* The leading - hands over other words in their place, as flag 1. */
    for (int flag; (flag = getopt_long(argc, argv, "-:h:i:k:p:P:t:u:V:", flags, NULL)) != -1;) {
        const char *word = argv[optind - 1];
        if (flag == ':')
            return hf_fail(err, HF_EINVAL, "%s needs a value", word);
        if (flag == '?' && optopt > 0 && optopt < API_MODE)
            return hf_fail(err, HF_EINVAL, "unknown option -%c", optopt);
        if (flag == '?')
            return hf_fail(err, HF_EINVAL, "unknown option %.*s", (int)strcspn(word, "="), word);
        if (flag == 1 && command != HF_NCD_RUN)
            return hf_fail(err, HF_EINVAL, "unexpected \"%s\": decode reads standard input", word);
        if (flag == 1 && take_choice(&word, commands, &command, err) != HF_OK)
            return hf_fail(err, HF_EINVAL, "unknown command \"%s\": %s", word, err->text);
        if (flag != 1 && apply(settings, flag, optarg, err) != HF_OK)
            return hf_fail(err, HF_EINVAL, "--%s: %s", name_of(flag), err->text);
        has_status_topic |= flag == STATUS_TOPIC;
    }
    if (settings->command != HF_NCD_HELP)
        settings->command = (enum hf_ncd_command)command;
    return settings->command == HF_NCD_RUN ? complete(settings, has_status_topic, err) : HF_OK;
}

void hf_ncd_settings_fini(struct hf_ncd_settings *settings)
{
    free(settings->broker.password);
}
