/* The same block and the same traffic, through Mosquitto's own bridge and then through Holdfast.
 * Subscribers on both brokers must get the same. The blocks are in the manner of those that people
 * run with each product, less the login and TLS.
 *
 * QoS is not compared: a stored message goes up at its line's QoS, whatever it was published at. */
#include <mqtt_protocol.h>
#include <signal.h>
#include <stdlib.h>

#include "support/setup.h"
#include "support/watching.h"

#define PROBE "probe"
#define MAX_STEPS 12
#define MAX_LINES 64

enum side {
    HERE,
    THERE
};
enum kind {
    PLAIN,
    RETAINED,
    WILL,
    EARLY /* Retained before the bridge first starts. */
};

struct step {
    enum side side;
    enum kind kind;
    const char *topic;
    const char *crosses_as; /* NULL if it stays on its side. */
};

/* The first two steps cross, one each way, and serve as probes too. */
static const struct scene {
    const char *block;
    const char *state_topic; /* Where this side hears of the link, if outside $SYS. */
    struct step steps[MAX_STEPS];
} scenes[] = {
    /* Home Assistant, with a second house. */
    {"topic zigbee2mqtt/# both 1\ntopic homeassistant/# out 1\ntopic homeassistant/status in 1\n"
     "try_private true\ncleansession false\n",
     NULL,
     {{HERE, PLAIN, "zigbee2mqtt/door", "zigbee2mqtt/door"},
      {THERE, PLAIN, "zigbee2mqtt/lamp/set", "zigbee2mqtt/lamp/set"},
      {HERE, EARLY, "homeassistant/light/lamp/config", "homeassistant/light/lamp/config"},
      {THERE, EARLY, "zigbee2mqtt/scene", "zigbee2mqtt/scene"},
      {HERE, RETAINED, "zigbee2mqtt/lamp", "zigbee2mqtt/lamp"},
      {THERE, RETAINED, "homeassistant/status", "homeassistant/status"},
      {HERE, WILL, "zigbee2mqtt/bridge/state", "zigbee2mqtt/bridge/state"},
      {HERE, PLAIN, "private/camera", NULL},
      {THERE, PLAIN, "homeassistant/other", NULL}}},
    /* The shortest block that people use for that. */
    {"topic # both 0\n",
     NULL,
     {{HERE, PLAIN, "tele/plug/SENSOR", "tele/plug/SENSOR"},
      {THERE, PLAIN, "cmnd/plug/POWER", "cmnd/plug/POWER"},
      {HERE, EARLY, "tasmota/discovery/plug", "tasmota/discovery/plug"},
      {THERE, EARLY, "cmnd/plug/Timer", "cmnd/plug/Timer"},
      {HERE, RETAINED, "stat/plug/POWER", "stat/plug/POWER"},
      {HERE, WILL, "tele/plug/LWT", "tele/plug/LWT"},
      {THERE, WILL, "tele/hub/LWT", "tele/hub/LWT"}}},
    /* A Victron GX device as the far side. */
    {"topic N/# in 0 victron/\ntopic R/# out 0 victron/\ntopic W/# out 0 victron/\n",
     NULL,
     {{HERE, PLAIN, "victron/R/c0ffee/keepalive", "R/c0ffee/keepalive"},
      {THERE, PLAIN, "N/c0ffee/battery/512/Soc", "victron/N/c0ffee/battery/512/Soc"},
      {THERE, EARLY, "N/c0ffee/system/0/Serial", "victron/N/c0ffee/system/0/Serial"},
      {HERE, PLAIN, "victron/W/c0ffee/vebus/276/Mode", "W/c0ffee/vebus/276/Mode"},
      {HERE, PLAIN, "W/c0ffee/vebus/276/Mode", NULL},
      {HERE, PLAIN, "victron/N/c0ffee/made/up", NULL}}},
    /* AWS IoT Core. */
    {"bridge_protocol_version mqttv311\nclientid pump7\ncleansession true\nstart_type automatic\n"
     "notifications false\ntry_private false\nbridge_attempt_unsubscribe false\n"
     "bridge_outgoing_retain false\ntopic to_cloud/# out 1\ntopic from_cloud/# in 1\n"
     "topic update out 1 shadow/ $aws/things/pump7/shadow/\n"
     "topic update/delta in 1 shadow/ $aws/things/pump7/shadow/\n",
     NULL,
     {{HERE, PLAIN, "to_cloud/flow", "to_cloud/flow"},
      {THERE, PLAIN, "from_cloud/valve", "from_cloud/valve"},
      {HERE, RETAINED, "to_cloud/firmware", "to_cloud/firmware"},
      {THERE, RETAINED, "from_cloud/limits", "from_cloud/limits"},
      {HERE, WILL, "to_cloud/state", "to_cloud/state"},
      {HERE, PLAIN, "shadow/update", "$aws/things/pump7/shadow/update"},
      {THERE, PLAIN, "$aws/things/pump7/shadow/update/delta", "shadow/update/delta"},
      {THERE, PLAIN, "to_cloud/flow", NULL}}},
    /* thin-edge.io to Cumulocity. */
    {"remote_clientid edge1\nlocal_clientid Cumulocity\ntry_private false\ncleansession true\n"
     "local_cleansession false\nnotifications true\nnotifications_local_only true\n"
     "notification_topic te/device/main/service/bridge/status/health\n"
     "bridge_attempt_unsubscribe false\ntopic s/us/# out 2 c8y/ \"\"\ntopic s/ds in 2 c8y/ \"\"\n"
     "topic s/e in 0 c8y/ \"\"\ntopic measurement/measurements/create out 2 c8y/ \"\"\n",
     "te/device/main/service/bridge/status/health",
     {{HERE, PLAIN, "c8y/s/us", "s/us"},
      {THERE, PLAIN, "s/ds", "c8y/s/ds"},
      {HERE, PLAIN, "c8y/s/us/child1", "s/us/child1"},
      {HERE, PLAIN, "c8y/measurement/measurements/create", "measurement/measurements/create"},
      {THERE, PLAIN, "s/e", "c8y/s/e"},
      {HERE, PLAIN, "te/device/main///m/", NULL}}},
    /* MQTT 5, which carries properties, with both prefixes and a line that has no pattern. */
    {"bridge_protocol_version mqttv50\ntopic # both 2 plant/ sites/7/\n"
     "topic \"\" out 1 alarm sites/alarms/7\n",
     NULL,
     {{HERE, PLAIN, "plant/oven", "sites/7/oven"},
      {THERE, PLAIN, "sites/7/oven/set", "plant/oven/set"},
      {HERE, EARLY, "plant/layout", "sites/7/layout"},
      {THERE, RETAINED, "sites/7/recipe", "plant/recipe"},
      {HERE, WILL, "plant/plc/state", "sites/7/plc/state"},
      {HERE, PLAIN, "alarm", "sites/alarms/7"},
      {THERE, PLAIN, "sites/8/oven/set", NULL}}},
};

