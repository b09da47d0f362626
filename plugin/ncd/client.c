#include "client.h"

#include <errno.h>
#include <openssl/ssl.h>
#include <string.h>

/* Each returns the library's code, and names in *what the setting that it concerns. */

static int set_tls(struct mosquitto *client, const struct hf_ncd_broker *broker, const char **what)
{
    int code = MOSQ_ERR_SUCCESS;

    *what = "the certificate files";
    if (broker->cafile != NULL || broker->capath != NULL)
        code = mosquitto_tls_set(client, broker->cafile, broker->capath, broker->cert, broker->key,
                                 NULL);
    else if (broker->cert != NULL) /* The library takes a client's only with an authority. */
        code = mosquitto_tls_set(client, NULL, X509_get_default_cert_dir(), broker->cert,
                                 broker->key, NULL);
    if (code == MOSQ_ERR_SUCCESS && broker->os_certs)
        code = mosquitto_int_option(client, MOSQ_OPT_TLS_USE_OS_CERTS, 1);
    if (code == MOSQ_ERR_SUCCESS && broker->insecure)
        code = mosquitto_tls_insecure_set(client, true);
    if (code == MOSQ_ERR_SUCCESS && broker->tls_alpn != NULL)
        code = mosquitto_string_option(client, MOSQ_OPT_TLS_ALPN, broker->tls_alpn);
    if (code != MOSQ_ERR_SUCCESS || (broker->tls_version == NULL && broker->ciphers == NULL))
        return code;
    *what = "--tls-version";
    return mosquitto_tls_opts_set(client, SSL_VERIFY_PEER, broker->tls_version, broker->ciphers);
}

static int set_up(struct mosquitto *client, const struct hf_ncd_settings *settings,
                  struct hf_ncd_offer offer, const char **what)
{
    static const char will[] = "{\"state\":\"offline\"}";
    const struct hf_ncd_broker *broker = &settings->broker;

    mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION, offer.protocol);
    mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, broker->unix_path == NULL);
    *what = "--username";
    int code = mosquitto_username_pw_set(client, broker->username, broker->password);
    if (code == MOSQ_ERR_SUCCESS && settings->status_topic[0] != '\0') {
        *what = "--status-topic";
        code = mosquitto_will_set(client, settings->status_topic, (int)strlen(will), will, 1,
                                  offer.retain);
    }
    return code == MOSQ_ERR_SUCCESS ? set_tls(client, broker, what) : code;
}

enum hf_status hf_ncd_client_new(const struct hf_ncd_settings *settings, struct hf_ncd_offer offer,
                                 void *context, struct mosquitto **out, struct hf_error *err)
{
    struct mosquitto *client = mosquitto_new(settings->broker.client_id, true, context);
    const char *what = NULL;

    if (client == NULL)
        return hf_fail(err, HF_EINVAL, "cannot use --id: %s", strerror(errno));
    const int code = set_up(client, settings, offer, &what);
    if (code != MOSQ_ERR_SUCCESS) {
        mosquitto_destroy(client);
        return hf_fail(err, HF_EINVAL, "cannot use %s: %s", what, mosquitto_strerror(code));
    }
    *out = client;
    return HF_OK;
}
