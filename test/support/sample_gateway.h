/* A stand-in for a gateway, for the tests of what shows its status. */
#ifndef HOLDFAST_TEST_SAMPLE_GATEWAY_H
#define HOLDFAST_TEST_SAMPLE_GATEWAY_H

#include <jansson.h>

/* What a feed reads from a gateway that has every field, and markup and escapes in its texts. */
json_t *hf_sample_view(void);
/* Returns a new folder whose control socket answers with that, until the process exits. */
const char *hf_sample_gateway(void);

#endif
