/* A stand-in for TDengine's REST interface, with the habits that lose data: errors under HTTP 200,
 * rows that replace or give way to one another, writes that fail in part, and text after a
 * semicolon that is ignored. It has one database, `db`, with the super table `lock` of
 * docs/http.md, and a plain table `readings` (ts, `value` INT, `state` NCHAR(8)). */
#ifndef HOLDFAST_TEST_TDENGINE_H
#define HOLDFAST_TEST_TDENGINE_H

#include <jansson.h>

#include "support/web.h"

/* Zeroes give 3.x with its default settings. */
struct hf_tdengine {
    bool is_2x;
    bool error_statuses;  /* 3.x with httpCodeServerError. */
    int64_t ticks_per_ms; /* 1, 1,000 or 1,000,000. */
    size_t most_sql;      /* 1,048,576 */
    const char *password; /* root's: taosdata */
    bool lacks_database;
    bool lacks_super_table;

    /* {TABLE: {"tag": TEXT, "rows": {TICK: {COLUMN: TEXT or null}}}} */
    json_t *tables;
    char reply[256];
};

/* For hf_web_options, with a struct hf_tdengine as the context. */
struct hf_web_reply hf_tdengine_handle(void *context, const struct hf_web_request *request);

/* Returns 0 or TDengine's code. */
unsigned hf_tdengine_insert(struct hf_tdengine *db, const char *sql);

size_t hf_tdengine_count(const struct hf_tdengine *db);
/* The column's text, or NULL. */
const char *hf_tdengine_cell(const struct hf_tdengine *db, const char *table, int64_t tick,
                             const char *column);

#endif
