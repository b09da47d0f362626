#include "directives.h"

#include <string.h>

#include "bridge.h"
#include "holdfast/topic.h"
#include "holdfast/values.h"
#include "http.h"
#include "names.h"
#include "packing.h"
#include "rules.h"
#include "sparkplug.h"
#include "topics.h"

#define LEAST_JOURNAL_SIZE (UINT64_C(1) << 20)
#define LEAST_BANDWIDTH 100
#define MAX_ALPN 255

static enum hf_status keep_rest(struct hf_setting *setting, int prefix_length, const char *prefix,
                                struct hf_error *err)
{
    char **field = setting->field;

    if (hf_runs_into_secret(setting->rest))
        return hf_fail(err, HF_EINVAL, HF_SECRET_ALONE);
    *field = hf_arena_printf(setting->arena, "%.*s%s", prefix_length, prefix, setting->rest);
    setting->rest += strlen(setting->rest);
    return *field != NULL ? HF_OK : hf_fail_memory(err);
}

static enum hf_status parse_text(struct hf_setting *setting, struct hf_error *err)
{
    return keep_rest(setting, 0, "", err);
}

/* A relative path starts from the file that names it, wherever the broker was started. */
static enum hf_status parse_path(struct hf_setting *setting, struct hf_error *err)
{
    const char *file = setting->file;
    const char *slash = file != NULL && setting->rest[0] != '/' ? strrchr(file, '/') : NULL;

    if (setting->rest[0] == '"' || setting->rest[0] == '\'')
        return hf_fail(err, HF_EINVAL, "write the path without quotes, even if it has spaces");
    if (strstr(setting->rest, " #") != NULL || strstr(setting->rest, "\t#") != NULL)
        return hf_fail(err, HF_EINVAL, "a comment needs a line of its own");
    if (slash == NULL)
        return parse_text(setting, err);
    return keep_rest(setting, (int)(slash + 1 - file), file, err);
}

static enum hf_status parse_topic_name(struct hf_setting *setting, struct hf_error *err)
{
    const char *fault = hf_topic_name_fault(hf_bytes_of(setting->rest));

    if (fault != NULL)
        return hf_fail(err, HF_EINVAL, "not a valid topic: %s", fault);
    return parse_text(setting, err);
}

static enum hf_status parse_bool(struct hf_setting *setting, struct hf_error *err)
{
    return hf_take_bool(&setting->rest, setting->field, err);
}

static enum hf_status parse_size(struct hf_setting *setting, struct hf_error *err)
{
    return hf_take_size(&setting->rest, setting->field, err);
}

static enum hf_status parse_window(struct hf_setting *setting, struct hf_error *err)
{
    return hf_take_number(&setting->rest, 1, UINT16_MAX, setting->field, err);
}

static enum hf_status parse_rate(struct hf_setting *setting, struct hf_error *err)
{
    if (hf_take_keyword(&setting->rest, "unlimited") ||
        hf_take_number(&setting->rest, 1, 1000000000, setting->field, err) == HF_OK)
        return HF_OK;
    return hf_fail(err, HF_EINVAL, "%s, or unlimited", err->text);
}

static enum hf_status parse_sync(struct hf_setting *setting, struct hf_error *err)
{
    if (hf_take_keyword(&setting->rest, "always") ||
        hf_take_duration(&setting->rest, setting->field, err) == HF_OK)
        return HF_OK;
    return hf_fail(err, HF_EINVAL, "%s, or always", err->text);
}

static enum hf_status parse_journal_cap(struct hf_setting *setting, struct hf_error *err)
{
    const uint64_t *size = setting->field;

    if (hf_take_keyword(&setting->rest, "none"))
        return HF_OK;
    const enum hf_status status = parse_size(setting, err);
    if (status == HF_OK && *size < LEAST_JOURNAL_SIZE)
        return hf_fail(err, HF_EINVAL, "the journal needs at least 1MiB; for no cap, write none");
    return status;
}

static enum hf_status parse_full_policy(struct hf_setting *setting, struct hf_error *err)
{
    bool *drop_oldest = setting->field;

    *drop_oldest = hf_take_keyword(&setting->rest, "drop_oldest");
    if (*drop_oldest || hf_take_keyword(&setting->rest, "refuse"))
        return HF_OK;
    return hf_fail(err, HF_EINVAL, "expected refuse or drop_oldest");
}

