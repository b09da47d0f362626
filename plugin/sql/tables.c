/* message, records and latest, as virtual tables that read the view where it lies. */
#include <string.h>

#include "engine.h"
#include "holdfast/utf8.h"

/* The columns of `message`. Those of `latest` are the first four. */
enum column {
    TOPIC,
    PAYLOAD,
    VALUE,
    RECEIVED,
    QOS,
    RETAIN,
    CLIENTID,
    USERNAME,
};

#define LAST_COLUMNS "topic, payload, value, received"

enum kind {
    MESSAGE,
    LATEST,
    RECORDS,
};

enum plan {
    SCAN,
    BY_TOPIC,
};

struct definition {
    enum kind kind;
    struct hf_view *view;
    size_t width; /* Of `records`. */
    char schema[];
};

struct table {
    sqlite3_vtab base;
    const struct definition *definition;
};

struct cursor {
    sqlite3_vtab_cursor base;
    const struct definition *definition;
    enum plan plan;
    size_t row;                 /* In `records`. */
    const struct hf_last *last; /* In the other two; NULL at the end. */
};

static int connect_table(sqlite3 *db, void *context, int count, const char *const *arguments,
                         sqlite3_vtab **out, char **cause)
{
    const struct definition *definition = context;
    const int code = sqlite3_declare_vtab(db, definition->schema);

    (void)count;
    (void)arguments;
    (void)cause;
    if (code != SQLITE_OK)
        return code;
    struct table *table = sqlite3_malloc(sizeof *table);
    if (table == NULL)
        return SQLITE_NOMEM;
    *table = (struct table){.definition = definition};
    *out = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
    sqlite3_free(table);
    return SQLITE_OK;
}

static int choose_plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    const struct definition *definition = ((const struct table *)table)->definition;

    info->estimatedRows = definition->kind == MESSAGE ? 1 : 1000;
    definition->view->latest_planned |= definition->kind == LATEST;
    for (int i = 0; definition->kind == LATEST && i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];

        if (constraint->usable && constraint->iColumn == TOPIC &&
            constraint->op == SQLITE_INDEX_CONSTRAINT_EQ &&
            sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") == 0) {
            info->aConstraintUsage[i].argvIndex = 1;
            info->idxNum = BY_TOPIC;
            info->estimatedRows = 1;
            break;
        }
    }
    info->estimatedCost = (double)info->estimatedRows;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
    struct cursor *cursor = sqlite3_malloc(sizeof *cursor);

    if (cursor == NULL)
        return SQLITE_NOMEM;
    *cursor = (struct cursor){.definition = ((const struct table *)table)->definition};
    *out = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    sqlite3_free(cursor);
    return SQLITE_OK;
}

/* The message at hand comes last, and hides the one before it on its topic. */
static const struct hf_last *next_latest(const struct hf_view *view, const struct hf_last *last)
{
    if (last == &view->last)
        return NULL;
    do
        last = hf_latest_next(view->latest, last);
    while (last != NULL && hf_bytes_equal(last->topic, view->last.topic));
    return last != NULL ? last : &view->last;
}

static const struct hf_last *find_latest(const struct hf_view *view, sqlite3_value *wanted)
{
    const struct hf_bytes topic = hf_sql_text_of(wanted);

    if (topic.data == NULL)
        return NULL;
    return hf_bytes_equal(topic, view->last.topic) ? &view->last
                                                   : hf_latest_find(view->latest, topic);
}

static int start(sqlite3_vtab_cursor *base, int plan, const char *name, int count,
                 sqlite3_value **arguments)
{
    struct cursor *cursor = (struct cursor *)base;
    const struct hf_view *view = cursor->definition->view;

    (void)name;
    (void)count;
    cursor->plan = (enum plan)plan;
    cursor->row = 0;
    if (cursor->definition->kind != LATEST)
        cursor->last = &view->last;
    else
        cursor->last = plan == BY_TOPIC ? find_latest(view, arguments[0]) : next_latest(view, NULL);
    return SQLITE_OK;
}

static int advance(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;

    cursor->row++;
    cursor->last = cursor->definition->kind == LATEST && cursor->plan == SCAN
                       ? next_latest(cursor->definition->view, cursor->last)
                       : NULL;
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    const struct cursor *cursor = (const struct cursor *)base;

    return cursor->definition->kind == RECORDS
               ? cursor->row >= cursor->definition->view->records.count
               : cursor->last == NULL;
}

/* SQLite tells rows apart by this when it looks up each side of an OR. */
static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct cursor *cursor = (const struct cursor *)base;

    *rowid = cursor->definition->kind == LATEST
                 ? (sqlite3_int64)(hf_bytes_hash(cursor->last->topic, 0) >> 1)
                 : (sqlite3_int64)cursor->row + 1;
    return SQLITE_OK;
}

static void give_text(sqlite3_context *result, struct hf_bytes text)
{
    sqlite3_result_text(result, text.size > 0 ? (const char *)text.data : "", (int)text.size,
                        SQLITE_STATIC);
}

