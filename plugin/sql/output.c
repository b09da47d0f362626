/* A result row as a JSON object. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine.h"
#include "holdfast/fields.h"
#include "holdfast/utf8.h"

#define MAX_ROW_SIZE ((size_t)8 << 20)

/* SQLite forgets that a value is JSON when it sorts it or takes it from a subquery. So the text of
 * the statement is asked too: whether it gives this name, with AS, only to  ... -> 'KEY'. */
static bool is_arrow_column(const struct hf_bytes *tokens, const char *name)
{
    bool found = false;

    for (const struct hf_bytes *as = tokens; as->size > 0; as++) {
        if (!hf_token_in(*as, "as") || !hf_token_spells(as[1], name))
            continue;
        if (!hf_token_is_key(as[-1]) || !hf_token_in(as[-2], "->"))
            return false;
        found = true;
    }
    return found;
}

enum hf_status hf_query_make_keys(struct hf_query *query, const struct hf_bytes *tokens,
                                  struct hf_error *err)
{
    struct hf_buffer key = {0};
    bool made = true;

    for (int i = 0; made && i < sqlite3_column_count(query->statement); i++) {
        const char *name = sqlite3_column_name(query->written, i);

        hf_buffer_clear(&key);
        hf_buffer_put(&key, i == 0 ? "{" : ",", 1);
        made = name != NULL && hf_json_quote(&key, hf_bytes_of(name));
        hf_buffer_put(&key, ":", 1);
        hf_buffer_put_uint(&query->keys, made && is_arrow_column(tokens, name), 1);
        hf_buffer_put_varint(&query->keys, key.size);
        hf_buffer_put_bytes(&query->keys, hf_buffer_bytes(&key));
        made = made && !key.failed && !query->keys.failed;
    }
    hf_buffer_free(&key);
    return made ? HF_OK : hf_fail_memory(err);
}

/* With the fewest digits that read back the same, and never as if it were an integer. */
static void put_real(struct hf_buffer *out, double real)
{
    char text[32];
    int precision = 15;

    do
        snprintf(text, sizeof text, "%.*g", precision++, real);
    while (precision <= 17 && strtod(text, NULL) != real);
    hf_buffer_put_text(out, text);
    if (strpbrk(text, ".e") == NULL)
        hf_buffer_put(out, ".0", 2);
}

static void put_integer(struct hf_buffer *out, int64_t integer)
{
    char text[24];

    hf_buffer_put(out, text, (size_t)snprintf(text, sizeof text, "%" PRId64, integer));
}

struct hf_bytes hf_sql_text_of(sqlite3_value *value)
{
    const uint8_t *text = sqlite3_value_text(value);

    return (struct hf_bytes){text, text != NULL ? (size_t)sqlite3_value_bytes(value) : 0};
}

static void put_base64(struct hf_buffer *out, sqlite3_value *value)
{
    const uint8_t *blob = sqlite3_value_blob(value);
    const int size = blob != NULL ? sqlite3_value_bytes(value) : 0;

    hf_buffer_put(out, "\"", 1);
    hf_base64_put(out, (struct hf_bytes){blob, (size_t)size});
    hf_buffer_put(out, "\"", 1);
}

static bool is_json(struct hf_bytes text)
{
    return text.size > 0 && hf_json_value_in(text).size == text.size;
}

/* Returns why JSON cannot hold the value, or NULL. */
static const char *put_value(struct hf_buffer *out, sqlite3_value *value, bool from_arrow)
{
    switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
        put_integer(out, sqlite3_value_int64(value));
        return NULL;
    case SQLITE_FLOAT:
        put_real(out, sqlite3_value_double(value));
        return isfinite(sqlite3_value_double(value)) ? NULL : "is infinite";
    case SQLITE_BLOB:
        put_base64(out, value);
        return NULL;
    case SQLITE_TEXT:
        if (sqlite3_value_subtype(value) != HF_JSON_SUBTYPE &&
            !(from_arrow && is_json(hf_sql_text_of(value))))
            return hf_json_quote(out, hf_sql_text_of(value)) ? NULL : "is not UTF-8";
        hf_buffer_put_bytes(out, hf_sql_text_of(value));
        return hf_is_utf8(hf_sql_text_of(value)) ? NULL : "is not UTF-8";
    default:
        hf_buffer_put_text(out, "null");
        return NULL;
    }
}

enum hf_status hf_query_blame_column(const struct hf_query *query, int column, const char *fault,
                                     struct hf_error *err)
{
    return hf_fail(err, HF_EFORMAT, "the column %.100s %s",
                   sqlite3_column_name(query->written, column), fault);
}

enum hf_status hf_query_put_row(const struct hf_query *query, struct hf_buffer *out,
                                struct hf_error *err)
{
    struct hf_scanner keys = {.rest = hf_buffer_bytes(&query->keys)};
    const size_t start = out->size;

    for (int i = 0; keys.rest.size > 0; i++) {
        const bool from_arrow = hf_scan_uint(&keys, 1) != 0;

        hf_buffer_put_bytes(out, hf_scan_bytes(&keys, hf_scan_varint(&keys)));
        const char *fault = put_value(out, sqlite3_column_value(query->statement, i), from_arrow);
        if (fault == NULL && out->size - start > MAX_ROW_SIZE)
            fault = "makes the row larger than 8 MiB";
        if (fault != NULL)
            return hf_query_blame_column(query, i, fault, err);
    }
    hf_buffer_put(out, "}", 1);
    return out->failed ? hf_fail_memory(err) : HF_OK;
}
