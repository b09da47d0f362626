/* make demo: readings go from a modem's port to a consumer, through an outage and a crash. */
#include <stdlib.h>
#include <string.h>

#include "demo/screen.h"
#include "support/guard.h"
#include "support/modem.h"
#include "support/ncd_shim.h"
#include "support/relay.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/status.h"
#include "support/subscriber.h"
#include "support/wait.h"

#define SENSORS 40
#define TICK_MS 50
#define READINGS_A_TICK 10
#define TICKS_A_SECOND (1000 / TICK_MS)
#define STEP_S 3
/* The three steps without a link, and the second that it may take to connect again. */
#define LARGEST_BACKLOG ((uint64_t)(3 * STEP_S + 1) * TICKS_A_SECOND * READINGS_A_TICK)
/* With nothing arriving for this long, the rest count as lost. */
#define GIVE_UP_S 15

struct demo {
    struct hf_modem *modem;
    struct hf_broker *gateway;
    struct hf_relay *link;
    struct hf_broker *upstream;
    struct hf_subscriber *consumer;

    uint32_t published;
    size_t arrivals;
    const char *last_arrival;
    struct hf_ledger ledger;
};

static void start_shim(struct demo *demo)
{
    const char *device = hf_path(hf_scratch_dir("modem"), "modem");

    demo->modem = hf_modem_new((struct hf_modem_options){.path = device});
    hf_shim_start(device, demo->gateway->port, NULL, NULL);
}

static void set_up(struct demo *demo)
{
    demo->upstream = hf_broker_new();
    hf_broker_start(demo->upstream);
    demo->consumer = hf_subscriber_new((struct hf_subscriber_options){
        .client.port = demo->upstream->port, .pattern = "sensor_data/#"});
    demo->link = hf_relay_new(demo->upstream->port);
    demo->gateway = hf_broker_new();
    hf_broker_holdfast(demo->gateway,
                       "connection cloud\naddress 127.0.0.1:%u\ntopic sensor_data/# out 1\n"
                       "restart_timeout 1\n",
                       hf_relay_port(demo->link));
    hf_broker_start(demo->gateway);
    start_shim(demo);
}

static void tear_down(struct demo *demo)
{
    hf_modem_free(demo->modem);
    hf_subscriber_free(demo->consumer);
    hf_relay_free(demo->link);
    hf_broker_free(demo->gateway);
    hf_broker_free(demo->upstream);
    hf_ledger_free(&demo->ledger);
}

static struct hf_demo_scene look(struct demo *demo)
{
    /* While the broker is dead, this reads the journal itself. */
    const struct hf_report report = hf_report(demo->gateway, "cloud");

    for (const struct hf_received *message;
         (message = hf_subscriber_message(demo->consumer, demo->arrivals)) != NULL;
         demo->arrivals++) {
        hf_ledger_add(&demo->ledger, hf_bytes_of(message->payload));
        demo->last_arrival = message->payload;
    }
    return (struct hf_demo_scene){
        .published = demo->published,
        .in_shim = demo->published - HF_MIN(report.accepted, demo->published),
        .queued = report.queued,
        .received = demo->ledger.received,
        .gateway_running = report.running,
        .link_up = strcmp(report.state, "up") == 0,
    };
}

static struct hf_demo_scene pass_a_second(struct demo *demo, uint32_t readings_a_tick)
{
    for (unsigned tick = 0; tick < TICKS_A_SECOND; tick++) {
        hf_modem_send_counts(demo->modem, demo->published, readings_a_tick, SENSORS);
        demo->published += readings_a_tick;
        hf_sleep_ms(TICK_MS);
    }

    const struct hf_demo_scene scene = look(demo);
    hf_screen_scene(scene, LARGEST_BACKLOG);
    return scene;
}

static void pass_a_step(struct demo *demo)
{
    for (unsigned second = 0; second < STEP_S; second++)
        pass_a_second(demo, READINGS_A_TICK);
}

/* The sensors go on for a step, and then stop so that the count can close. */
static void drain(struct demo *demo)
{
    pass_a_step(demo);
    for (unsigned idle_s = 0; demo->ledger.received < demo->published && idle_s < GIVE_UP_S;) {
        const uint64_t before = demo->ledger.received;
        idle_s = pass_a_second(demo, 0).received > before ? 0 : idle_s + 1;
    }
}

int main(void)
{
    struct demo demo = {.last_arrival = "none"};

    hf_guard();
    set_up(&demo);
    hf_screen_open(demo.gateway->holdfast_lines);

    hf_screen_step("Readings flow.", "Each is on disk before the gateway acknowledges it.");
    pass_a_step(&demo);

    hf_screen_step("The link is cut.", "The gateway queues in its journal.");
    hf_relay_set(demo.link, HF_RELAY_CUT);
    pass_a_step(&demo);

    hf_screen_step("The gateway gets kill -9.", "The journal stays; the shim holds what is new.");
    hf_broker_kill(demo.gateway);
    pass_a_step(&demo);

    hf_screen_step("The gateway starts again.", "The shim hands over what it held.");
    hf_broker_start(demo.gateway);
    pass_a_step(&demo);

    hf_screen_step("The link is back.", "The backlog drains in order, paced to 1,000 a second.");
    hf_relay_set(demo.link, HF_RELAY_OPEN);
    drain(&demo);

    const bool passed = demo.ledger.received == demo.published && demo.ledger.late == 0;
    hf_screen_verdict(demo.published, &demo.ledger, demo.last_arrival, passed);
    if (!passed)
        hf_broker_print_log(demo.gateway);
    tear_down(&demo);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
