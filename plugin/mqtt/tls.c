#include "tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "holdfast/mqtt.h"
#include "ocsp.h"

struct hf_tls {
    struct hf_tls_config config;
    SSL_CTX *context;
    BIO_METHOD *method;
    bool key_is_locked;
    SSL *ssl;
    struct hf_socket *sock;
    const char *host;
    struct hf_error fault;
};

/* OpenSSL's own socket BIO can raise SIGPIPE, and gives up reading after a failed write. To this
 * one every failure looks like a socket that is not ready. */
static int bio_read(BIO *bio, char *data, size_t size, size_t *done)
{
    BIO_clear_retry_flags(bio);
    *done = hf_socket_read(BIO_get_data(bio), data, size);
    if (*done == 0)
        BIO_set_retry_read(bio);
    return *done > 0;
}

static int bio_write(BIO *bio, const char *data, size_t size, size_t *done)
{
    BIO_clear_retry_flags(bio);
    *done = hf_socket_write(BIO_get_data(bio), data, size);
    if (*done == 0)
        BIO_set_retry_write(bio);
    return *done > 0;
}

static long bio_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* Without it OpenSSL would ask on the broker's terminal. */
static int refuse_passphrase(char *passphrase, int size, int writing, void *context)
{
    struct hf_tls *tls = context;

    (void)writing;
    memset(passphrase, 0, (size_t)size);
    tls->key_is_locked = true;
    return -1;
}

static unsigned give_psk(SSL *ssl, const char *hint, char *identity, unsigned max_identity_size,
                         unsigned char *key, unsigned max_key_size)
{
    const struct hf_tls *tls = SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl));
    const size_t identity_size = strlen(tls->config.psk_identity) + 1;

    (void)hint;
    if (identity_size > max_identity_size || tls->config.psk_size > max_key_size)
        return 0;
    memcpy(identity, tls->config.psk_identity, identity_size);
    memcpy(key, tls->config.psk, tls->config.psk_size);
    return (unsigned)tls->config.psk_size;
}

static int check_ocsp(SSL *ssl, void *context)
{
    struct hf_tls *tls = context;
    const char *fault = hf_ocsp_fault(ssl);

    if (fault != NULL)
        hf_error_set(&tls->fault, "TLS: bridge_require_ocsp is set, and %s", fault);
    return fault == NULL;
}

static const char *library_reason(void)
{
    const unsigned long error = ERR_peek_error();
    const char *reason = ERR_GET_LIB(error) == ERR_LIB_SYS ? strerror(ERR_GET_REASON(error))
                                                           : ERR_reason_error_string(error);

    return reason != NULL ? reason : "unknown error";
}

static enum hf_status fail_file(const char *directive, const char *path, const char *wanted,
                                struct hf_error *err)
{
    if (access(path, R_OK) != 0)
        return hf_fail(err, HF_EINVAL, "cannot read %s %s: %s", directive, path, strerror(errno));
    return hf_fail(err, HF_EINVAL, "%s %s is not %s (%s)", directive, path, wanted,
                   library_reason());
}

static enum hf_status load_files(struct hf_tls *tls, const struct hf_tls_config *config,
                                 struct hf_error *err)
{
    SSL_CTX *context = tls->context;

    if (config->use_os_certs && !SSL_CTX_set_default_verify_paths(context))
        return hf_fail(err, HF_EINVAL, "cannot load the system's authorities: %s",
                       library_reason());
    if (config->cafile != NULL && !SSL_CTX_load_verify_locations(context, config->cafile, NULL))
        return fail_file("bridge_cafile", config->cafile, "a file of PEM certificates", err);
    /* OpenSSL looks into the folder only when it needs a certificate. */
    if (config->capath != NULL && access(config->capath, X_OK) != 0)
        return hf_fail(err, HF_EINVAL, "cannot read bridge_capath %s: %s", config->capath,
                       strerror(errno));
    if (config->capath != NULL && !SSL_CTX_load_verify_locations(context, NULL, config->capath))
        return fail_file("bridge_capath", config->capath, "a folder of certificates", err);
    if (config->certfile == NULL)
        return HF_OK;

    if (!SSL_CTX_use_certificate_chain_file(context, config->certfile))
        return fail_file("bridge_certfile", config->certfile, "a usable PEM certificate", err);
    if (SSL_CTX_use_PrivateKey_file(context, config->keyfile, SSL_FILETYPE_PEM) &&
        SSL_CTX_check_private_key(context))
        return HF_OK;
    if (tls->key_is_locked)
        return hf_fail(err, HF_EINVAL,
                       "bridge_keyfile %s needs a passphrase; remove it with openssl pkey",
                       config->keyfile);
    return fail_file("bridge_keyfile", config->keyfile, "the PEM key of bridge_certfile", err);
}