static enum hf_status parse_queue_cap(struct hf_setting *setting, struct hf_error *err)
{
    const uint64_t *size = setting->field;

    if (hf_take_keyword(&setting->rest, "none"))
        return HF_OK;
    const enum hf_status status = parse_size(setting, err);
    if (status == HF_OK && *size < 1000)
        return hf_fail(err, HF_EINVAL, "the least is 1kB; for no cap, write none");
    return status;
}

static enum hf_status parse_bandwidth(struct hf_setting *setting, struct hf_error *err)
{
    uint64_t *bits = setting->field;

    if (hf_take_keyword(&setting->rest, "unlimited"))
        return HF_OK;
    const enum hf_status status = hf_take_bit_rate(&setting->rest, bits, err);
    if (status == HF_OK && *bits < LEAST_BANDWIDTH)
        return hf_fail(err, HF_EINVAL, "the least is %dbit; for no cap, write unlimited",
                       LEAST_BANDWIDTH);
    return status;
}

static enum hf_status parse_replay_order(struct hf_setting *setting, struct hf_error *err)
{
    bool *live_first = setting->field;

    *live_first = hf_take_keyword(&setting->rest, "live_first");
    if (*live_first || hf_take_keyword(&setting->rest, "in_order"))
        return HF_OK;
    return hf_fail(err, HF_EINVAL, "expected in_order or live_first");
}

static enum hf_status parse_duration(struct hf_setting *setting, struct hf_error *err)
{
    return hf_take_duration(&setting->rest, setting->field, err);
}

static enum hf_status parse_sparkplug_id(struct hf_setting *setting, struct hf_error *err)
{
    if (strpbrk(setting->rest, "/+#") != NULL || setting->rest[0] == '"')
        return hf_fail(err, HF_EINVAL, "expected the id alone, without quotes, /, + or #");
    return parse_topic_name(setting, err);
}

static enum hf_status parse_alpn(struct hf_setting *setting, struct hf_error *err)
{
    if (strlen(setting->rest) > MAX_ALPN)
        return hf_fail(err, HF_EINVAL, "TLS allows %d bytes", MAX_ALPN);
    return parse_text(setting, err);
}

static enum hf_status parse_local_clientid(struct hf_setting *setting, struct hf_error *err)
{
    if (hf_runs_into_secret(setting->rest))
        return hf_fail(err, HF_EINVAL, HF_SECRET_ALONE);
    setting->rest += strlen(setting->rest);
    hf_error_set(&setting->remark, "no meaning here, since a connection is no local client");
    return HF_OK;
}

static enum hf_status parse_local_cleansession(struct hf_setting *setting, struct hf_error *err)
{
    bool ignored = false;

    hf_error_set(&setting->remark, "no meaning here, since the journal takes the place of the "
                                   "local session, and always keeps its messages");
    return hf_take_bool(&setting->rest, &ignored, err);
}

/* Each gives a row its offset and its first flags. */
#define GLOBAL(field) .offset = offsetof(struct hf_config, field), .flags = 0
#define BLOCK(field) .offset = offsetof(struct hf_connection_config, field), .flags = HF_IN_BLOCK
#define BRIDGE(field) BLOCK(field) | HF_MOSQUITTO
#define WHOLE_BRIDGE .offset = 0, .flags = (HF_IN_BLOCK | HF_MOSQUITTO)
#define WHOLE_BLOCK .offset = 0, .flags = HF_IN_BLOCK
#define OPTION(field) BRIDGE(field) | HF_LAST_WINS
#define LOGIN(field) \
    .global_offset = offsetof(struct hf_config, field), BRIDGE(field) | HF_ALSO_GLOBAL

#define TDENGINE (1U << HF_FORMAT_TDENGINE)
#define INFLUX (1U << HF_FORMAT_INFLUX)
#define JSON (1U << HF_FORMAT_JSON)
#define SPARKPLUG (1U << HF_FORMAT_SPARKPLUG)
#define ADDRESS (1U << HF_FORMAT_MQTT | SPARKPLUG)
#define URL (TDENGINE | INFLUX | JSON)
#define ANY (ADDRESS | URL)

