#include "support/tdengine.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MOST_SQL 1048576

static unsigned run(struct hf_tdengine *db, const struct hf_web_request *request)
{
    if (request->username == NULL || strcmp(request->username, "root") != 0 ||
        strcmp(request->password, db->password != NULL ? db->password : "taosdata") != 0)
        return db->is_2x ? 0x0003 : 0x0357;
    if (request->body.size > (db->most_sql > 0 ? db->most_sql : MOST_SQL))
        return 0x0219;
    return hf_tdengine_insert(db, (const char *)request->body.data);
}

struct hf_web_reply hf_tdengine_handle(void *context, const struct hf_web_request *request)
{
    struct hf_tdengine *db = context;
    struct hf_web_reply reply = {.status = 200, .body = db->reply};

    if (strncmp(request->path, "/rest/sql", strlen("/rest/sql")) != 0)
        return (struct hf_web_reply){.status = 404, .body = "404 page not found"};

    /* The count proves nothing on a real server either. */
    const unsigned code = run(db, request);
    if (code == 0) {
        snprintf(db->reply, sizeof db->reply,
                 "{%s,\"column_meta\":[[\"affected_rows\",\"INT\",4]],\"data\":[[1]],\"rows\":1}",
                 db->is_2x ? "\"status\":\"succ\"" : "\"code\":0");
        return reply;
    }
    snprintf(db->reply, sizeof db->reply, "{%s\"code\":%u,\"desc\":\"the mock refuses\"}",
             db->is_2x ? "\"status\":\"error\"," : "", code);
    if (db->is_2x)
        reply.status = request->username == NULL ? 401 : 400;
    else if (db->error_statuses)
        reply.status = code == 0x0357 ? 401 : code >> 8 == 0x26 ? 400 : 500;
    return reply;
}

size_t hf_tdengine_count(const struct hf_tdengine *db)
{
    size_t count = 0;

    for (void *at = json_object_iter(db->tables); at != NULL;
         at = json_object_iter_next(db->tables, at))
        count += json_object_size(json_object_get(json_object_iter_value(at), "rows"));
    return count;
}

const char *hf_tdengine_cell(const struct hf_tdengine *db, const char *table, int64_t tick,
                             const char *column)
{
    const json_t *rows = json_object_get(json_object_get(db->tables, table), "rows");
    char key[32];

    snprintf(key, sizeof key, "%" PRId64, tick);
    return json_string_value(json_object_get(json_object_get(rows, key), column));
}
