#include "http_format.h"

#include <openssl/sha.h>
#include <string.h>

#include "holdfast/properties.h"
#include "holdfast/random.h"

#define MAX_TABLE_NAME 192 /* TDengine's limit. */
#define DIGEST_BYTES ((size_t)16)
#define MOST_QUOTED_KEY 64

const struct hf_http_format *hf_http_format_of(const struct hf_connection_config *config)
{
    if (config->format == HF_FORMAT_TDENGINE)
        return &hf_http_tdengine;
    return config->format == HF_FORMAT_INFLUX ? &hf_http_influx : &hf_http_json;
}

const char *hf_http_format_name(const struct hf_connection_config *config)
{
    return hf_http_format_of(config)->name;
}

enum hf_status hf_http_row_write(struct hf_http_row *row, const struct hf_record *record,
                                 struct hf_error *err)
{
    hf_buffer_clear(&row->head);
    hf_buffer_clear(&row->text);
    hf_buffer_clear(&row->table);
    row->shift_ns = 0;

    const enum hf_status status = hf_http_format_of(row->config)->write(row, record, err);
    if (row->head.failed || row->text.failed || row->table.failed)
        return hf_fail_memory(err);
    return status;
}

void hf_http_row_free(struct hf_http_row *row)
{
    hf_buffer_free(&row->head);
    hf_buffer_free(&row->text);
    hf_buffer_free(&row->table);
    hf_fields_free(&row->fields);
}

static void put_hex(struct hf_buffer *out, uint8_t byte)
{
    static const char digits[] = "0123456789abcdef";
    const char pair[] = {digits[byte >> 4], digits[byte & 15]};

    hf_buffer_put(out, pair, sizeof pair);
}

/* One to one, also for a server that folds case: no value that stays as it is has a hyphen. */
static void put_name_value(struct hf_buffer *out, struct hf_bytes value)
{
    for (size_t i = 0; i < value.size; i++) {
        const uint8_t byte = value.data[i];
        if ((byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || byte == '_') {
            hf_buffer_put(out, &byte, 1);
        } else {
            hf_buffer_put_text(out, "-");
            put_hex(out, byte);
        }
    }
}

/* No value gives two hyphens in a row. */
static void shorten(struct hf_buffer *name)
{
    uint8_t digest[SHA256_DIGEST_LENGTH] = {0};

    name->failed |= SHA256(name->data, name->size, digest) == NULL;
    name->size = MAX_TABLE_NAME - strlen("--") - 2 * DIGEST_BYTES;
    hf_buffer_put_text(name, "--");
    for (size_t i = 0; i < DIGEST_BYTES; i++)
        put_hex(name, digest[i]);
}

static enum hf_status name_table(struct hf_http_row *row, struct hf_bytes topic,
                                 struct hf_error *err)
{
    const struct hf_http_config *http = &row->config->http;

    for (size_t i = 0; i < http->table_part_count; i++) {
        const struct hf_name_part *part = &http->table[i];
        const struct hf_field *field = NULL;

        if (!part->is_key)
            hf_buffer_put_text(&row->table, part->text);
        else if (strcmp(part->text, "topic") == 0)
            put_name_value(&row->table, topic);
        else if ((field = hf_fields_find(&row->fields, part->text)) != NULL)
            put_name_value(&row->table, field->value);
        else
            return hf_http_row_refuse(hf_bytes_of(part->text),
                                      "is missing or null, and the table's name needs it", err);
    }
    if (row->table.size > MAX_TABLE_NAME)
        shorten(&row->table);
    if (row->table.size == 0)
        return hf_fail(err, HF_EFORMAT, "the table's name would be empty");
    return HF_OK;
}

enum hf_status hf_http_row_read(struct hf_http_row *row, const struct hf_record *record,
                                struct hf_error *err)
{
    enum hf_status status = hf_fields_read(&row->fields, record->message.payload, err);

    if (status == HF_OK)
        status = hf_row_time(&row->fields, row->config->time_field, record, &row->time, err);
    if (status == HF_OK)
        status = name_table(row, record->message.topic, err);
    return status;
}

static bool has_key(const struct hf_field *field, const char *key)
{
    return hf_bytes_equal(field->key, hf_bytes_of(key));
}

bool hf_http_row_is_column(const struct hf_http_row *row, const struct hf_field *field)
{
    const struct hf_connection_config *config = row->config;

    for (size_t i = 0; i < config->http.tags.count; i++) {
        if (has_key(field, config->http.tags.items[i]))
            return false;
    }
    /* By name too, as it may be null. */
    return field != row->time.field && !has_key(field, hf_time_column(config->time_field));
}

/* A stamp outlasts a resend by the gateway before this one. An imported record brings its id, and
 * may have been edited since. */
static uint64_t owner_of(const struct hf_record *record, uint64_t series)
{
    struct hf_bytes id = {(const uint8_t *)&record->id, sizeof record->id};

    if (record->send_qos == 0)
        return hf_random_seed();
    hf_property_find_user(record->message.properties, HF_STAMP_ID, &id);
    return hf_bytes_hash(record->message.payload, hf_bytes_hash(id, series));
}

enum hf_status hf_http_row_claim(struct hf_http_row *row, const struct hf_record *record,
                                 struct hf_bytes series, struct hf_error *err)
{
    const uint64_t hash = hf_bytes_hash(series, 0);

    if (hf_claims_take(row->claims, hash, owner_of(record, hash), &row->time.ns, &row->shift_ns))
        return HF_OK;
    return hf_fail(err, HF_EFORMAT,
                   "other rows of its table have its time and all of the next %d s; use a database "
                   "with a finer precision",
                   HF_MOST_SHIFT_S);
}

enum hf_status hf_http_row_refuse(struct hf_bytes key, const char *fault, struct hf_error *err)
{
    key.size = HF_MIN(key.size, MOST_QUOTED_KEY);
    hf_error_set(err, "the key \"%.*s\" %s", HF_BYTES_ARG(key), fault);
    hf_make_printable(err->text);
    return HF_EFORMAT;
}

void hf_put_escaped(struct hf_buffer *out, struct hf_bytes text, const char *special)
{
    uint8_t *place = hf_buffer_reserve(out, 2 * text.size);

    if (place == NULL)
        return;
    for (size_t i = 0; i < text.size; i++) {
        for (const char *at = special; *at != '\0'; at++) {
            if (text.data[i] == (uint8_t)*at)
                *place++ = '\\';
        }
        *place++ = text.data[i];
    }
    out->size = (size_t)(place - out->data);
}

void hf_put_decimal(struct hf_buffer *out, uint64_t value, size_t width)
{
    char digits[sizeof "18446744073709551615"];
    size_t count = 0;

    do {
        digits[sizeof digits - ++count] = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0 || count < width);
    hf_buffer_put(out, digits + sizeof digits - count, count);
}
