/* Gateways with a backlog each come back together to a Mosquitto with its default queue, which has
 * one slow subscriber. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/site.h"

#define GATEWAYS 50
#define BACKLOG 100
#define LIVE_RATE 1
#define CONSUMER_RATE 500
#define FENCE "fleet/fence"

static const struct {
    unsigned replay_rate;
    bool loses;
} paces[] = {
    {(CONSUMER_RATE * 8 / 10 - GATEWAYS * LIVE_RATE) / GATEWAYS, false},
    {1000, true}, /* The default. */
};

static struct {
    struct hf_broker *broker;
    struct hf_publisher *publisher;
    struct hf_arrivals arrivals;
} fleet[GATEWAYS];

static struct {
    struct hf_client client;
    bool asked;
    atomic_bool granted;
    atomic_bool fenced;
    int64_t busy_until_ms;
} consumer;

static void on_subscribe(struct mosquitto *handle, void *context, int mid, int count,
                         const int *codes)
{
    (void)handle;
    (void)context;
    (void)mid;
    consumer.granted = count == 1 && codes[0] == 1;
}

static void on_message(struct mosquitto *handle, void *context,
                       const struct mosquitto_message *message)
{
    const int64_t now_ms = hf_clock_ms();

    (void)handle;
    (void)context;
    if (strcmp(message->topic, FENCE) == 0) {
        consumer.fenced = true;
        return;
    }
    hf_arrivals_add(&fleet[strtoul(message->topic + strlen("fleet/"), NULL, 10)].arrivals,
                    (struct hf_bytes){message->payload, (size_t)message->payloadlen});
    /* It makes up for a tenth of a second that the scheduler has taken. */
    consumer.busy_until_ms = HF_MAX(consumer.busy_until_ms, now_ms - 100) + 1000 / CONSUMER_RATE;
    if (consumer.busy_until_ms > now_ms)
        hf_sleep_ms(consumer.busy_until_ms - now_ms);
}

static void prepare(void *owner, struct mosquitto *handle)
{
    (void)owner;
    mosquitto_subscribe_callback_set(handle, on_subscribe);
    mosquitto_message_callback_set(handle, on_message);
}

static int turn(void *owner, struct mosquitto *handle)
{
    (void)owner;
    if (!consumer.asked)
        mosquitto_subscribe(handle, NULL, "fleet/#", 1);
    consumer.asked = true;
    return 1000;
}

static void start_gateway(size_t i, uint16_t port, unsigned replay_rate)
{
    fleet[i].broker = hf_broker_new();
    hf_broker_holdfast(fleet[i].broker,
                       "journal_sync 1s\nconnection cloud\naddress 127.0.0.1:%u\n"
                       "remote_clientid gw-%zu\ntopic sensor_data/# out 1 \"\" fleet/%zu/\n"
                       "restart_timeout 1\nreplay_rate %u\n",
                       port, i, i, replay_rate);
    hf_broker_start(fleet[i].broker);

    struct hf_publisher_options options = {.client = {.port = fleet[i].broker->port},
                                           .rate = LIVE_RATE};
    fleet[i].publisher = hf_publisher_new(options);
}

static void fill_backlog(size_t i)
{
    struct hf_publisher *publisher =
        hf_publisher_new((struct hf_publisher_options){.client = {.port = fleet[i].broker->port}});

    hf_publisher_send(publisher, BACKLOG);
    ck_assert(hf_publisher_wait(publisher));
    hf_publisher_free(publisher);
}

static bool is_past_fence(const struct hf_broker *upstream)
{
    hf_publish_once((struct hf_client_options){.port = upstream->port},
                    (struct hf_publication){.topic = FENCE, .qos = 1});
    return consumer.fenced;
}

/* The backlog and the live messages are numbered from 0 each, so low numbers are due twice. */
static uint64_t count_lost(size_t i)
{
    const uint64_t live = hf_publisher_tally(fleet[i].publisher).acknowledged;
    uint64_t lost = 0;

    for (uint64_t number = 0; number < HF_MAX(live, BACKLOG); number++) {
        const uint32_t due = (uint32_t)(number < BACKLOG) + (number < live);
        lost += due - HF_MIN(due, hf_arrivals_times(&fleet[i].arrivals, number));
    }
    return lost;
}

START_TEST(the_pace_decides_whether_a_slow_subscriber_loses_messages)
{
    struct hf_broker *upstream = hf_broker_new();
    struct hf_relay *link = hf_relay_new(upstream->port);
    uint64_t delivered = 0;
    uint64_t lost = 0;

    hf_broker_mosquitto(upstream, "max_queued_messages 1000");
    hf_broker_start(upstream);
    hf_client_start(&consumer.client,
                    (struct hf_client_options){.port = upstream->port, .v311 = true},
                    (struct hf_client_hooks){prepare, turn, NULL});
    hf_assert_eventually(consumer.granted);
    hf_relay_set(link, HF_RELAY_CUT);
    for (size_t i = 0; i < GATEWAYS; i++) {
        start_gateway(i, hf_relay_port(link), paces[_i].replay_rate);
        fill_backlog(i);
    }

    const int64_t start_ms = hf_clock_ms();
    for (size_t i = 0; i < GATEWAYS; i++)
        hf_publisher_send(fleet[i].publisher, HF_ENDLESS);
    hf_relay_set(link, HF_RELAY_OPEN);
    for (size_t i = 0; i < GATEWAYS; i++)
        hf_assert_eventually(hf_report(fleet[i].broker, "cloud").delivered > BACKLOG);
    const int64_t drain_ms = hf_clock_ms() - start_ms;
    for (size_t i = 0; i < GATEWAYS; i++) {
        struct hf_report report;

        hf_publisher_halt(fleet[i].publisher);
        ck_assert(hf_publisher_wait(fleet[i].publisher));
        hf_assert_eventually((report = hf_report(fleet[i].broker, "cloud")).queued == 0);
        ck_assert_uint_eq(report.delivered, report.accepted);
        delivered += report.delivered;
    }
    hf_assert_eventually(is_past_fence(upstream));
    hf_client_stop(&consumer.client);

    for (size_t i = 0; i < GATEWAYS; i++) {
        lost += count_lost(i);
        hf_arrivals_free(&fleet[i].arrivals);
        hf_publisher_free(fleet[i].publisher);
        hf_broker_free(fleet[i].broker);
    }
    printf("replay_rate %u: drained within %.1f s; of %" PRIu64
           " delivered, the subscriber lost %" PRIu64 "\n",
           paces[_i].replay_rate, (double)drain_ms / 1000, delivered, lost);
    fflush(stdout);
    ck_assert_int_eq(lost > 0, paces[_i].loses);
    ck_assert_int_eq(hf_broker_logged(upstream, "Outgoing messages are being dropped") > 0,
                     paces[_i].loses);
    hf_relay_free(link);
    hf_broker_free(upstream);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("fleet");

    hf_add_table_test(hf_test_case(suite, "fleet"),
                      the_pace_decides_whether_a_slow_subscriber_loses_messages, paces);
    return suite;
}
