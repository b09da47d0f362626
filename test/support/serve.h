/* For tests of `holdfast serve` and `holdfast top`. Needs Check. */
#ifndef HOLDFAST_TEST_SERVE_H
#define HOLDFAST_TEST_SERVE_H

#include <jansson.h>

#include "support/process.h"

/* What a feed reads from a gateway that has every field, and markup and escapes in its texts. */
json_t *hf_sample_view(void);
/* Returns a new folder whose control socket answers with that, until the process exits. */
const char *hf_sample_gateway(void);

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

/* False, having said that the test is skipped, if the program is missing. Fails then in CI. */
bool hf_have_program(const char *name);

#endif
