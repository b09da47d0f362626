/* The stand-in's INSERT. All of a statement is read before any of it is written. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "holdfast/clock.h"
#include "support/tdengine.h"

#define DAY_MS INT64_C(86400000)
#define MOST_COLUMNS 32
#define MOST_2X_ROWS 32766
#define WORD_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Each has a length, for an NCHAR, or a greatest value. */
struct column {
    const char *name;
    size_t length;
    double most;
};

static const struct column lock_columns[] = {
    {"ts", 0, 0},       {"pid", 50, 0},          {"longitude", 0, 9e18}, {"latitude", 0, 9e18},
    {"command", 50, 0}, {"lockstate", 0, 32767}, {"locktype", 0, 32767}, {"keynickname", 255, 0},
    {"keyid", 255, 0},  {"errorcode", 0, 32767}, {"alarm", 255, 0},      {NULL, 0, 0},
};
static const struct column lock_tags[] = {{"id", 255, 0}, {NULL, 0, 0}};
static const struct column readings_columns[] = {
    {"ts", 0, 0}, {"value", 0, INT32_MAX}, {"state", 8, 0}, {NULL, 0, 0}};

struct parser {
    struct hf_tdengine *db;
    const char *at;
    unsigned code; /* The first error, after which nothing more is read. */
    char text[4096];
    json_t *writes; /* [table, tag, tick, row] */
};

static void fail(struct parser *parser, unsigned code_3x, unsigned code_2x)
{
    if (parser->code == 0)
        parser->code = parser->db->is_2x ? code_2x : code_3x;
    parser->at = "";
}

static bool take(struct parser *parser, const char *word)
{
    parser->at += strspn(parser->at, " \t\r\n");
    const bool found = strncasecmp(parser->at, word, strlen(word)) == 0;

    parser->at += found ? strlen(word) : 0;
    return found;
}

static void expect(struct parser *parser, const char *word)
{
    if (!take(parser, word))
        fail(parser, 0x2600, 0x0216);
}

static void take_span(struct parser *parser, size_t length)
{
    snprintf(parser->text, sizeof parser->text, "%.*s", (int)length, parser->at);
    parser->at += length;
}

static const char *take_name(struct parser *parser)
{
    char *name = parser->text;

    if (take(parser, "`")) {
        take_span(parser, strcspn(parser->at, "`"));
        expect(parser, "`");
        return name;
    }
    take_span(parser, strspn(parser->at, WORD_BYTES));
    for (char *at = name; *at != '\0'; at++)
        *at = (char)tolower((unsigned char)*at);
    if (name[0] == '\0' || isdigit((unsigned char)name[0]) || strcmp(name, "topic") == 0 ||
        strcmp(name, "state") == 0 || (strcmp(name, "value") == 0 && !parser->db->is_2x))
        fail(parser, 0x2600, 0x0216);
    return name;
}

static const char *take_table(struct parser *parser)
{
    const bool known = strcmp(take_name(parser), "db") == 0;

    if (!take(parser, "."))
        fail(parser, 0x0200, 0x0217);
    if (!known || parser->db->lacks_database)
        fail(parser, 0x0388, 0x0380);
    if (strlen(take_name(parser)) > 192)
        fail(parser, 0x0200, 0x0200);
    if (strchr(parser->text, '.') != NULL && !parser->db->is_2x)
        fail(parser, 0x2617, 0);
    return parser->text;
}

static void take_string(struct parser *parser)
{
    static const char letters[] = "nrt";
    size_t size = 0;

    while (*parser->at != '\0' && size < sizeof parser->text - 2) {
        char byte = *parser->at;
        if (byte == '\'' && parser->at[1] != '\'')
            break;
        if ((byte == '\\' || byte == '\'') && parser->at[1] != '\0') {
            byte = *++parser->at;
            const char *letter = strchr(letters, byte);
            if (byte == '%' || byte == '_')
                parser->text[size++] = '\\';
            if (letter != NULL)
                byte = "\n\r\t"[letter - letters];
        }
        parser->text[size++] = byte;
        parser->at++;
    }
    parser->text[size] = '\0';
    expect(parser, "'");
}

/* Returns whether it was quoted. */
static bool take_literal(struct parser *parser)
{
    const bool quoted = take(parser, "'");

    if (quoted)
        take_string(parser);
    else
        take_span(parser, strspn(parser->at, WORD_BYTES "+-."));
    return quoted;
}

static int64_t take_time(struct parser *parser)
{
    const int64_t per_ms = HF_MAX(parser->db->ticks_per_ms, 1);
    struct tm tm = {0};
    char *end = NULL;

    if (!take_literal(parser))
        return strtoll(parser->text, NULL, 10);
    const char *rest = strptime(parser->text, "%Y-%m-%dT%H:%M:%S", &tm);
    const int64_t ns = rest != NULL ? llround(strtod(rest, &end) * 1e9) : 0;
    if (end == NULL || strcmp(end, "+00:00") != 0)
        fail(parser, 0x0216, 0x0216);
    return (int64_t)timegm(&tm) * 1000 * per_ms + ns / (1000000 / per_ms);
}

