/* What holdfast-ncd has been told to do. */
#ifndef HOLDFAST_NCD_SETTINGS_H
#define HOLDFAST_NCD_SETTINGS_H

#include <termios.h>

#include "endpoint.h"
#include "holdfast/ncd.h"

enum hf_ncd_command {
    HF_NCD_RUN,
    HF_NCD_DECODE,
    HF_NCD_TYPES,
    HF_NCD_HELP,
    HF_NCD_VERSION
};

/* What is NULL was not given. */
struct hf_ncd_broker {
    const char *host;
    const char *unix_path;
    uint32_t port;
    uint32_t keepalive_s;
    int protocol; /* MQTT_PROTOCOL_*, or 0 for 5 where the broker has it. */
    const char *client_id;
    const char *username;
    char *password; /* Owned. */
    const char *cafile, *capath, *cert, *key, *ciphers, *tls_version, *tls_alpn;
    bool os_certs;
    bool insecure;
};

/* Strings are borrowed from argv. */
struct hf_ncd_settings {
    enum hf_ncd_command command;
    const char *device;
    struct hf_ncd_endpoint tcp; /* If the device is on the network. */
    speed_t speed;
    enum hf_xbee_mode mode;
    int64_t silence_ms; /* 0 for no warning. */
    bool rssi;
    bool original;
    struct hf_ncd_endpoint share;

    struct hf_ncd_broker broker;
    const char *topic;
    const char *status_topic; /* Empty for none. */
    int64_t status_interval_ms;
    uint64_t queue_size;

    char default_client_id[256];
    char default_status_topic[512];
};

/* Sets the defaults. */
void hf_ncd_settings_init(struct hf_ncd_settings *settings);
void hf_ncd_settings_fini(struct hf_ncd_settings *settings);

/* Both copy it. The second takes the first line of a file. */
enum hf_status hf_ncd_set_password(struct hf_ncd_broker *broker, const char *password,
                                   struct hf_error *err);
enum hf_status hf_ncd_read_password(struct hf_ncd_broker *broker, const char *path,
                                    struct hf_error *err);

/* For running: checks that what was given fits together, and fills in what follows from it. The
 * settings must stay in their place afterwards. */
enum hf_status hf_ncd_settings_complete(struct hf_ncd_settings *settings, struct hf_error *err);

#endif
