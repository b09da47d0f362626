/* A site whose gateway sends packs, and whose upstream runs Holdfast too. */
#ifndef HOLDFAST_TEST_PACKING_H
#define HOLDFAST_TEST_PACKING_H

#include "support/site.h"

#define HF_PACK_LINES "pack true\npack_delay 20ms\nremote_clientid gw\n"
#define HF_UNPACK_LINES "unpack sensor_data/#\nunpack_rate unlimited\n"

/* receiver is the upstream's holdfast.conf, or NULL for none. */
void hf_packing_start(const char *receiver, struct hf_site_plan plan);
void hf_reload_receiver(const char *lines);
/* The lines, and then a connection "on" that keeps a copy of everything, as its link is down. */
const char *hf_with_dead_end(const char *lines);
void hf_assert_all_arrive_once(void);
uint64_t hf_unpacked_count(void);
/* Opens a stream as that client, and sends its first pack. */
void hf_send_pack_body(const char *clientid, struct hf_bytes body);

#endif
