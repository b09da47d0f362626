/* The MQTT uplink by itself: what shows only on its socket, or to a server other than Mosquitto. */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/broker.h"
#include "support/certificates.h"
#include "support/port.h"
#include "support/publisher.h"
#include "support/relay.h"
#include "support/scratch.h"
#include "support/sender.h"
#include "support/setup.h"
#include "support/suite.h"

static struct hf_broker *broker;
static struct hf_sender *sender;

static void set_up(void)
{
    broker = hf_broker_new();
}

static void tear_down(void)
{
    hf_sender_free(sender);
    hf_broker_free(broker);
}

static int socket_option(int level, int name)
{
    struct pollfd fd;
    int value = 0;
    socklen_t size = sizeof value;

    sender->uplink->ops->prepare(sender->uplink, &fd);
    ck_assert_int_eq(getsockopt(fd.fd, level, name, &value, &size), 0);
    return value;
}

START_TEST(tcp_timers_are_set)
{
    hf_broker_start(broker);
    sender = hf_sender_new("address 127.0.0.1:%u\nbridge_tcp_keepalive 11 12 13\n"
                           "bridge_tcp_user_timeout 14000\nbridge_bind_address localhost",
                           broker->port);
    hf_assert_connects(sender);
    ck_assert_int_eq(socket_option(SOL_SOCKET, SO_KEEPALIVE), 1);
    ck_assert_int_eq(socket_option(IPPROTO_TCP, TCP_KEEPIDLE), 11);
    ck_assert_int_eq(socket_option(IPPROTO_TCP, TCP_KEEPINTVL), 12);
    ck_assert_int_eq(socket_option(IPPROTO_TCP, TCP_KEEPCNT), 13);
    ck_assert_int_eq(socket_option(IPPROTO_TCP, TCP_USER_TIMEOUT), 14000);
}
END_TEST

/* One window of the small ones is more than may go at once, however slow the machine. The large one
 * needs over twice the time after which Mosquitto drops a silent client. */
static const struct {
    bool tls;
    size_t padding;
    unsigned count;
} loads[] = {{false, 300, 40}, {true, 128000, 1}};

START_TEST(bandwidth_holds_for_messages_of_any_size)
{
    const int64_t bytes_per_ms = 8;
    const struct hf_certificates made = hf_certificates_new("IP:127.0.0.1");
    struct hf_relay *link = hf_relay_new(broker->port);
    bool throttled = false;

    if (loads[_i].tls)
        hf_broker_mosquitto(broker, "certfile %s\nkeyfile %s", made.server_cert, made.server_key);
    hf_broker_start(broker);
    sender = hf_sender_new("address 127.0.0.1:%u\nbandwidth 64kbit\nkeepalive_interval 5\n%s%s",
                           hf_relay_port(link), loads[_i].tls ? "bridge_cafile " : "#", made.ca);
    sender->padding = loads[_i].padding;
    sender->wanted = loads[_i].count;
    hf_assert_connects(sender);

    /* No stretch may have more than its share, and 5% of the share of 10 s. */
    int64_t least_lead = INT64_MAX / 2;
    while (sender->up && sender->outcomes.oks < sender->wanted) {
        const int64_t sent = (int64_t)sender->uplink->bytes_sent;
        least_lead = HF_MIN(least_lead, sent - hf_clock_ms() * bytes_per_ms);
        hf_sender_turn(sender, HF_PATIENCE_MS);
        ck_assert_int_le((int64_t)sender->uplink->bytes_sent - hf_clock_ms() * bytes_per_ms,
                         least_lead + 500 * bytes_per_ms);
        throttled |= sender->uplink->throttled;
    }
    ck_assert_msg(sender->up, "%s", sender->outcomes.cause.text);
    ck_assert(throttled);
    hf_turn_until(sender, !sender->uplink->throttled &&
                              hf_relay_tally(link).bytes_up == sender->uplink->bytes_sent);
    hf_relay_free(link);
}
END_TEST

START_TEST(with_a_primary_host_its_state_comes_and_the_server_is_heard)
{
    hf_broker_start(broker);
    hf_publish_once((struct hf_client_options){.port = broker->port},
                    (struct hf_publication){.topic = _i == 0 ? "spBv1.0/STATE/h" : "STATE/h",
                                            .payload = hf_bytes_of("x"),
                                            .qos = 1,
                                            .retain = true});
    sender = hf_sender_new("address 127.0.0.1:%u\nkeepalive_interval 600\n"
                           "primary_host h\nprimary_host_keepalive 5",
                           broker->port);
    for (unsigned links = 1; links <= 2; links++) {
        hf_assert_connects(sender);
        hf_turn_until(sender, sender->outcomes.inbounds >= links);
    }
    hf_assert_contains(sender->outcomes.inbound.text, "STATE/h x q1 r1");
    hf_sender_deliver(sender, 1);

    const int64_t acknowledged_ms = sender->uplink->heard_ms;
    hf_turn_until(sender, sender->uplink->heard_ms > acknowledged_ms + 1000);
}
END_TEST

