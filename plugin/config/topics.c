#include "topics.h"

#include <stdlib.h>
#include <string.h>

#include "holdfast/topic.h"
#include "holdfast/values.h"
#include "names.h"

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

enum hf_status hf_take_topic_part(struct hf_setting *setting, char **part, struct hf_error *err)
{
    const char *start = setting->rest;

    if (start[0] == '"') {
        const char *end = strchr(start + 1, '"');
        setting->rest = end;
        if (end == NULL || hf_take_word(&setting->rest).size != 1)
            return hf_fail(err, HF_EINVAL, "expected a closing \" and then a space");
        *part = hf_arena_printf(setting->arena, "%.*s", (int)(end - start - 1), start + 1);
        if (end > start + 1 && memchr(start, ' ', (size_t)(end - start)) == NULL)
            hf_error_set(&setting->remark, "the double quotes are taken off, where Mosquitto 2.0 "
                                           "would make them part of the topic");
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

static enum hf_status take_direction(const char **rest, struct hf_topic_config *topic,
                                     struct hf_error *err)
{
    const bool both = hf_take_keyword(rest, "both");

    topic->in = both || hf_take_keyword(rest, "in");
    topic->out = both || !topic->in;
    if (topic->in || **rest == '\0' || hf_take_keyword(rest, "out"))
        return HF_OK;
    return hf_fail(err, HF_EINVAL, "expected the direction, out, in or both, after the pattern");
}

/* Mosquitto takes any word here, and so the prefixes are the words after it. */
static enum hf_status take_qos(struct hf_setting *setting, uint8_t *qos, struct hf_error *err)
{
    *qos = 1;
    if (hf_only_remark(setting->rest))
        return HF_OK;

    const struct hf_bytes word = hf_take_word(&setting->rest);
    char *end = NULL;
    const long number = strtol((const char *)word.data, &end, 10);
    if (number < 0 || number > 2)
        return hf_fail(err, HF_EINVAL, "the QoS must be 0, 1 or 2");
    if (end != (const char *)word.data)
        *qos = (uint8_t)number;
    if (end != (const char *)word.data + word.size)
        hf_error_set(&setting->remark,
                     "the third word stands in the place of the QoS and, as in Mosquitto, is no "
                     "prefix; the QoS is %d",
                     *qos);
    return HF_OK;
}

static enum hf_status take_prefix(struct hf_setting *setting, char **prefix, struct hf_error *err)
{
    if (!hf_only_remark(setting->rest))
        return hf_take_topic_part(setting, prefix, err);
    *prefix = hf_arena_zeroes(setting->arena, 1);
    return *prefix != NULL ? HF_OK : hf_fail_memory(err);
}

/* Takes "$share/GROUP/" off the remote prefix, off the pattern, or off the two where it spans
 * them. It belongs to the subscription alone: messages arrive without it. */
static enum hf_status take_share(struct hf_arena *arena, char **prefix, char **pattern,
                                 struct hf_bytes *share, struct hf_error *err)
{
    const char *before = hf_is_shared_pattern(*pattern) ? "" : *prefix;
    const char *whole = hf_arena_printf(arena, "%s%s", before, *pattern);

    if (whole == NULL)
        return hf_fail_memory(err);
    *share = (struct hf_bytes){(const uint8_t *)whole, 0};
    if (!hf_is_shared_pattern(whole))
        return HF_OK;

    const char *group = whole + strlen(HF_SHARE_PREFIX);
    const size_t length = strcspn(group, "/+#");
    if (length == 0 || group[length] != '/' || group[length + 1] == '\0')
        return hf_fail(err, HF_EINVAL, "expected $share/GROUP/ and then a pattern");
    share->size = strlen(HF_SHARE_PREFIX) + length + 1;
    const size_t of_prefix = HF_MIN(share->size, strlen(before));
    *prefix += of_prefix;
    *pattern += share->size - of_prefix;
    return HF_OK;
}

static enum hf_status join(struct hf_arena *arena, const char *side, const char *prefix,
                           const char *pattern, char **joined, struct hf_error *err)
{
    const bool bare = prefix[0] == '\0';

    *joined = hf_arena_printf(arena, "%s%s", prefix, pattern);
    if (*joined == NULL)
        return hf_fail_memory(err);
    if (bare && pattern[0] == '\0')
        return hf_fail(err, HF_EINVAL, "an empty pattern needs both a local and a remote prefix");
    const char *fault = bare ? NULL : hf_topic_name_fault(hf_bytes_of(prefix));
    if (fault != NULL)
        return hf_fail(err, HF_EINVAL, "the %s prefix is not valid: %s", side, fault);
    fault = hf_topic_pattern_fault(hf_bytes_of(*joined));
    if (fault != NULL && bare)
        return hf_fail(err, HF_EINVAL, "the pattern is not valid: %s", fault);
    if (fault != NULL)
        return hf_fail(err, HF_EINVAL, "the pattern is not valid after the %s prefix: %s", side,
                       fault);
    if (hf_is_shared_pattern(*joined))
        return hf_fail(err, HF_EINVAL,
                       "$share/GROUP/ goes once, before the pattern or the remote prefix");
    return HF_OK;
}

static enum hf_status make_patterns(struct hf_arena *arena, char *pattern,
                                    struct hf_topic_config *topic, struct hf_error *err)
{
    struct hf_bytes share = {0};
    enum hf_status status = take_share(arena, &topic->remote_prefix, &pattern, &share, err);

    if (status == HF_OK && share.size > 0 && topic->out)
        return hf_fail(err, HF_EINVAL, "$share/ works with the direction in only");
    if (status == HF_OK)
        status = join(arena, "local", topic->local_prefix, pattern, &topic->local_pattern, err);
    if (status == HF_OK)
        status = join(arena, "remote", topic->remote_prefix, pattern, &topic->remote_pattern, err);
    if (status != HF_OK)
        return status;
    topic->subscription =
        hf_arena_printf(arena, "%.*s%s", HF_BYTES_ARG(share), topic->remote_pattern);
    return topic->subscription != NULL ? HF_OK : hf_fail_memory(err);
}

enum hf_status hf_parse_topic(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_connection_config *connection = setting->field;
    struct hf_topic_config topic = {0};
    char *pattern = NULL;

    /* It would become a prefix, and travel with each message. */
    if (hf_runs_into_secret(setting->rest))
        return hf_fail(err, HF_EINVAL, HF_SECRET_ALONE);
    enum hf_status status = hf_take_topic_part(setting, &pattern, err);
    if (status == HF_OK)
        status = take_direction(&setting->rest, &topic, err);
    if (status == HF_OK)
        status = take_qos(setting, &topic.qos, err);
    if (status == HF_OK)
        status = take_prefix(setting, &topic.local_prefix, err);
    if (status == HF_OK)
        status = take_prefix(setting, &topic.remote_prefix, err);
    if (status == HF_OK)
        status = make_patterns(setting->arena, pattern, &topic, err);
    if (status != HF_OK)
        return status;

    connection->topics =
        hf_arena_extend(setting->arena, connection->topics, connection->topic_count, sizeof topic);
    if (connection->topics == NULL)
        return hf_fail_memory(err);
    connection->topics[connection->topic_count++] = topic;
    return HF_OK;
}

enum hf_status hf_take_pattern(struct hf_setting *setting, char **pattern, struct hf_error *err)
{
    if (setting->rest[0] == '\0')
        return hf_fail(err, HF_EINVAL, "it needs a pattern too; # is every topic");
    const enum hf_status status = hf_take_topic_part(setting, pattern, err);
    if (status != HF_OK)
        return status;
    const char *fault = hf_topic_pattern_fault(hf_bytes_of(*pattern));
    return fault == NULL ? HF_OK : hf_fail(err, HF_EINVAL, "the pattern is not valid: %s", fault);
}

enum hf_status hf_parse_priority(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_connection_config *connection = setting->field;
    struct hf_priority_config priority = {HF_LANE_NORMAL, NULL};

    if (hf_take_keyword(&setting->rest, "high"))
        priority.lane = HF_LANE_HIGH;
    else if (hf_take_keyword(&setting->rest, "low"))
        priority.lane = HF_LANE_LOW;
    else if (!hf_take_keyword(&setting->rest, "normal"))
        return hf_fail(err, HF_EINVAL, "expected high, normal or low, and then a pattern");
    const enum hf_status status = hf_take_pattern(setting, &priority.pattern, err);
    if (status != HF_OK)
        return status;

    connection->priorities = hf_arena_extend(setting->arena, connection->priorities,
                                             connection->priority_count, sizeof priority);
    if (connection->priorities == NULL)
        return hf_fail_memory(err);
    connection->priorities[connection->priority_count++] = priority;
    return HF_OK;
}

/* A pattern may start with a letter, so the word after a bare number need not be a unit. */
static enum hf_status take_duration_before_pattern(struct hf_setting *setting, int64_t *ms,
                                                   struct hf_error *err)
{
    const char *after = setting->rest;

    if (hf_take_duration(&after, ms, err) == HF_OK) {
        setting->rest = after;
        return HF_OK;
    }
    const struct hf_bytes word = hf_take_word(&setting->rest);
    const char *alone = hf_arena_printf(setting->arena, "%.*s", HF_BYTES_ARG(word));
    if (alone == NULL)
        return hf_fail_memory(err);
    return hf_take_duration(&alone, ms, err);
}

enum hf_status hf_parse_expire(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_connection_config *connection = setting->field;
    struct hf_expire_config expiry = {0};
    enum hf_status status = take_duration_before_pattern(setting, &expiry.after_ms, err);

    if (status == HF_OK && expiry.after_ms == 0)
        return hf_fail(err, HF_EINVAL, "0 would drop every message; for never, leave the line out");
    if (status == HF_OK)
        status = hf_take_pattern(setting, &expiry.pattern, err);
    if (status != HF_OK)
        return status;

    connection->expiries = hf_arena_extend(setting->arena, connection->expiries,
                                           connection->expiry_count, sizeof expiry);
    if (connection->expiries == NULL)
        return hf_fail_memory(err);
    connection->expiries[connection->expiry_count++] = expiry;
    return HF_OK;
}

enum hf_status hf_parse_status_topic(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_connection_config *connection = setting->field;
    const enum hf_status status = hf_take_topic_part(setting, &connection->status_topic, err);

    if (status != HF_OK)
        return status;
    const char *fault = hf_topic_name_fault(hf_bytes_of(connection->status_topic));
    if (fault != NULL)
        return hf_fail(err, HF_EINVAL, "not a valid topic: %s", fault);
    if (hf_take_duration(&setting->rest, &connection->status_interval_ms, err) != HF_OK)
        return hf_fail(err, HF_EINVAL, "the interval, after the topic: %s", err->text);
    if (connection->status_interval_ms == 0)
        return hf_fail(err, HF_EINVAL, "the interval cannot be 0");
    return HF_OK;
}
