/* A new certificate authority with a server and a client that it has signed, as PEM files in a
 * scratch folder. Call it twice for an authority that the other side does not know. */
#ifndef HOLDFAST_TEST_CERTIFICATES_H
#define HOLDFAST_TEST_CERTIFICATES_H

struct hf_certificates {
    const char *ca;
    const char *ca_dir; /* Holds ca under its hashed name, for a capath. */
    const char *ca_key;
    const char *server_cert;
    const char *server_key;
    const char *client_cert; /* Its common name is "gateway". */
    const char *client_key;
};

/* server_names is a subjectAltName, such as "DNS:localhost,IP:127.0.0.1". */
struct hf_certificates hf_certificates_new(const char *server_names);

#endif
