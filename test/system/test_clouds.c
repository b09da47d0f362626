/* Hosted brokers, as scripts. Each row is a gateway that is sent readings with one odd message in
 * their midst. The rows run side by side, since most of their time goes in waiting to reconnect. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/cloud.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/site.h"

#define HALF \
    UINT64_C(70) /* Readings on each side of the odd message. Both together exceed a quota. */
#define ODD (2 * HALF)
#define MOST_TRIES 16

#define AWS (&hf_aws_iot_core)
#define GRID (&hf_azure_event_grid)
#define HUB (&hf_azure_iot_hub), .topic = "telemetry"
#define OUT "topic sensor_data/# out 1\n"
#define OUT_2 "topic sensor_data/# out 2\n"
#define HUB_OUT(qos) "topic \"\" out " qos " telemetry devices/gateway-7/messages/events/\n"
#define OLD "bridge_protocol_version mqttv311\n"
#define DENIED "sensor_data/denied"

static const struct row {
    const char *name;
    const struct hf_cloud_rules *rules;
    const char *topic;   /* Of the readings, if not their own. */
    const char *example; /* The block comes from this file, */
    const char *lines;   /* or is this. */
    const char *odd_topic;
    size_t odd_size;
    const char *parked; /* Part of the reason, if the odd message can never pass. */
    bool unsent;        /* It is parked without a try. */
    const char *stuck;  /* Part of the error, if nothing can pass, */
    const char *mended; /* until the block is changed to this. */
} rows[] = {
    {"AWS: the largest payload", AWS, .example = "aws-iot-core", .odd_size = 130000},
    {"AWS: too large", AWS, .example = "aws-iot-core", .odd_size = 140000, .parked = "131072",
     .unsent = true},
    {"AWS: too deep", AWS, .example = "aws-iot-core", .odd_topic = "sensor_data/3/4/5/6/7/8/9",
     .parked = "hangs up"},
    {"AWS: denied", AWS, .example = "aws-iot-core", .odd_topic = DENIED, .parked = "not authori"},
    {"AWS, bare: QoS 2, the quota and notifications", AWS, .lines = OUT_2},
    {"AWS, bare: too large, though within the CONNACK's limit", AWS, .lines = OUT,
     .odd_size = 140000, .parked = "hangs up"},
    {"AWS, 3.1.1: denied", AWS, .lines = OLD OUT "max_rate 90", .odd_topic = DENIED,
     .parked = "hangs up"},
    {"AWS, 3.1.1: QoS 2", AWS, .lines = OLD OUT_2 "keepalive_interval 5\nnotifications false",
     .stuck = "no acknowledgement", .mended = OLD OUT "notifications false"},
    {"Event Grid: too large", GRID, .example = "azure-event-grid", .odd_size = 600000,
     .parked = "524288", .unsent = true},
    {"Event Grid: too deep", GRID, .example = "azure-event-grid",
     .odd_topic = "sensor_data/3/4/5/6/7/8/9/10/11/12/13/14/15/16", .parked = "topic"},
    {"Event Grid: denied", GRID, .example = "azure-event-grid", .odd_topic = DENIED,
     .parked = "not authori"},
    {"Event Grid, bare: QoS 2 and notifications", GRID, .lines = OUT_2},
    {"Event Grid, bare: keepalive", GRID, .lines = OUT "keepalive_interval 20m", .stuck = "refused",
     .mended = OUT "keepalive_interval 19m"},
    {"IoT Hub: too large", HUB, .example = "azure-iot-hub", .odd_size = 300000, .parked = "256000",
     .unsent = true},
    {"IoT Hub, bare: the version, the quota and notifications", HUB, .lines = HUB_OUT("1")},
    {"IoT Hub, bare: too large", HUB, .lines = HUB_OUT("1") "max_rate 90", .odd_size = 300000,
     .parked = "hangs up"},
    {"IoT Hub, bare: QoS 2", HUB, .lines = HUB_OUT("2") "notifications false", .stuck = "closed",
     .mended = HUB_OUT("1") "notifications false"},
    {"EMQX: denied", &hf_emqx, .example = "emqx-hivemq", .odd_topic = DENIED,
     .parked = "not authori"},
    {"HiveMQ: denied", &hf_hivemq, .example = "emqx-hivemq", .odd_topic = DENIED,
     .parked = "not authori"},
};

static struct run {
    struct hf_cloud cloud;
    struct hf_server *server;
    struct hf_broker *gateway;
    struct hf_publisher *publisher;
} runs[HF_COUNT(rows)];

/* Leaves out where the block connects to, and its TLS. */
static char *read_example(const char *name)
{
    char *path = hf_format(HF_SOURCE_DIR "/conf/examples/%s.conf", name);
    char *text = hf_read_file(path);
    struct hf_buffer block = {0};

    for (char *rest = text, *line; (line = strsep(&rest, "\n")) != NULL;) {
        if (strstr(line, "connection ") != line && strstr(line, "address ") != line &&
            strstr(line, "certs") == NULL)
            hf_buffer_printf(&block, "%s\n", line);
    }
    free(text);
    free(path);
    return (char *)block.data;
}

