#include "support/site.h"

#include <stdio.h>
#include <stdlib.h>

#include "support/scratch.h"

struct hf_site site;

static struct hf_disk disk;
static struct hf_subscriber *subscribers[8];
static size_t subscriber_count;

static const char *or_default(const char *text, const char *fallback)
{
    return text != NULL ? text : fallback;
}

void hf_site_configure(void)
{
    const struct hf_site_plan *plan = &site.plan;
    const char *more = or_default(plan->connection, "");
    char link[32];

    snprintf(link, sizeof link, "127.0.0.1:%u", hf_relay_port(site.link));
    hf_broker_mosquitto(site.gateway, "%s", or_default(plan->gateway, ""));
    /* A scripted server is to see the test's messages alone. */
    hf_broker_holdfast(site.gateway, "%s\nconnection cloud\naddress %s\n%s\n%s%s%s",
                       or_default(plan->journal, ""), or_default(plan->address, link),
                       or_default(plan->topics, "topic sensor_data/# out 1"),
                       strstr(more, "restart_timeout") == NULL ? "restart_timeout 100ms\n" : "",
                       plan->script != NULL ? "notifications false\n" : "", more);
}

void hf_site_prepare(struct hf_site_plan plan)
{
    site.plan = plan;
    if (plan.script != NULL) {
        site.server = hf_server_new(*plan.script);
        site.link = hf_relay_new(hf_server_port(site.server));
    } else {
        site.upstream = hf_broker_new();
        hf_broker_mosquitto(site.upstream, "%s", or_default(plan.upstream, ""));
        if (plan.receiver != NULL)
            hf_broker_holdfast(site.upstream, "%s", plan.receiver);
        hf_broker_start(site.upstream);
        site.consumer = hf_subscriber_new((struct hf_subscriber_options){
            .client = {.port = site.upstream->port, .session = "consumer"}, .pattern = "#"});
        site.link = hf_relay_new(site.upstream->port);
    }
    hf_relay_shape(site.link, plan.shape);
    hf_relay_set(site.link, plan.link);

    site.gateway = hf_broker_new();
    if (plan.disk != NULL) {
        disk = *plan.disk;
        site.gateway->journal_dir = hf_path(disk.dir, "journal");
    }
    hf_site_configure();
    plan.publisher.client.port = site.gateway->port;
    site.publisher = hf_publisher_new(plan.publisher);
}

void hf_site_start(struct hf_site_plan plan)
{
    hf_site_prepare(plan);
    hf_broker_start(site.gateway);
}

void hf_site_restart(void)
{
    ck_assert(hf_broker_stop(site.gateway));
    hf_site_configure();
    hf_broker_start(site.gateway);
}

static void end_site(void)
{
    if (site.gateway == NULL)
        return; /* The test was skipped. */
    hf_publisher_free(site.publisher);
    while (subscriber_count > 0)
        hf_subscriber_free(subscribers[--subscriber_count]);
    if (site.gateway->process.pid != 0) {
        hf_site_report();
        ck_assert_msg(hf_broker_stop(site.gateway), "the gateway did not exit cleanly");
    }
    hf_broker_free(site.gateway);
    hf_relay_free(site.link);
    if (site.server != NULL) {
        hf_server_free(site.server);
    } else {
        hf_subscriber_free(site.consumer);
        hf_broker_free(site.upstream);
    }
    if (site.plan.disk != NULL)
        hf_disk_remove(&disk);
    site = (struct hf_site){0};
}

TCase *hf_site_case(Suite *suite, const char *name)
{
    TCase *tcase = hf_test_case(suite, name);

    tcase_add_checked_fixture(tcase, NULL, end_site);
    return tcase;
}

void hf_site_publish(uint64_t count)
{
    hf_publisher_send(site.publisher, count);
    ck_assert_msg(hf_publisher_wait(site.publisher) || hf_site_explain(),
                  "the gateway does not acknowledge");
    ck_assert_uint_eq(hf_publisher_tally(site.publisher).refused, 0);
}

void hf_site_say(const char *topic, const char *text)
{
    struct hf_client_options client = site.plan.publisher.client;

    client.port = site.gateway->port;

    const int code = hf_publish_once(
        client, (struct hf_publication){.topic = topic, .payload = hf_bytes_of(text), .qos = 1});
    ck_assert_msg(hf_is_success(code), "publishing on %s gave %d", topic, code);
}

struct hf_subscriber *hf_site_subscribe(const struct hf_broker *broker, const char *pattern)
{
    struct hf_subscriber_options options = {.pattern = pattern};

    ck_assert_uint_lt(subscriber_count, HF_COUNT(subscribers));
    if (broker == site.gateway)
        options.client = site.plan.publisher.client;
    options.client.port = broker->port;
    return subscribers[subscriber_count++] = hf_subscriber_new(options);
}

struct hf_report hf_site_report(void)
{
    const struct hf_report report = hf_report(site.gateway, "cloud");

    ck_assert_uint_eq(report.accepted,
                      report.delivered + report.queued + report.parked + report.dropped);
    return report;
}

struct hf_arrival_tally hf_site_arrivals(void)
{
    return site.server != NULL ? hf_server_tally(site.server).accepted
                               : hf_subscriber_tally(site.consumer);
}

uint64_t hf_site_missing(void)
{
    if (site.server == NULL)
        return hf_subscriber_missing(site.consumer, site.publisher);
    return hf_publisher_tally(site.publisher).acknowledged - hf_site_arrivals().distinct;
}

bool hf_site_explain(void)
{
    json_t *status = hf_status_json(site.gateway);

    hf_broker_print_log(site.gateway);
    json_dumpf(status, stderr, JSON_COMPACT);
    fputc('\n', stderr);
    json_decref(status);
    return false;
}