static enum hf_status set_protocol(SSL_CTX *context, const struct hf_tls_config *config,
                                   struct hf_error *err)
{
    const char *ciphers = config->ciphers == NULL && config->psk != NULL ? "PSK" : config->ciphers;
    const int least = config->require_v13 ? TLS1_3_VERSION : TLS1_2_VERSION;

    if (SSL_CTX_get_min_proto_version(context) < least)
        SSL_CTX_set_min_proto_version(context, least);
    /* Under TLS 1.3 a server that does not expect the key there shows a certificate instead. */
    if (config->psk != NULL && !config->require_v13)
        SSL_CTX_set_max_proto_version(context, TLS1_2_VERSION);
    if (ciphers != NULL && !SSL_CTX_set_cipher_list(context, ciphers))
        return hf_fail(err, HF_EINVAL, "bridge_ciphers %s names no known cipher", ciphers);
    if (config->ciphers_v13 != NULL && !SSL_CTX_set_ciphersuites(context, config->ciphers_v13))
        return hf_fail(err, HF_EINVAL, "bridge_ciphers_tls1.3 %s names no known cipher",
                       config->ciphers_v13);
    if (config->alpn == NULL)
        return HF_OK;

    uint8_t list[1 + UINT8_MAX] = {(uint8_t)strlen(config->alpn)};
    memcpy(list + 1, config->alpn, list[0]);
    return SSL_CTX_set_alpn_protos(context, list, 1U + list[0]) == 0 ? HF_OK : hf_fail_memory(err);
}

