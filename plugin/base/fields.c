#include "holdfast/fields.h"

#include <ctype.h>
#include <string.h>

#include "holdfast/utf8.h"

struct reader {
    const uint8_t *at;
    const uint8_t *end;
    struct hf_fields *fields; /* Takes the outermost object's members; may be NULL. */
    const char *limit;        /* Which one was passed. */
};

static int peek(const struct reader *reader)
{
    return reader->at < reader->end ? *reader->at : -1;
}

static bool take(struct reader *reader, int byte)
{
    const bool found = peek(reader) == byte;

    reader->at += found;
    return found;
}

static bool take_text(struct reader *reader, const char *text)
{
    const size_t size = strlen(text);
    const bool found =
        (size_t)(reader->end - reader->at) >= size && !memcmp(reader->at, text, size);

    reader->at += found ? size : 0;
    return found;
}

static void skip_space(struct reader *reader)
{
    for (int byte; (byte = peek(reader)) == ' ' || byte == '\n' || byte == '\r' || byte == '\t';)
        reader->at++;
}

static bool take_digits(struct reader *reader)
{
    const uint8_t *start = reader->at;

    while (peek(reader) >= '0' && peek(reader) <= '9')
        reader->at++;
    return reader->at > start;
}

static bool take_number(struct reader *reader)
{
    take(reader, '-');
    if ((!take(reader, '0') && !take_digits(reader)) || (take(reader, '.') && !take_digits(reader)))
        return false;
    if (!take(reader, 'e') && !take(reader, 'E'))
        return true;
    if (!take(reader, '+'))
        take(reader, '-');
    return take_digits(reader);
}

static bool take_hex(struct reader *reader, uint32_t *code)
{
    *code = 0;
    for (int i = 0; i < 4; i++, reader->at++) {
        const int byte = peek(reader);
        if (!isxdigit(byte))
            return false;
        *code = *code << 4 | (uint32_t)(byte <= '9' ? byte - '0' : (byte | 0x20) - 'a' + 10);
    }
    return true;
}

/* Reads what follows a backslash. */
static bool take_escape(struct reader *reader, uint32_t *code)
{
    static const char pairs[] = "\"\"\\\\//b\bf\fn\nr\rt\t";
    uint32_t low = 0;

    for (const char *pair = pairs; *pair != '\0'; pair += 2) {
        if (take(reader, pair[0])) {
            *code = (uint8_t)pair[1];
            return true;
        }
    }
    if (!take(reader, 'u') || !take_hex(reader, code))
        return false;
    if (*code < 0xD800 || *code > 0xDFFF)
        return true;
    if (*code > 0xDBFF || !take_text(reader, "\\u") || !take_hex(reader, &low) || low >> 10 != 0x37)
        return false;
    *code = 0x10000 + ((*code & 0x3FF) << 10 | (low & 0x3FF));
    return true;
}

static void put_utf8(struct hf_buffer *out, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;

    hf_buffer_put_uint(out, leads[more] | code >> 6 * more, 1);
    while (more-- > 0)
        hf_buffer_put_uint(out, 0x80 | (code >> 6 * more & 0x3F), 1);
}

/* The text has been checked, and the buffer has room, so that nothing in it moves. */
static struct hf_bytes unescape(struct hf_bytes text, struct hf_buffer *out)
{
    struct reader reader = {.at = text.data, .end = text.data + text.size};
    const size_t start = out->size;

    while (reader.at < reader.end) {
        uint32_t code = 0;
        if (take(&reader, '\\') && take_escape(&reader, &code))
            put_utf8(out, code);
        else
            hf_buffer_put(out, reader.at++, 1);
    }
    return (struct hf_bytes){out->data + start, out->size - start};
}

/* Escapes are undone only if there is a buffer for that. */
static bool take_string(struct reader *reader, struct hf_buffer *unescaped, struct hf_bytes *text)
{
    bool escapes = false;
    uint32_t code = 0;

    if (!take(reader, '"'))
        return false;
    text->data = reader->at;
    for (int byte; (byte = peek(reader)) != '"';) {
        size_t length = byte >= 0x20;
        if (byte >= 0x80)
            length = hf_utf8_read((struct hf_bytes){reader->at, (size_t)(reader->end - reader->at)},
                                  &code);
        reader->at += length;
        escapes |= byte == '\\';
        if (length == 0 || (byte == '\\' && !take_escape(reader, &code)))
            return false;
    }
    text->size = (size_t)(reader->at++ - text->data);
    if (escapes && unescaped != NULL)
        *text = unescape(*text, unescaped);
    return true;
}

static bool take_value(struct reader *reader, unsigned depth, struct hf_field *field);

static struct hf_buffer *unescaped_at(const struct reader *reader, unsigned depth)
{
    return depth == 1 && reader->fields != NULL ? &reader->fields->unescaped : NULL;
}

static bool keep(struct reader *reader, const struct hf_field *field)
{
    if (reader->fields->list.size == HF_MAX_FIELDS * sizeof *field) {
        reader->limit = "it has more than 4,096 keys";
        return false;
    }
    hf_buffer_put(&reader->fields->list, field, sizeof *field);
    return true;
}

