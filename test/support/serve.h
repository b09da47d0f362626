/* For tests of `holdfast serve`. Needs Check. */
#ifndef HOLDFAST_TEST_SERVE_H
#define HOLDFAST_TEST_SERVE_H

#include "support/process.h"

struct hf_serve {
    struct hf_process process;
    uint16_t port;
};

/* Returns once it answers on loopback. */
struct hf_serve hf_serve_start(const char *dir);
/* Checks that it exits cleanly. */
void hf_serve_stop(struct hf_serve *serve);

/* Both return the whole reply, headers included, valid until the next call; "" for none. */
const char *hf_serve_send(const struct hf_serve *serve, const char *request);
const char *hf_serve_get(const struct hf_serve *serve, const char *path);

#endif
