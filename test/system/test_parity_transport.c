/* The directives that shape a link, through the whole plugin. */
#include <stdlib.h>
#include <unistd.h>

#include "support/certificates.h"
#include "support/port.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/site.h"

/* The gateway goes straight to a second listener of the upstream, which has these lines. */
static void start_secure(const char *listener, const char *connection)
{
    const unsigned port = hf_port_reserve();

    hf_site_start((struct hf_site_plan){
        .upstream = hf_keep(hf_format("listener %u 127.0.0.1\n%s", port, listener)),
        .address = hf_keep(hf_format("127.0.0.1:%u", port)),
        .connection = connection});
}

static void assert_outcome(const char *error)
{
    hf_site_publish(3);
    if (error == NULL) {
        hf_assert_all_arrive();
    } else {
        hf_await(strstr(hf_site_report().last_error, error) != NULL);
        ck_assert_uint_eq(hf_site_arrivals().total, 0);
    }
}

#define OURS "IP:127.0.0.1"
#define AES "ciphers_tls1.3 TLS_AES_128_GCM_SHA256"

enum trust {
    CAFILE,
    WRONG_CAFILE,
    SYSTEM,
    SYSTEM_WITHOUT_IT
};

static const struct {
    const char *names;
    enum trust trust;
    const char *listener;
    const char *connection;
    const char *error;
} tls_cases[] = {
    {"DNS:other.test", CAFILE, "", "bridge_insecure true", NULL},
    {"DNS:other.test", CAFILE, "", "bridge_insecure false", "another name"},
    {OURS, WRONG_CAFILE, "", "bridge_insecure true", "not trusted"},
    {OURS, SYSTEM, "", "", NULL},
    {OURS, SYSTEM_WITHOUT_IT, "", "", "not trusted"},
    {OURS, CAFILE, AES, "bridge_tls_version tlsv1.3\nbridge_" AES, NULL},
    {OURS, CAFILE, AES, "bridge_ciphers_tls1.3 TLS_AES_256_GCM_SHA384", "shares no cipher"},
    {OURS, CAFILE, "", "bridge_require_ocsp true", "no OCSP answer"},
};

START_TEST(tls_directives_decide_who_is_trusted)
{
    const enum trust trust = tls_cases[_i].trust;
    const struct hf_certificates made = hf_certificates_new(tls_cases[_i].names);
    const char *ca = trust == CAFILE || trust == SYSTEM ? made.ca : hf_certificates_new(OURS).ca;

    setenv("SSL_CERT_FILE", trust >= SYSTEM ? ca : made.ca, 1);
    start_secure(hf_keep(hf_format("certfile %s\nkeyfile %s\n%s", made.server_cert, made.server_key,
                                   tls_cases[_i].listener)),
                 hf_keep(hf_format("%s %s\n%s",
                                   trust >= SYSTEM ? "bridge_tls_use_os_certs" : "bridge_cafile",
                                   trust >= SYSTEM ? "true" : ca, tls_cases[_i].connection)));
    assert_outcome(tls_cases[_i].error);
}
END_TEST

START_TEST(only_the_right_shared_key_gets_in)
{
    start_secure(
        hf_keep(hf_format("psk_hint h\npsk_file %s", hf_scratch_file("psk", "gw:00c0ffee\n"))),
        _i == 0 ? "bridge_identity gw\nbridge_psk 00c0ffee"
                : "bridge_identity gw\nbridge_psk 00c0ffef");
    assert_outcome(_i == 0 ? NULL : "bridge_psk");
}
END_TEST

START_TEST(the_link_starts_from_the_bind_address)
{
    start_secure("", _i == 0 ? "bridge_bind_address 127.0.0.9" : "bridge_bind_address ::1");
    assert_outcome(_i == 0 ? NULL : "with this bridge_bind_address");
    ck_assert_uint_eq(hf_broker_logged(site.upstream, "from 127.0.0.9") > 0, _i == 0);
}
END_TEST

/* The link is the first address. The second leads to the same upstream. */
static struct hf_relay *start_with_spare(const char *connection)
{
    hf_site_prepare((struct hf_site_plan){.link = HF_RELAY_CUT, .connection = connection});
    struct hf_relay *spare = hf_relay_new(site.upstream->port);

    site.plan.address = hf_keep(
        hf_format("127.0.0.1:%u 127.0.0.1:%u", hf_relay_port(site.link), hf_relay_port(spare)));
    hf_site_configure();
    hf_broker_start(site.gateway);
    hf_site_publish(10);
    hf_assert_all_arrive();
    return spare;
}

