#include "support/certificates.h"

#include <stdlib.h>

#include "support/process.h"
#include "support/scratch.h"
#include "support/setup.h"

#define NEW_CERTIFICATE                                                                          \
    "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", \
        "-days", "2"

static void issue(const char *ca, const char *ca_key, const char *subject, const char *names,
                  const char *cert, const char *key)
{
    char *extension = hf_format("subjectAltName=%s", names);

    hf_must_run(HF_ARGS(NEW_CERTIFICATE, "-CA", ca, "-CAkey", ca_key, "-subj", subject, "-addext",
                        "basicConstraints=CA:FALSE", "-addext", extension, "-out", cert, "-keyout",
                        key));
    free(extension);
}

struct hf_certificates hf_certificates_new(const char *server_names)
{
    const char *dir = hf_scratch_dir("certificates");
    const char *ca_dir = hf_scratch_dir("authority");
    const char *ca_key = hf_path(dir, "ca.key");
    const struct hf_certificates made = {
        .ca = hf_path(ca_dir, "ca.crt"),
        .ca_dir = ca_dir,
        .ca_key = ca_key,
        .server_cert = hf_path(dir, "server.crt"),
        .server_key = hf_path(dir, "server.key"),
        .client_cert = hf_path(dir, "client.crt"),
        .client_key = hf_path(dir, "client.key"),
    };

    hf_must_run(
        HF_ARGS(NEW_CERTIFICATE, "-subj", "/CN=authority", "-out", made.ca, "-keyout", ca_key));
    hf_must_run(HF_ARGS("openssl", "rehash", ca_dir));
    issue(made.ca, ca_key, "/CN=server", server_names, made.server_cert, made.server_key);
    issue(made.ca, ca_key, "/CN=gateway", "DNS:gateway.test", made.client_cert, made.client_key);
    return made;
}
