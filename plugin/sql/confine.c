/* What keeps a statement from touching a file, and from taking the broker's time or memory. */
#include <string.h>
#include <time.h>

#include "engine.h"

/* Processor time, so that a busy machine does not park good messages. */
#define MAX_CPU_MS 250
#define CURBED_CPU_MS 2
#define UNWATCHED_MS 2
/* A failure that took this long is owed back so many times over. Past some debt, runs are curbed.
 */
#define WASTEFUL_CPU_MS 25
#define INTEREST 20
#define FREE_DEBT_MS 10000
#define LONGEST_CURB_MS 5000
#define MAX_MEMORY ((int64_t)64 << 20)
#define STEPS_BETWEEN_CHECKS 32

static int64_t cpu_ms(void)
{
    struct timespec used = {0};

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (int64_t)used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

void hf_budget_start(struct hf_query *query)
{
    const int64_t now_ms = hf_clock_ms();

    query->sql->budget = (struct hf_budget){
        .curbed = query->repaid_ms - now_ms > FREE_DEBT_MS,
        .began_ms = now_ms,
        .began_cpu_ms = -1,
        .began_memory = sqlite3_memory_used(),
    };
}

/* Curbed runs add nothing, or good messages that need longer would keep the curb on for ever. */
void hf_budget_note_failure(struct hf_query *query)
{
    const struct hf_budget *budget = &query->sql->budget;

    if (budget->curbed || budget->began_cpu_ms < 0 ||
        cpu_ms() - budget->began_cpu_ms < WASTEFUL_CPU_MS)
        return;
    const int64_t now_ms = hf_clock_ms();
    query->repaid_ms =
        HF_MIN(HF_MAX(query->repaid_ms, now_ms) + INTEREST * (now_ms - budget->began_ms),
               now_ms + FREE_DEBT_MS + LONGEST_CURB_MS);
}

/* SQLite's own cap on memory is one for the whole process, so growth is watched instead. */
static int is_overrun(void *context)
{
    struct hf_budget *budget = context;
    const int64_t lasted_ms = hf_clock_ms() - budget->began_ms;
    const int64_t most_ms = budget->curbed ? CURBED_CPU_MS : MAX_CPU_MS;

    if (budget->began_cpu_ms < 0 && lasted_ms >= UNWATCHED_MS)
        budget->began_cpu_ms = cpu_ms();
    if (sqlite3_memory_used() - budget->began_memory > MAX_MEMORY)
        budget->overrun = "the statement needs more than 64 MiB of memory";
    else if (lasted_ms > most_ms && cpu_ms() - budget->began_cpu_ms > most_ms)
        budget->overrun = budget->curbed ? "the statement keeps running too long, and was cut short"
                                         : "the statement runs for more than 250 ms";
    return budget->overrun != NULL;
}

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
    sqlite3_progress_handler(db, STEPS_BETWEEN_CHECKS, is_overrun, &sql->budget);
    sqlite3_set_authorizer(db, authorize, NULL);
    return code;
}
