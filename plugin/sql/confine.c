/* What keeps a statement to its tables, and within its limits. */
#include <string.h>

#include "engine.h"

#define STEPS_BETWEEN_CHECKS 32

static int authorize(void *context, int action, const char *first, const char *second,
                     const char *database, const char *view)
{
    (void)context;
    (void)database;
    (void)view;
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_RECURSIVE:
        return SQLITE_OK;
    case SQLITE_READ:
        return sqlite3_strlike("pragma\\_%", first, '\\') == 0 ? SQLITE_DENY : SQLITE_OK;
    case SQLITE_FUNCTION:
        return strcmp(second, "load_extension") == 0 || strcmp(second, "fts3_tokenizer") == 0
                   ? SQLITE_DENY
                   : SQLITE_OK;
    default:
        return SQLITE_DENY;
    }
}

int hf_sql_confine(sqlite3 *db, struct hf_sql *sql)
{
    static const int limits[][2] = {
        {SQLITE_LIMIT_LENGTH, HF_SQL_MAX_MIB << 20},
        {SQLITE_LIMIT_COLUMN, HF_SQL_MAX_COLUMNS},
        {SQLITE_LIMIT_EXPR_DEPTH, 200},
        {SQLITE_LIMIT_VDBE_OP, 100000},
        {SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 1024},
        {SQLITE_LIMIT_ATTACHED, 0},
        {SQLITE_LIMIT_WORKER_THREADS, 0},
    };
    const char *kept[] = {"message", "records", "latest", "json_each", "json_tree", NULL};

    /* Sorting stays in memory. A table's first use declares it, which the authorizer would deny. */
    int code = sqlite3_exec(db,
                            "PRAGMA temp_store = MEMORY;"
                            "SELECT 1 FROM json_each('1'), json_tree('1') LIMIT 0",
                            NULL, NULL, NULL);
    if (code == SQLITE_OK)
        code = hf_sql_add_guards(db, sql->plain);
    if (code == SQLITE_OK)
        code = hf_sql_add_numbers(db);
    for (size_t i = 0; i < HF_COUNT(limits); i++) {
        sqlite3_limit(db, limits[i][0], limits[i][1]);
        sqlite3_limit(sql->plain, limits[i][0], limits[i][1]);
    }
    sqlite3_drop_modules(db, kept);
    /* Otherwise a misspelt "column" would silently be a string. */
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_progress_handler(db, STEPS_BETWEEN_CHECKS, hf_budget_is_overrun, &sql->budget);
    sqlite3_set_authorizer(db, authorize, NULL);
    return code;
}
