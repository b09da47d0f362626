/* A gateway forwards to a cluster of three RabbitMQ nodes, which are stopped in turn under load.
 * It all runs in a network of its own that has only loopback. */
#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/port.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/site.h"

#define SERVER "/usr/lib/rabbitmq/bin/rabbitmq-server"
#define NODES 3
#define RATE 100
#define STRETCH 300 /* Messages that must get through at each stage. */
#define PATIENCE_MS 300000
#define LIMIT_S 1800

static struct node {
    const char *dir;
    const char *log;
    uint16_t port;
    struct hf_process process;
} nodes[NODES];

static struct hf_broker *gateway;

static void enter_own_network(void)
{
    const uid_t user = geteuid();

    ck_assert_msg(unshare(CLONE_NEWNET | (user == 0 ? 0 : CLONE_NEWUSER)) == 0,
                  "cannot make a network, try as root: %s", strerror(errno));
    if (user != 0)
        hf_write_file("/proc/self/uid_map", "0 %u 1\n", (unsigned)user);
    hf_must_run(HF_ARGS("ip", "link", "set", "lo", "up"));
}

static void set_path(const char *variable, const struct node *node, const char *name)
{
    setenv(variable, hf_path(node->dir, name), 1);
}

static void prepare_node(struct node *node)
{
    node->dir = hf_scratch_dir("rabbitmq");
    node->log = hf_path(node->dir, "log");
    node->port = hf_port_reserve();
    hf_write_file(hf_path(node->dir, "plugins"), "[rabbitmq_mqtt].\n");
    /* A quorum queue keeps the consumer's session on every node. */
    hf_write_file(hf_path(node->dir, "rabbitmq.conf"),
                  "listeners.tcp = none\n"
                  "mqtt.listeners.tcp.1 = 127.0.0.1:%u\n"
                  "mqtt.durable_queue_type = quorum\n"
                  "cluster_formation.peer_discovery_backend = classic_config\n"
                  "cluster_formation.classic_config.nodes.1 = node0@localhost\n"
                  "cluster_formation.classic_config.nodes.2 = node1@localhost\n"
                  "cluster_formation.classic_config.nodes.3 = node2@localhost\n",
                  node->port);
}

static void launch_node(struct node *node)
{
    const int index = (int)(node - nodes);
    char *name = hf_format("RABBITMQ_NODENAME=node%d@localhost", index);
    char *port = hf_format("RABBITMQ_DIST_PORT=%d", 25672 + index);

    set_path("RABBITMQ_CONF_ENV_FILE", node, "no-such-file");
    set_path("RABBITMQ_ADVANCED_CONFIG_FILE", node, "no-such-file.config");
    set_path("RABBITMQ_CONFIG_FILE", node, "rabbitmq.conf");
    set_path("RABBITMQ_ENABLED_PLUGINS_FILE", node, "plugins");
    set_path("RABBITMQ_MNESIA_BASE", node, "data");
    set_path("RABBITMQ_LOG_BASE", node, "logs");
    /* With the last variable, the script becomes the server instead of starting it as a child. */
    node->process = hf_process_start(
        HF_ARGS(SERVER),
        (struct hf_process_options){
            .output = node->log,
            .errors = node->log,
            .environment =
                HF_ARGS(name, port, "RABBITMQ_LOGS=-", "ERL_CRASH_DUMP_SECONDS=0",
                        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+S 1 +sbwt none -start_epmd false",
                        "RUNNING_UNDER_SYSTEMD=true")});
    free(port);
    free(name);
}

static bool listens(uint16_t port)
{
    const int fd = hf_port_connect(port);

    return fd >= 0 && close(fd) == 0;
}

static void await_node(struct node *node)
{
    HF_WAIT_UNTIL(settled, PATIENCE_MS, !hf_process_running(&node->process) || listens(node->port));
    ck_assert_msg(settled && node->process.pid != 0, "a node did not start: see %s", node->log);
}