/* Reads what follows the opening bracket. depth is that of the members. */
static bool take_members(struct reader *reader, unsigned depth, int closer)
{
    if (depth > HF_MAX_JSON_DEPTH) {
        reader->limit = "it nests more than 64 deep";
        return false;
    }
    skip_space(reader);
    if (take(reader, closer))
        return true;
    do {
        struct hf_field field = {0};
        skip_space(reader);
        if (closer == '}' && !take_string(reader, unescaped_at(reader, depth), &field.key))
            return false;
        skip_space(reader);
        if ((closer == '}' && !take(reader, ':')) || !take_value(reader, depth, &field) ||
            (depth == 1 && reader->fields != NULL && !keep(reader, &field)))
            return false;
        skip_space(reader);
    } while (take(reader, ','));
    return take(reader, closer);
}

static bool take_value(struct reader *reader, unsigned depth, struct hf_field *field)
{
    skip_space(reader);

    const uint8_t *start = reader->at;
    const int first = peek(reader);
    bool good = false;

    if (first == '"') {
        field->type = HF_FIELD_STRING;
        return take_string(reader, unescaped_at(reader, depth), &field->value);
    }
    if (take(reader, '{') || take(reader, '[')) {
        field->type = first == '{' ? HF_FIELD_OBJECT : HF_FIELD_ARRAY;
        good = take_members(reader, depth + 1, first == '{' ? '}' : ']');
    } else if (first == 't' || first == 'f' || first == 'n') {
        field->type = first == 'n' ? HF_FIELD_NULL : HF_FIELD_BOOL;
        good = take_text(reader, first == 't' ? "true" : first == 'f' ? "false" : "null");
    } else {
        field->type = HF_FIELD_NUMBER;
        good = take_number(reader);
    }
    field->value = (struct hf_bytes){start, (size_t)(reader->at - start)};
    return good;
}

static struct reader begin(struct hf_bytes text, struct hf_fields *fields)
{
    const uint8_t *data = text.size > 0 ? text.data : (const uint8_t *)"";
    struct reader reader = {.at = data, .end = data + text.size, .fields = fields};

    take_text(&reader, HF_BOM);
    skip_space(&reader);
    return reader;
}

static bool finish(struct reader *reader)
{
    skip_space(reader);
    take(reader, '\0');
    return reader->at == reader->end;
}

static enum hf_status read_members(struct hf_fields *fields, struct hf_bytes json, bool array,
                                   struct hf_error *err)
{
    struct reader reader = begin(json, fields);

    fields->count = 0;
    hf_buffer_clear(&fields->list);
    hf_buffer_clear(&fields->unescaped);
    if (!take(&reader, array ? '[' : '{'))
        return hf_fail(err, HF_EFORMAT, "the payload is not a JSON %s", array ? "array" : "object");
    if (hf_buffer_reserve(&fields->unescaped, json.size) == NULL)
        return hf_fail_memory(err);
    if (!take_members(&reader, 1, array ? ']' : '}') || !finish(&reader)) {
        if (reader.limit != NULL)
            return hf_fail(err, HF_EFORMAT, "the payload cannot be read: %s", reader.limit);
        return hf_fail(err, HF_EFORMAT, "the payload is not valid JSON in UTF-8, at byte %zu",
                       (size_t)(reader.at - json.data) + 1);
    }
    if (fields->list.failed)
        return hf_fail_memory(err);
    fields->items = (const void *)fields->list.data;
    fields->count = fields->list.size / sizeof *fields->items;
    return HF_OK;
}

enum hf_status hf_fields_read(struct hf_fields *fields, struct hf_bytes json, struct hf_error *err)
{
    return read_members(fields, json, false, err);
}

enum hf_status hf_fields_read_array(struct hf_fields *fields, struct hf_bytes json,
                                    struct hf_error *err)
{
    return read_members(fields, json, true, err);
}

void hf_fields_free(struct hf_fields *fields)
{
    hf_buffer_free(&fields->list);
    hf_buffer_free(&fields->unescaped);
    fields->count = 0;
}

const struct hf_field *hf_fields_find(const struct hf_fields *fields, const char *key)
{
    const struct hf_bytes wanted = hf_bytes_of(key);

    for (size_t i = fields->count; i-- > 0;) {
        const struct hf_field *field = &fields->items[i];
        if (field->key.size == wanted.size && hf_bytes_equal(field->key, wanted))
            return field->type != HF_FIELD_NULL ? field : NULL;
    }
    return NULL;
}

struct hf_bytes hf_json_value_in(struct hf_bytes text)
{
    struct reader reader = begin(text, NULL);
    struct hf_bytes value = {reader.at, 0};
    struct hf_field field;

    if (!take_value(&reader, 0, &field))
        return value;
    const size_t size = (size_t)(reader.at - value.data);
    value.size = finish(&reader) ? size : 0;
    return value;
}

bool hf_json_quote(struct hf_buffer *out, struct hf_bytes text)
{
    const size_t start = out->size;

    hf_buffer_put(out, "\"", 1);
    for (struct hf_scanner scanner = {.rest = text}; scanner.rest.size > 0;) {
        uint32_t code = 0;
        const struct hf_bytes letter = hf_scan_bytes(&scanner, hf_utf8_read(scanner.rest, &code));
        if (letter.size == 0) {
            out->size = start;
            return false;
        }
        if (code == '"' || code == '\\')
            hf_buffer_put(out, "\\", 1);
        if (code < 0x20)
            hf_buffer_printf(out, "\\u%04x", (unsigned)code);
        else
            hf_buffer_put_bytes(out, letter);
    }
    hf_buffer_put(out, "\"", 1);
    return true;
}
