/* The MQTT uplink by itself, over TLS to Mosquitto. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/broker.h"
#include "support/certificates.h"
#include "support/port.h"
#include "support/scratch.h"
#include "support/sender.h"
#include "support/setup.h"
#include "support/suite.h"

#define BOTH_NAMES "DNS:localhost,IP:127.0.0.1"

static struct hf_broker *broker;
static struct hf_certificates ours;
static struct hf_sender *sender;

static void set_up(void)
{
    broker = hf_broker_new();
}

static void tear_down(void)
{
    if (sender != NULL)
        hf_sender_free(sender);
    hf_broker_free(broker);
}

static void start_broker(const char *names, const char *lines)
{
    ours = hf_certificates_new(names);
    hf_broker_mosquitto(broker, "cafile %s\ncertfile %s\nkeyfile %s\n%s", ours.ca, ours.server_cert,
                        ours.server_key, lines);
    hf_broker_start(broker);
}

static void make_sender(const char *host, const char *ca)
{
    sender = hf_sender_new("address %s:%u\nbridge_cafile %s", host, broker->port, ca);
}

static void assert_fails_with(const char *cause)
{
    ck_assert(!hf_sender_connect(sender));
    ck_assert_int_eq(sender->outcomes.blame, HF_BLAME_NONE);
    hf_assert_contains(sender->outcomes.cause.text, cause);
}

static const struct {
    const char *names;
    const char *host;
    bool accepted;
} name_cases[] = {
    {"DNS:localhost", "localhost", true},
    {"IP:127.0.0.1", "127.0.0.1", true},
    {"DNS:other.test,IP:127.0.0.1", "localhost", false},
    {"DNS:localhost,IP:127.0.0.2", "127.0.0.1", false},
};

START_TEST(the_certificate_must_name_the_host)
{
    start_broker(name_cases[_i].names, "");
    make_sender(name_cases[_i].host, ours.ca);
    if (name_cases[_i].accepted)
        hf_assert_connects(sender);
    else
        assert_fails_with("made out for another name");
}
END_TEST

START_TEST(messages_pass_with_a_capath_and_a_client_certificate)
{
    start_broker(BOTH_NAMES, "require_certificate true");
    sender = hf_sender_new(
        "address localhost:%u\nbridge_capath %s\nbridge_certfile %s\nbridge_keyfile %s",
        broker->port, ours.ca_dir, ours.client_cert, ours.client_key);
    hf_assert_connects(sender);
    hf_sender_deliver(sender, 5000);
    sender->padding = 1500000;
    hf_assert_connects(sender);
    hf_sender_deliver(sender, 5003);
    ck_assert_uint_eq(sender->outcomes.oks, 5003);
}
END_TEST

START_TEST(a_hang_up_in_mid_write_raises_no_signal)
{
    start_broker(BOTH_NAMES, "max_packet_size 500");
    sender =
        hf_sender_new("address localhost:%u\nbridge_cafile %s\nbridge_protocol_version mqttv311",
                      broker->port, ours.ca);
    hf_assert_connects(sender);
    sender->padding = 8000000;
    hf_sender_deliver(sender, 1);
    ck_assert_uint_eq(sender->outcomes.verdicts, 0);
    ck_assert_int_eq(sender->outcomes.blame, HF_BLAME_MAYBE);
}
END_TEST

START_TEST(an_unknown_authority_is_refused)
{
    start_broker(BOTH_NAMES, "");
    make_sender("localhost", hf_certificates_new(BOTH_NAMES).ca);
    assert_fails_with("bridge_cafile or bridge_capath holds its authority");
}
END_TEST

START_TEST(a_missing_client_certificate_is_named)
{
    start_broker(BOTH_NAMES, "require_certificate true");
    make_sender("localhost", ours.ca);
    assert_fails_with("wants a client certificate");
}
END_TEST

START_TEST(tls_to_a_plain_port_is_named)
{
    hf_broker_start(broker);
    make_sender("localhost", hf_certificates_new(BOTH_NAMES).ca);
    assert_fails_with("TLS");
}
END_TEST

START_TEST(plain_to_a_tls_port_is_named)
{
    start_broker(BOTH_NAMES, "");
    sender = hf_sender_new("address localhost:%u", broker->port);
    assert_fails_with("bridge_cafile");
}
END_TEST

static bool hello_holds(const char *host)
{
    const int listener = hf_port_listen(broker->port);
    char hello[4096];
    int peer = -1;
    ssize_t size = 0;

    make_sender(host, ours.ca);
    sender->uplink->ops->connect(sender->uplink, hf_clock_ms());
    hf_turn_until(sender, (peer = hf_port_accept(listener)) >= 0);
    hf_turn_until(sender, (size = recv(peer, hello, sizeof hello, MSG_DONTWAIT)) > 0);
    hf_sender_free(sender);
    sender = NULL;
    close(peer);
    close(listener);
    return memmem(hello, (size_t)size, host, strlen(host)) != NULL;
}

START_TEST(the_server_name_is_sent_unless_it_is_an_address)
{
    ours = hf_certificates_new(BOTH_NAMES);
    ck_assert(hello_holds("localhost"));
    ck_assert(!hello_holds("127.0.0.1"));
}
END_TEST

static void assert_unusable(const char *ca, const char *cert, const char *key, const char *cause)
{
    char *lines =
        hf_format("address localhost:%u\nbridge_cafile %s\nbridge_certfile %s\nbridge_keyfile %s",
                  broker->port, ca, cert, key);
    struct hf_error err;

    ck_assert_ptr_null(hf_sender_try(lines, &err));
    hf_assert_contains(err.text, cause);
    free(lines);
}

START_TEST(bad_files_are_named_at_the_start)
{
    const char *locked = hf_path(broker->dir, "locked.key");
    const char *text = hf_scratch_file("text", "hello\n");

    ours = hf_certificates_new(BOTH_NAMES);
    hf_must_run(HF_ARGS("openssl", "pkey", "-in", ours.client_key, "-aes128", "-passout",
                        "pass:secret", "-out", locked));
    assert_unusable(hf_path(broker->dir, "none"), ours.client_cert, ours.client_key,
                    "cannot read bridge_cafile");
    assert_unusable(text, ours.client_cert, ours.client_key, "not a file of PEM certificates");
    assert_unusable(ours.ca, text, ours.client_key, "not a usable PEM certificate");
    assert_unusable(ours.ca, ours.client_cert, ours.server_key,
                    "not the PEM key of bridge_certfile");
    assert_unusable(ours.ca, ours.client_cert, locked, "needs a passphrase");
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("uplink_tls");
    TCase *tcase = hf_test_case(suite, "tls");

    tcase_add_checked_fixture(tcase, set_up, tear_down);
    hf_add_table_test(tcase, the_certificate_must_name_the_host, name_cases);
    tcase_add_test(tcase, messages_pass_with_a_capath_and_a_client_certificate);
    tcase_add_test(tcase, a_hang_up_in_mid_write_raises_no_signal);
    tcase_add_test(tcase, an_unknown_authority_is_refused);
    tcase_add_test(tcase, a_missing_client_certificate_is_named);
    tcase_add_test(tcase, tls_to_a_plain_port_is_named);
    tcase_add_test(tcase, plain_to_a_tls_port_is_named);
    tcase_add_test(tcase, the_server_name_is_sent_unless_it_is_an_address);
    tcase_add_test(tcase, bad_files_are_named_at_the_start);
    return suite;
}