static enum hf_status set_up(struct hf_tls *tls, const struct hf_tls_config *config,
                             struct hf_error *err)
{
    tls->context = SSL_CTX_new(TLS_client_method());
    tls->method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "holdfast");
    if (tls->context == NULL || tls->method == NULL)
        return hf_fail(err, HF_ENOMEM, "cannot set up TLS: %s", library_reason());
    BIO_meth_set_read_ex(tls->method, bio_read);
    BIO_meth_set_write_ex(tls->method, bio_write);
    BIO_meth_set_ctrl(tls->method, bio_control);

    tls->config = *config;
    SSL_CTX_set_app_data(tls->context, tls);
    SSL_CTX_set_options(tls->context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(tls->context,
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_read_ahead(tls->context, 1);
    SSL_CTX_set_verify(tls->context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_default_passwd_cb(tls->context, refuse_passphrase);
    SSL_CTX_set_default_passwd_cb_userdata(tls->context, tls);
    if (config->psk != NULL) {
        SSL_CTX_set_psk_client_callback(tls->context, give_psk);
    } else if (config->require_ocsp) {
        SSL_CTX_set_tlsext_status_type(tls->context, TLSEXT_STATUSTYPE_ocsp);
        SSL_CTX_set_tlsext_status_cb(tls->context, check_ocsp);
        SSL_CTX_set_tlsext_status_arg(tls->context, tls);
    }
    const enum hf_status status = set_protocol(tls->context, config, err);
    return status == HF_OK ? load_files(tls, config, err) : status;
}

enum hf_status hf_tls_new(const struct hf_tls_config *config, struct hf_tls **out,
                          struct hf_error *err)
{
    *out = NULL;
    if (!hf_tls_is_on(config))
        return HF_OK;
    struct hf_tls *tls = calloc(1, sizeof *tls);
    if (tls == NULL)
        return hf_fail_memory(err);

    ERR_clear_error();
    const enum hf_status status = set_up(tls, config, err);
    ERR_clear_error(); /* This may be the broker's thread, which has TLS of its own. */
    if (status == HF_OK)
        *out = tls;
    else
        hf_tls_free(tls);
    return status;
}

enum hf_status hf_tls_vet(const struct hf_tls_config *config, struct hf_error *err)
{
    struct hf_tls *tls = NULL;
    const enum hf_status status = hf_tls_new(config, &tls, err);

    hf_tls_free(tls);
    return status;
}

void hf_tls_free(struct hf_tls *tls)
{
    if (tls == NULL)
        return;
    hf_tls_end(tls, false);
    SSL_CTX_free(tls->context);
    BIO_meth_free(tls->method);
    free(tls);
}

static bool expect_host(const struct hf_tls *tls, char *host)
{
    X509_VERIFY_PARAM *expected = SSL_get0_param(tls->ssl);

    /* An IP address is checked as one, and may not be sent as a server name. */
    if (X509_VERIFY_PARAM_set1_ip_asc(expected, host))
        return !tls->config.insecure || X509_VERIFY_PARAM_set1_ip(expected, NULL, 0);
    SSL_set_hostflags(tls->ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return (tls->config.insecure || SSL_set1_host(tls->ssl, host)) &&
           SSL_set_tlsext_host_name(tls->ssl, host);
}

void hf_tls_begin(struct hf_tls *tls, struct hf_socket *sock, char *host)
{
    ERR_clear_error();
    tls->sock = sock;
    tls->host = host;
    tls->ssl = SSL_new(tls->context);

    BIO *bio = tls->ssl != NULL && expect_host(tls, host) ? BIO_new(tls->method) : NULL;
    if (bio == NULL) {
        hf_error_set(&tls->fault, "cannot start TLS: %s", library_reason());
        return;
    }
    BIO_set_data(bio, sock);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls->ssl, bio, bio);
}

void hf_tls_end(struct hf_tls *tls, bool gentle)
{
    if (gentle && tls->ssl != NULL && hf_tls_fault(tls) == NULL)
        SSL_shutdown(tls->ssl);
    SSL_free(tls->ssl);
    ERR_clear_error();
    tls->ssl = NULL;
    tls->fault.text[0] = '\0';
}

static const char *certificate_advice(long result)
{
    switch (result) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
        return "it was made out for another name or address";
    case X509_V_ERR_CERT_NOT_YET_VALID:
    case X509_V_ERR_CERT_HAS_EXPIRED:
        return "check its dates, and this machine's clock";
    default:
        return "check that bridge_cafile or bridge_capath holds its authority";
    }
}

static const char *protocol_advice(const struct hf_tls_config *config, int reason)
{
    if (config->psk != NULL && reason != SSL_R_WRONG_VERSION_NUMBER)
        return "check that the server has this bridge_identity and bridge_psk";
    switch (reason) {
    case SSL_R_WRONG_VERSION_NUMBER:
    case SSL_R_PACKET_LENGTH_TOO_LONG:
        return "the server does not seem to speak TLS on this port";
    case SSL_R_UNSUPPORTED_PROTOCOL:
    case SSL_R_TLSV1_ALERT_PROTOCOL_VERSION:
        return config->require_v13 ? "the server does not offer TLS 1.3"
                                   : "the server does not offer TLS 1.2 or later";
    case SSL_R_TLSV1_ALERT_NO_APPLICATION_PROTOCOL:
        return "the server does not speak the protocol in bridge_alpn";
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
        return "the server wants a client certificate; set bridge_certfile and bridge_keyfile";
    case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
        return "the server wants a client certificate, or shares no cipher with this machine";
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_REVOKED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN:
        return "the server does not accept the client certificate in bridge_certfile";
    default:
        return "the secure link broke";
    }
}

/* Returns whether the call with this result succeeded, and notes a lasting failure. */
static bool check(struct hf_tls *tls, int result)
{
    const int error = SSL_get_error(tls->ssl, result);
    const long verified = SSL_get_verify_result(tls->ssl);

    if (error == SSL_ERROR_NONE || error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE)
        return error == SSL_ERROR_NONE;
    if (hf_tls_fault(tls) != NULL) /* A callback has said why. */
        return false;
    if (error == SSL_ERROR_ZERO_RETURN) {
        tls->sock->error = EPIPE;
        tls->sock->ended = true;
    } else if (verified != X509_V_OK) {
        hf_error_set(&tls->fault, "TLS: the certificate of %s is not trusted (%s); %s", tls->host,
                     X509_verify_cert_error_string(verified), certificate_advice(verified));
    } else {
        hf_error_set(&tls->fault, "TLS: %s (%s)",
                     protocol_advice(&tls->config, ERR_GET_REASON(ERR_peek_error())),
                     library_reason());
    }
    return false;
}

/* SSL_get_error() needs the thread's error queue to have been empty before the call. */
static bool ready(const struct hf_tls *tls)
{
    ERR_clear_error();
    return hf_tls_fault(tls) == NULL;
}

bool hf_tls_handshake(struct hf_tls *tls)
{
    return ready(tls) && check(tls, SSL_connect(tls->ssl));
}

size_t hf_tls_read(struct hf_tls *tls, void *data, size_t size)
{
    size_t done = 0;

    return ready(tls) && check(tls, SSL_read_ex(tls->ssl, data, size, &done)) ? done : 0;
}

size_t hf_tls_write(struct hf_tls *tls, const void *data, size_t size)
{
    size_t done = 0;

    return ready(tls) && check(tls, SSL_write_ex(tls->ssl, data, size, &done)) ? done : 0;
}

bool hf_tls_wants_write(const struct hf_tls *tls)
{
    return tls->ssl != NULL && SSL_want_write(tls->ssl);
}

const char *hf_tls_fault(const struct hf_tls *tls)
{
    return tls->fault.text[0] != '\0' ? tls->fault.text : NULL;
}
