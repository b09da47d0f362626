#include "http_url.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "http.h"

/* A webhook's token may be a level of its path. */
#define LEAST_SECRET_LEVEL 9

struct url {
    struct hf_arena *arena;
    CURLU *handle;
    bool failed; /* Memory ran out. */
};

/* NULL if there is no such part. */
static char *get(struct url *url, CURLUPart which, unsigned flags)
{
    char *part = NULL;
    const CURLUcode code = curl_url_get(url->handle, which, &part, flags);
    char *copy = code == CURLUE_OK ? hf_arena_printf(url->arena, "%s", part) : NULL;

    url->failed |= code == CURLUE_OUT_OF_MEMORY || (code == CURLUE_OK && copy == NULL);
    curl_free(part);
    return copy;
}

/* A server may quote it as it was sent, or decoded. */
static void add_secret(struct url *url, struct hf_http_config *http, const char *text)
{
    char *decoded = curl_easy_unescape(NULL, text, 0, NULL);

    url->failed |= decoded == NULL ||
                   !hf_texts_add(url->arena, &http->secrets, hf_bytes_of(text)) ||
                   !hf_texts_add(url->arena, &http->secrets, hf_bytes_of(decoded));
    curl_free(decoded);
}

static void digest_path(struct url *url, struct hf_connection_config *connection)
{
    char *path = get(url, CURLUPART_PATH, 0);

    while (path != NULL && connection->format == HF_FORMAT_JSON) {
        const char *level = strsep(&path, "/");
        if (strlen(level) >= LEAST_SECRET_LEVEL)
            add_secret(url, &connection->http, level);
    }
}

static bool is_named(const char *pair, const char *name)
{
    return strncmp(pair, name, strlen(name)) == 0 && pair[strlen(name)] == '=';
}

static void digest_query(struct url *url, struct hf_connection_config *connection,
                         struct hf_url_facts *facts)
{
    char *query = get(url, CURLUPART_QUERY, 0);
    struct hf_buffer kept = {0};

    while (query != NULL) {
        const char *pair = strsep(&query, "&");
        const char *equals = strchr(pair, '=');
        if (connection->format == HF_FORMAT_INFLUX && is_named(pair, "precision")) {
            facts->had_precision = true;
            continue;
        }
        hf_buffer_printf(&kept, "%s%s", kept.size > 0 ? "&" : "", pair);
        if (!is_named(pair, "db") && !is_named(pair, "rp") && !is_named(pair, "bucket") &&
            !is_named(pair, "org"))
            add_secret(url, &connection->http, equals != NULL ? equals + 1 : pair);
    }
    url->failed |= kept.failed ||
                   curl_url_set(url->handle, CURLUPART_QUERY, (char *)kept.data, 0) != CURLUE_OK;
    hf_buffer_free(&kept);
}

static enum hf_status digest_login(struct url *url, struct hf_connection_config *connection,
                                   struct hf_error *err)
{
    char *username = get(url, CURLUPART_USER, CURLU_URLDECODE);
    char *password = get(url, CURLUPART_PASSWORD, CURLU_URLDECODE);

    if ((username != NULL && connection->username != NULL) ||
        (password != NULL && connection->password != NULL))
        return hf_fail(err, HF_EINVAL, "it has a login both in its url and on lines of its own");
    connection->username = username != NULL ? username : connection->username;
    connection->password = password != NULL ? password : connection->password;
    curl_url_set(url->handle, CURLUPART_USER, NULL, 0);
    curl_url_set(url->handle, CURLUPART_PASSWORD, NULL, 0);
    return HF_OK;
}

static void digest_address(struct url *url, struct hf_connection_config *connection)
{
    char *host = get(url, CURLUPART_HOST, 0);
    const char *port = get(url, CURLUPART_PORT, CURLU_DEFAULT_PORT);

    connection->addresses = hf_arena_zeroes(url->arena, sizeof *connection->addresses);
    if (host == NULL || port == NULL || connection->addresses == NULL) {
        url->failed = true;
        return;
    }
    if (host[0] == '[')
        *strchrnul(++host, ']') = '\0';
    *connection->addresses = (struct hf_address){host, (uint16_t)strtoul(port, NULL, 10)};
    connection->address_count = 1;
}

static enum hf_status digest(struct url *url, struct hf_connection_config *connection,
                             struct hf_url_facts *facts, struct hf_error *err)
{
    const CURLUcode code = curl_url_set(url->handle, CURLUPART_URL, connection->http.url, 0);

    if (code != CURLUE_OK)
        return hf_fail(err, HF_EINVAL, "its url is not valid: %s", curl_url_strerror(code));
    /* Most likely part of a password, whose start would be taken for the host. */
    if (strchr(connection->http.url, '#') != NULL)
        return hf_fail(err, HF_EINVAL, "its url holds a #; write that as %%23");

    const enum hf_status status = digest_login(url, connection, err);
    const char *scheme = get(url, CURLUPART_SCHEME, 0);
    *facts = (struct hf_url_facts){.https = scheme != NULL && strcmp(scheme, "https") == 0,
                                   .path = get(url, CURLUPART_PATH, 0)};
    digest_address(url, connection);
    digest_path(url, connection);
    digest_query(url, connection, facts);
    connection->http.url = get(url, CURLUPART_URL, 0);
    if (url->failed)
        return hf_fail_memory(err);
    return status;
}

enum hf_status hf_url_digest(struct hf_arena *arena, struct hf_connection_config *connection,
                             struct hf_url_facts *facts, struct hf_error *err)
{
    struct url url = {.arena = arena, .handle = curl_url()};

    if (url.handle == NULL)
        return hf_fail_memory(err);
    const enum hf_status status = digest(&url, connection, facts, err);
    curl_url_cleanup(url.handle);
    return status;
}
