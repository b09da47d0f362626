#include "directives.h"

#include <string.h>

#include "bridge.h"
#include "holdfast/topic.h"
#include "values.h"

#define LEAST_JOURNAL_SIZE (UINT64_C(1) << 20)

/* Whether a lost line break has joined a password to this text, which logs and errors may show. */
static bool runs_into_secret(const char *text)
{
    for (size_t i = 0; i < hf_directive_count; i++) {
        const char *name = hf_directives[i].name;
        const char *found = hf_directives[i].flags & HF_SECRET ? strstr(text, name) : NULL;
        if (found != NULL && strspn(found + strlen(name), HF_BLANKS) > 0)
            return true;
    }
    return false;
}

static enum hf_status keep_rest(struct hf_setting *setting, int prefix_length, const char *prefix,
                                struct hf_error *err)
{
    char **field = setting->field;

    if (runs_into_secret(setting->rest))
        return hf_fail(err, HF_EINVAL, "a password needs a line of its own");
    *field = hf_arena_printf(setting->arena, "%.*s%s", prefix_length, prefix, setting->rest);
    setting->rest = "";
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

/* Each gives a row its offset and its first flags. */
#define GLOBAL(field) .offset = offsetof(struct hf_config, field), .flags = 0
#define BLOCK(field) .offset = offsetof(struct hf_connection_config, field), .flags = HF_IN_BLOCK
#define BRIDGE(field) BLOCK(field) | HF_MOSQUITTO
#define WHOLE_BRIDGE .offset = 0, .flags = (HF_IN_BLOCK | HF_MOSQUITTO)

const struct hf_directive hf_directives[] = {
    {"include", parse_path, .flags = HF_INCLUDES | HF_REPEATS},

    {"journal_dir", parse_path, GLOBAL(journal_dir), .use = HF_PATH_WRITE_FOLDER,
     .fallback = HF_DEFAULT_JOURNAL_DIR},
    {"journal_sync", parse_sync, GLOBAL(journal_sync_ms), .fallback = "always"},
    {"journal_max_size", parse_journal_cap, GLOBAL(journal_max_size), .fallback = "none"},
    {"journal_min_free", parse_size, GLOBAL(journal_min_free), .fallback = "128MiB"},
    {"journal_full", parse_full_policy, GLOBAL(journal_drop_oldest), .fallback = "refuse"},

    {"connection", hf_parse_connection_name, BRIDGE(name) | HF_OPENS_BLOCK},
    {"address", hf_parse_address, WHOLE_BRIDGE, .alias = "addresses"},
    {"topic", hf_parse_topic, WHOLE_BRIDGE | HF_REPEATS},
    {"remote_clientid", parse_text, BRIDGE(clientid), .alias = "clientid"},
    {"remote_username", parse_text, BRIDGE(username), .alias = "username"},
    {"remote_password", parse_text, BRIDGE(password) | HF_SECRET, .alias = "password"},
    {"keepalive_interval", hf_parse_keepalive, BRIDGE(keepalive_s), .fallback = "60"},
    {"restart_timeout", hf_parse_restart_timeout, WHOLE_BRIDGE, .fallback = "1 30"},
    {"cleansession", parse_bool, BRIDGE(cleansession), .fallback = "false"},
    {"bridge_protocol_version", hf_parse_protocol, BRIDGE(protocol)},
    {"bridge_cafile", parse_path, BRIDGE(tls.cafile), .use = HF_PATH_READ_FILE},
    {"bridge_capath", parse_path, BRIDGE(tls.capath), .use = HF_PATH_READ_FOLDER},
    {"bridge_certfile", parse_path, BRIDGE(tls.certfile), .use = HF_PATH_READ_FILE},
    {"bridge_keyfile", parse_path, BRIDGE(tls.keyfile), .use = HF_PATH_READ_FILE},
    {"notifications", parse_bool, BRIDGE(notifications), .fallback = "true"},
    {"notification_topic", parse_topic_name, BRIDGE(notification_topic)},

    {"replay_rate", parse_rate, BLOCK(replay_rate), .fallback = "1000"},
    {"max_inflight", parse_window, BLOCK(max_inflight)},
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
