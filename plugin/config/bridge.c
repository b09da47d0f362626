#include "bridge.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "holdfast/topic.h"
#include "values.h"

#define DEFAULT_PORT 1883
#define LEAST_KEEPALIVE_S 5
#define MAX_NAME 128
#define MAX_HOST 255

enum hf_status hf_parse_connection_name(struct hf_setting *setting, struct hf_error *err)
{
    const struct hf_bytes name = hf_take_word(&setting->rest);
    const char *fault = hf_topic_name_fault(name);
    char **field = setting->field;

    if (memchr(name.data, '/', name.size) != NULL)
        fault = "it has a /";
    if (fault != NULL)
        return hf_fail(err, HF_EINVAL, "the name must serve as one level of a topic, but %s",
                       fault);
    if (name.size > MAX_NAME || !hf_only_remark(setting->rest))
        return hf_fail(err, HF_EINVAL, "the name must be one word of at most %d bytes", MAX_NAME);
    *field = hf_arena_printf(setting->arena, "%.*s", HF_BYTES_ARG(name));
    return *field != NULL ? HF_OK : hf_fail_memory(err);
}

enum hf_status hf_parse_keepalive(struct hf_setting *setting, struct hf_error *err)
{
    uint16_t *field = setting->field;
    int64_t ms = 0;
    const enum hf_status status = hf_take_duration(&setting->rest, &ms, err);
    const int64_t seconds = (ms + 999) / 1000;

    if (seconds > UINT16_MAX)
        return hf_fail(err, HF_EINVAL, "too large; MQTT allows 65535 seconds");
    *field = (uint16_t)HF_MAX(seconds, LEAST_KEEPALIVE_S);
    return status;
}

enum hf_status hf_parse_protocol(struct hf_setting *setting, struct hf_error *err)
{
    enum hf_protocol *field = setting->field;

    if (hf_take_keyword(&setting->rest, "mqttv31"))
        *field = HF_PROTOCOL_V31;
    else if (hf_take_keyword(&setting->rest, "mqttv311"))
        *field = HF_PROTOCOL_V311;
    else if (hf_take_keyword(&setting->rest, "mqttv50"))
        *field = HF_PROTOCOL_V5;
    else
        return hf_fail(err, HF_EINVAL, "expected mqttv50, mqttv311 or mqttv31");
    return HF_OK;
}

enum hf_status hf_parse_restart_timeout(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_connection_config *connection = setting->field;
    enum hf_status status = hf_take_duration(&setting->rest, &connection->restart_min_ms, err);

    if (connection->restart_min_ms == 0) /* As in Mosquitto. */
        connection->restart_min_ms = 1000;
    connection->restart_max_ms = connection->restart_min_ms;
    if (status != HF_OK || hf_only_remark(setting->rest))
        return status;

    status = hf_take_duration(&setting->rest, &connection->restart_max_ms, err);
    if (status != HF_OK)
        return status;
    if (connection->restart_max_ms < connection->restart_min_ms)
        return hf_fail(err, HF_EINVAL, "the cap is less than the base");
    if (!hf_only_remark(setting->rest))
        return hf_fail(err, HF_EINVAL, "a third value, the stable period, is not supported");
    return HF_OK;
}

static bool is_host(const char *host)
{
    char number[INET6_ADDRSTRLEN + 1];
    struct in6_addr parsed;

    if (strchr(host, ':') != NULL) {
        snprintf(number, sizeof number, "%.*s", (int)strcspn(host, "%"), host);
        return inet_pton(AF_INET6, number, &parsed) == 1;
    }
    for (const char *at = host; *at != '\0'; at++) {
        if (!isalnum((unsigned char)*at) && strchr("-._", *at) == NULL)
            return false;
    }
    return host[0] != '\0' && strlen(host) <= MAX_HOST;
}

/* Cuts text into host and port. Without brackets the last colon starts the port, in an IPv6
 * address too: that is how Mosquitto reads it. */
static enum hf_status split_address(char *text, struct hf_address *address, struct hf_error *err)
{
    char *bracket = text[0] == '[' ? strchr(text, ']') : NULL;
    char *colon = strrchr(bracket != NULL ? bracket : text, ':');
    uint32_t port = DEFAULT_PORT;