static const struct scene *scene;
static struct hf_broker *brokers[2];
/* One for each side, and one for what "#" leaves out on the far side. */
static struct hf_subscriber *subscribers[3];

static void publish(const struct step *step, const char *payload)
{
    mosquitto_property *properties = NULL;

    /* Only the scene that names MQTT 5 has it on both bridges. */
    if (strstr(scene->block, "mqttv50") != NULL) {
        mosquitto_property_add_string(&properties, MQTT_PROP_RESPONSE_TOPIC, "replies");
        mosquitto_property_add_string_pair(&properties, MQTT_PROP_USER_PROPERTY, "unit", "K");
    }
    ck_assert(
        hf_is_success(hf_publish_once((struct hf_client_options){.port = brokers[step->side]->port},
                                      (struct hf_publication){.topic = step->topic,
                                                              .payload = hf_bytes_of(payload),
                                                              .qos = 1,
                                                              .retain = step->kind != PLAIN,
                                                              .properties = properties})));
    mosquitto_property_free_all(&properties);
}

static bool has_crossed(const struct step *step, const char *payload)
{
    return hf_subscriber_sees(subscribers[step->crosses_as[0] == '$' ? 2 : !step->side],
                              step->crosses_as, payload);
}

static void take_steps(bool early)
{
    for (const struct step *step = scene->steps; step->topic != NULL; step++) {
        const char *payload = step->kind == WILL ? "offline" : step->topic;
        if (step->kind == WILL && !early)
            hf_device_die(hf_device_connect(brokers[step->side]->port,
                                            (struct hf_device){.will_topic = step->topic}));
        else if ((step->kind == EARLY) == early)
            publish(step, payload);
        if (early || step->crosses_as == NULL)
            continue;
        HF_WAIT_UNTIL(crossed, HF_PATIENCE_MS, has_crossed(step, payload));
        if (!crossed)
            hf_broker_print_log(brokers[HERE]);
        ck_assert_msg(crossed, "%s did not cross %s", step->topic,
                      brokers[HERE]->holdfast_lines != NULL ? "Holdfast" : "the built-in bridge");
    }
}

/* Once a probe has crossed each way, the link is up and what was sent before has arrived. */
static void probe(const char *payload)
{
    for (const struct step *step = scene->steps; step < scene->steps + 2; step++)
        hf_assert_eventually(has_crossed(step, payload) || (publish(step, payload), false));
}

