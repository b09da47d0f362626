/* A running holdfast-ncd, and what it has published. For the main thread only. */
#ifndef HOLDFAST_TEST_NCD_SHIM_H
#define HOLDFAST_TEST_NCD_SHIM_H

#include "support/process.h"
#include "support/subscriber.h"

#define HF_SHIM_PATH HF_BUILD_DIR "/holdfast-ncd"
#define HF_SHIM_STATUS_TOPIC "holdfast/ncd/shim/status"

struct hf_shim {
    struct hf_process process;
    const char *log_path;
};

/* Starts one for the broker on a loopback port. flags ends in NULL; it and environment may be NULL.
 */
struct hf_shim hf_shim_start(const char *device, uint16_t port, const char *const *flags,
                             const char *const *environment);

unsigned hf_shim_log_count(const struct hf_shim *shim, const char *text);
bool hf_shim_logged(const struct hf_shim *shim, const char *text);

/* Whether the latest status that the subscriber has seen contains the text. */
bool hf_shim_status_has(struct hf_subscriber *subscriber, const char *text);

/* How many of the simulated modem's numbered readings have arrived as an unbroken run from `first`,
 * each once and at QoS 1. Exits on one that is out of place. */
uint32_t hf_shim_counted(struct hf_subscriber *subscriber, uint32_t first);

#endif
