/* InfluxDB's line protocol, which TDengine's taosAdapter also takes:
 *
 *     measurement,tag=a field=1.5,other="text" NANOSECONDS
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "http_format.h"

#define SEPARATORS ",= "
#define ALWAYS_EXACT_DIGITS 15
#define EXACT_IN_DOUBLE (INT64_C(1) << 53)

/* Outside a string there is no way to write a line break, nor a backslash that would escape what
 * follows it. */
static bool put_word(struct hf_buffer *out, struct hf_bytes word)
{
    for (size_t i = 0; i < word.size; i++) {
        const bool escapes = word.data[i] == '\\' &&
                             (i + 1 == word.size || strchr(SEPARATORS "\"\\", word.data[i + 1]));
        if (word.data[i] < ' ' || escapes)
            return false;
    }
    hf_put_escaped(out, word, SEPARATORS);
    return word.size > 0;
}

static enum hf_status put_key(struct hf_buffer *out, const char *before, struct hf_bytes key,
                              struct hf_error *err)
{
    /* InfluxDB would drop it without a word. */
    if (hf_bytes_equal(key, hf_bytes_of("time")))
        return hf_http_row_refuse(key, "is reserved; rename it, or write time_field time", err);
    hf_buffer_put_text(out, before);
    if (!put_word(out, key) || memchr(key.data, '"', key.size) != NULL)
        return hf_http_row_refuse(key, "cannot be written in line protocol", err);
    hf_buffer_put_text(out, "=");
    return HF_OK;
}

static enum hf_status put_tags(struct hf_http_row *row, struct hf_error *err)
{
    const struct hf_texts *tags = &row->config->http.tags;

    for (size_t i = 0; i < tags->count; i++) {
        const struct hf_field *field = hf_fields_find(&row->fields, tags->items[i]);
        if (field == NULL || field->value.size == 0)
            continue;
        const enum hf_status status = put_key(&row->text, ",", field->key, err);
        if (status != HF_OK)
            return status;
        if (!put_word(&row->text, field->value))
            return hf_http_row_refuse(field->key,
                                      "has a control character or a backslash that line protocol "
                                      "cannot carry in a tag",
                                      err);
    }
    return HF_OK;
}

static bool is_whole(struct hf_bytes number)
{
    for (size_t i = 0; i < number.size; i++) {
        if (strchr(".eE", number.data[i]) != NULL)
            return false;
    }
    return true;
}

/* A field has one type, and 20 is followed by 20.5, so numbers are floats. Only one that a float
 * would round is an integer. */
static enum hf_status put_number(struct hf_buffer *out, const struct hf_field *field,
                                 struct hf_error *err)
{
    hf_buffer_put_bytes(out, field->value);
    if (field->value.size <= ALWAYS_EXACT_DIGITS || !is_whole(field->value))
        return HF_OK;
    /* In a checked object, something that is no digit follows every number. */
    errno = 0;
    const long long value = strtoll((const char *)field->value.data, NULL, 10);
    if (errno == ERANGE)
        return hf_http_row_refuse(field->key, "holds a whole number beyond 64 bits", err);
    if (value > EXACT_IN_DOUBLE || value < -EXACT_IN_DOUBLE)
        hf_buffer_put_text(out, "i");
    return HF_OK;
}

static enum hf_status put_value(struct hf_buffer *out, const struct hf_field *field,
                                struct hf_error *err)
{
    if (field->type == HF_FIELD_NUMBER)
        return put_number(out, field, err);
    if (field->type == HF_FIELD_BOOL) {
        hf_buffer_put_bytes(out, field->value);
    } else {
        hf_buffer_put_text(out, "\"");
        hf_put_escaped(out, field->value, "\"\\");
        hf_buffer_put_text(out, "\"");
    }
    return HF_OK;
}

static enum hf_status put_fields(struct hf_http_row *row, struct hf_error *err)
{
    enum hf_status status = HF_OK;
    bool any = false;

    for (size_t i = 0; status == HF_OK && i < row->fields.count; i++) {
        const struct hf_field *field = &row->fields.items[i];
        if (field->type == HF_FIELD_NULL || !hf_http_row_is_column(row, field))
            continue;
        status = put_key(&row->text, any ? "," : " ", field->key, err);
        if (status == HF_OK)
            status = put_value(&row->text, field, err);
        any = true;
    }
    if (!any)
        return hf_fail(err, HF_EFORMAT, "the row has no value besides its time and tags");
    return status;
}

static enum hf_status write_row(struct hf_http_row *row, const struct hf_record *record,
                                struct hf_error *err)
{
    struct hf_buffer *out = &row->text;
    enum hf_status status = hf_http_row_read(row, record, err);

    if (status != HF_OK)
        return status;
    hf_buffer_put_bytes(out, hf_buffer_bytes(&row->table));
    if ((status = put_tags(row, err)) != HF_OK)
        return status;

    const size_t series_size = out->size;
    status = put_fields(row, err);
    if (status == HF_OK)
        status = hf_http_row_claim(row, record, (struct hf_bytes){out->data, series_size}, err);
    hf_buffer_put_text(out, " ");
    hf_put_decimal(out, (uint64_t)row->time.ns, 1);
    hf_buffer_put_text(out, "\n");
    return status;
}

/* A page with 200 on it is more likely a portal's. taosAdapter says 500 to everything, with
 * TDengine's code at the start of its message. */
static enum hf_reply_class classify(const struct hf_http_reply *reply, const json_t *body)
{
    const char *message = json_string_value(json_object_get(body, "message"));
    const char *code = message != NULL ? strstr(message, "[0x") : NULL;

    if (reply->status == 204)
        return HF_REPLY_DELIVERED;
    if (reply->status == 500 && code != NULL)
        return hf_tdengine_class(reply, (unsigned)strtoul(code + 1, NULL, 16) & 0xFFFF, false);
    return hf_status_class(reply->status);
}

const struct hf_http_format hf_http_influx = {
    .name = "line protocol over HTTP",
    .content_type = "text/plain; charset=utf-8",
    .opening = "",
    .has_tables = true,
    .write = write_row,
    .classify = classify,
};
