/* The platform of conf/examples/platform-*.conf, through those files: 998 tags for three days of
 * simulated time, with one hour of trouble. */
#ifndef HOLDFAST_TEST_PLATFORM_H
#define HOLDFAST_TEST_PLATFORM_H

#include "support/routing.h"

#define HF_PLATFORM_TAGS 998
#define HF_PLATFORM_CORE_TAGS 28
#define HF_PLATFORM_MS (INT64_C(72) * 3600 * 1000)
#define HF_TROUBLE_START_MS (INT64_C(40) * 3600 * 1000)
#define HF_TROUBLE_MS (INT64_C(3600) * 1000)
#define HF_PLATFORM_TAGS_CONF HF_SOURCE_DIR "/conf/examples/platform-tags.conf"

/* Publishes each tag once, on a topic of its own. scan counts from 0. Returns bytes as below. */
uint64_t hf_platform_scan(struct hf_routing *routing, uint64_t scan, bool trouble);

/* Bytes are those of MQTT 5 PUBLISH packets without aliases. Times count from the start. */
struct hf_platform_report {
    uint64_t all_bytes; /* Had everything been sent. */
    uint64_t sent_bytes;
    uint64_t core_messages;
    uint64_t extra_messages;
    int64_t first_extra_ms;
    int64_t last_extra_ms;
    uint64_t late; /* Extra messages behind a later one. */
    uint64_t requests;
};

/* Every tag is read once a period, and with csv goes into one of two batches. */
struct hf_platform_report hf_platform_simulate(bool csv, int64_t period_ms);

#endif
