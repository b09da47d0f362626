/* The command line of holdfast-ncd. */
#ifndef HOLDFAST_NCD_OPTIONS_H
#define HOLDFAST_NCD_OPTIONS_H

#include <stdio.h>
#include <termios.h>

#include "holdfast/ncd.h"

enum hf_ncd_command {
    HF_NCD_RUN,
    HF_NCD_DECODE,
    HF_NCD_TYPES,
    HF_NCD_HELP
};

struct hf_ncd_endpoint {
    char host[256];
    char port[sizeof "65535"]; /* Empty for none. */
};

/* What is NULL was not given. */
struct hf_ncd_broker {
    const char *host;
    const char *unix_path;
    uint32_t port;
    uint32_t keepalive_s;
    int protocol; /* MQTT_PROTOCOL_*, or 0 for 5 where the broker has it. */
    char client_id[256];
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
    char status_topic[512]; /* Empty for none. */
    int64_t status_interval_ms;
    uint64_t queue_size;
};

/* Blanks a password in argv, where ps would show it. Call fini whatever it returns. */
enum hf_status hf_ncd_settings_init(struct hf_ncd_settings *settings, int argc, char **argv,
                                    struct hf_error *err);
void hf_ncd_settings_fini(struct hf_ncd_settings *settings);

#endif
