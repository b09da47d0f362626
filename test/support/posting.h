/* The set-up that the tests of HTTP connections share: site.gateway with a connection named "db",
 * and a web server. Needs Check. */
#ifndef HOLDFAST_TEST_POSTING_H
#define HOLDFAST_TEST_POSTING_H

#include "support/site.h"
#include "support/web.h"

extern struct hf_web *web; /* Set by the test, and freed at its end. */

TCase *hf_posting_case(Suite *suite, const char *name);

/* Sets holdfast.conf for the next start or reload. */
void hf_posting_configure(const char *format, ...) HF_PRINTF(1, 2);

/* Queues these lines as payloads on the topic "rows", whether or not the gateway runs. */
void hf_posting_import(const char *lines);

struct hf_report hf_posting_report(void);

#define hf_await_posted(delivered_count, parked_count)                                    \
    do {                                                                                  \
        hf_await(hf_posting_report().queued == 0);                                        \
        const struct hf_report posted = hf_posting_report();                              \
        ck_assert_msg(                                                                    \
            (posted.delivered == (delivered_count) && posted.parked == (parked_count)) || \
                hf_site_explain(),                                                        \
            "not delivered and parked as expected");                                      \
    } while (0)

#endif
