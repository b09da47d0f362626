/* The configuration: holdfast.conf, or the plugin_opt_ lines of mosquitto.conf. A loaded one is
 * never changed, so any thread may read it. Every default is filled in; strings that have none are
 * NULL. */
#ifndef HOLDFAST_CONFIG_H
#define HOLDFAST_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "holdfast/config_http.h"
#include "holdfast/config_rules.h"
#include "holdfast/error.h"
#include "holdfast/queue.h"

#define HF_DEFAULT_JOURNAL_DIR "/var/lib/mosquitto/holdfast"
#define HF_DEFAULT_BROKER_USER "mosquitto"
#define HF_DEFAULT_PORT 1883

enum hf_protocol {
    HF_PROTOCOL_AUTO, /* MQTT 5, and 3.1.1 when the server turns that version down. */
    HF_PROTOCOL_V31,
    HF_PROTOCOL_V311,
    HF_PROTOCOL_V5,
};

static inline bool hf_protocol_is_before_v5(enum hf_protocol protocol)
{
    return protocol == HF_PROTOCOL_V31 || protocol == HF_PROTOCOL_V311;
}

/* What a connection makes of its messages. */
enum hf_format {
    HF_FORMAT_MQTT,
    HF_FORMAT_TDENGINE,
    HF_FORMAT_INFLUX,
    HF_FORMAT_JSON,
    HF_FORMAT_SPARKPLUG,
};

static inline bool hf_format_is_http(enum hf_format format)
{
    return format == HF_FORMAT_TDENGINE || format == HF_FORMAT_INFLUX || format == HF_FORMAT_JSON;
}

/* Where a connection falls outside the promise, in the same words wherever it is said. */
#define HF_NOTE_QOS_0 "topic %s has QoS 0, so it is relayed while the link is up and never stored"
#define HF_NOTE_OLD_PROTOCOL \
    "under MQTT 3.1.1 and 3.1 some servers acknowledge a message that they refuse"
#define HF_NOTE_SPARKPLUG                                                                       \
    "topic %s relays spBv1.0/# only while the link is up, since a late replay would mislead a " \
    "Sparkplug host; a topic line that names spBv1.0/ stores it"

/* Which of its own messages an edge node asks the server to send back. */
enum hf_echo {
    HF_ECHO_AUTO,
    HF_ECHO_FIRST,
    HF_ECHO_ALL,
    HF_ECHO_NONE,
};

struct hf_sparkplug_config {
    char *group;
    char *node;
    int64_t device_timeout_ms; /* 0 means never. */
    enum hf_echo echo;
};

struct hf_address {
    char *host; /* A name or a number, without brackets. */
    uint16_t port;
};

struct hf_address_text {
    char text[320];
};

/* "HOST:PORT", with an IPv6 address in brackets. */
struct hf_address_text hf_address_text(const struct hf_address *address);

struct hf_topic_config {
    bool out;
    bool in;
    char *local_pattern;   /* The local prefix followed by the pattern. */
    char *remote_pattern;  /* The remote prefix followed by the pattern. */
    char *subscription;    /* remote_pattern, behind the "$share/GROUP/" that both patterns lack. */
    char *local_prefix;    /* Taken off a topic on its way up, and put on on its way down; or "". */
    char *remote_prefix;   /* The other way round. */
    uint8_t qos;           /* 0 is relayed and never stored. A line without one has 1. */
    bool relays_sparkplug; /* It has QoS 0 for topics under HF_SPARKPLUG_PREFIX. */
};

/* Patterns of priority and expire lines are matched against the local topic. */
struct hf_priority_config {
    enum hf_lane lane;
    char *pattern;
};

struct hf_expire_config {
    int64_t after_ms;
    char *pattern;
};

enum hf_start_type {
    HF_START_AUTOMATIC,
    HF_START_LAZY,
    HF_START_ONCE,
};

struct hf_tls_config {
    char *cafile;
    char *capath;
    char *certfile;
    char *keyfile;     /* Set if certfile is. */
    bool use_os_certs; /* Trust the system's authorities too. */
    bool insecure;     /* Skip the check of the host name, but not that of the chain. */
    bool require_ocsp;
    bool require_v13; /* Otherwise the least version is TLS 1.2. */
    char *alpn;       /* One protocol's name, of at most 255 bytes. */
    char *ciphers;    /* For TLS 1.2. */
    char *ciphers_v13;
    char *psk_identity; /* Set if psk is, and then none of the certificate fields is. */
    uint8_t *psk;
    size_t psk_size;
};

static inline bool hf_tls_is_on(const struct hf_tls_config *tls)
{
    return tls->cafile != NULL || tls->capath != NULL || tls->use_os_certs || tls->psk != NULL;
}

/* 0 leaves a setting to the system. The three of keepalive are set together. */
struct hf_tcp_config {
    char *bind_address; /* A number or a name, without a port. */
    uint32_t keepalive_idle_s;
    uint32_t keepalive_interval_s;
    uint32_t keepalive_count;
    uint32_t user_timeout_ms;
};

