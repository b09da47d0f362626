#include "names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "directives.h"
#include "holdfast/values.h"

#define MAX_COMPARED 48

static const char broker_names[] =
    "accept_protocol_versions acl_file allow_anonymous allow_duplicate_messages "
    "allow_zero_length_clientid auth_plugin auth_plugin_deny_special_chars auto_id_prefix "
    "autosave_interval autosave_on_changes bind_address bind_interface cafile capath certfile "
    "check_retain_source ciphers ciphers_tls1.3 clientid_prefixes connection_messages crlfile "
    "dhparamfile disable_client_cert_date_checks enable_control_api enable_proxy_protocol "
    "global_max_clients global_max_connections global_plugin http_dir include_dir keyfile "
    "listener listener_allow_anonymous listener_auto_id_prefix log_dest log_facility "
    "log_timestamp log_timestamp_format log_type max_connections max_inflight_bytes "
    "max_inflight_messages max_keepalive max_packet_size max_qos max_queued_bytes "
    "max_queued_messages max_topic_alias max_topic_alias_broker maximum_qos memory_limit "
    "message_size_limit mount_point packet_buffer_size password_file per_listener_settings "
    "persistence persistence_file persistence_location persistent_client_expiration pid_file "
    "plugin plugin_load plugin_use port protocol proxy_protocol_v2_require_tls psk_file psk_hint "
    "queue_qos0_messages require_certificate retain_available retain_expiry_interval "
    "retained_persistence retry_interval set_tcp_nodelay socket_domain sys_interval tls_engine "
    "tls_engine_kpass_sha1 tls_keyform tls_version upgrade_outgoing_qos use_identity_as_username "
    "use_subject_as_username use_username_as_clientid user websockets_headers_size "
    "websockets_log_level websockets_origin";

enum hf_name_kind hf_name_kind(struct hf_bytes name)
{
    const struct hf_directive *row = hf_directive_find(name);

    if (row != NULL)
        return row->flags & HF_MOSQUITTO ? HF_NAME_BRIDGE : HF_NAME_HOLDFAST;
    return hf_is_listed(broker_names, name) ? HF_NAME_BROKER : HF_NAME_UNKNOWN;
}

const char *hf_option_name(const char *text)
{
    static const char *const prefixes[] = {"plugin_opt_", "auth_opt_"};

    for (size_t i = 0; i < HF_COUNT(prefixes); i++) {
        if (strncmp(text, prefixes[i], strlen(prefixes[i])) == 0)
            return text + strlen(prefixes[i]);
    }
    return NULL;
}

enum extent {
    WHOLE_TEXT,
    START_OF_TEXT,
    PART_OF_TEXT,
};

/* How many letters must be added, removed or changed to make name of the text, or of the best
 * such extent of it. Letter case is free. */
static size_t distance(struct hf_bytes name, struct hf_bytes text, enum extent extent)
{
    const size_t length = HF_MIN(name.size, MAX_COMPARED);
    size_t costs[MAX_COMPARED + 1];
    size_t best = length;

    for (size_t i = 0; i <= length; i++)
        costs[i] = i;
    for (size_t j = 0; j < text.size; j++) {
        size_t diagonal = costs[0];
        costs[0] = extent == PART_OF_TEXT ? 0 : j + 1;
        for (size_t i = 1; i <= length; i++) {
            const size_t changed = diagonal + (name.data[i - 1] != tolower(text.data[j]));
            diagonal = costs[i];
            costs[i] = HF_MIN(changed, HF_MIN(costs[i], costs[i - 1]) + 1);
        }
        best = HF_MIN(best, costs[length]);
    }
    return extent == WHOLE_TEXT ? costs[length] : best;
}

bool hf_may_hold_secret(struct hf_bytes text)
{
    static const struct {
        const char *sign;
        size_t slips;
    } signs[] = {{"password", 3}, {"pass", 0},   {"_pw", 0},   {"pwd", 0},
                 {"psk", 0},      {"secret", 0}, {"token", 0}, {"@", 0}};

    for (size_t i = 0; i < HF_COUNT(signs); i++) {
        if (distance(hf_bytes_of(signs[i].sign), text, PART_OF_TEXT) <= signs[i].slips)
            return true;
    }
    return false;
}

bool hf_runs_into_secret(const char *value)
{
    for (size_t i = 0; i < hf_directive_count; i++) {
        const char *name = hf_directives[i].name;
        const char *found = hf_directives[i].flags & HF_SECRET ? strstr(value, name) : NULL;
        if (found != NULL && strspn(found + strlen(name), HF_BLANKS) > 0)
            return true;
    }
    return false;
}