static json_t *take_value(struct parser *parser, const struct column *column)
{
    const bool quoted = take_literal(parser);
    size_t letters = 0;
    char *end = NULL;

    if (!quoted && strcasecmp(parser->text, "null") == 0)
        return json_null();
    if (column->length == 0) {
        const double number = strtod(parser->text, &end);
        if (end == parser->text || *end != '\0' || !(fabs(number) <= column->most))
            fail(parser, 0x0216, 0x0216);
        return json_sprintf("%.0f", number);
    }
    for (const char *at = parser->text; *at != '\0'; at++)
        letters += (*at & 0xC0) != 0x80;
    json_t *text = json_string(parser->text);
    if (text == NULL || letters > column->length)
        fail(parser, text == NULL ? 0x0216 : 0x2653, 0x0216);
    return text;
}

/* Fills in the list up to a NULL. */
static void take_columns(struct parser *parser, const struct column *schema,
                         const struct column *list[MOST_COLUMNS])
{
    size_t count = 0;

    expect(parser, "(");
    do {
        const char *name = take_name(parser);
        const struct column *column = schema;
        while (column->name != NULL && strcmp(column->name, name) != 0)
            column++;
        if (column->name == NULL || count == MOST_COLUMNS - 1)
            fail(parser, 0x2602, 0x0200);
        else
            list[count++] = column;
    } while (take(parser, ","));
    list[count] = NULL;
    expect(parser, ")");
}

/* Reads what follows the opening bracket. */
static json_t *take_row(struct parser *parser, const struct column *const *list, int64_t *tick)
{
    json_t *row = json_object();

    for (size_t i = 0; list[i] != NULL; i++) {
        if (i > 0 && !take(parser, ","))
            fail(parser, 0x0216, 0x0216);
        if (strcmp(list[i]->name, "ts") == 0)
            *tick = take_time(parser);
        else
            json_object_set_new(row, list[i]->name, take_value(parser, list[i]));
    }
    if (take(parser, ",") && !parser->db->is_2x)
        fail(parser, 0x263F, 0);
    expect(parser, ")");
    return row;
}

static json_t *take_tags(struct parser *parser)
{
    const struct column *list[MOST_COLUMNS];
    int64_t unused = 0;

    if (strcmp(take_table(parser), "lock") != 0 || parser->db->lacks_super_table)
        fail(parser, 0x2603, 0x0362);
    take_columns(parser, lock_tags, list);
    expect(parser, "TAGS");
    expect(parser, "(");
    return take_row(parser, list, &unused);
}

static void take_clause(struct parser *parser)
{
    json_t *table = json_string(take_table(parser));
    const bool plain = strcmp(parser->text, "readings") == 0;
    const bool exists = plain || json_object_get(parser->db->tables, parser->text) != NULL;
    json_t *tags = take(parser, "USING") ? take_tags(parser) : NULL;
    const struct column *list[MOST_COLUMNS];

    if (tags == NULL && !exists)
        fail(parser, 0x2603, 0x0362);
    if (tags != NULL && plain && !parser->db->is_2x)
        fail(parser, 0x061D, 0);
    take_columns(parser, plain ? readings_columns : lock_columns, list);
    expect(parser, "VALUES");
    for (unsigned rows = 0; take(parser, "("); rows++) {
        int64_t tick = 0;
        json_t *row = take_row(parser, list, &tick);
        json_array_append_new(
            parser->writes,
            json_pack("[OO?Io]", table, json_object_get(tags, "id"), (json_int_t)tick, row));
        if (rows == MOST_2X_ROWS && parser->db->is_2x)
            fail(parser, 0, 0x0200);
    }
    json_decref(table);
    json_decref(tags);
}

static unsigned write_row(struct hf_tdengine *db, const json_t *write)
{
    const char *name = json_string_value(json_array_get(write, 0));
    const int64_t tick = json_integer_value(json_array_get(write, 2));
    const int64_t ahead_ms = tick / HF_MAX(db->ticks_per_ms, 1) - hf_moment_now().wall_ms;
    char key[32];

    if (ahead_ms < -3650 * DAY_MS || ahead_ms > (db->is_2x ? 10 : 900 * 365) * DAY_MS)
        return 0x060B;
    /* The tags of a table that exists are ignored. */
    if (json_object_get(db->tables, name) == NULL)
        json_object_set_new(db->tables, name,
                            json_pack("{sOs{}}", "tag", json_array_get(write, 1), "rows"));
    json_t *rows = json_object_get(json_object_get(db->tables, name), "rows");
    snprintf(key, sizeof key, "%" PRId64, tick);
    if (json_object_get(rows, key) == NULL)
        json_object_set(rows, key, json_array_get(write, 3));
    else if (!db->is_2x)
        json_object_update(json_object_get(rows, key), json_array_get(write, 3));
    return 0;
}

unsigned hf_tdengine_insert(struct hf_tdengine *db, const char *sql)
{
    struct parser parser = {.db = db, .at = sql, .writes = json_array()};

    if (db->tables == NULL)
        db->tables = json_object();
    expect(&parser, "INSERT");
    expect(&parser, "INTO");
    do
        take_clause(&parser);
    while (!take(&parser, ";") && *parser.at != '\0');

    unsigned code = parser.code;
    for (size_t i = 0; parser.code == 0 && i < json_array_size(parser.writes); i++)
        code |= write_row(db, json_array_get(parser.writes, i));
    json_decref(parser.writes);
    return code;
}
