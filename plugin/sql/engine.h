/* What the files of this module share. An engine has one empty database for each list of columns
 * that `records` has among its rules, so a rule costs little more than its statement. */
#ifndef HOLDFAST_SQL_ENGINE_H
#define HOLDFAST_SQL_ENGINE_H

#include <sqlite3.h>

#include "latest.h"
#include "records.h"
#include "tokens.h"

/* What the tables show of the message at hand. */
struct hf_view {
    const struct hf_arrival *arrival;
    struct hf_last last;
    int payload_type; /* SQLITE_TEXT or SQLITE_BLOB, and 0 until it is asked for. */
    const struct hf_latest *latest;
    struct hf_records records;
    bool latest_planned; /* Set when a statement that reads `latest` is prepared. */
};

/* What one run has used. */
struct hf_budget {
    bool curbed;
    int64_t began_ms;
    int64_t began_cpu_ms; /* Negative until the run has lasted long enough to be worth asking. */
    int64_t began_memory;
    const char *overrun; /* Why it was interrupted. */
};

struct hf_sql {
    struct hf_database *databases;
    sqlite3 *plain; /* Has the functions that the others replace with guarded ones. */
    struct hf_view view;
    struct hf_budget budget;
};

struct hf_query {
    struct hf_sql *sql;
    const struct hf_rule_config *rule;
    sqlite3_stmt *statement;
    sqlite3_stmt *written; /* The statement as the rule has it, which names the columns. */
    bool reads_latest;
    int64_t repaid_ms; /* When the time that its failures have wasted will be made up for. */
    /* For each column a byte that says whether it comes from an arrow, a varint length, and its key
     * in JSON. */
    struct hf_buffer keys;
};

/* Finds or makes the database for this rule's `records`. Errors: HF_EINVAL, HF_ENOMEM. */
enum hf_status hf_sql_database(struct hf_sql *sql, const struct hf_rule_config *rule, sqlite3 **out,
                               struct hf_error *err);

/* These return SQLite's codes. */
int hf_sql_add_tables(sqlite3 *db, struct hf_view *view, const struct hf_rule_config *rule);
int hf_sql_add_guards(sqlite3 *db, sqlite3 *plain);
int hf_sql_add_numbers(sqlite3 *db);
/* Leaves the database able only to read its tables, within the engine's budget. */
int hf_sql_confine(sqlite3 *db, struct hf_sql *sql);

/* A query that keeps wasting time on runs that fail gets far less for a while. */
void hf_budget_start(struct hf_query *query);
void hf_budget_note_failure(struct hf_query *query);
/* SQLite's progress handler, for a struct hf_budget. */
int hf_budget_is_overrun(void *context);

/* The rule's statement, which is valid, with text from a payload made NULL where it is taken for a
 * number. */
void hf_sql_put_with_numbers(struct hf_buffer *out, const struct hf_rule_config *rule,
                             const struct hf_bytes *tokens);

/* Prepares query->keys. Errors: HF_ENOMEM. */
enum hf_status hf_query_make_keys(struct hf_query *query, const struct hf_bytes *tokens,
                                  struct hf_error *err);
/* Fails with HF_EFORMAT: "the column NAME", and then fault. */
enum hf_status hf_query_blame_column(const struct hf_query *query, int column, const char *fault,
                                     struct hf_error *err);

/* Leaves the result NULL unless the value is a number. */
void hf_sql_give_number(sqlite3_context *result, struct hf_value value);

/* Its data is NULL for a NULL, and when out of memory. */
struct hf_bytes hf_sql_text_of(sqlite3_value *value);

#endif
