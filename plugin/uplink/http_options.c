#include "http_options.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "holdfast/mqtt.h"
#include "holdfast/version.h"

/* Keeps the first failure. */
struct setter {
    CURL *easy;
    CURLcode code;
};

static void set_text(struct setter *setter, CURLoption option, const char *text)
{
    if (setter->code == CURLE_OK)
        setter->code = curl_easy_setopt(setter->easy, option, text);
}

static void set_number(struct setter *setter, CURLoption option, long number)
{
    if (setter->code == CURLE_OK)
        setter->code = curl_easy_setopt(setter->easy, option, number);
}

static void add_header(struct setter *setter, struct curl_slist **headers, const char *line)
{
    struct curl_slist *longer = curl_slist_append(*headers, line);

    if (longer != NULL)
        *headers = longer;
    else
        setter->code = CURLE_OUT_OF_MEMORY;
}

static void set_headers(struct setter *setter, const struct hf_http_config *http,
                        const char *content_type, struct curl_slist **headers)
{
    static const char type_name[] = "Content-Type: ";
    char type[128];
    bool has_type = false;

    for (size_t i = 0; i < http->headers.count; i++) {
        has_type |= strncasecmp(http->headers.items[i], type_name, strlen(type_name)) == 0;
        add_header(setter, headers, http->headers.items[i]);
    }
    snprintf(type, sizeof type, "%s%s", type_name, content_type);
    if (!has_type)
        add_header(setter, headers, type);
    if (http->gzip)
        add_header(setter, headers, "Content-Encoding: gzip");
    add_header(setter, headers, "Expect:"); /* It would cost a round trip. */
    curl_easy_setopt(setter->easy, CURLOPT_HTTPHEADER, *headers);
}

static void set_tls(struct setter *setter, const struct hf_tls_config *tls)
{
    /* libcurl's own defaults for these two are the system's authorities. */
    if (tls->cafile != NULL || !tls->use_os_certs)
        set_text(setter, CURLOPT_CAINFO, tls->cafile);
    if (tls->capath != NULL || !tls->use_os_certs)
        set_text(setter, CURLOPT_CAPATH, tls->capath);
    set_text(setter, CURLOPT_SSLCERT, tls->certfile);
    set_text(setter, CURLOPT_SSLKEY, tls->keyfile);
    set_text(setter, CURLOPT_KEYPASSWD, ""); /* Or OpenSSL would ask the terminal. */
    set_text(setter, CURLOPT_SSL_CIPHER_LIST, tls->ciphers);
    if (tls->ciphers_v13 != NULL)
        set_text(setter, CURLOPT_TLS13_CIPHERS, tls->ciphers_v13);
    if (tls->require_ocsp)
        set_number(setter, CURLOPT_SSL_VERIFYSTATUS, 1);
    set_number(setter, CURLOPT_SSL_VERIFYHOST, tls->insecure ? 0 : 2);
    set_number(setter, CURLOPT_SSLVERSION,
               tls->require_v13 ? CURL_SSLVERSION_TLSv1_3 : CURL_SSLVERSION_TLSv1_2);
}

enum hf_status hf_http_options_set(CURL *easy, const struct hf_connection_config *config,
                                   const char *content_type, struct curl_slist **headers,
                                   struct hf_error *err)
{
    struct setter setter = {.easy = easy};
    char from[128];

    set_number(&setter, CURLOPT_NOSIGNAL, 1);
    /* Leaves a name lookup to end by itself, in place of waiting for its thread. */
    set_number(&setter, CURLOPT_QUICK_EXIT, 1);
    set_text(&setter, CURLOPT_PROXY, ""); /* None, whatever the environment says. */
    set_text(&setter, CURLOPT_PROTOCOLS_STR, "http,https");
    set_number(&setter, CURLOPT_FOLLOWLOCATION, 0);
    set_number(&setter, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
    set_text(&setter, CURLOPT_USERAGENT, "holdfast/" HF_VERSION);
    set_text(&setter, CURLOPT_USERNAME, config->username);
    set_text(&setter, CURLOPT_PASSWORD, config->password);
    if (config->tcp.bind_address != NULL) {
        snprintf(from, sizeof from, "host!%s", config->tcp.bind_address);
        set_text(&setter, CURLOPT_INTERFACE, from);
    }
    curl_easy_setopt(easy, CURLOPT_MAX_SEND_SPEED_LARGE, (curl_off_t)(config->bandwidth / 8));
    set_headers(&setter, &config->http, content_type, headers);
    set_tls(&setter, &config->tls);
    if (setter.code == CURLE_OUT_OF_MEMORY)
        return hf_fail_memory(err);
    if (setter.code != CURLE_OK)
        return hf_fail(err, HF_EINVAL, "libcurl refuses a setting: %s",
                       curl_easy_strerror(setter.code));
    /* libcurl would find a bad file or cipher list only when it connects. */
    return hf_tls_vet(&config->tls, err);
}
