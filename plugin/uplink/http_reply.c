#include "http_reply.h"

#include <string.h>

#include "http_format.h"

#define MOST_QUOTED 300

/* Each list of codes ends in 0. */
struct tdengine_codes {
    uint16_t set_up[10];
    uint16_t row[16];
};

/* A missing table or column is among the rows' faults, since a stray key or id gives the same code.
 * If all rows fail so, the forwarder parks none and holds the queue. */
static const struct tdengine_codes codes_3x = {
    /* Login, rights, database, clock skew, licence. */
    .set_up = {0x0351, 0x0357, 0x0303, 0x2644, 0x0388, 0x0013, 0x0800, 0x0803, 0x0809},
    /* Values, length, time, names, line protocol; table, column, their count, grammar; any. */
    .row = {0x0216, 0x0224, 0x2653, 0x060B, 0x2617, 0x061D, 0x3002, 0x2603, 0x2602, 0x263F, 0x2600,
            0x0200},
};
static const struct tdengine_codes codes_2x = {
    .set_up = {0x0003, 0x0380, 0x0217},
    .row = {0x0216, 0x060B, 0x0362, 0x0200},
};
#define STATEMENT_TOO_LONG 0x0219

static bool is_listed(const uint16_t *codes, unsigned code)
{
    while (*codes != 0 && *codes != code)
        codes++;
    return *codes != 0;
}

enum hf_reply_class hf_status_class(long status)
{
    if (status == 400 || status == 409 || status == 422)
        return HF_REPLY_ROW;
    if (status == 413)
        return HF_REPLY_TOO_LARGE;
    if (status == 408 || status == 425 || status == 429 || status >= 500)
        return HF_REPLY_TRANSIENT;
    return HF_REPLY_SET_UP;
}

enum hf_reply_class hf_tdengine_class(const struct hf_http_reply *reply, unsigned code, bool is_2x)
{
    const struct tdengine_codes *codes = is_2x ? &codes_2x : &codes_3x;
    const long status = reply->status;

    if (status == 401 || status == 403 || status == 404 || is_listed(codes->set_up, code))
        return HF_REPLY_SET_UP;
    if (code == STATEMENT_TOO_LONG)
        return HF_REPLY_TOO_LARGE;
    return is_listed(codes->row, code) ? HF_REPLY_ROW : HF_REPLY_TRANSIENT;
}

/* Moves *text past the secret, if it starts with that. */
static bool skip_secret(struct hf_scanner *text, struct hf_bytes secret)
{
    const bool found = secret.size > 0 && secret.size <= text->rest.size &&
                       memcmp(text->rest.data, secret.data, secret.size) == 0;

    hf_scan_bytes(text, found ? secret.size : 0);
    return found;
}

/* Error pages like to repeat the request. */
static void quote(const struct hf_connection_config *config, struct hf_bytes said,
                  struct hf_error *reason)
{
    const struct hf_texts *secrets = &config->http.secrets;
    const char *password = config->password != NULL ? config->password : "";
    struct hf_scanner text = {.rest = said};
    struct hf_buffer login = {0};
    struct hf_buffer basic = {0};
    char shown[MOST_QUOTED + 1] = "";

    hf_buffer_printf(&login, "%s:%s", config->username != NULL ? config->username : "", password);
    hf_base64_put(&basic, hf_buffer_bytes(&login));
    for (size_t size = 0;
         !login.failed && !basic.failed && text.rest.size > 0 && size < MOST_QUOTED; size++) {
        bool secret = skip_secret(&text, hf_buffer_bytes(&basic)) ||
                      skip_secret(&text, hf_bytes_of(password));
        for (size_t i = 0; !secret && i < secrets->count; i++)
            secret = skip_secret(&text, hf_bytes_of(secrets->items[i]));
        const uint64_t byte = secret ? '*' : hf_scan_uint(&text, 1);
        shown[size] = (char)(byte < ' ' ? ' ' : byte);
    }
    hf_make_printable(shown);
    if (shown[0] != '\0')
        hf_error_set(reason, "%s: %s", reason->text, shown);
    hf_buffer_free(&login);
    hf_buffer_free(&basic);
}

/* A page of HTML, or JSON of an unknown shape, may hold a secret in an encoding of its own. */
static struct hf_bytes complaint_in(const struct hf_http_reply *reply, const json_t *json)
{
    static const char *const keys[] = {"desc", "error", "message"};
    const struct hf_bytes body = reply->body;

    for (size_t i = 0; i < HF_COUNT(keys); i++) {
        const json_t *inner = json_object_get(json, keys[i]);
        if (json_is_string(inner) || json_is_object(inner))
            json = inner;
    }
    if (json_is_string(json))
        return hf_bytes_of(json_string_value(json));
    const bool plain = json == NULL && body.size > 0 && memchr(body.data, '<', body.size) == NULL;
    return plain ? body : (struct hf_bytes){0};
}

static const char *hint_for(long status)
{
    if (status == 401 || status == 403)
        return " (check the login and its rights)";
    if (status == 404 || status == 405)
        return " (check the url)";
    if (status / 100 == 3)
        return " (redirects are not followed; check the url)";
    return status / 100 == 2 ? " without confirming the write" : "";
}

/* TDengine's message may be cut inside a character, and must not cost the reply its code. */
static json_t *parse(struct hf_bytes body)
{
    const size_t flags = JSON_DECODE_ANY;
    struct hf_buffer ascii = {0};
    json_t *json = json_loadb((const char *)body.data, body.size, flags, NULL);

    for (size_t i = 0; json == NULL && i < body.size; i++)
        hf_buffer_put_uint(&ascii,
                           body.data[i] < ' '   ? ' '
                           : body.data[i] > '~' ? '?'
                                                : body.data[i],
                           1);
    if (ascii.size > 0)
        json = json_loadb((const char *)ascii.data, ascii.size, flags, NULL);
    hf_buffer_free(&ascii);
    return json;
}

enum hf_reply_class hf_http_judge(const struct hf_connection_config *config,
                                  const struct hf_http_reply *reply, struct hf_error *reason)
{
    json_t *json = parse(reply->body);
    const enum hf_reply_class class =
        hf_http_format_of(config)->classify(reply, json_is_object(json) ? json : NULL);
    const json_int_t code = json_integer_value(json_object_get(json, "code"));

    reason->text[0] = '\0';
    if (class != HF_REPLY_DELIVERED) {
        if (config->format == HF_FORMAT_TDENGINE && code != 0)
            hf_error_set(reason, "TDengine answered 0x%04X", (unsigned)(code & 0xFFFF));
        else
            hf_error_set(reason, "the server answered HTTP %ld%s", reply->status,
                         hint_for(reply->status));
        quote(config, complaint_in(reply, json), reason);
    }
    json_decref(json);
    return class;
}
