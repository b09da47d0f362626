#include "ocsp.h"

#include <openssl/ocsp.h>
#include <stdbool.h>

#define CLOCK_SKEW_S 300

/* An answer names a certificate by hashes, of a kind that the responder chooses. */
static bool is_about(OCSP_SINGLERESP *entry, const X509 *certificate, const X509 *issuer)
{
    OCSP_CERTID *named = OCSP_CERTID_dup(OCSP_SINGLERESP_get0_id(entry));
    ASN1_OBJECT *hash = NULL;
    OCSP_CERTID *ours = NULL;

    if (OCSP_id_get0_info(NULL, &hash, NULL, NULL, named))
        ours = OCSP_cert_to_id(EVP_get_digestbyobj(hash), certificate, issuer);
    const bool same = ours != NULL && OCSP_id_cmp(ours, named) == 0;
    OCSP_CERTID_free(ours);
    OCSP_CERTID_free(named);
    return same;
}

static const char *judge(SSL *ssl, OCSP_BASICRESP *answer)
{
    STACK_OF(X509) *chain = SSL_get0_verified_chain(ssl);

    if (sk_X509_num(chain) < 2 ||
        OCSP_basic_verify(answer, chain, SSL_CTX_get_cert_store(SSL_get_SSL_CTX(ssl)), 0) <= 0)
        return "the server's OCSP answer is not signed for its certificate's authority";
    for (int i = 0; i < OCSP_resp_count(answer); i++) {
        OCSP_SINGLERESP *entry = OCSP_resp_get0(answer, i);
        ASN1_GENERALIZEDTIME *from = NULL;
        ASN1_GENERALIZEDTIME *until = NULL;

        if (!is_about(entry, sk_X509_value(chain, 0), sk_X509_value(chain, 1)))
            continue;
        const int status = OCSP_single_get0_status(entry, NULL, NULL, &from, &until);
        if (status == V_OCSP_CERTSTATUS_REVOKED)
            return "the server's certificate has been revoked";
        if (status != V_OCSP_CERTSTATUS_GOOD)
            break;
        return OCSP_check_validity(from, until, CLOCK_SKEW_S, -1)
                   ? NULL
                   : "the server's OCSP answer is out of date; check this machine's clock";
    }
    return "the server's OCSP answer does not vouch for its certificate";
}

const char *hf_ocsp_fault(SSL *ssl)
{
    const unsigned char *stapled = NULL;
    const long size = SSL_get_tlsext_status_ocsp_resp(ssl, (void *)&stapled);

    if (stapled == NULL || size <= 0)
        return "the server sent no OCSP answer";
    OCSP_RESPONSE *response = d2i_OCSP_RESPONSE(NULL, &stapled, size);
    OCSP_BASICRESP *answer =
        response != NULL && OCSP_response_status(response) == OCSP_RESPONSE_STATUS_SUCCESSFUL
            ? OCSP_response_get1_basic(response)
            : NULL;
    const char *fault =
        answer != NULL ? judge(ssl, answer) : "the server's OCSP answer is an error or unreadable";

    OCSP_BASICRESP_free(answer);
    OCSP_RESPONSE_free(response);
    return fault;
}
