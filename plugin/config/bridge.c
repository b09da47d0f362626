#include "bridge.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "holdfast/values.h"
#include "names.h"

#define LEAST_KEEPALIVE_S 5
#define MAX_NAME 128
#define MAX_ADDRESSES 64
#define MAX_PSK 512
/* Linux refuses more. */
#define MAX_TCP_KEEPALIVE_S 32767
#define MAX_TCP_PROBES 127

enum hf_status hf_parse_connection_name(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_connection_config *connection = setting->field;
    const struct hf_bytes name = hf_take_word(&setting->rest);

    if (name.data[0] == '$')
        return hf_fail(err, HF_EINVAL, "names that start with $ are reserved");
    if (name.size > MAX_NAME)
        return hf_fail(err, HF_EINVAL, "the name must be one word of at most %d bytes", MAX_NAME);
    connection->name = hf_arena_printf(setting->arena, "%.*s", HF_BYTES_ARG(name));
    return connection->name != NULL ? HF_OK : hf_fail_memory(err);
}

/* Mosquitto reads the number that a word starts with, and passes over the rest of the word. */
static bool take_leading_number(struct hf_setting *setting, int64_t *value)
{
    const char *after = setting->rest;
    const struct hf_bytes word = hf_take_word(&after);
    const char *text = (const char *)word.data;
    char *end = NULL;

    *value = strtoll(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);
    if (end == text)
        return false;
    if (end != text + word.size)
        hf_error_set(&setting->remark, "read as %" PRId64 ", as Mosquitto reads it", *value);
    setting->rest = after;
    return true;
}

static enum hf_status take_in_range(struct hf_setting *setting, uint32_t least, uint32_t most,
                                    uint32_t *value, struct hf_error *err)
{
    int64_t number = 0;

    if (!take_leading_number(setting, &number) || number < least || number > most)
        return hf_fail(err, HF_EINVAL, "expected a whole number from %" PRIu32 " to %" PRIu32,
                       least, most);
    *value = (uint32_t)number;
    return HF_OK;
}

/* A duration, or else whatever Mosquitto takes for a number of seconds. */
static enum hf_status take_seconds(struct hf_setting *setting, int64_t *ms, struct hf_error *err)
{
    const char *start = setting->rest;
    int64_t seconds = 0;

    if (hf_take_duration(&setting->rest, ms, err) == HF_OK)
        return HF_OK;
    setting->rest = start;
    if (!take_leading_number(setting, &seconds) || seconds > UINT32_MAX)
        return HF_EINVAL;
    *ms = HF_MAX(seconds, 0) * 1000;
    return HF_OK;
}

static int64_t whole_seconds(int64_t ms)
{
    return (ms + 999) / 1000;
}

enum hf_status hf_parse_keepalive(struct hf_setting *setting, struct hf_error *err)
{
    uint16_t *field = setting->field;
    int64_t ms = 0;
    const enum hf_status status = take_seconds(setting, &ms, err);
    const int64_t seconds = whole_seconds(ms);

    if (seconds > UINT16_MAX)
        return hf_fail(err, HF_EINVAL, "too large; MQTT allows 65535 seconds");
    if (seconds < LEAST_KEEPALIVE_S)
        hf_error_set(&setting->remark, "raised to %d seconds, the least", LEAST_KEEPALIVE_S);
    *field = (uint16_t)HF_MAX(seconds, LEAST_KEEPALIVE_S);
    return status;
}

/* No wait at all counts as a second, as in Mosquitto. */
static enum hf_status take_wait(struct hf_setting *setting, int64_t *ms, struct hf_error *err)
{
    const enum hf_status status = take_seconds(setting, ms, err);

    if (*ms == 0)
        *ms = 1000;
    return status;
}

enum hf_status hf_parse_idle_timeout(struct hf_setting *setting, struct hf_error *err)
{
    return take_wait(setting, setting->field, err);
}

enum hf_status hf_parse_restart_timeout(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_connection_config *connection = setting->field;
    enum hf_status status = take_wait(setting, &connection->restart_min_ms, err);

    connection->restart_max_ms = connection->restart_min_ms;
    connection->restart_stable_ms = 0;
    if (status == HF_OK && !hf_only_remark(setting->rest))
        status = take_seconds(setting, &connection->restart_max_ms, err);
    if (status == HF_OK && connection->restart_max_ms < connection->restart_min_ms)
        return hf_fail(err, HF_EINVAL, "the cap is less than the base");
    if (status == HF_OK && isdigit((unsigned char)setting->rest[0]))
        status = take_seconds(setting, &connection->restart_stable_ms, err);
    return status;
}