    if (strstr(text, "://") != NULL)
        return hf_fail(err, HF_EINVAL, "expected HOST:PORT, not a URL; bridge_cafile turns TLS on");
    if (colon != NULL)
        *colon = '\0';
    if (bracket != NULL && bracket[1] == '\0') {
        *bracket = '\0';
        text++;
    }
    if (!is_host(text))
        return hf_fail(err, HF_EINVAL, "expected HOST, HOST:PORT, or for IPv6 [ADDRESS]:PORT");
    if (colon != NULL) {
        const char *digits = colon + 1;
        if (hf_take_number(&digits, 1, UINT16_MAX, &port, err) != HF_OK)
            return hf_fail(err, HF_EINVAL, "bad port: %s", err->text);
    }
    *address = (struct hf_address){text, (uint16_t)port};
    return HF_OK;
}

enum hf_status hf_parse_address(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_connection_config *connection = setting->field;
    const struct hf_bytes word = hf_take_word(&setting->rest);
    char *text = hf_arena_printf(setting->arena, "%.*s", HF_BYTES_ARG(word));

    if (!hf_only_remark(setting->rest))
        return hf_fail(err, HF_EINVAL, "several addresses are not supported; give one HOST:PORT");
    connection->addresses = hf_arena_zeroes(setting->arena, sizeof *connection->addresses);
    if (text == NULL || connection->addresses == NULL)
        return hf_fail_memory(err);
    connection->address_count = 1;
    return split_address(text, connection->addresses, err);
}

/* Text copied from a web page or a word processor looks right, and then matches no topic. Between
 * double quotes, it is taken to be meant. */
static bool has_lookalike(struct hf_bytes word)
{
    static const char *const lookalikes[] = {"\u00A0", "\u200B", "\u202F", "\u3000",
                                             "\uFEFF", "\u201C", "\u201D"};

    for (size_t i = 0; i < HF_COUNT(lookalikes); i++) {
        if (memmem(word.data, word.size, lookalikes[i], strlen(lookalikes[i])) != NULL)
            return true;
    }
    return false;
}

/* A word, or whatever stands between double quotes: spaces, or nothing. */
static enum hf_status take_topic_part(struct hf_setting *setting, char **part, struct hf_error *err)
{
    const char *start = setting->rest;

    if (start[0] == '"') {
        const char *end = strchr(start + 1, '"');
        setting->rest = end;
        if (end == NULL || hf_take_word(&setting->rest).size != 1)
            return hf_fail(err, HF_EINVAL, "expected a closing \" and then a space");
        *part = hf_arena_printf(setting->arena, "%.*s", (int)(end - start - 1), start + 1);
    } else {
        const struct hf_bytes word = hf_take_word(&setting->rest);
        if (has_lookalike(word))
            return hf_fail(err, HF_EINVAL,
                           "it has an invisible character or curly quotes; type it again, or put "
                           "that part in plain double quotes");
        *part = hf_arena_printf(setting->arena, "%.*s", HF_BYTES_ARG(word));
    }
    return *part != NULL ? HF_OK : hf_fail_memory(err);
}

static enum hf_status take_direction_and_qos(const char **rest, uint8_t *qos, struct hf_error *err)
{
    uint32_t number = 1;

    if (hf_take_keyword(rest, "in") || hf_take_keyword(rest, "both"))
        return hf_fail(err, HF_EINVAL, "the directions in and both are not supported, only out");
    if (**rest != '\0' && !hf_take_keyword(rest, "out"))
        return hf_fail(err, HF_EINVAL, "expected the direction, out, after the pattern");
    if (!hf_only_remark(*rest) && hf_take_number(rest, 0, 2, &number, err) != HF_OK)
        return hf_fail(err, HF_EINVAL, "the QoS must be 0, 1 or 2");
    *qos = (uint8_t)number;
    return HF_OK;
}

/* Takes one side's prefix, if there is one, and joins it to the pattern. */
static enum hf_status take_prefix(struct hf_setting *setting, const char *side, const char *pattern,
                                  char **prefix, char **joined, struct hf_error *err)
{
    if (hf_only_remark(setting->rest))
        setting->rest = "";
    const enum hf_status status = take_topic_part(setting, prefix, err);
    if (status != HF_OK)
        return status;
    *joined = hf_arena_printf(setting->arena, "%s%s", *prefix, pattern);
    if (*joined == NULL)
        return hf_fail_memory(err);

    const bool bare = **prefix == '\0';
    if (bare && pattern[0] == '\0')
        return hf_fail(err, HF_EINVAL, "an empty pattern needs both a local and a remote prefix");
    const char *fault = bare ? NULL : hf_topic_name_fault(hf_bytes_of(*prefix));
    if (fault != NULL)
        return hf_fail(err, HF_EINVAL, "the %s prefix is not valid: %s", side, fault);
    fault = hf_topic_pattern_fault(hf_bytes_of(*joined));
    if (fault != NULL && bare)
        return hf_fail(err, HF_EINVAL, "the pattern is not valid: %s", fault);
    if (fault != NULL)
        return hf_fail(err, HF_EINVAL, "the pattern is not valid after the %s prefix: %s", side,
                       fault);
    return HF_OK;
}

