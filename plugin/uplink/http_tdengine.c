/* TDengine's REST interface, 2.x and 3.x:
 *
 *     INSERT INTO `db`.`t` USING `db`.`super` (`tag`) TAGS ('a') (`ts`,`column`) VALUES (..)(..)
 * ...
 */
#include <string.h>
#include <time.h>

#include "http_format.h"

#define MAX_COLUMN_NAME 64
#define NS_PER_S INT64_C(1000000000)

/* Backticks allow keywords, but also keep the case that a plain name in CREATE TABLE loses. */
static void put_name(const struct hf_http_row *row, struct hf_buffer *out, struct hf_bytes name)
{
    uint8_t *place = hf_buffer_reserve(out, name.size + 2);
    const bool folds = !row->config->http.keep_case;

    if (place == NULL)
        return;
    *place++ = '`';
    for (size_t i = 0; i < name.size; i++) {
        const uint8_t byte = name.data[i];
        *place++ = folds && byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
    }
    *place = '`';
    out->size += name.size + 2;
}

static void put_table(struct hf_http_row *row, const char *before, struct hf_bytes name)
{
    hf_buffer_put_text(&row->head, before);
    put_name(row, &row->head, hf_bytes_of(row->config->http.database));
    hf_buffer_put_text(&row->head, ".");
    put_name(row, &row->head, name);
}

/* 2.x and 3.x disagree on how a backtick or a backslash is written in a name. */
static bool can_name_column(struct hf_bytes key)
{
    for (size_t i = 0; i < key.size; i++) {
        if (key.data[i] < ' ' || key.data[i] == '`' || key.data[i] == '\\')
            return false;
    }
    return key.size > 0 && key.size <= MAX_COLUMN_NAME;
}

static enum hf_status put_value(struct hf_buffer *out, const struct hf_field *field,
                                struct hf_error *err)
{
    if (field == NULL || field->type == HF_FIELD_NULL) {
        hf_buffer_put_text(out, "NULL");
    } else if (field->type == HF_FIELD_NUMBER || field->type == HF_FIELD_BOOL) {
        hf_buffer_put_bytes(out, field->value);
    } else if (memchr(field->value.data, '\0', field->value.size) != NULL) {
        return hf_http_row_refuse(field->key, "holds a NUL, which would end the statement", err);
    } else {
        hf_buffer_put_text(out, "'");
        hf_put_escaped(out, field->value, "'\\");
        hf_buffer_put_text(out, "'");
    }
    return HF_OK;
}

static enum hf_status put_using(struct hf_http_row *row, struct hf_error *err)
{
    const struct hf_http_config *http = &row->config->http;
    enum hf_status status = HF_OK;

    put_table(row, " USING ", hf_bytes_of(http->super_table));
    for (size_t i = 0; i < http->tags.count; i++) {
        hf_buffer_put_text(&row->head, i == 0 ? " (" : ",");
        put_name(row, &row->head, hf_bytes_of(http->tags.items[i]));
    }
    for (size_t i = 0; status == HF_OK && i < http->tags.count; i++) {
        hf_buffer_put_text(&row->head, i == 0 ? ") TAGS (" : ",");
        status = put_value(&row->head, hf_fields_find(&row->fields, http->tags.items[i]), err);
    }
    hf_buffer_put_text(&row->head, ")");
    return status;
}

/* ISO 8601 suits any precision. */
static void put_date(struct hf_buffer *out, int64_t ns)
{
    const time_t seconds = (time_t)(ns / NS_PER_S);
    const uint64_t fraction = (uint64_t)(ns % NS_PER_S);
    struct tm tm = {0};

    gmtime_r(&seconds, &tm);
    const int parts[] = {tm.tm_year + 1900, tm.tm_mon + 1, tm.tm_mday,
                         tm.tm_hour,        tm.tm_min,     tm.tm_sec};
    for (size_t i = 0; i < HF_COUNT(parts); i++) {
        hf_buffer_put(out, &"'--T::"[i], 1);
        hf_put_decimal(out, (uint64_t)parts[i], 2);
    }
    hf_buffer_put_text(out, ".");
    if (fraction % HF_NS_PER_MS == 0)
        hf_put_decimal(out, fraction / HF_NS_PER_MS, 3);
    else
        hf_put_decimal(out, fraction, 9);
    hf_buffer_put_text(out, "+00:00'");
}

/* A database of another precision than the user says refuses whole ticks as out of range. It would
 * take a date, and merge the rows that differ by less than its own tick. */
static void put_time(struct hf_http_row *row)
{
    const struct hf_http_config *http = &row->config->http;
    const char *column = hf_time_column(row->config->time_field);

    hf_buffer_put_text(&row->head, " (");
    put_name(row, &row->head, hf_bytes_of(column));
    hf_buffer_put_text(&row->text, "(");
    if (http->knows_precision)
        hf_put_decimal(&row->text, (uint64_t)(row->time.ns / http->tick_ns), 1);
    else
        put_date(&row->text, row->time.ns);
}

static enum hf_status put_columns(struct hf_http_row *row, struct hf_error *err)
{
    enum hf_status status = HF_OK;

    put_time(row);
    for (size_t i = 0; status == HF_OK && i < row->fields.count; i++) {
        const struct hf_field *field = &row->fields.items[i];
        if (!hf_http_row_is_column(row, field))
            continue;
        if (!can_name_column(field->key))
            return hf_http_row_refuse(field->key,
                                      "is no column's name, which has 1 to 64 bytes and no "
                                      "backtick, backslash or control character",
                                      err);
        hf_buffer_put_text(&row->head, ",");
        put_name(row, &row->head, field->key);
        hf_buffer_put_text(&row->text, ",");
        status = put_value(&row->text, field, err);
    }
    hf_buffer_put_text(&row->head, ") VALUES ");
    hf_buffer_put_text(&row->text, ")");
    return status;
}

static enum hf_status write_row(struct hf_http_row *row, const struct hf_record *record,
                                struct hf_error *err)
{
    enum hf_status status = hf_http_row_read(row, record, err);

    if (status != HF_OK)
        return status;
    put_table(row, " ", hf_buffer_bytes(&row->table));
    status = hf_http_row_claim(row, record, hf_buffer_bytes(&row->head), err);
    if (status == HF_OK && row->config->http.super_table != NULL)
        status = put_using(row, err);
    if (status == HF_OK)
        status = put_columns(row, err);
    return status;
}

/* An error comes with HTTP 200 as often as not. 2.x has `status`, and on success no `code`. */
static enum hf_reply_class classify(const struct hf_http_reply *reply, const json_t *body)
{
    const json_t *code = json_object_get(body, "code");
    const char *status = json_string_value(json_object_get(body, "status"));
    const bool success = status != NULL ? strcmp(status, "succ") == 0 : json_is_integer(code);

    if (json_integer_value(code) != 0)
        return hf_tdengine_class(reply, (unsigned)(json_integer_value(code) & 0xFFFF),
                                 status != NULL);
    if (reply->status == 200 && success)
        return HF_REPLY_DELIVERED;
    const enum hf_reply_class class = hf_status_class(reply->status);
    /* Without a code it is not TDengine that speaks, and so no row is to blame. */
    return class == HF_REPLY_ROW ? HF_REPLY_TRANSIENT : class;
}

const struct hf_http_format hf_http_tdengine = {
    .name = "TDengine over HTTP",
    .content_type = "text/plain; charset=utf-8",
    .opening = "INSERT INTO",
    .has_tables = true,
    .write = write_row,
    .classify = classify,
};
