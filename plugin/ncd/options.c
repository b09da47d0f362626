#include "options.h"

#include <errno.h>
#include <getopt.h>
#include <mosquitto.h>
#include <string.h>
#include <unistd.h>

#include "holdfast/topic.h"
#include "holdfast/values.h"
#include "template.h"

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
    UNIX,
    VERSION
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
    {"version", no_argument, NULL, VERSION},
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

static enum hf_status nonempty(const char **setting, const char *text, struct hf_error *err)
{
    *setting = text;
    return *text != '\0' ? HF_OK : hf_fail(err, HF_EINVAL, "the value is empty");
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
    case VERSION: settings->command = HF_NCD_VERSION; return HF_OK;
    case ORIGINAL: settings->original = true; return HF_OK;
    case RSSI: settings->rssi = true; return HF_OK;
    case INSECURE: broker->insecure = true; return HF_OK;
    case OS_CERTS: broker->os_certs = true; return HF_OK;
    case 'h': return nonempty(&broker->host, value, err);
    case 'i': broker->client_id = *value != '\0' ? value : NULL; return HF_OK;
    case 'u': broker->username = value; return HF_OK;
    case UNIX: return nonempty(&broker->unix_path, value, err);
    case CIPHERS: broker->ciphers = value; return HF_OK;
    case TLS_ALPN: broker->tls_alpn = value; return HF_OK;
    case TLS_VERSION: broker->tls_version = value; return HF_OK;
    case CAFILE: return readable(&broker->cafile, value, err);
    case CAPATH: return readable(&broker->capath, value, err);
    case CERT: return readable(&broker->cert, value, err);
    case KEY: return readable(&broker->key, value, err);
    case PASSWORD_FILE: return hf_ncd_read_password(broker, value, err);
    // clang-format on
    case 'P':
        status = hf_ncd_set_password(broker, value, err);
        memset(value, 0, strlen(value));
        return status;
    case 't':
        settings->topic = value;
        return check_template(value, err);
    case STATUS_TOPIC:
        settings->status_topic = value;
        return *value != '\0' ? check_topic(hf_bytes_of(value), err) : HF_OK;
    case DEVICE:
        settings->device = value;
        settings->tcp = (struct hf_ncd_endpoint){0};
        if (strncmp(value, HF_NCD_TCP_SCHEME, strlen(HF_NCD_TCP_SCHEME)) == 0) {
            settings->tcp = (struct hf_ncd_endpoint){.port = "2101"};
            return hf_ncd_read_endpoint(value + strlen(HF_NCD_TCP_SCHEME), &settings->tcp, err);
        }
        if (*value == '\0' || strstr(value, "://") != NULL)
            return hf_fail(err, HF_EINVAL, "expected a serial port's path or tcp://HOST[:PORT]");
        return HF_OK;
    case SHARE:
        settings->share = (struct hf_ncd_endpoint){.host = "127.0.0.1"};
        return hf_ncd_read_endpoint(value, &settings->share, err);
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

/* word is the one that getopt_long() has just passed. */
static enum hf_status refuse(int flag, const char *word, struct hf_error *err)
{
    if (flag == ':')
        return hf_fail(err, HF_EINVAL, "%s needs a value", word);
    if (optopt >= API_MODE)
        return hf_fail(err, HF_EINVAL, "--%s takes no value", name_of(optopt));
    if (optopt > 0)
        return hf_fail(err, HF_EINVAL, "unknown option -%c", optopt);
    return hf_fail(err, HF_EINVAL, "unknown option %.*s", (int)strcspn(word, "="), word);
}

static enum hf_status take_command(const char *word, int *command, struct hf_error *err)
{
    const char *rest = word;

    if (*command != HF_NCD_RUN)
        return hf_fail(err, HF_EINVAL, "unexpected \"%s\"%s", word,
                       *command == HF_NCD_DECODE ? ": decode reads standard input" : "");
    if (take_choice(&rest, commands, command, err) != HF_OK)
        return hf_fail(err, HF_EINVAL, "unknown command \"%s\": %s", word, err->text);
    return HF_OK;
}

enum hf_status hf_ncd_read_options(struct hf_ncd_settings *settings, int argc, char **argv,
                                   struct hf_error *err)
{
    enum hf_status status = HF_OK;
    int command = HF_NCD_RUN;

    /* The leading - hands over other words in their place, as flag 1. */
    for (int flag; status == HF_OK &&
                   (flag = getopt_long(argc, argv, "-:h:i:k:p:P:t:u:V:", flags, NULL)) != -1;) {
        if (flag == ':' || flag == '?')
            status = refuse(flag, argv[optind - 1], err);
        else if (flag == 1)
            status = take_command(optarg, &command, err);
        else if (apply(settings, flag, optarg, err) != HF_OK)
            status = hf_fail(err, HF_EINVAL, "--%s: %s", name_of(flag), err->text);
    }
    while (status == HF_OK && optind < argc) /* Those after a "--". */
        status = take_command(argv[optind++], &command, err);
    if (settings->command == HF_NCD_RUN)
        settings->command = (enum hf_ncd_command)command;
    if (status == HF_OK && settings->command == HF_NCD_RUN)
        status = hf_ncd_settings_complete(settings, err);
    return status;
}
