/* A function's call is one step of a statement, which nothing interrupts. Those that can take far
 * longer than reading their arguments are replaced by ones that refuse such arguments, and
 * otherwise call the real one in another database. */
#include <string.h>

#include "engine.h"

#define MAX_PAIRS ((int64_t)1 << 26)
#define ANY_COUNT (-1)
#define EIGHT ",?,?,?,?,?,?,?,?"
#define FORMAT_CALL "SELECT printf(?" EIGHT EIGHT EIGHT EIGHT ")"

static const struct guarded {
    const char *name;
    int argument_count;
    const char *call;
} guarded[] = {
    {"instr", 2, "SELECT instr(?, ?)"}, {"replace", 3, "SELECT replace(?, ?, ?)"},
    {"trim", 2, "SELECT trim(?, ?)"},   {"ltrim", 2, "SELECT ltrim(?, ?)"},
    {"rtrim", 2, "SELECT rtrim(?, ?)"}, {"json_patch", 2, "SELECT json_patch(?, ?)"},
    {"like", 2, "SELECT like(?, ?)"},   {"like", 3, "SELECT like(?, ?, ?)"},
    {"glob", 2, "SELECT glob(?, ?)"},   {"printf", ANY_COUNT, FORMAT_CALL},
    {"format", ANY_COUNT, FORMAT_CALL},
};

/* The real one gets the arguments first, since measuring a number turns it into text. */
static void call_unless(const char *(*fault_of)(int count, sqlite3_value **arguments),
                        sqlite3_context *context, int count, sqlite3_value **arguments)
{
    sqlite3_stmt *call = sqlite3_user_data(context);
    const char *fault = NULL;

    for (int i = 0; fault == NULL && i < count; i++) {
        const int code = sqlite3_bind_value(call, i + 1, arguments[i]);
        if (code != SQLITE_OK)
            fault =
                code == SQLITE_RANGE ? "a format takes 32 values at most" : sqlite3_errstr(code);
    }
    if (fault == NULL)
        fault = fault_of(count, arguments);
    if (fault == NULL && sqlite3_step(call) == SQLITE_ROW)
        sqlite3_result_value(context, sqlite3_column_value(call, 0));
    else
        sqlite3_result_error(context, fault ? fault : sqlite3_errmsg(sqlite3_db_handle(call)), -1);
    sqlite3_reset(call);
    sqlite3_clear_bindings(call);
}

static const char *search_fault(int count, sqlite3_value **arguments)
{
    (void)count;
    return (int64_t)sqlite3_value_bytes(arguments[0]) * sqlite3_value_bytes(arguments[1]) >
                   MAX_PAIRS
               ? "two texts are too long to search one for the other"
               : NULL;
}

/* A precision repeats %c, and goes on doing so once the result is too long. */
static const char *format_fault(int count, sqlite3_value **arguments)
{
    const char *at = count > 0 ? (const char *)sqlite3_value_text(arguments[0]) : NULL;

    while (at != NULL && (at = strchr(at, '%')) != NULL) {
        const size_t length = strspn(++at, "-+ #!,0123456789.*l");

        if (at[length] == 'c' && memchr(at, '.', length) != NULL)
            return "a format cannot give %c a precision";
        at += length + (at[length] == '%');
    }
    return NULL;
}

static void search(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    call_unless(search_fault, context, count, arguments);
}

static void format(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    call_unless(format_fault, context, count, arguments);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

int hf_sql_add_guards(sqlite3 *db, sqlite3 *plain)
{
    int code = SQLITE_OK;

    for (size_t i = 0; code == SQLITE_OK && i < HF_COUNT(guarded); i++) {
        const struct guarded *function = &guarded[i];
        sqlite3_stmt *call = NULL;

        code = sqlite3_prepare_v2(plain, function->call, -1, &call, NULL);
        if (code == SQLITE_OK)
            code = sqlite3_create_function_v2(
                db, function->name, function->argument_count, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                call, function->argument_count == ANY_COUNT ? format : search, NULL, NULL,
                finalize);
    }
    return code;
}