/* Has the server's own authority, or another, answer that its certificate has this status. */
static const char *ocsp_answer(const struct hf_certificates *server,
                               const struct hf_certificates *signer, bool revoked)
{
    const char *answer = hf_path(hf_scratch_dir("ocsp"), "answer");
    struct hf_run run =
        hf_run(HF_ARGS("openssl", "x509", "-noout", "-serial", "-in", server->server_cert));

    run.output[strcspn(run.output, "\n")] = '\0';
    const char *index = hf_scratch_file("index", "%s\t490101000000Z\t%s\t%s\tunknown\t/CN=server\n",
                                        revoked ? "R" : "V", revoked ? "200101000000Z" : "",
                                        run.output + strlen("serial="));
    hf_must_run(HF_ARGS("openssl", "ocsp", "-index", index, "-CA", server->ca, "-rsigner",
                        signer->ca, "-rkey", signer->ca_key, "-issuer", server->ca, "-sha256",
                        "-cert", server->server_cert, "-no_nonce", "-ndays", "1", "-noverify",
                        "-respout", answer));
    hf_run_free(&run);
    return answer;
}

enum staple {
    GOOD,
    REVOKED,
    FORGED
};

static const struct {
    const char *server_option;
    const char *lines;
    enum staple staple;
    const char *error;
} tls_cases[] = {
    {"-tls1_3", "bridge_require_ocsp true\nbridge_alpn x-amzn-mqtt-ca", GOOD, NULL},
    {"-tls1_2", "bridge_require_ocsp true", GOOD, NULL},
    {"-tls1_3", "bridge_require_ocsp true", REVOKED, "has been revoked"},
    {"-tls1_3", "bridge_require_ocsp true", FORGED, "is not signed"},
    {"-tls1_3", "bridge_alpn other", GOOD, "bridge_alpn"},
    {"-tls1_2", "bridge_tls_version tlsv1.3", GOOD, "does not offer TLS 1.3"},
    {"-tls1_2", "bridge_ciphers ECDHE-ECDSA-AES128-GCM-SHA256", GOOD, NULL},
    {"-tls1_2", "bridge_ciphers ECDHE-RSA-AES128-GCM-SHA256", GOOD, "shares no cipher"},
};

/* What openssl is to say, in a pipe that stays open: at the end of its input it would hang up. */
static const char *connack_pipe(void)
{
    const char *path = hf_path(hf_scratch_dir("connack"), "pipe");

    ck_assert_int_eq(mkfifo(path, 0600), 0);
    const int fd = open(path, O_RDWR | O_CLOEXEC);
    ck_assert_int_ge(fd, 0);
    ck_assert_int_eq(write(fd, "\x20\x03\0\0\0", 5), 5);
    return path;
}

START_TEST(the_handshake_asks_for_what_the_block_says)
{
    const struct hf_certificates made = hf_certificates_new("IP:127.0.0.1");
    const struct hf_certificates signer =
        tls_cases[_i].staple == FORGED ? hf_certificates_new("IP:127.0.0.1") : made;
    const char *log = hf_scratch_file("log", "%s", "");
    char *address = hf_format("127.0.0.1:%u", broker->port);
    struct hf_process server = hf_process_start(
        HF_ARGS("openssl", "s_server", "-quiet", "-accept", address, "-cert", made.server_cert,
                "-key", made.server_key, "-alpn", "x-amzn-mqtt-ca", "-status_file",
                ocsp_answer(&made, &signer, tls_cases[_i].staple == REVOKED),
                tls_cases[_i].server_option),
        (struct hf_process_options){.input = connack_pipe(), .output = log, .errors = log});

    sender =
        hf_sender_new("address %s\nbridge_cafile %s\n%s", address, made.ca, tls_cases[_i].lines);
    hf_assert_eventually(hf_sender_connect(sender) ||
                         strstr(sender->outcomes.cause.text, "cannot connect") == NULL);
    ck_assert_msg(sender->up == (tls_cases[_i].error == NULL), "%s", sender->outcomes.cause.text);
    if (!sender->up)
        hf_assert_contains(sender->outcomes.cause.text, tls_cases[_i].error);
    hf_process_end(&server, SIGKILL);
    free(address);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("uplink_options");
    TCase *tcase = hf_test_case(suite, "options");

    tcase_add_checked_fixture(tcase, set_up, tear_down);
    hf_add_table_test(tcase, the_handshake_asks_for_what_the_block_says, tls_cases);
    hf_add_table_test(tcase, bandwidth_holds_for_messages_of_any_size, loads);
    tcase_add_loop_test(tcase, with_a_primary_host_its_state_comes_and_the_server_is_heard, 0, 2);
    tcase_add_test(tcase, tcp_timers_are_set);
    return suite;
}
