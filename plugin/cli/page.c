#include "page.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

__asm__(".pushsection .rodata\n"
        ".global hf_page_html\n"
        ".hidden hf_page_html\n"
        "hf_page_html:\n"
        ".incbin \"plugin/cli/page.html\"\n"
        ".byte 0\n"
        ".popsection\n");

struct digest {
    unsigned char base64[(SHA256_DIGEST_LENGTH + 2) / 3 * 4 + 1];
};

/* The page has one element of each kind. */
static struct digest digest_between(const char *start_tag, const char *end_tag)
{
    const char *start = strstr(hf_page_html, start_tag) + strlen(start_tag);
    unsigned char hash[SHA256_DIGEST_LENGTH];
    struct digest digest;

    SHA256((const unsigned char *)start, (size_t)(strstr(start, end_tag) - start), hash);
    EVP_EncodeBlock(digest.base64, hash, sizeof hash);
    return digest;
}

struct hf_page_policy hf_page_policy(void)
{
    struct hf_page_policy policy;

    snprintf(policy.text, sizeof policy.text,
             "default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; "
             "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
             "frame-ancestors 'none'; require-trusted-types-for 'script'",
             digest_between("<style>", "</style>").base64,
             digest_between("<script>", "</script>").base64);
    return policy;
}
