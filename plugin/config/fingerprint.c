#include "fingerprint.h"

#include <openssl/sha.h>
#include <openssl/x509.h>
#include <string.h>

/* The names under which OpenSSL looks for certificates in a folder. */
#define REHASHED "????????.[0-9]*"

static uint64_t hash(const void *data, size_t size)
{
    uint8_t sum[SHA256_DIGEST_LENGTH] = {0};
    uint64_t start = 0;

    SHA256(data, size, sum);
    memcpy(&start, sum, sizeof start);
    return start;
}

static uint64_t combine(uint64_t first, uint64_t second)
{
    const uint64_t both[] = {first, second};

    return hash(both, sizeof both);
}

uint64_t hf_digest_add(uint64_t digest, struct hf_bytes bytes)
{
    return combine(digest, hash(bytes.data, bytes.size));
}

static uint64_t add_file(uint64_t digest, const char *path)
{
    struct hf_lines file;
    struct hf_error ignored;

    if (hf_lines_open(&file, path, &ignored) == HF_OK)
        digest = hf_digest_add(digest, hf_buffer_bytes(&file.content));
    hf_lines_close(&file);
    return digest;
}

static uint64_t add_folder(uint64_t digest, const char *path)
{
    struct hf_folder folder;
    struct hf_error ignored;

    if (hf_folder_list(&folder, path, REHASHED, &ignored) == HF_OK) {
        for (size_t i = 0; i < folder.count; i++)
            digest = add_file(digest, folder.paths[i]);
    }
    hf_folder_free(&folder);
    return digest;
}

static uint64_t add_path(uint64_t digest, const char *path, enum hf_path_use use)
{
    if (path == NULL)
        return combine(digest, 0);
    digest = hf_digest_add(digest, hf_bytes_of(path));
    return use == HF_PATH_READ_FOLDER ? add_folder(digest, path) : add_file(digest, path);
}

uint64_t hf_fingerprint(const struct hf_connection_config *connection, const struct hf_uses *uses)
{
    /* Unless it was given, it follows the host's name. */
    uint64_t digest = hf_digest_add(0, hf_bytes_of(connection->clientid));

    for (size_t i = 0; i < hf_directive_count; i++) {
        const struct hf_directive *row = &hf_directives[i];
        if ((row->flags & (HF_IN_BLOCK | HF_ALSO_GLOBAL | HF_UNUSED)) != HF_IN_BLOCK)
            continue;
        const void *field = (const char *)connection + row->offset;
        digest = row->use != HF_PATH_NONE ? add_path(digest, *(char *const *)field, row->use)
                                          : combine(digest, uses->rows[i].digest);
    }
    if (connection->tls.use_os_certs)
        digest = add_file(digest, X509_get_default_cert_file());
    return digest;
}