enum hf_status hf_parse_session_expiry(struct hf_setting *setting, struct hf_error *err)
{
    uint32_t *field = setting->field;
    int64_t ms = 0;

    if (setting->rest[0] == '-')
        return hf_fail(err, HF_EINVAL, "it cannot be negative; 0xFFFFFFFF means never");
    const enum hf_status status = take_seconds(setting, &ms, err);
    *field = (uint32_t)whole_seconds(ms);
    /* Only 2.1 has it, which refuses such a number too: 1w must not be a second. */
    if (setting->remark.text[0] != '\0')
        return HF_EINVAL;
    return status;
}

enum hf_status hf_parse_threshold(struct hf_setting *setting, struct hf_error *err)
{
    uint32_t *field = setting->field;
    int64_t number = 0;

    if (!take_leading_number(setting, &number) || number > INT32_MAX)
        return hf_fail(err, HF_EINVAL, "expected a number of messages");
    *field = (uint32_t)HF_MAX(number, 1);
    return HF_OK;
}

enum hf_status hf_parse_packet_size(struct hf_setting *setting, struct hf_error *err)
{
    uint32_t *field = setting->field;
    const char *start = setting->rest;
    uint64_t size = 0;
    int64_t number = 0;

    if (hf_take_size(&setting->rest, &size, err) != HF_OK) {
        setting->rest = start;
        if (!take_leading_number(setting, &number))
            return HF_EINVAL;
        size = (uint64_t)HF_MAX(number, 0);
    }
    *field = (uint32_t)HF_MIN(size, UINT32_MAX);
    return HF_OK;
}

enum hf_status hf_parse_alias_count(struct hf_setting *setting, struct hf_error *err)
{
    return take_in_range(setting, 0, UINT16_MAX, setting->field, err);
}

enum hf_status hf_parse_user_timeout(struct hf_setting *setting, struct hf_error *err)
{
    /* Stricter than the others, so that 30s is not taken for 30 milliseconds. */
    if (hf_take_number(&setting->rest, 0, INT32_MAX, setting->field, err) == HF_OK)
        return HF_OK;
    return hf_fail(err, HF_EINVAL, "expected a number of milliseconds, without a unit");
}