START_TEST(the_link_goes_back_to_the_first_address_and_repeats_nothing)
{
    struct hf_relay *spare = start_with_spare("");

    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await((hf_site_publish(20), hf_relay_tally(site.link).bytes_up > 1000));
    hf_assert_all_arrive();
    ck_assert_uint_eq(hf_site_arrivals().repeats, 0);
    ck_assert_uint_eq(hf_relay_tally(spare).connections, 1);
    hf_relay_free(spare);
}
END_TEST

START_TEST(round_robin_moves_on_only_at_a_failure)
{
    struct hf_relay *spare = start_with_spare("round_robin true\nkeepalive_interval 5");
    const uint64_t before = hf_relay_tally(spare).bytes_down;

    /* A ping's answer comes later than a probe would. */
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_relay_tally(spare).bytes_down > before);
    ck_assert_uint_eq(hf_relay_tally(site.link).connections, 0);
    hf_relay_set(spare, HF_RELAY_CUT);
    hf_site_publish(10);
    hf_assert_all_arrive();
    hf_relay_free(spare);
}
END_TEST

START_TEST(what_exceeds_bridge_max_packet_size_is_parked_or_logged)
{
    const char *bulk = hf_keep(hf_format("%*s", 500, ""));

    hf_site_start((struct hf_site_plan){.topics = "topic stored out 1\ntopic relayed out 0",
                                        .connection = "bridge_max_packet_size 400"});
    hf_await_state("up");
    hf_site_say("stored", bulk);
    hf_site_say("relayed", bulk);
    hf_site_say("stored", "small");
    hf_await(hf_subscriber_sees(site.consumer, "stored", "small") && hf_site_report().parked == 1);
    hf_assert_contains(hf_site_report().last_parked, "bridge_max_packet_size is 400");
    hf_assert_logged("on relayed was not sent");
    ck_assert_uint_eq(hf_site_arrivals().total, 1);
}
END_TEST

static const struct {
    const char *lines;
    const char *logged;
} session_cases[] = {
    {"bridge_session_expiry_interval 1", "Expiring client gw"},
    {"bridge_protocol_version mqttv311", "New bridge connected"},
    {"bridge_protocol_version mqttv311\ntry_private false", "as gw (p"},
};

START_TEST(the_upstream_sees_what_the_block_asks_for)
{
    hf_site_start((struct hf_site_plan){.topics = "topic # both 1\nremote_clientid gw",
                                        .connection = session_cases[_i].lines});
    hf_await_state("up");
    hf_relay_set(site.link, HF_RELAY_CUT);
    hf_await(hf_broker_logged(site.upstream, session_cases[_i].logged) > 0);
    ck_assert_uint_eq(hf_broker_logged(site.upstream, "New bridge"), _i == 1);
}
END_TEST

START_TEST(a_forbidden_notification_costs_one_link_at_most)
{
    const char *acl = hf_scratch_file("acl", "topic readwrite sensor_data/#\n");

    hf_site_start((struct hf_site_plan){.upstream = hf_keep(hf_format("acl_file %s", acl))});
    hf_site_publish(10);
    hf_assert_all_arrive();
    for (int i = 0; i < 3; i++) {
        hf_relay_set(site.link, HF_RELAY_CUT);
        hf_relay_set(site.link, HF_RELAY_OPEN);
        hf_site_publish(10);
        hf_assert_all_arrive();
    }
    ck_assert_uint_le(hf_relay_tally(site.link).connections, 5);
    hf_await(hf_broker_logged(site.gateway, "no more notifications") == 1);
    hf_assert_contains(hf_site_report().notes, "no more notifications");
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("parity_transport");
    TCase *tcase = hf_site_case(suite, "transport");

    hf_add_table_test(tcase, tls_directives_decide_who_is_trusted, tls_cases);
    hf_add_table_test(tcase, the_upstream_sees_what_the_block_asks_for, session_cases);
    tcase_add_loop_test(tcase, only_the_right_shared_key_gets_in, 0, 2);
    tcase_add_loop_test(tcase, the_link_starts_from_the_bind_address, 0, 2);
    tcase_add_test(tcase, the_link_goes_back_to_the_first_address_and_repeats_nothing);
    tcase_add_test(tcase, round_robin_moves_on_only_at_a_failure);
    tcase_add_test(tcase, what_exceeds_bridge_max_packet_size_is_parked_or_logged);
    tcase_add_test(tcase, a_forbidden_notification_costs_one_link_at_most);
    return suite;
}
