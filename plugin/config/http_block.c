/* HTTP blocks as wholes. */
#include <arpa/inet.h>
#include <string.h>
#include <strings.h>

#include "holdfast/row_time.h"
#include "http.h"
#include "http_url.h"

#define SQL_PATH "/rest/sql"
#define ADAPTER_PATH "/influxdb/v1/"
#define MS_NS 1000000

static enum hf_status refuse_misfits(const struct hf_block *block, struct hf_error *err)
{
    for (size_t i = 0; i < hf_directive_count; i++) {
        const struct hf_place place = block->uses.rows[i].place;
        const char *why = hf_directive_misfit(&hf_directives[i], block->connection.format);
        if (place.line > 0 && why != NULL) {
            const struct hf_place_text where = hf_place_text(place);
            return hf_fail(err, HF_EINVAL, "%s, at %s, %s", hf_directives[i].name, where.text, why);
        }
    }
    return HF_OK;
}

static const char *login_fault(const struct hf_connection_config *connection)
{
    const struct hf_texts *headers = &connection->http.headers;

    if (connection->username == NULL)
        return connection->password != NULL ? "remote_password needs remote_username" : NULL;
    if (strchr(connection->username, ':') != NULL)
        return "HTTP allows no colon in a user name";
    for (size_t i = 0; i < headers->count; i++) {
        if (strncasecmp(headers->items[i], "Authorization:", strlen("Authorization:")) == 0)
            return "it has both a login and an Authorization header";
    }
    return NULL;
}

static const char *link_fault(struct hf_connection_config *connection, bool https)
{
    struct hf_tls_config *tls = &connection->tls;
    const char *from = connection->tcp.bind_address;
    struct in6_addr number;

    for (size_t i = 0; i < connection->topic_count; i++) {
        if (connection->topics[i].in)
            return "nothing comes down from a url, so its topic lines must say out";
    }
    /* libcurl would wait for the name server. */
    if (from != NULL && inet_pton(strchr(from, ':') ? AF_INET6 : AF_INET, from, &number) != 1)
        return "beside a url, bridge_bind_address must be an IP address";
    if (!https && (hf_tls_is_on(tls) || tls->certfile != NULL))
        return "it names certificates, but its url does not start with https://";
    if (tls->cafile != NULL && tls->capath != NULL && tls->use_os_certs)
        return "beside a url, at most two of bridge_cafile, bridge_capath and "
               "bridge_tls_use_os_certs can be used";
    tls->use_os_certs |= https && !hf_tls_is_on(tls);
    return NULL;
}

/* Takes DATABASE. off the front of *name. */
static char *take_database(char **name)
{
    return strchr(*name, '.') != NULL ? strsep(name, ".") : NULL;
}

static const char *tdengine_fault(struct hf_http_config *http, char *path)
{
    char *in_path = strstr(path, SQL_PATH "/");
    char *of_table = http->table->is_key ? NULL : take_database(&http->table->text);
    char *of_super = http->super_table != NULL ? take_database(&http->super_table) : NULL;

    if (in_path != NULL) {
        in_path += strlen(SQL_PATH "/");
        *strchrnul(in_path, '/') = '\0';
    }
    http->database = of_table != NULL ? of_table : of_super != NULL ? of_super : in_path;
    if (http->database == NULL || http->database[0] == '\0')
        return "it names no database; end its url in " SQL_PATH "/DATABASE";
    if (strpbrk(http->database, "`\\%") != NULL)
        return "the database in its url has a `, \\ or %";
    if (of_super != NULL && strcmp(of_super, http->database) != 0)
        return "table and super_table are in different databases";
    for (size_t i = 0; i < http->table_part_count; i++) {
        if (!http->table[i].is_key && strchr(http->table[i].text, '.') != NULL)
            return "TDengine allows no dot in a table's name";
    }
    if (http->super_table != NULL && http->tags.count == 0)
        return "super_table needs tags";
    return NULL;
}

static const char *format_fault(struct hf_connection_config *connection, char *path)
{
    struct hf_http_config *http = &connection->http;
    const char *time = hf_time_column(connection->time_field);

    if (connection->format == HF_FORMAT_JSON)
        return NULL;
    if (http->table == NULL)
        return "this format needs a table line";
    for (size_t i = 0; i < http->tags.count; i++) {
        if (strcmp(http->tags.items[i], time) == 0)
            return "a row's time cannot be one of its tags";
    }
    /* InfluxDB keeps nanoseconds. TDengine, also behind line protocol, may keep no more than ms. */
    if (!http->knows_precision)
        http->tick_ns =
            connection->format == HF_FORMAT_INFLUX && !strstr(path, ADAPTER_PATH) ? 1 : MS_NS;
    return connection->format == HF_FORMAT_TDENGINE ? tdengine_fault(http, path) : NULL;
}

enum hf_status hf_complete_http(struct hf_arena *arena, struct hf_block *block,
                                struct hf_error *err)
{
    struct hf_connection_config *connection = &block->connection;
    const bool posts = hf_format_is_http(connection->format);
    struct hf_url_facts facts;

    if (posts && connection->http.url == NULL)
        return hf_fail(err, HF_EINVAL, "this format needs a url in the place of address");
    if (!posts && connection->http.url != NULL)
        return hf_fail(err, HF_EINVAL, "a url needs format tdengine, influx or json");

    enum hf_status status = refuse_misfits(block, err);
    if (status != HF_OK || !posts)
        return status;
    if ((status = hf_url_digest(arena, connection, &facts, err)) != HF_OK)
        return status;

    const char *fault = login_fault(connection);
    if (fault == NULL)
        fault = link_fault(connection, facts.https);
    if (fault == NULL)
        fault = format_fault(connection, facts.path);
    if (fault != NULL)
        return hf_fail(err, HF_EINVAL, "%s", fault);
    if (!facts.had_precision)
        return HF_OK;
    return hf_add_remark(arena, block->place, "connection",
                         "the precision parameter is left out of its url, since times are always "
                         "written in nanoseconds",
                         err);
}
