/* The gateway whose journal is kept in test/data/gateway-N: the site, with one more connection for
 * each feature that keeps notes. test/matrix/gateway.c writes such a journal, and
 * test/system/test_upgrade.c carries on from it. Needs Check. */
#ifndef HOLDFAST_TEST_KEPT_GATEWAY_H
#define HOLDFAST_TEST_KEPT_GATEWAY_H

#include "support/site.h"
#include "support/web.h"

/* Every row has this time, in ms, and so has the Sparkplug device "pump". */
#define HF_KEPT_TIME "1700000000000"
#define HF_KEPT_ROW(n) "{\"ts\":" HF_KEPT_TIME ",\"n\":" #n "}"
#define HF_KEPT_PACKED 8 /* Messages given to "packs". */

extern struct hf_kept {
    struct hf_relay *overtaken;
    struct hf_relay *gated;
    struct hf_relay *scada;
    struct hf_relay *packs; /* Leads back to the gateway, so that one journal has both ends. */
    struct hf_web *web;
    struct hf_buffer posted; /* The bodies that it has got. Under its lock. */
} kept;

/* A case whose tests call hf_kept_prepare(). */
TCase *hf_kept_case(Suite *suite, const char *name);

/* As hf_site_prepare(), with all of the links above cut and the web server not yet listening.
 * `overtaken` and `packs` are more lines for the connections of those names. */
void hf_kept_prepare(struct hf_site_plan plan, const char *overtaken, const char *packs);

struct hf_report hf_kept_report(const char *connection);
/* How many messages the gateway has ever taken out of packs. */
uint64_t hf_kept_unpacked(void);

#endif