enum hf_status hf_parse_tcp_keepalive(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_connection_config *connection = setting->field;
    struct hf_tcp_config *tcp = &connection->tcp;
    const char **rest = &setting->rest;

    if (hf_take_number(rest, 1, MAX_TCP_KEEPALIVE_S, &tcp->keepalive_idle_s, err) == HF_OK &&
        hf_take_number(rest, 1, MAX_TCP_KEEPALIVE_S, &tcp->keepalive_interval_s, err) == HF_OK &&
        hf_take_number(rest, 1, MAX_TCP_PROBES, &tcp->keepalive_count, err) == HF_OK)
        return HF_OK;
    return hf_fail(err, HF_EINVAL, "%s; write IDLE INTERVAL COUNT, the first two in seconds",
                   err->text);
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

enum hf_status hf_parse_start_type(struct hf_setting *setting, struct hf_error *err)
{
    enum hf_start_type *field = setting->field;

    if (hf_take_keyword(&setting->rest, "automatic"))
        *field = HF_START_AUTOMATIC;
    else if (hf_take_keyword(&setting->rest, "lazy"))
        *field = HF_START_LAZY;
    else if (hf_take_keyword(&setting->rest, "once"))
        *field = HF_START_ONCE;
    else
        return hf_fail(err, HF_EINVAL, "expected automatic, lazy or once");
    return HF_OK;
}

enum hf_status hf_parse_reload_type(struct hf_setting *setting, struct hf_error *err)
{
    if (hf_take_keyword(&setting->rest, "lazy"))
        hf_error_set(&setting->remark, "lazy has no meaning here, since a reload applies a changed "
                                       "block at once, and loses nothing by it");
    else if (!hf_take_keyword(&setting->rest, "immediate"))
        return hf_fail(err, HF_EINVAL, "expected lazy or immediate");
    return HF_OK;
}

enum hf_status hf_parse_tls_version(struct hf_setting *setting, struct hf_error *err)
{
    bool *require_v13 = setting->field;

    *require_v13 = hf_take_keyword(&setting->rest, "tlsv1.3");
    if (*require_v13 || hf_take_keyword(&setting->rest, "tlsv1.2"))
        return HF_OK;
    if (!hf_take_keyword(&setting->rest, "tlsv1.1") && !hf_take_keyword(&setting->rest, "tlsv1"))
        return hf_fail(err, HF_EINVAL, "expected tlsv1.2 or tlsv1.3");
    hf_error_set(&setting->remark, "raised to tlsv1.2, the least");
    return HF_OK;
}

enum hf_status hf_parse_psk(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_connection_config *connection = setting->field;
    struct hf_tls_config *tls = &connection->tls;
    const struct hf_bytes word = hf_take_word(&setting->rest);
    const char *hex =
        hf_arena_printf(setting->arena, "%s%.*s", word.size % 2 ? "0" : "", HF_BYTES_ARG(word));

    tls->psk = hf_arena_zeroes(setting->arena, MAX_PSK);
    if (hex == NULL || tls->psk == NULL)
        return hf_fail_memory(err);
    /* Checked first, so that OpenSSL leaves no error behind on the broker's thread. */
    if (hex[strspn(hex, "0123456789abcdefABCDEF")] != '\0' || strlen(hex) / 2 > MAX_PSK ||
        !OPENSSL_hexstr2buf_ex(tls->psk, MAX_PSK, &tls->psk_size, hex, '\0'))
        return hf_fail(err, HF_EINVAL, "expected up to %d hexadecimal digits, without 0x",
                       2 * MAX_PSK);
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
    return host[0] != '\0' && strlen(host) <= HF_MAX_HOST;
}

/* Without brackets the last colon starts the port, in an IPv6 address too: that is how Mosquitto
 * reads it. */
static enum hf_status take_address(struct hf_setting *setting, struct hf_address *address,
                                   struct hf_error *err)
{
    const struct hf_bytes word = hf_take_word(&setting->rest);
    char *text = hf_arena_printf(setting->arena, "%.*s", HF_BYTES_ARG(word));
    uint32_t port = HF_DEFAULT_PORT;

    if (text == NULL)
        return hf_fail_memory(err);
    char *bracket = text[0] == '[' ? strchr(text, ']') : NULL;
    char *colon = strrchr(bracket != NULL ? bracket : text, ':');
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
        const char *after = setting->rest;
        setting->rest = colon + 1;
        const enum hf_status status = take_in_range(setting, 1, UINT16_MAX, &port, err);
        setting->rest = after;
        if (status != HF_OK)
            return hf_fail(err, HF_EINVAL, "bad port: %s", err->text);
    }
    *address = (struct hf_address){text, (uint16_t)port};
    return HF_OK;
}

enum hf_status hf_parse_address(struct hf_setting *setting, struct hf_error *err)
{
    return take_address(setting, setting->field, err);
}

enum hf_status hf_parse_addresses(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_connection_config *connection = setting->field;
    enum hf_status status = HF_OK;

    /* Its words would be sent to the name server, and shown in the log. */
    if (hf_runs_into_secret(setting->rest))
        return hf_fail(err, HF_EINVAL, HF_SECRET_ALONE);
    do {
        if (connection->address_count == MAX_ADDRESSES)
            return hf_fail(err, HF_EINVAL, "there are more than %d addresses", MAX_ADDRESSES);
        connection->addresses =
            hf_arena_extend(setting->arena, connection->addresses, connection->address_count,
                            sizeof *connection->addresses);
        if (connection->addresses == NULL)
            return hf_fail_memory(err);
        struct hf_address *address = &connection->addresses[connection->address_count++];
        status = take_address(setting, address, err);
        if (status == HF_OK && address->host[strspn(address->host, "0123456789")] == '\0')
            hf_error_set(&setting->remark, "%s is read as a host; a port follows a colon",
                         address->host);
    } while (status == HF_OK && !hf_only_remark(setting->rest));
    return status;
}