struct match {
    struct hf_bytes name;
    size_t distance;
};

static void consider(struct match *best, const char *list, struct hf_bytes word, enum extent extent)
{
    while (list != NULL && *list != '\0') {
        const struct hf_bytes name = hf_take_word(&list);
        const size_t found = distance(name, word, extent);
        if (found < best->distance)
            *best = (struct match){name, found};
    }
}

/* Among the rows that have all of these flags. */
static struct match nearest_directive(struct hf_bytes word, unsigned flags, enum extent extent)
{
    struct match best = {.distance = SIZE_MAX};

    for (size_t i = 0; i < hf_directive_count; i++) {
        if ((hf_directives[i].flags & flags) == flags) {
            consider(&best, hf_directives[i].name, word, extent);
            consider(&best, hf_directives[i].alias, word, extent);
        }
    }
    return best;
}

static bool is_slip(struct match match)
{
    return match.distance <= 2;
}

bool hf_starts_directive(struct hf_bytes word)
{
    const enum hf_name_kind kind = hf_name_kind(word);
    const struct match secret = nearest_directive(word, HF_SECRET, START_OF_TEXT);

    /* Only for the long names: a password may well go on with "password1". */
    return kind == HF_NAME_HOLDFAST || kind == HF_NAME_BRIDGE ||
           (is_slip(secret) && memchr(secret.name.data, '_', secret.name.size) != NULL);
}

static struct match nearest_name(struct hf_bytes word)
{
    struct match ours = nearest_directive(word, 0, WHOLE_TEXT);
    struct match any = ours;

    consider(&any, broker_names, word, WHOLE_TEXT);
    if (is_slip(any))
        return any;

    /* A name with its value glued on, or one cut short, as in keepalive or max_size. */
    for (size_t i = 0; i < hf_directive_count; i++) {
        const struct hf_bytes name = hf_bytes_of(hf_directives[i].name);
        const bool glued = distance(name, word, START_OF_TEXT) <= name.size / 8;
        if (glued || (word.size >= 4 && memmem(name.data, name.size, word.data, word.size) != NULL))
            return (struct match){name, ours.distance};
    }
    return ours;
}

static void explain_unknown(struct hf_bytes word, bool doubtful, struct hf_error *err)
{
    const struct match nearest = nearest_name(word);
    const char *where =
        hf_name_kind(nearest.name) == HF_NAME_BROKER ? ", which belongs in mosquitto.conf" : "";

    if (hf_may_hold_secret(word) || (doubtful && !is_slip(nearest)))
        hf_error_set(err, "unknown directive (not shown, in case it holds a password)");
    else
        hf_error_set(err, "unknown directive \"%.*s\"", HF_BYTES_ARG(word));
    hf_error_set(err, "%s; the nearest known name is %.*s%s", err->text, HF_BYTES_ARG(nearest.name),
                 where);
}

static void explain_brokers(struct hf_bytes name, struct hf_error *err)
{
    char twin[MAX_COMPARED + sizeof "bridge_"];

    hf_error_set(err, "%.*s is Mosquitto's own directive, and belongs in mosquitto.conf",
                 HF_BYTES_ARG(name));
    snprintf(twin, sizeof twin, "bridge_%.*s", HF_BYTES_ARG(name));
    if (hf_directive_find(hf_bytes_of(twin)) != NULL)
        hf_error_set(err, "%s; in a connection block, write %s", err->text, twin);
}

void hf_explain_name(const char *line, bool after_secret, struct hf_error *err)
{
    struct hf_bytes word = {(const uint8_t *)line, 0};

    while (word.size < MAX_COMPARED &&
           (isalnum(word.data[word.size]) || (line[word.size] && strchr("_.-", line[word.size]))))
        word.size++;
    const char next = line[word.size];
    const bool spaced = next == ' ' || next == '\t';
    const enum hf_name_kind kind = hf_name_kind(word);

    if (hf_option_name(line) != NULL)
        hf_error_set(err, "the prefix plugin_opt_ belongs in mosquitto.conf only; leave it out");
    else if (word.size == 0)
        hf_error_set(err, "expected a directive's name; a comment starts with #");
    else if (kind == HF_NAME_UNKNOWN)
        explain_unknown(word, after_secret || !spaced, err);
    else if (kind == HF_NAME_BROKER && (spaced || next == '\0'))
        explain_brokers(word, err);
    else
        hf_error_set(err, "expected a plain space after %.*s", HF_BYTES_ARG(word));
}
