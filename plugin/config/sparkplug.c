#include "sparkplug.h"

#include <string.h>

#include "values.h"

#define MOST_ID_SIZE 256

enum hf_status hf_parse_device_timeout(struct hf_setting *setting, struct hf_error *err)
{
    int64_t *timeout_ms = setting->field;

    if (hf_take_keyword(&setting->rest, "never") ||
        hf_take_duration(&setting->rest, timeout_ms, err) == HF_OK)
        return HF_OK;
    return hf_fail(err, HF_EINVAL, "%s, or never", err->text);
}

enum hf_status hf_parse_echo(struct hf_setting *setting, struct hf_error *err)
{
    enum hf_echo *echo = setting->field;

    if (hf_take_keyword(&setting->rest, "auto"))
        *echo = HF_ECHO_AUTO;
    else if (hf_take_keyword(&setting->rest, "first"))
        *echo = HF_ECHO_FIRST;
    else if (hf_take_keyword(&setting->rest, "all"))
        *echo = HF_ECHO_ALL;
    else if (hf_take_keyword(&setting->rest, "none"))
        *echo = HF_ECHO_NONE;
    else
        return hf_fail(err, HF_EINVAL, "expected auto, first, all or none");
    return HF_OK;
}

static bool is_verb(struct hf_bytes level)
{
    static const char *const verbs[] = {"NBIRTH", "NDEATH", "NDATA", "NCMD",
                                        "DBIRTH", "DDEATH", "DDATA", "DCMD"};

    for (size_t i = 0; i < HF_COUNT(verbs); i++) {
        if (hf_bytes_equal(level, hf_bytes_of(verbs[i])))
            return true;
    }
    return false;
}

/* Whether a leading wildcard lets it match spBv1.0/GROUP/VERB/NODE, with or without a /DEVICE. */
static bool is_wider_than_sparkplug(const char *pattern)
{
    for (unsigned level = 0; level <= 5; level++) {
        const struct hf_bytes name = {(const uint8_t *)pattern, strcspn(pattern, "/")};
        const bool any = pattern[0] == '+';

        if (pattern[0] == '#')
            return true;
        if ((level == 0 && !any) || (level == 2 && !any && !is_verb(name)))
            return false;
        if (pattern[name.size] == '\0')
            return level == 3 || level == 4;
        pattern += name.size + 1;
    }
    return false;
}

static enum hf_status mark_wide_lines(struct hf_arena *arena, struct hf_block *block,
                                      struct hf_error *err)
{
    const struct hf_connection_config *connection = &block->connection;
    enum hf_status status = HF_OK;

    /* A database is an archive, and no live host. */
    if (hf_format_is_http(connection->format))
        return HF_OK;
    for (size_t i = 0; i < connection->topic_count && status == HF_OK; i++) {
        struct hf_topic_config *line = &connection->topics[i];
        struct hf_error remark;

        line->relays_sparkplug =
            line->out && line->qos > 0 && is_wider_than_sparkplug(line->local_pattern);
        hf_error_set(&remark, HF_NOTE_SPARKPLUG, line->local_pattern);
        if (line->relays_sparkplug)
            status = hf_add_remark(arena, block->place, "connection", remark.text, err);
    }
    return status;
}

static enum hf_status check_node(const struct hf_config *config,
                                 const struct hf_connection_config *connection,
                                 struct hf_error *err)
{
    const struct hf_sparkplug_config *ids = &connection->sparkplug;

    if (ids->group == NULL || ids->node == NULL)
        return hf_fail(err, HF_EINVAL, "format sparkplug needs sparkplug_group and sparkplug_node");
    if (strlen(ids->group) > MOST_ID_SIZE || strlen(ids->node) > MOST_ID_SIZE)
        return hf_fail(err, HF_EINVAL, "a Sparkplug id may have %d bytes", MOST_ID_SIZE);
    if (strcmp(ids->group, "STATE") == 0)
        return hf_fail(err, HF_EINVAL, "the group STATE would read as a host's topic");
    if (connection->pack)
        return hf_fail(err, HF_EINVAL, "a Sparkplug host cannot read packs; take out pack");
    if (connection->protocol == HF_PROTOCOL_V31)
        return hf_fail(err, HF_EINVAL, "Sparkplug needs MQTT 3.1.1 or 5");
    for (size_t i = 0; i < config->connection_count; i++) {
        const struct hf_connection_config *other = &config->connections[i];
        if (other->format == HF_FORMAT_SPARKPLUG &&
            strcmp(other->sparkplug.group, ids->group) == 0 &&
            strcmp(other->sparkplug.node, ids->node) == 0 && hf_same_server(other, connection))
            return hf_fail(err, HF_EINVAL, "connection %s is the same edge node on that server",
                           other->name);
    }
    return HF_OK;
}

enum hf_status hf_complete_sparkplug(struct hf_arena *arena, struct hf_block *block,
                                     struct hf_error *err)
{
    struct hf_connection_config *connection = &block->connection;

    if (connection->format != HF_FORMAT_SPARKPLUG) {
        if (connection->sparkplug.group != NULL || connection->sparkplug.node != NULL)
            return hf_fail(err, HF_EINVAL,
                           "sparkplug_group and sparkplug_node need format sparkplug");
        return mark_wide_lines(arena, block, err);
    }
    const enum hf_status status = check_node(&arena->config, connection, err);
    if (status != HF_OK)
        return status;
    connection->cleansession = true;
    connection->session_expiry_s = 0;
    /* A link has one will, and that is the NDEATH. */
    connection->notifications_local_only = true;
    /* The server to be on is the one with the host, which need not be the first. */
    connection->round_robin |= connection->primary_host != NULL;
    return mark_wide_lines(arena, block, err);
}
