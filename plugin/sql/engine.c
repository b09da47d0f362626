#include "engine.h"

#include <stdlib.h>
#include <string.h>

struct hf_database {
    sqlite3 *db;
    const struct hf_rule_config *rule; /* The first with these columns. */
    struct hf_database *next;
};

static int open_empty(sqlite3 **db)
{
    return sqlite3_open_v2(":memory:", db,
                           SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE,
                           NULL);
}

struct hf_sql *hf_sql_new(void)
{
    return calloc(1, sizeof(struct hf_sql));
}

void hf_sql_free(struct hf_sql *sql)
{
    if (sql == NULL)
        return;
    while (sql->databases != NULL) {
        struct hf_database *first = sql->databases;
        sql->databases = first->next;
        sqlite3_close(first->db);
        free(first);
    }
    sqlite3_close(sql->plain);
    hf_records_free(&sql->view.records);
    free(sql);
}

static bool same_columns(const struct hf_rule_config *a, const struct hf_rule_config *b)
{
    if (a->column_count != b->column_count)
        return false;
    for (size_t i = 0; i < a->column_count; i++) {
        if (strcmp(a->columns[i], b->columns[i]) != 0)
            return false;
    }
    return true;
}

enum hf_status hf_sql_database(struct hf_sql *sql, const struct hf_rule_config *rule, sqlite3 **out,
                               struct hf_error *err)
{
    for (const struct hf_database *known = sql->databases; known != NULL; known = known->next) {
        if (same_columns(known->rule, rule)) {
            *out = known->db;
            return HF_OK;
        }
    }
    struct hf_database *database = calloc(1, sizeof *database);
    if (database == NULL)
        return hf_fail_memory(err);

    int code = sql->plain == NULL ? open_empty(&sql->plain) : SQLITE_OK;
    if (code == SQLITE_OK)
        code = open_empty(&database->db);
    if (code == SQLITE_OK)
        code = hf_sql_add_tables(database->db, &sql->view, rule);
    if (code == SQLITE_OK)
        code = hf_sql_confine(database->db, sql);
    if (code != SQLITE_OK) {
        hf_error_set(err, "SQLite: %s", sqlite3_errmsg(database->db));
        sqlite3_close(database->db);
        free(database);
        return code == SQLITE_NOMEM ? HF_ENOMEM : HF_EINVAL;
    }
    database->rule = rule;
    database->next = sql->databases;
    sql->databases = database;
    *out = database->db;
    return HF_OK;
}