struct hf_connection_config {
    char *name; /* Valid as one level of a topic, and never starts with '$'. */
    struct hf_address *addresses;
    size_t address_count;
    struct hf_topic_config *topics;
    size_t topic_count;
    char *clientid;
    char *username;
    char *password; /* Can be set without a username, which only MQTT 5 can send. */
    uint16_t keepalive_s;
    int64_t restart_min_ms; /* Equal to restart_max_ms for a constant wait. */
    int64_t restart_max_ms;
    bool cleansession;
    enum hf_protocol protocol;
    struct hf_tls_config tls;
    bool notifications;
    char *notification_topic;
    uint32_t replay_rate;  /* 0 means unlimited. */
    uint32_t max_inflight; /* 0 means that it adapts. */
    bool notifications_local_only;
    enum hf_start_type start_type;
    uint32_t threshold; /* For HF_START_LAZY, as is idle_timeout_ms. */
    int64_t idle_timeout_ms;
    bool round_robin;          /* Otherwise the first address is the one to come back to. */
    int64_t restart_stable_ms; /* The wait starts over only after a link has lasted this long. */
    struct hf_tcp_config tcp;
    bool try_private;
    bool attempt_unsubscribe;
    bool outgoing_retain;
    uint32_t max_packet_size;  /* Of what is sent. 0 leaves it to the server. */
    uint32_t max_topic_alias;  /* Of what is received, as is the next. Both fit 16 bits. */
    uint32_t receive_maximum;  /* 0 unless given. */
    uint32_t session_expiry_s; /* Unless given: 0 with cleansession, else UINT32_MAX, for never. */
    char *local_username; /* As written in the block; those of hf_config are the ones to use. */
    char *local_password;

    uint64_t max_size;  /* 0 means no cap, here and in the next two. */
    uint64_t bandwidth; /* Bits a second. */
    uint32_t max_rate;
    bool live_first;
    bool stamp;
    struct hf_priority_config *priorities;
    size_t priority_count;
    struct hf_expire_config *expiries;
    size_t expiry_count;
    char *primary_host;
    int64_t primary_host_keepalive_ms; /* keepalive_interval unless given. */
    char *status_topic;
    int64_t status_interval_ms;
    struct hf_gate_config *gates;
    size_t gate_count;
    char **ungated; /* The patterns of gate_except. */
    size_t ungated_count;
    bool fed_by_rule;
    bool pack;
    int64_t pack_delay_ms;

    enum hf_format format;
    char *time_field;           /* NULL means ts, else received. */
    struct hf_http_config http; /* With a url, `addresses` has its host and port. */
    struct hf_sparkplug_config sparkplug;

    /* Equal in two loads only if the block's settings are, and the files that they name too. */
    uint64_t fingerprint;
};

struct hf_config {
    char *journal_dir;
    int64_t journal_sync_ms;   /* 0 means always. */
    uint64_t journal_max_size; /* 0 means no cap. */
    uint64_t journal_min_free;
    bool journal_drop_oldest;
    bool watch;
    struct hf_address local_address; /* host is NULL unless given. */
    char *local_username; /* Those outside any block, or else of the first block that has one. */
    char *local_password;
    struct hf_connection_config *connections;
    size_t connection_count;
    struct hf_rule_config *rules;
    size_t rule_count;
    struct hf_texts unpack; /* Patterns, which may hold %c and %u. */
    uint32_t unpack_rate;   /* 0 means unlimited. */
    /* Sentences for the log, with file and line: what was accepted but has no effect, or not the
     * one that it seems to have. */
    char **remarks;
    size_t remark_count;
};

/* One plugin_opt_NAME VALUE line, as the broker hands it over. */
struct hf_option {
    const char *name;
    const char *value;
};

/* Both follow `include`. An error names file, line and cause, and never quotes a password.
 *
 * Errors: HF_EINVAL, HF_EIO, HF_ENOMEM. */
enum hf_status hf_config_from_options(const struct hf_option *options, size_t count,
                                      struct hf_config **out, struct hf_error *err);
enum hf_status hf_config_from_file(const char *path, struct hf_config **out, struct hf_error *err);

/* Fails, with file and line, only if that mosquitto.conf or its include_dirs would hide some
 * listener's messages or the tick from the plugin. What cannot be read counts as fine.
 *
 * Errors: HF_EINVAL. */
enum hf_status hf_config_vet_broker(const char *mosquitto_conf, struct hf_error *err);

/* What a mosquitto.conf says of one of the broker's listening sockets. */
struct hf_listener {
    bool declared;
    bool others_declared; /* And all of the files could be read. */
    const char *obstacle; /* Static: why a plain MQTT client should stay out; or NULL. */
    bool limited;         /* In its number of connections. */
    char mount_point[256];
};

/* bound is the socket's address as a number, or else its path and port 0. */
void hf_config_listener(const char *mosquitto_conf, const struct hf_address *bound,
                        struct hf_listener *listener);

/* False only if host is a number too, and another one. Looks no name up. */
bool hf_config_host_may_be(const char *host, const char *number);

enum hf_path_use {
    HF_PATH_NONE,
    HF_PATH_READ_FILE,
    HF_PATH_READ_FOLDER,
    HF_PATH_WRITE_FOLDER, /* Created if it is missing. */
};

/* A file or folder that the broker needs once it has dropped its privileges. */
struct hf_needed_path {
    const char *origin; /* Who asks for it: "FILE:LINE: DIRECTIVE", or for a default "DIRECTIVE". */
    const char *path;
    enum hf_path_use use;
};

/* All of it lives until config is freed. */
struct hf_survey {
    struct hf_config *config;
    const char *broker_user; /* NULL unless the file was a mosquitto.conf. */
    const struct hf_needed_path *paths;
    size_t path_count;
};

/* Loads a holdfast.conf, or a mosquitto.conf as the broker and the plugin together would. The
 * latter also fails for a built-in bridge, for not loading the plugin exactly once, and for what
 * hf_config_vet_broker() refuses.
 *
 * Errors: HF_EINVAL, HF_EIO, HF_ENOMEM. */
enum hf_status hf_config_survey(const char *path, struct hf_survey *survey, struct hf_error *err);

/* Accepts NULL. */
void hf_config_free(struct hf_config *config);

#endif
