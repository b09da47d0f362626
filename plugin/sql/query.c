#include <stdlib.h>
#include <string.h>

#include "engine.h"

#define ONLY_SELECT \
    "only one SELECT is allowed, which reads nothing but message, records and latest"

static enum hf_status explain_refusal(sqlite3 *db, const struct hf_rule_config *rule,
                                      struct hf_error *err)
{
    const char *cause = sqlite3_errmsg(db);

    if (sqlite3_errcode(db) == SQLITE_NOMEM)
        return hf_fail_memory(err);
    if (sqlite3_errcode(db) == SQLITE_AUTH || sqlite3_strlike("%not authorized%", cause, 0) == 0)
        return hf_fail(err, HF_EINVAL, ONLY_SELECT);
    if (rule->column_count == 0 && sqlite3_stricmp(cause, "no such table: records") == 0)
        return hf_fail(err, HF_EINVAL, "%s; the rule needs a records line", cause);

    const int offset = sqlite3_error_offset(db);
    if (offset < 0)
        return hf_fail(err, HF_EINVAL, "%s", cause);
    return hf_fail(err, HF_EINVAL, "%s, at byte %d of the statement", cause, offset + 1);
}

static enum hf_status prepare(struct hf_query *query, sqlite3 *db, struct hf_error *err)
{
    const char *rest = NULL;
    sqlite3_stmt *second = NULL;

    query->sql->view.latest_planned = false;
    hf_budget_start(query);
    if (sqlite3_prepare_v3(db, query->rule->sql, -1, SQLITE_PREPARE_PERSISTENT, &query->statement,
                           &rest) != SQLITE_OK)
        return explain_refusal(db, query->rule, err);
    query->reads_latest = query->sql->view.latest_planned;

    const bool alone = sqlite3_prepare_v2(db, rest, -1, &second, NULL) == SQLITE_OK && !second;
    sqlite3_finalize(second);
    if (!alone || sqlite3_column_count(query->statement) == 0 ||
        !sqlite3_stmt_readonly(query->statement) || sqlite3_stmt_isexplain(query->statement))
        return hf_fail(err, HF_EINVAL, ONLY_SELECT);
    if (sqlite3_bind_parameter_count(query->statement) > 0)
        return hf_fail(err, HF_EINVAL, "nothing gives a value to a parameter such as ? or $name");
    return HF_OK;
}

static enum hf_status prepare_with_numbers(struct hf_query *query, sqlite3 *db,
                                           const struct hf_bytes *tokens, struct hf_error *err)
{
    struct hf_buffer sql = {0};
    enum hf_status status = HF_OK;

    hf_sql_put_with_numbers(&sql, query->rule, tokens);
    if (sql.failed)
        status = hf_fail_memory(err);
    else if (sql.size > strlen(query->rule->sql) &&
             sqlite3_prepare_v3(db, (const char *)sql.data, -1, SQLITE_PREPARE_PERSISTENT,
                                &query->statement, NULL) != SQLITE_OK)
        status = explain_refusal(db, query->rule, err);
    hf_buffer_free(&sql);
    return status;
}

static enum hf_status vet_tokens(const struct hf_bytes *tokens, struct hf_error *err)
{
    if (tokens == NULL)
        return hf_fail_memory(err);
    for (; tokens->size > 0; tokens++) {
        if (hf_token_in(*tokens, "--"))
            return hf_fail(err, HF_EINVAL,
                           "continued lines become one, so -- would hide all that follows; write a "
                           "comment between /* and */");
    }
    return HF_OK;
}

enum hf_status hf_query_new(struct hf_sql *sql, const struct hf_rule_config *rule,
                            struct hf_query **out, struct hf_error *err)
{
    struct hf_query *query = calloc(1, sizeof *query);
    struct hf_buffer list = {0};
    sqlite3 *db = NULL;

    if (query == NULL)
        return hf_fail_memory(err);
    query->sql = sql;
    query->rule = rule;

    const struct hf_bytes *tokens = hf_sql_tokens(&list, rule->sql);
    enum hf_status status = vet_tokens(tokens, err);
    if (status == HF_OK)
        status = hf_sql_database(sql, rule, &db, err);
    if (status == HF_OK)
        status = prepare(query, db, err);
    query->written = query->statement;
    if (status == HF_OK)
        status = prepare_with_numbers(query, db, tokens, err);
    if (status == HF_OK)
        status = hf_query_make_keys(query, tokens, err);
    hf_buffer_free(&list);
    if (status == HF_OK)
        *out = query;
    else
        hf_query_free(query);
    return status;
}

void hf_query_free(struct hf_query *query)
{
    if (query == NULL)
        return;
    if (query->statement != query->written)
        sqlite3_finalize(query->statement);
    sqlite3_finalize(query->written);
    hf_buffer_free(&query->keys);
    free(query);
}

bool hf_query_reads_latest(const struct hf_query *query)
{
    return query->reads_latest;
}

static enum hf_status visit_rows(struct hf_query *query, hf_row_visitor *visit, void *context,
                                 struct hf_error *err)
{
    const struct hf_budget *budget = &query->sql->budget;
    enum hf_status status = HF_OK;
    int code = SQLITE_DONE;

    hf_budget_start(query);
    while (status == HF_OK && (code = sqlite3_step(query->statement)) == SQLITE_ROW)
        status = visit(context, err);
    if (status == HF_OK && code == SQLITE_NOMEM)
        status = hf_fail_memory(err);
    else if (status == HF_OK && code != SQLITE_DONE)
        status =
            hf_fail(err, HF_EFORMAT, "%s",
                    budget->overrun != NULL ? budget->overrun
                                            : sqlite3_errmsg(sqlite3_db_handle(query->statement)));
    sqlite3_reset(query->statement);
    if (status != HF_OK)
        hf_budget_note_failure(query);
    return status;
}

enum hf_status hf_query_run(struct hf_query *query, const struct hf_arrival *arrival,
                            const struct hf_latest *latest, hf_row_visitor *visit, void *context,
                            struct hf_error *err)
{
    const struct hf_message *message = &arrival->message;
    struct hf_view *view = &query->sql->view;
    enum hf_status status = HF_OK;

    if (message->payload.size > (size_t)HF_SQL_MAX_MIB << 20)
        return hf_fail(err, HF_EFORMAT, "the payload is larger than %d MiB", HF_SQL_MAX_MIB);
    view->arrival = arrival;
    view->last = (struct hf_last){message->topic, message->payload, arrival->time.wall_ms};
    view->payload_type = 0;
    view->latest = latest;
    if (query->rule->column_count > 0)
        status = hf_records_read(&view->records, query->rule, message->payload, err);
    if (status == HF_OK)
        status = visit_rows(query, visit, context, err);
    hf_records_clear(&view->records);
    return status;
}
