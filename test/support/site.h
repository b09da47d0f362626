/* The set-up that the system tests share. Unlike the rest of the kit, it needs Check.
 *
 *     publisher -> gateway -> link -> upstream -> consumer
 *                                     or server
 *
 * The gateway's connection is named "cloud". A test ends by checking that its counters add up and
 * that it exits cleanly, which is also where a sanitizer reports. */
#ifndef HOLDFAST_TEST_SITE_H
#define HOLDFAST_TEST_SITE_H

#include <string.h>

#include "support/disk.h"
#include "support/relay.h"
#include "support/server.h"
#include "support/status.h"
#include "support/subscriber.h"
#include "support/suite.h"
#include "support/wait.h"

/* Zeroes give the defaults. */
struct hf_site_plan {
    const char *journal;    /* Lines of holdfast.conf before the connection. */
    const char *connection; /* More lines for its block. */
    const char *address;    /* The link's. */
    const char *topics;     /* topic sensor_data/# out 1 */
    const char *gateway;    /* Lines for each side's mosquitto.conf. */
    const char *upstream;
    const char *receiver; /* Lines of a holdfast.conf for the upstream, which otherwise has none. */
    const struct hf_server_script *script; /* Has a scripted server stand in for the upstream. */
    const struct hf_disk *disk;            /* Holds the journal, and is removed at the end. */
    enum hf_relay_mode link;
    struct hf_relay_shape shape;
    struct hf_publisher_options publisher; /* Its port is filled in. */
};

extern struct hf_site {
    struct hf_site_plan plan; /* A change takes effect with hf_site_configure(). */
    struct hf_publisher *publisher;
    struct hf_broker *gateway;
    struct hf_relay *link;
    struct hf_broker *upstream;
    struct hf_subscriber *consumer;
    struct hf_server *server;
} site;

/* A case whose tests call hf_site_start(). */
TCase *hf_site_case(Suite *suite, const char *name);

/* Starts everything, or all but the gateway. */
void hf_site_start(struct hf_site_plan plan);
void hf_site_prepare(struct hf_site_plan plan);
/* Applies site.plan's lines to the gateway's next start or reload. */
void hf_site_configure(void);
/* Stops the gateway cleanly, and starts it by site.plan. */
void hf_site_restart(void);

/* Publishes `count` more numbered messages, and waits for the answers. */
void hf_site_publish(uint64_t count);
/* Publishes text at QoS 1 on the gateway, which must acknowledge it. */
void hf_site_say(const char *topic, const char *text);
/* Lives until the test ends. */
struct hf_subscriber *hf_site_subscribe(const struct hf_broker *broker, const char *pattern);

/* The status of "cloud", after checking that its counters add up. */
struct hf_report hf_site_report(void);
/* What the consumer has got, or what the scripted server has accepted. */
struct hf_arrival_tally hf_site_arrivals(void);

/* Prints the gateway's log and status, and returns false. */
bool hf_site_explain(void);

#define hf_await_within(timeout_ms, condition)                                            \
    do {                                                                                  \
        HF_WAIT_UNTIL(came_true, timeout_ms, condition);                                  \
        ck_assert_msg(came_true || hf_site_explain(), "never came true: %s", #condition); \
    } while (0)
#define hf_await(condition) hf_await_within(HF_PATIENCE_MS, condition)
#define hf_await_state(state) hf_await(hf_state_is(site.gateway, "cloud", state))

/* Waits for an empty queue, and checks that every acknowledged message has arrived, that none was
 * parked or dropped, and that first arrivals were in order. */
#define hf_assert_all_arrive()                         \
    do {                                               \
        hf_assert_all_arrive_in_any_order();           \
        ck_assert_uint_eq(hf_site_arrivals().late, 0); \
    } while (0)
#define hf_assert_all_arrive_in_any_order()                                                   \
    do {                                                                                      \
        hf_await(hf_site_report().queued == 0);                                               \
        ck_assert_msg(hf_site_report().parked == 0 || hf_site_explain(), "some were parked"); \
        ck_assert_uint_eq(hf_site_report().dropped, 0);                                       \
        hf_await(hf_site_missing() == 0);                                                     \
    } while (0)

/* How many acknowledged messages are yet to arrive. */
uint64_t hf_site_missing(void);

#define hf_assert_logged(part) hf_await(hf_broker_logged(site.gateway, part) > 0)

#endif
