/* Messages that come down are acknowledged only after a sync, which they share. The gateway runs in
 * this process, so that its calls to fdatasync() are the test's to count, hold up and fail. */
#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "holdfast/gateway.h"
#include "support/scratch.h"
#include "support/site.h"

#define ACKNOWLEDGED "Received PUBACK from gateway"
#define COUNT 500

static struct {
    atomic_bool stuck;
    atomic_bool failing;
    atomic_uint waiting;
    atomic_uint by_connections;
} disk;

static struct hf_broker *upstream;
static struct hf_gateway *gateway;
static const char *conf;
static atomic_uint published;

int fdatasync(int fd) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    char thread[16] = "";

    prctl(PR_GET_NAME, thread);
    disk.by_connections += strcmp(thread, "hf-connection") == 0;
    disk.waiting++;
    while (disk.stuck)
        hf_sleep_ms(1);
    disk.waiting--;
    if (!disk.failing)
        return (int)syscall(SYS_fdatasync, fd);
    errno = EIO;
    return -1;
}

static void write_line(void *context, enum hf_log_level level, const char *line)
{
    (void)context, (void)level, (void)line;
}

static bool publish(void *context, const struct hf_message *message, bool routed)
{
    (void)context, (void)message;
    published += routed;
    return true;
}

static uint64_t count_published(void *context)
{
    (void)context;
    return published;
}

static void start_gateway(void)
{
    static const struct hf_host host = {{write_line, NULL}, publish, count_published, NULL};
    struct hf_config *config = NULL;
    struct hf_error err;

    ck_assert_msg(hf_config_from_file(conf, &config, &err) == HF_OK &&
                      hf_gateway_start(config, &host, &host, &gateway, &err) == HF_OK,
                  "%s", err.text);
}

static void command(uint64_t count)
{
    struct hf_publisher *publisher = hf_publisher_new(
        (struct hf_publisher_options){.client.port = upstream->port, .topic = "commands/go"});

    hf_publisher_send(publisher, count);
    ck_assert(hf_publisher_wait(publisher));
    hf_publisher_free(publisher);
}

/* Each wraps the client in its own way. */
static const char *const transports[] = {"", "pack true",
                                         "format sparkplug\nsparkplug_group g\nsparkplug_node n"};

static void begin(const char *transport)
{
    upstream = hf_broker_new();
    hf_broker_mosquitto(upstream, "log_type all\nmax_inflight_messages 100");
    hf_broker_start(upstream);
    conf =
        hf_scratch_file("holdfast.conf",
                        "journal_dir %s\nwatch false\nconnection cloud\naddress 127.0.0.1:%u\n"
                        "remote_clientid gateway\ntopic data/# out 1\ntopic commands/# in 1\n%s\n",
                        hf_scratch_dir("journal"), (unsigned)upstream->port, transport);
    start_gateway();
    hf_assert_eventually(hf_broker_logged(upstream, "gateway 1 commands/#") > 0);
}

static void end(void)
{
    hf_gateway_stop(gateway);
    hf_broker_free(upstream);
}

/* With a message in the journal, and the disk stuck at its sync. */
static void assert_that_no_acknowledgement_comes(void)
{
    hf_assert_eventually(disk.waiting > 0 && published == 1);
    HF_WAIT_UNTIL(came, 200, hf_broker_logged(upstream, ACKNOWLEDGED) > 0);
    ck_assert(!came);
}

START_TEST(the_acknowledgement_waits_for_the_sync)
{
    begin(transports[_i]);
    disk.stuck = true;
    command(1);
    assert_that_no_acknowledgement_comes();
    disk.stuck = false;
    hf_assert_eventually(hf_broker_logged(upstream, ACKNOWLEDGED) == 1);
    end();
}
END_TEST

START_TEST(after_a_failed_sync_the_message_is_not_acknowledged_and_comes_again)
{
    begin("restart_timeout 3 3");
    disk.stuck = disk.failing = true;
    command(1);
    assert_that_no_acknowledgement_comes();
    disk.stuck = false;
    hf_assert_eventually(hf_broker_logged(upstream, "Client gateway ") > 0);
    hf_gateway_stop(gateway);
    ck_assert_uint_eq(hf_broker_logged(upstream, ACKNOWLEDGED), 0);

    disk.failing = false;
    start_gateway();
    hf_assert_eventually(hf_broker_logged(upstream, ACKNOWLEDGED) == 1);
    end();
}
END_TEST

START_TEST(messages_that_come_together_share_a_sync)
{
    begin("");
    hf_gateway_stop(gateway);
    command(COUNT);
    start_gateway();
    hf_assert_eventually(hf_broker_logged(upstream, ACKNOWLEDGED) == COUNT);
    ck_assert_uint_gt(disk.by_connections, 0);
    ck_assert_uint_lt(disk.by_connections, COUNT / 2);
    hf_assert_eventually(published == COUNT);
    end();
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("uplink_sync");
    TCase *tcase = hf_test_case(suite, "sync");

    hf_add_table_test(tcase, the_acknowledgement_waits_for_the_sync, transports);
    tcase_add_test(tcase, after_a_failed_sync_the_message_is_not_acknowledged_and_comes_again);
    tcase_add_test(tcase, messages_that_come_together_share_a_sync);
    return suite;
}