static void await_deliveries(void)
{
    const uint64_t goal = hf_report(gateway, "cloud").accepted + STRETCH;

    HF_WAIT_UNTIL(flows, PATIENCE_MS, hf_report(gateway, "cloud").delivered >= goal);
    ck_assert_msg(flows, "nothing flows: see %s", gateway->log_path);
}

static struct hf_subscriber *consume(void)
{
    return hf_subscriber_new((struct hf_subscriber_options){
        .client = {.port = nodes[0].port, .v311 = true, .session = "consumer"},
        .pattern = "sensor_data/#",
        .count_only = true});
}

START_TEST(every_message_arrives_while_nodes_stop_in_turn)
{
    static const int stops[NODES] = {SIGTERM, SIGKILL, SIGKILL};

    ck_assert_msg(access(SERVER, X_OK) == 0, "install Debian's rabbitmq-server first");
    enter_own_network();
    setenv("HOME", hf_scratch_dir("home"), 1); /* For the cookie that the nodes share. */
    struct hf_process epmd = hf_process_start(HF_ARGS("epmd"), (struct hf_process_options){0});
    for (size_t i = 0; i < NODES; i++) {
        prepare_node(&nodes[i]);
        launch_node(&nodes[i]);
        await_node(&nodes[i]);
    }
    hf_subscriber_free(consume()); /* Its session collects all that follows. */

    gateway = hf_broker_new();
    hf_broker_holdfast(gateway,
                       "connection cloud\naddress 127.0.0.1:%u 127.0.0.1:%u 127.0.0.1:%u\n"
                       "round_robin true\n"
                       "topic sensor_data/# out 1\n",
                       nodes[0].port, nodes[1].port, nodes[2].port);
    hf_broker_start(gateway);
    struct hf_publisher *publisher = hf_publisher_new(
        (struct hf_publisher_options){.client = {.port = gateway->port}, .rate = RATE});
    hf_publisher_send(publisher, HF_ENDLESS);

    await_deliveries();
    for (size_t i = 0; i < NODES; i++) {
        hf_process_end(&nodes[i].process, stops[i]);
        await_deliveries();
        launch_node(&nodes[i]);
        await_node(&nodes[i]);
        await_deliveries();
    }
    hf_publisher_halt(publisher);
    ck_assert(hf_publisher_wait(publisher));
    hf_assert_eventually(hf_report(gateway, "cloud").queued == 0);

    const uint64_t acknowledged = hf_publisher_tally(publisher).acknowledged;
    const unsigned links = hf_broker_logged(gateway, "connection cloud is up");
    struct hf_subscriber *consumer = consume();
    HF_WAIT_UNTIL(all_came, PATIENCE_MS, hf_subscriber_missing(consumer, publisher) == 0);
    const struct hf_arrival_tally tally = hf_subscriber_tally(consumer);
    printf("%" PRIu64 " acknowledged over %u links: %" PRIu64 " arrived, %" PRIu64
           " twice, %" PRIu64 " late\n",
           acknowledged, links, tally.distinct, tally.repeats, tally.late);
    fflush(stdout);
    ck_assert_msg(all_came, "messages are missing: see %s", gateway->log_path);
    ck_assert_uint_eq(hf_report(gateway, "cloud").delivered, acknowledged);
    ck_assert_uint_gt(links, NODES); /* Each stop hit the node in use. */

    hf_subscriber_free(consumer);
    hf_publisher_free(publisher);
    ck_assert(hf_broker_stop(gateway));
    hf_broker_free(gateway);
    for (size_t i = 0; i < NODES; i++)
        hf_process_end(&nodes[i].process, SIGKILL);
    hf_process_end(&epmd, SIGKILL);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("rabbitmq");
    TCase *tcase = hf_test_case(suite, "cluster");

    tcase_set_timeout(tcase, LIMIT_S);
    tcase_add_test(tcase, every_message_arrives_while_nodes_stop_in_turn);
    return suite;
}
