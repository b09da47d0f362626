#include "http.h"

#include <string.h>
#include <strings.h>

#include "holdfast/values.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define MAX_HEADERS 64
#define MAX_TAGS 128 /* TDengine's limit. */
#define LEAST_BATCH_BYTES 1000
#define MOST_BATCH_BYTES (UINT64_C(4) << 20)

bool hf_texts_add(struct hf_arena *arena, struct hf_texts *texts, struct hf_bytes text)
{
    char *copy = hf_arena_printf(arena, "%.*s", HF_BYTES_ARG(text));

    texts->items = hf_arena_extend(arena, texts->items, texts->count, sizeof copy);
    if (texts->items == NULL || copy == NULL)
        return false;
    texts->items[texts->count++] = copy;
    return true;
}

static struct hf_http_config *http_of(const struct hf_setting *setting)
{
    return &((struct hf_connection_config *)setting->field)->http;
}

static struct hf_bytes take(const char **rest, size_t size)
{
    *rest += size;
    return (struct hf_bytes){(const uint8_t *)*rest - size, size};
}

enum hf_status hf_parse_format(struct hf_setting *setting, struct hf_error *err)
{
    enum hf_format *format = setting->field;

    if (hf_take_keyword(&setting->rest, "tdengine"))
        *format = HF_FORMAT_TDENGINE;
    else if (hf_take_keyword(&setting->rest, "influx"))
        *format = HF_FORMAT_INFLUX;
    else if (hf_take_keyword(&setting->rest, "json"))
        *format = HF_FORMAT_JSON;
    else if (hf_take_keyword(&setting->rest, "sparkplug"))
        *format = HF_FORMAT_SPARKPLUG;
    else
        return hf_fail(err, HF_EINVAL, "expected tdengine, influx, json or sparkplug");
    return HF_OK;
}

enum hf_status hf_parse_key(struct hf_setting *setting, struct hf_error *err)
{
    const struct hf_bytes word = hf_take_word(&setting->rest);
    char **field = setting->field;

    *field = hf_arena_printf(setting->arena, "%.*s", HF_BYTES_ARG(word));
    if (*field == NULL)
        return hf_fail_memory(err);
    if (strpbrk(*field, "`\"'\\") != NULL)
        return hf_fail(err, HF_EINVAL, "write the name without quotes or backslashes");
    return HF_OK;
}

/* The format and the transport decide these. */
static bool is_reserved(struct hf_bytes name)
{
    static const char *const names[] = {"Content-Length", "Content-Encoding", "Transfer-Encoding",
                                        "Accept-Encoding", "Expect"};

    for (size_t i = 0; i < HF_COUNT(names); i++) {
        if (strlen(names[i]) == name.size &&
            strncasecmp(names[i], (const char *)name.data, name.size) == 0)
            return true;
    }
    return false;
}

enum hf_status hf_parse_header(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_http_config *http = http_of(setting);
    const char **rest = &setting->rest;
    const struct hf_bytes name = take(rest, strspn(*rest, LETTERS_AND_DIGITS "-_."));
    const size_t gap = take(rest, strspn(*rest, HF_BLANKS ":")).size;
    const char *value = *rest;

    if (name.size == 0 || gap == 0 || value[0] == '\0')
        return hf_fail(err, HF_EINVAL, "expected NAME: VALUE, without quotes");
    if (is_reserved(name))
        return hf_fail(err, HF_EINVAL, "%.*s cannot be set", HF_BYTES_ARG(name));
    if (http->headers.count == MAX_HEADERS)
        return hf_fail(err, HF_EINVAL, "there are more than %d headers", MAX_HEADERS);

    const char *line = hf_arena_printf(setting->arena, "%.*s: %s", HF_BYTES_ARG(name), value);
    if (line == NULL || !hf_texts_add(setting->arena, &http->headers, hf_bytes_of(line)))
        return hf_fail_memory(err);
    /* The last word is the token, after any scheme such as Bearer. */
    struct hf_bytes last = {0};
    while (**rest != '\0')
        last = hf_take_word(rest);
    return hf_texts_add(setting->arena, &http->secrets, last) ? HF_OK : hf_fail_memory(err);
}