static void configure(const struct run *run, const char *lines)
{
    hf_broker_holdfast(run->gateway, "journal_sync 1s\nconnection cloud\naddress 127.0.0.1:%u\n%s",
                       hf_server_port(run->server), lines);
}

static void publish_readings(const struct run *run)
{
    hf_publisher_send(run->publisher, HALF);
    ck_assert(hf_publisher_wait(run->publisher));
}

static void publish_odd(const struct row *row, const struct run *run)
{
    const char *usual = row->topic != NULL ? row->topic : "sensor_data/odd";
    char *payload = hf_format("{\"seq\":%" PRIu64 ",%*s", ODD, (int)row->odd_size, "");

    ck_assert(hf_is_success(hf_publish_once(
        (struct hf_client_options){.port = run->gateway->port},
        (struct hf_publication){.topic = row->odd_topic != NULL ? row->odd_topic : usual,
                                .payload = hf_bytes_of(payload),
                                .qos = 1})));
    free(payload);
}

static void start(const struct row *row, struct run *run)
{
    char *example = row->example != NULL ? read_example(row->example) : NULL;

    run->cloud.rules = row->rules;
    run->server = hf_server_new(hf_cloud_script(&run->cloud));
    run->gateway = hf_broker_new();
    configure(run, example != NULL ? example : row->lines);
    hf_broker_start(run->gateway);
    run->publisher = hf_publisher_new(
        (struct hf_publisher_options){.client = {.port = run->gateway->port}, .topic = row->topic});
    publish_readings(run);
    publish_odd(row, run);
    publish_readings(run);
    free(example);
}

static struct hf_report report_of(const struct run *run)
{
    return hf_report(run->gateway, "cloud");
}

static bool explain(const struct run *run)
{
    const struct hf_report report = report_of(run);

    hf_broker_print_log(run->gateway);
    fprintf(stderr,
            "%" PRIu64 " queued, %" PRIu64 " parked, %u tries of the odd one\nlast error: %s\n"
            "last parked: %s\n",
            report.queued, report.parked, hf_server_tries(run->server, ODD), report.last_error,
            report.last_parked);
    return false;
}

#define expect(condition) \
    ck_assert_msg((condition) || explain(run), "%s: %s", row->name, #condition)

static void mend(const struct row *row, const struct run *run)
{
    HF_WAIT_UNTIL(names_the_cause, HF_PATIENCE_MS,
                  strstr(report_of(run).last_error, row->stuck) != NULL);
    expect(names_the_cause);
    expect(report_of(run).queued == ODD + 1);
    configure(run, row->mended);
    hf_broker_reload(run->gateway);
}

static void finish(const struct row *row, struct run *run)
{
    const uint64_t parked = row->parked != NULL;

    HF_WAIT_UNTIL(drained, INT64_C(2) * HF_PATIENCE_MS,
                  hf_server_tally(run->server).accepted.distinct >= ODD &&
                      report_of(run).queued == 0);
    expect(drained);

    const struct hf_report report = report_of(run);
    const uint32_t tries = hf_server_tries(run->server, ODD);
    expect(hf_server_tally(run->server).accepted.distinct == ODD + 1 - parked);
    expect(report.delivered == ODD + 1 - parked && report.parked == parked);
    expect(row->parked == NULL || strstr(report.last_parked, row->parked) != NULL);
    expect(tries <= (row->unsent ? 0 : MOST_TRIES));
    /* The examples keep within every quota. */
    expect(row->example == NULL || run->cloud.excess_messages + run->cloud.refused_connects == 0);

    hf_publisher_free(run->publisher);
    expect(hf_broker_stop(run->gateway));
    hf_broker_free(run->gateway);
    hf_server_free(run->server);
}

START_TEST(what_can_never_pass_is_parked_and_the_rest_arrive)
{
    unsigned overtaken = 0;

    setenv("CLOUD_PASSWORD", "x", 1);
    for (size_t i = 0; i < HF_COUNT(rows); i++)
        start(&rows[i], &runs[i]);
    for (size_t i = 0; i < HF_COUNT(rows); i++) {
        if (rows[i].stuck != NULL)
            mend(&rows[i], &runs[i]);
    }
    for (size_t i = 0; i < HF_COUNT(rows); i++) {
        overtaken += hf_server_tally(runs[i].server).overtaken;
        finish(&rows[i], &runs[i]);
    }
    ck_assert_uint_gt(overtaken, 0);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("clouds");

    tcase_add_test(hf_test_case(suite, "clouds"),
                   what_can_never_pass_is_parked_and_the_rest_arrive);
    return suite;
}