enum hf_status hf_parse_topic(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_connection_config *connection = setting->field;
    struct hf_topic_config topic = {0};
    char *pattern = NULL;
    char *remote_pattern = NULL;

    enum hf_status status = take_topic_part(setting, &pattern, err);
    if (status == HF_OK)
        status = take_direction_and_qos(&setting->rest, &topic.qos, err);
    if (status == HF_OK)
        status =
            take_prefix(setting, "local", pattern, &topic.local_prefix, &topic.local_pattern, err);
    if (status == HF_OK)
        status =
            take_prefix(setting, "remote", pattern, &topic.remote_prefix, &remote_pattern, err);
    if (status != HF_OK)
        return status;

    connection->topics =
        hf_arena_extend(setting->arena, connection->topics, connection->topic_count, sizeof topic);
    if (connection->topics == NULL)
        return hf_fail_memory(err);
    connection->topics[connection->topic_count++] = topic;
    return HF_OK;
}

static const char *connection_fault(const struct hf_connection_config *connection)
{
    const struct hf_tls_config *tls = &connection->tls;

    if (connection->address_count == 0)
        return "it has no address";
    if (connection->topic_count == 0)
        return "it has no topic line";
    if (connection->password != NULL && connection->username == NULL)
        return "remote_password needs remote_username";
    if (tls->certfile != NULL && tls->keyfile == NULL)
        return "bridge_certfile needs bridge_keyfile";
    if (tls->keyfile != NULL && tls->certfile == NULL)
        return "bridge_keyfile needs bridge_certfile";
    if (tls->certfile != NULL && tls->cafile == NULL && tls->capath == NULL)
        return "bridge_certfile needs bridge_cafile or bridge_capath, which turn TLS on";
    return NULL;
}

static enum hf_status fill_in_names(struct hf_arena *arena, struct hf_connection_config *connection,
                                    struct hf_error *err)
{
    char hostname[MAX_HOST + 1] = "";

    if (connection->clientid == NULL) {
        if (gethostname(hostname, MAX_HOST) != 0)
            return hf_fail(err, HF_EIO, "no host name for the client id: %s", strerror(errno));
        connection->clientid = hf_arena_printf(arena, "%s.%s", hostname, connection->name);
    }
    if (connection->clientid != NULL && connection->notification_topic == NULL)
        connection->notification_topic =
            hf_arena_printf(arena, "$SYS/broker/connection/%s/state", connection->clientid);
    if (connection->clientid == NULL || connection->notification_topic == NULL)
        return hf_fail_memory(err);

    const char *fault = hf_topic_name_fault(hf_bytes_of(connection->notification_topic));
    if (connection->notifications && fault != NULL)
        return hf_fail(err, HF_EINVAL,
                       "its client id cannot be part of a topic, since %s; set notification_topic",
                       fault);
    return HF_OK;
}

static bool same_session(const struct hf_connection_config *a, const struct hf_connection_config *b)
{
    return strcmp(a->clientid, b->clientid) == 0 && a->addresses->port == b->addresses->port &&
           strcasecmp(a->addresses->host, b->addresses->host) == 0 &&
           /* Hosted brokers keep each account's client ids apart. */
           strcmp(a->username ? a->username : "", b->username ? b->username : "") == 0;
}

enum hf_status hf_complete_connection(struct hf_arena *arena,
                                      struct hf_connection_config *connection, struct hf_error *err)
{
    const char *fault = connection_fault(connection);

    if (fault != NULL)
        return hf_fail(err, HF_EINVAL, "%s", fault);
    const enum hf_status status = fill_in_names(arena, connection, err);
    for (size_t i = 0; status == HF_OK && i < arena->config.connection_count; i++) {
        const struct hf_connection_config *other = &arena->config.connections[i];
        if (same_session(connection, other))
            return hf_fail(err, HF_EINVAL,
                           "it has the address and remote_clientid of connection %s, so each "
                           "would disconnect the other",
                           other->name);
    }
    return status;
}