static char *describe(size_t subscriber, const struct hf_received *message)
{
    char *response = NULL;
    char *name = NULL;
    char *value = NULL;

    mosquitto_property_read_string(message->properties, MQTT_PROP_RESPONSE_TOPIC, &response, false);
    mosquitto_property_read_string_pair(message->properties, MQTT_PROP_USER_PROPERTY, &name, &value,
                                        false);
    char *line = hf_format("%s %s <- %s%s %s %s\n", subscriber == HERE ? "here" : "there",
                           message->topic, message->payload, message->retain ? " retained" : "",
                           response != NULL ? response : "-", value != NULL ? value : "-");
    free(response);
    free(name);
    free(value);
    return line;
}

static bool is_early(const char *payload)
{
    for (const struct step *step = scene->steps; step->topic != NULL; step++) {
        if (step->kind == EARLY && strcmp(step->topic, payload) == 0)
            return true;
    }
    return false;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The built-in bridge passes what was retained before its start to and fro, more than once. */
static char *transcript(void)
{
    struct hf_buffer text = {0};
    char *lines[MAX_LINES];
    size_t count = 0;

    for (size_t i = 0; i < HF_COUNT(subscribers); i++) {
        const struct hf_received *message = NULL;
        for (size_t n = 0; (message = hf_subscriber_message(subscribers[i], n)) != NULL; n++) {
            if (strncmp(message->payload, PROBE, strlen(PROBE)) == 0 ||
                (scene->state_topic != NULL && i == HERE &&
                 strcmp(message->topic, scene->state_topic) == 0) ||
                (is_early(message->payload) &&
                 hf_subscriber_latest(subscribers[i], message->topic) != message))
                continue;
            ck_assert_uint_lt(count, MAX_LINES);
            lines[count++] = describe(i, message);
        }
    }
    qsort(lines, count, sizeof *lines, compare_lines);
    for (size_t i = 0; i < count; i++) {
        hf_buffer_printf(&text, "%s", lines[i]);
        free(lines[i]);
    }
    return (char *)text.data;
}

static struct hf_subscriber *subscribe(const struct hf_broker *broker, const char *pattern)
{
    return hf_subscriber_new(
        (struct hf_subscriber_options){.client.port = broker->port, .pattern = pattern});
}

static char *play(bool holdfast)
{
    struct hf_broker *here = brokers[HERE] = hf_broker_new();
    struct hf_broker *there = brokers[THERE] = hf_broker_new();
    char *saving = hf_format("persistence true\npersistence_location %s/\nallow_anonymous true\n"
                             "set_tcp_nodelay true\nmax_queued_messages 0\n",
                             here->dir);
    char *block =
        hf_format("connection cloud\naddress 127.0.0.1:%u\n%s", there->port, scene->block);

    hf_broker_mosquitto(here, "%s", saving);
    hf_broker_start(here);
    hf_broker_start(there);
    take_steps(true);
    ck_assert(hf_broker_stop(here));
    if (holdfast)
        hf_broker_holdfast(here, "%s", block);
    else
        hf_broker_mosquitto(here, "%s%s", saving, block);

    /* The far side stands still until everyone listens. */
    subscribers[THERE] = subscribe(there, "#");
    subscribers[2] = subscribe(there, "$aws/#");
    hf_process_signal(&there->process, SIGSTOP);
    hf_broker_start(here);
    subscribers[HERE] = subscribe(here, "#");
    hf_process_signal(&there->process, SIGCONT);

    probe(PROBE " 1");
    if (scene->state_topic != NULL)
        hf_assert_eventually(hf_subscriber_sees(subscribers[HERE], scene->state_topic, "1"));
    take_steps(false);
    probe(PROBE " 2");
    probe(PROBE " 3"); /* For an echo of anything before the second. */
    char *text = transcript();

    for (size_t i = 0; i < HF_COUNT(subscribers); i++)
        hf_subscriber_free(subscribers[i]);
    ck_assert(hf_broker_stop(here));
    hf_broker_free(here);
    hf_broker_free(there);
    free(saving);
    free(block);
    return text;
}

START_TEST(both_bridges_carry_the_same)
{
    scene = &scenes[_i];

    char *built_in = play(false);
    char *holdfast = play(true);
    ck_assert_msg(strcmp(built_in, holdfast) == 0, "built in:\n%sHoldfast:\n%s", built_in,
                  holdfast);
    free(built_in);
    free(holdfast);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("parity");

    hf_add_table_test(hf_test_case(suite, "scenes"), both_bridges_carry_the_same, scenes);
    return suite;
}
