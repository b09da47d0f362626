/* An HTTP server on a loopback port, with a thread of its own. */
#ifndef HOLDFAST_TEST_WEB_H
#define HOLDFAST_TEST_WEB_H

#include "holdfast/buffer.h"
#include "support/certificates.h"

struct hf_web_request {
    const char *path;
    const char *username; /* Of a Basic login; NULL without one, as is the next. */
    const char *password;
    struct hf_bytes body; /* With any gzip undone, and a NUL after it. */
};

/* Sent in chunks. A status of 0 hangs up in its place. */
struct hf_web_reply {
    unsigned status;
    const char *body; /* May be NULL, as may the next two. */
    const char *header;
    const char *value;
};

struct hf_web_options {
    /* Runs on the server's thread, with its lock held. Without one, the reply is 204. */
    struct hf_web_reply (*handle)(void *context, const struct hf_web_request *request);
    void *context;
    const struct hf_certificates *tls;
};

struct hf_web_tally {
    unsigned requests;
    unsigned gzipped;
    int64_t request_ms; /* Of the latest, as are those below. */
    int64_t gap_ms;     /* Since the one before it. */
    bool client_certificate;
    char authorization[128];
    char content_type[64];
};

struct hf_web;

/* Not yet listening. */
struct hf_web *hf_web_new(struct hf_web_options options);
void hf_web_free(struct hf_web *web);
void hf_web_start(struct hf_web *web);
void hf_web_stop(struct hf_web *web);
uint16_t hf_web_port(const struct hf_web *web);

/* The next `count` requests get this reply in the handler's place. The texts are borrowed. */
void hf_web_refuse(struct hf_web *web, unsigned count, struct hf_web_reply reply);
/* The next `count` requests are handled, but their replies are lost. */
void hf_web_lose_replies(struct hf_web *web, unsigned count);

struct hf_web_tally hf_web_tally(struct hf_web *web);

/* For access to the handler's context. */
void hf_web_lock(struct hf_web *web);
void hf_web_unlock(struct hf_web *web);

#endif