enum hf_status hf_parse_table(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_http_config *http = http_of(setting);
    const char **rest = &setting->rest;

    while (**rest != '\0') {
        const bool is_key = strncmp(*rest, "${", 2) == 0;
        take(rest, is_key ? 2 : 0);
        const struct hf_bytes text =
            take(rest, is_key ? strcspn(*rest, "{}") : strspn(*rest, LETTERS_AND_DIGITS "_-."));
        if (text.size == 0 || (is_key && **rest != '}'))
            return hf_fail(err, HF_EINVAL, "expected letters, digits, _, -, . and ${KEY} only");
        take(rest, is_key ? 1 : 0);

        char *copy = hf_arena_printf(setting->arena, "%.*s", HF_BYTES_ARG(text));
        http->table = hf_arena_extend(setting->arena, http->table, http->table_part_count,
                                      sizeof *http->table);
        if (http->table == NULL || copy == NULL)
            return hf_fail_memory(err);
        http->table[http->table_part_count++] = (struct hf_name_part){copy, is_key};
    }
    return HF_OK;
}

enum hf_status hf_parse_tags(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_texts *tags = &http_of(setting)->tags;
    const char **rest = &setting->rest;

    while (!hf_only_remark(*rest)) {
        const struct hf_bytes name = take(rest, strcspn(*rest, HF_BLANKS ",`\"'\\"));
        if (name.size == 0)
            return hf_fail(err, HF_EINVAL, "expected keys, without quotes or backslashes");
        for (size_t i = 0; i < tags->count; i++) {
            if (hf_bytes_equal(name, hf_bytes_of(tags->items[i])))
                return hf_fail(err, HF_EINVAL, "a key is named twice");
        }
        if (tags->count == MAX_TAGS)
            return hf_fail(err, HF_EINVAL, "there are more than %d tags", MAX_TAGS);
        if (!hf_texts_add(setting->arena, tags, name))
            return hf_fail_memory(err);
        take(rest, strspn(*rest, HF_BLANKS ","));
    }
    return HF_OK;
}

enum hf_status hf_parse_precision(struct hf_setting *setting, struct hf_error *err)
{
    struct hf_http_config *http = http_of(setting);

    if (hf_take_keyword(&setting->rest, "ms"))
        http->tick_ns = 1000000;
    else if (hf_take_keyword(&setting->rest, "us"))
        http->tick_ns = 1000;
    else if (hf_take_keyword(&setting->rest, "ns"))
        http->tick_ns = 1;
    else
        return hf_fail(err, HF_EINVAL, "expected ms, us or ns");
    http->knows_precision = true;
    return HF_OK;
}

enum hf_status hf_parse_batch_rows(struct hf_setting *setting, struct hf_error *err)
{
    return hf_take_number(&setting->rest, 1, HF_MAX_BATCH_ROWS, setting->field, err);
}

enum hf_status hf_parse_batch_bytes(struct hf_setting *setting, struct hf_error *err)
{
    uint64_t *size = setting->field;
    const enum hf_status status = hf_take_size(&setting->rest, size, err);

    if (status == HF_OK && (*size < LEAST_BATCH_BYTES || *size > MOST_BATCH_BYTES))
        return hf_fail(err, HF_EINVAL, "expected 1kB to 4MiB");
    return status;
}

enum hf_status hf_parse_request_timeout(struct hf_setting *setting, struct hf_error *err)
{
    int64_t *ms = setting->field;
    const enum hf_status status = hf_take_duration(&setting->rest, ms, err);

    if (status == HF_OK && (*ms < 100 || *ms > 3600000))
        return hf_fail(err, HF_EINVAL, "expected 100ms to 1h");
    return status;
}

enum hf_status hf_parse_url(struct hf_setting *setting, struct hf_error *err)
{
    const struct hf_bytes word = hf_take_word(&setting->rest);
    char *url = hf_arena_printf(setting->arena, "%.*s", HF_BYTES_ARG(word));

    if (url == NULL)
        return hf_fail_memory(err);
    if (strncasecmp(url, "http://", strlen("http://")) != 0 &&
        strncasecmp(url, "https://", strlen("https://")) != 0)
        return hf_fail(err, HF_EINVAL, "it must start with http:// or https://, without quotes");
    if (strstr(url, "${") != NULL)
        return hf_fail(err, HF_EINVAL, "a URL is the same for all rows, and cannot hold ${KEY}");
    http_of(setting)->url = url;
    return HF_OK;
}