const struct hf_directive hf_directives[] = {
    {"include", parse_path, .flags = HF_INCLUDES | HF_REPEATS},

    {"journal_dir", parse_path, GLOBAL(journal_dir), .use = HF_PATH_WRITE_FOLDER,
     .fallback = HF_DEFAULT_JOURNAL_DIR},
    {"journal_sync", parse_sync, GLOBAL(journal_sync_ms), .fallback = "always"},
    {"journal_max_size", parse_journal_cap, GLOBAL(journal_max_size), .fallback = "none"},
    {"journal_min_free", parse_size, GLOBAL(journal_min_free), .fallback = "128MiB"},
    {"journal_full", parse_full_policy, GLOBAL(journal_drop_oldest), .fallback = "refuse"},
    {"watch", parse_bool, GLOBAL(watch), .fallback = "true"},
    {"local_address", hf_parse_address, GLOBAL(local_address)},
    {"local_username", parse_text, LOGIN(local_username), .formats = ANY},
    {"local_password", parse_text, LOGIN(local_password) | HF_SECRET, .formats = ANY},
    {"unpack", hf_parse_unpack, GLOBAL(unpack) | HF_REPEATS},
    {"unpack_rate", parse_rate, GLOBAL(unpack_rate), .fallback = "1000"},

    {"connection", hf_parse_connection_name, WHOLE_BRIDGE | HF_OPENS_BLOCK, .formats = ANY},
    {"address", hf_parse_addresses, WHOLE_BRIDGE, .alias = "addresses"},
    {"round_robin", parse_bool, OPTION(round_robin), .fallback = "false"},
    {"topic", hf_parse_topic, WHOLE_BRIDGE | HF_REPEATS, .formats = ANY},
    {"remote_clientid", parse_text, BRIDGE(clientid), .alias = "clientid"},
    {"remote_username", parse_text, BRIDGE(username), .alias = "username", .formats = ANY},
    {"remote_password", parse_text, BRIDGE(password) | HF_SECRET, .alias = "password",
     .formats = ANY},
    {"keepalive_interval", hf_parse_keepalive, OPTION(keepalive_s), .fallback = "60",
     .formats = ANY},
    {"restart_timeout", hf_parse_restart_timeout, WHOLE_BRIDGE | HF_LAST_WINS, .fallback = "1 30",
     .formats = ANY},
    {"cleansession", parse_bool, OPTION(cleansession), .fallback = "false"},
    {"start_type", hf_parse_start_type, OPTION(start_type), .fallback = "automatic",
     .formats = ANY},
    {"threshold", hf_parse_threshold, OPTION(threshold), .fallback = "10", .need = HF_NEEDS_LAZY,
     .formats = ANY},
    {"idle_timeout", hf_parse_idle_timeout, OPTION(idle_timeout_ms), .fallback = "60",
     .need = HF_NEEDS_LAZY, .formats = ANY},
    {"notifications", parse_bool, OPTION(notifications), .fallback = "true", .formats = ANY},
    {"notifications_local_only", parse_bool, OPTION(notifications_local_only), .fallback = "false"},
    {"notification_topic", parse_topic_name, BRIDGE(notification_topic), .formats = ANY},
    {"try_private", parse_bool, OPTION(try_private), .fallback = "true"},

    {"bridge_protocol_version", hf_parse_protocol, OPTION(protocol)},
    {"bridge_attempt_unsubscribe", parse_bool, OPTION(attempt_unsubscribe), .fallback = "true"},
    {"bridge_outgoing_retain", parse_bool, OPTION(outgoing_retain), .fallback = "true"},
    {"bridge_max_packet_size", hf_parse_packet_size, OPTION(max_packet_size), .fallback = "0"},
    {"bridge_max_topic_alias", hf_parse_alias_count, OPTION(max_topic_alias), .fallback = "10",
     .need = HF_NEEDS_V5},
    {"bridge_receive_maximum", parse_window, OPTION(receive_maximum), .need = HF_NEEDS_V5},
    {"bridge_session_expiry_interval", hf_parse_session_expiry, OPTION(session_expiry_s),
     .need = HF_NEEDS_V5},
    {"bridge_bind_address", parse_text, BRIDGE(tcp.bind_address), .formats = ANY},
    {"bridge_tcp_keepalive", hf_parse_tcp_keepalive, WHOLE_BRIDGE | HF_LAST_WINS},
    {"bridge_tcp_user_timeout", hf_parse_user_timeout, OPTION(tcp.user_timeout_ms)},

    {"bridge_cafile", parse_path, BRIDGE(tls.cafile), .use = HF_PATH_READ_FILE, .formats = ANY},
    {"bridge_capath", parse_path, BRIDGE(tls.capath), .use = HF_PATH_READ_FOLDER, .formats = ANY},
    {"bridge_tls_use_os_certs", parse_bool, OPTION(tls.use_os_certs), .fallback = "false",
     .formats = ANY},
    {"bridge_certfile", parse_path, BRIDGE(tls.certfile), .use = HF_PATH_READ_FILE, .formats = ANY},
    {"bridge_keyfile", parse_path, OPTION(tls.keyfile), .use = HF_PATH_READ_FILE, .formats = ANY},
    {"bridge_insecure", parse_bool, OPTION(tls.insecure), .fallback = "false",
     .need = HF_NEEDS_CERTIFICATES, .formats = ANY},
    {"bridge_require_ocsp", parse_bool, OPTION(tls.require_ocsp), .fallback = "false",
     .need = HF_NEEDS_CERTIFICATES, .formats = ANY},
    {"bridge_identity", parse_text, BRIDGE(tls.psk_identity)},
    {"bridge_psk", hf_parse_psk, WHOLE_BRIDGE | HF_SECRET},
    {"bridge_tls_version", hf_parse_tls_version, BRIDGE(tls.require_v13), .fallback = "tlsv1.2",
     .need = HF_NEEDS_TLS, .formats = ANY},
    {"bridge_alpn", parse_alpn, BRIDGE(tls.alpn), .need = HF_NEEDS_TLS},
    {"bridge_ciphers", parse_text, BRIDGE(tls.ciphers), .need = HF_NEEDS_TLS, .formats = ANY},
    {"bridge_ciphers_tls1.3", parse_text, BRIDGE(tls.ciphers_v13), .need = HF_NEEDS_TLS,
     .formats = ANY},

    {"local_clientid", parse_local_clientid, WHOLE_BRIDGE | HF_UNUSED},
    {"local_cleansession", parse_local_cleansession, WHOLE_BRIDGE | HF_UNUSED | HF_LAST_WINS},
    {"bridge_reload_type", hf_parse_reload_type, WHOLE_BRIDGE | HF_UNUSED | HF_LAST_WINS},

    {"replay_rate", parse_rate, BLOCK(replay_rate), .fallback = "1000", .formats = ANY},
    {"replay_order", parse_replay_order, BLOCK(live_first), .fallback = "in_order", .formats = ANY},
    {"max_inflight", parse_window, BLOCK(max_inflight), .formats = ANY},
    {"max_rate", parse_rate, BLOCK(max_rate), .fallback = "unlimited", .formats = ANY},
    {"bandwidth", parse_bandwidth, BLOCK(bandwidth), .fallback = "unlimited", .formats = ANY},
    {"max_size", parse_queue_cap, BLOCK(max_size), .fallback = "none", .formats = ANY},
    {"priority", hf_parse_priority, WHOLE_BLOCK | HF_REPEATS, .formats = ANY},
    {"expire", hf_parse_expire, WHOLE_BLOCK | HF_REPEATS, .formats = ANY},
    {"stamp", parse_bool, BLOCK(stamp), .fallback = "false", .need = HF_NEEDS_V5,
     .formats = ADDRESS | JSON},
    {"primary_host", parse_sparkplug_id, BLOCK(primary_host)},
    {"primary_host_keepalive", parse_duration, BLOCK(primary_host_keepalive_ms),
     .need = HF_NEEDS_PRIMARY_HOST},
    {"status_topic", hf_parse_status_topic, WHOLE_BLOCK, .formats = ADDRESS | JSON},
    {"gate", hf_parse_gate, WHOLE_BLOCK | HF_REPEATS, .formats = ANY},
    {"gate_except", hf_parse_gate_except, WHOLE_BLOCK | HF_REPEATS, .formats = ANY},
    {"pack", parse_bool, BLOCK(pack), .fallback = "false"},
    {"pack_delay", parse_duration, BLOCK(pack_delay_ms), .fallback = "1s", .need = HF_NEEDS_PACK},

    {"sparkplug_group", parse_sparkplug_id, BLOCK(sparkplug.group)},
    {"sparkplug_node", parse_sparkplug_id, BLOCK(sparkplug.node)},
    {"sparkplug_device_timeout", hf_parse_device_timeout, BLOCK(sparkplug.device_timeout_ms),
     .fallback = "1h", .need = HF_NEEDS_SPARKPLUG},
    {"sparkplug_echo", hf_parse_echo, BLOCK(sparkplug.echo), .fallback = "auto",
     .need = HF_NEEDS_SPARKPLUG},

    {"url", hf_parse_url, WHOLE_BLOCK | HF_PRIVATE, .formats = URL},
    {"format", hf_parse_format, BLOCK(format), .formats = ANY},
    {"time_field", hf_parse_key, BLOCK(time_field), .formats = URL | SPARKPLUG},
    {"table", hf_parse_table, WHOLE_BLOCK, .formats = TDENGINE | INFLUX},
    {"super_table", hf_parse_key, BLOCK(http.super_table), .formats = TDENGINE},
    {"tags", hf_parse_tags, WHOLE_BLOCK | HF_REPEATS, .formats = TDENGINE | INFLUX},
    {"precision", hf_parse_precision, WHOLE_BLOCK, .formats = TDENGINE | INFLUX},
    {"keep_case", parse_bool, BLOCK(http.keep_case), .fallback = "false", .formats = TDENGINE},
    {"header", hf_parse_header, WHOLE_BLOCK | HF_REPEATS | HF_PRIVATE, .formats = URL},
    {"gzip", parse_bool, BLOCK(http.gzip), .fallback = "false", .formats = URL},
    {"batch_rows", hf_parse_batch_rows, BLOCK(http.batch_rows), .fallback = "5000", .formats = URL},
    {"batch_bytes", hf_parse_batch_bytes, BLOCK(http.batch_bytes), .fallback = "512KiB",
     .formats = URL},
    {"batch_delay", parse_duration, BLOCK(http.batch_delay_ms), .fallback = "100ms",
     .formats = URL},
    {"request_timeout", hf_parse_request_timeout, BLOCK(http.request_timeout_ms), .fallback = "30s",
     .formats = URL},

    /* In the order of enum hf_rule_row. Mosquitto takes no plugin_opt_ name of two letters. */
    {"rule", hf_parse_rule_name, .flags = HF_IN_RULE | HF_OPENS_BLOCK},
    {"on", hf_parse_on, .flags = HF_IN_RULE | HF_REPEATS, .alias = "rule_on"},
    {"sql", hf_parse_sql, .flags = HF_IN_RULE | HF_FREE_TEXT},
    {"records", hf_parse_records, .flags = HF_IN_RULE},
    {"to", hf_parse_to, .flags = HF_IN_RULE | HF_REPEATS, .alias = "rule_to"},
    {"publish", hf_parse_publish, .flags = HF_IN_RULE | HF_REPEATS},
    {"open", hf_parse_open, .flags = HF_IN_RULE | HF_REPEATS},
};

const size_t hf_directive_count = HF_COUNT(hf_directives);

_Static_assert(HF_COUNT(hf_directives) <= HF_MAX_DIRECTIVES, "raise HF_MAX_DIRECTIVES");

const struct hf_directive *hf_directive_find(struct hf_bytes name)
{
    for (size_t i = 0; i < hf_directive_count; i++) {
        const struct hf_directive *row = &hf_directives[i];
        if (hf_word_is(name, row->name) || (row->alias != NULL && hf_word_is(name, row->alias)))
            return row;
    }
    return NULL;
}

const char *hf_directive_misfit(const struct hf_directive *directive, enum hf_format format)
{
    const unsigned formats = directive->formats != 0 ? directive->formats : ADDRESS;

    if ((formats & 1U << format) != 0)
        return NULL;
    if (!hf_format_is_http(format))
        return "needs a url in the place of address";
    return (formats & URL) != 0 ? "has no meaning for this format" : "has no meaning beside a url";
}