static void give_value(sqlite3_context *result, const struct hf_view *view, struct hf_value value)
{
    if (value.type == HF_VALUE_TEXT || value.type == HF_VALUE_JSON)
        give_text(result, hf_records_text(&view->records, value));
    else
        hf_sql_give_number(result, value);
    if (value.type == HF_VALUE_JSON)
        sqlite3_result_subtype(result, HF_JSON_SUBTYPE);
}

static int type_of(struct hf_bytes payload)
{
    return payload.size == 0 || (!memchr(payload.data, '\0', payload.size) && hf_is_utf8(payload))
               ? SQLITE_TEXT
               : SQLITE_BLOB;
}

static void give_payload(sqlite3_context *result, struct hf_view *view, const struct hf_last *last)
{
    if (last == &view->last && view->payload_type == 0)
        view->payload_type = type_of(last->payload);
    if ((last == &view->last ? view->payload_type : type_of(last->payload)) == SQLITE_TEXT)
        give_text(result, hf_without_bom(last->payload));
    else
        sqlite3_result_blob(result, last->payload.data, (int)last->payload.size, SQLITE_STATIC);
}

static void give_field(sqlite3_context *result, struct hf_view *view, const struct hf_last *last,
                       enum column column)
{
    const struct hf_arrival *arrival = view->arrival;

    switch (column) {
    case TOPIC:
        give_text(result, last->topic);
        break;
    case PAYLOAD:
        give_payload(result, view, last);
        break;
    case VALUE:
        give_value(result, view,
                   hf_read_number(hf_without_blanks(hf_without_bom(last->payload)), '.'));
        break;
    case RECEIVED:
        sqlite3_result_int64(result, last->received_ms);
        break;
    case QOS:
        sqlite3_result_int(result, arrival->message.qos);
        break;
    case RETAIN:
        sqlite3_result_int(result, arrival->message.retain);
        break;
    case CLIENTID:
        sqlite3_result_text(result, arrival->clientid, -1, SQLITE_STATIC);
        break;
    case USERNAME:
        sqlite3_result_text(result, arrival->username, -1, SQLITE_STATIC);
        break;
    }
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const struct cursor *cursor = (const struct cursor *)base;
    const struct definition *definition = cursor->definition;
    struct hf_view *view = definition->view;

    if (definition->kind == RECORDS) {
        struct hf_value value;
        const size_t index = cursor->row * definition->width + (size_t)column;
        memcpy(&value, view->records.values.data + index * sizeof value, sizeof value);
        give_value(result, view, value);
    } else {
        give_field(result, view, cursor->last, (enum column)column);
    }
    return SQLITE_OK;
}

static const sqlite3_module module = {
    .xConnect = connect_table,
    .xBestIndex = choose_plan,
    .xDisconnect = disconnect_table,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = start,
    .xNext = advance,
    .xEof = is_at_end,
    .xColumn = give_column,
    .xRowid = give_rowid,
};

static int add_table(sqlite3 *db, const char *name, const char *columns,
                     const struct definition *wanted)
{
    const int size = (int)(sizeof "CREATE TABLE t()" + strlen(columns));
    struct definition *definition = sqlite3_malloc((int)sizeof *definition + size);

    if (definition == NULL)
        return SQLITE_NOMEM;
    *definition = *wanted;
    sqlite3_snprintf(size, definition->schema, "CREATE TABLE t(%s)", columns);

    const int code = sqlite3_create_module_v2(db, name, &module, definition, sqlite3_free);
    char use[48];
    /* A first use declares the table, which the authorizer would deny later. */
    sqlite3_snprintf(sizeof use, use, "SELECT 1 FROM %s LIMIT 0", name);
    return code == SQLITE_OK ? sqlite3_exec(db, use, NULL, NULL, NULL) : code;
}

int hf_sql_add_tables(sqlite3 *db, struct hf_view *view, const struct hf_rule_config *rule)
{
    int code = add_table(db, "message", LAST_COLUMNS ", qos, retain, clientid, username",
                         &(struct definition){MESSAGE, view, 0});

    if (code == SQLITE_OK)
        code = add_table(db, "latest", LAST_COLUMNS, &(struct definition){LATEST, view, 0});
    if (code != SQLITE_OK || rule->column_count == 0)
        return code;

    /* NUMERIC makes digits that were kept as text, such as 0400, compare as a number too. */
    sqlite3_str *list = sqlite3_str_new(db);
    for (size_t i = 0; i < rule->column_count; i++)
        sqlite3_str_appendf(list, "%s\"%w\" NUMERIC", i > 0 ? ", " : "", rule->columns[i]);
    char *columns = sqlite3_str_finish(list);
    code = columns == NULL ? SQLITE_NOMEM
                           : add_table(db, "records", columns,
                                       &(struct definition){RECORDS, view, rule->column_count});
    sqlite3_free(columns);
    return code;
}
