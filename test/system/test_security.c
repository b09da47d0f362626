/* The gateway's own passwords and ACLs, and passwords and TLS towards the upstream. */
#include <mqtt_protocol.h>
#include <stdlib.h>

#include "support/certificates.h"
#include "support/port.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/site.h"

#define SECRET "hunter2-Zq"

static int try_publishing(const char *username, const char *password, const char *topic)
{
    return hf_publish_once(
        (struct hf_client_options){site.gateway->port, .username = username, .password = password},
        (struct hf_publication){topic, hf_bytes_of("x"), .qos = 1});
}

static void assert_gateway_is_guarded(void)
{
    const uint64_t accepted = hf_site_report().accepted;

    ck_assert_int_eq(try_publishing(NULL, NULL, "sensor_data/a"), HF_REJECTED);
    ck_assert_int_eq(try_publishing("sensor", "wrong", "sensor_data/a"), HF_REJECTED);
    ck_assert_int_eq(try_publishing("sensor", SECRET, "private/a"), MQTT_RC_NOT_AUTHORIZED);
    hf_site_publish(10);
    hf_assert_all_arrive();
    ck_assert_uint_eq(hf_site_report().accepted, accepted + 10);
}

START_TEST(loading_and_reloading_leave_passwords_and_acls_in_force)
{
    char *lines = hf_format("allow_anonymous false\npassword_file %s\nacl_file %s",
                            hf_password_file("sensor", SECRET),
                            hf_scratch_file("acl", "user sensor\ntopic sensor_data/#\n"));

    hf_site_start(
        (struct hf_site_plan){.gateway = lines,
                              .topics = "topic # out 1",
                              .publisher = {.client = {.username = "sensor", .password = SECRET}}});
    assert_gateway_is_guarded();
    hf_broker_reload(site.gateway);
    assert_gateway_is_guarded();

    hf_broker_holdfast(site.gateway, "no such directive");
    hf_broker_reload(site.gateway);
    assert_gateway_is_guarded();
    free(lines);
}
END_TEST

static void assert_no_secret_in_output(const char *const *argv)
{
    struct hf_run run = hf_run(argv);

    ck_assert_ptr_null(strstr(run.output, SECRET));
    ck_assert_ptr_null(strstr(run.errors, SECRET));
    hf_run_free(&run);
}

static void assert_secret_is_kept(void)
{
    static const char command[] = HF_COMMAND_PATH;
    const char *dir = site.gateway->journal_dir;

    assert_no_secret_in_output(HF_ARGS(command, "-d", dir, "status"));
    assert_no_secret_in_output(HF_ARGS(command, "-d", dir, "status", "--json"));
    assert_no_secret_in_output(HF_ARGS(command, "check", site.gateway->mosquitto_conf));
    ck_assert_uint_eq(hf_broker_logged(site.gateway, SECRET), 0);
}

START_TEST(a_wrong_password_holds_the_queue_and_none_is_ever_shown)
{
    char *upstream = hf_format("password_file %s", hf_password_file("gw", SECRET " #1"));

    hf_site_start(
        (struct hf_site_plan){.gateway = "log_type all",
                              .upstream = upstream,
                              .connection = "remote_username gw\nremote_password " SECRET});

    struct hf_subscriber *sys = hf_site_subscribe(site.gateway, "$SYS/#");
    hf_site_publish(20);
    hf_await(strcasestr(hf_site_report().last_error, "authori") != NULL);
    hf_await(hf_subscriber_sees(sys, "$SYS/holdfast/connections/cloud/queued", "20"));
    assert_secret_is_kept();

    site.plan.connection = "remote_username gw\nremote_password " SECRET " #1";
    hf_site_restart();
    hf_assert_all_arrive();
    hf_await(hf_subscriber_sees(sys, "$SYS/holdfast/connections/cloud/queued", "0"));
    assert_secret_is_kept();
    for (size_t i = 0; hf_subscriber_message(sys, i) != NULL; i++)
        ck_assert_ptr_null(strstr(hf_subscriber_message(sys, i)->payload, SECRET));
    free(upstream);
}
END_TEST

static const char *const slips[] = {
    "remote_pasword " SECRET,
    "remote_username gw\nremote_password=" SECRET,
    "remote_username gw\nremote_password " SECRET "\x01",
};

START_TEST(an_error_in_a_password_line_does_not_quote_it)
{
    hf_site_prepare((struct hf_site_plan){.connection = slips[_i]});
    ck_assert(!hf_broker_try_start(site.gateway));
    hf_assert_logged("holdfast.conf");
    assert_secret_is_kept();
}
END_TEST

static const struct tls_case {
    const char *server_names;
    const char *host;
    bool by_folder;
    bool foreign_authority;
    bool wants_certificate;
    bool has_certificate;
    const char *fault; /* NULL if it connects. */
} tls_cases[] = {
    {"DNS:localhost", "localhost", .fault = NULL},
    {"IP:127.0.0.1", "127.0.0.1", .by_folder = true},
    {"IP:127.0.0.1", "127.0.0.1", .wants_certificate = true, .has_certificate = true},
    {"IP:127.0.0.1", "127.0.0.1", .wants_certificate = true, .fault = "certificate"},
    {"IP:127.0.0.1", "127.0.0.1", .foreign_authority = true, .fault = "certificate"},
    {"DNS:other.test", "localhost", .fault = "mismatch"},
    {"DNS:other.test", "127.0.0.1", .fault = "mismatch"},
};

START_TEST(tls_delivers_only_to_a_server_that_proves_itself)
{
    const struct tls_case *row = &tls_cases[_i];
    const struct hf_certificates own = hf_certificates_new(row->server_names);
    const struct hf_certificates trusted =
        row->foreign_authority ? hf_certificates_new(row->server_names) : own;
    const uint16_t port = hf_port_reserve();
    char *address = hf_format("%s:%u", row->host, port);
    char *upstream = hf_format(
        "listener %u 127.0.0.1\ncafile %s\ncertfile %s\nkeyfile %s\nrequire_certificate %s", port,
        own.ca, own.server_cert, own.server_key, row->wants_certificate ? "true" : "false");
    struct hf_buffer lines = {0};

    if (row->by_folder)
        hf_buffer_printf(&lines, "bridge_capath %s\n", trusted.ca_dir);
    else
        hf_buffer_printf(&lines, "bridge_cafile %s\n", trusted.ca);
    if (row->has_certificate)
        hf_buffer_printf(&lines, "bridge_certfile %s\nbridge_keyfile %s\n", own.client_cert,
                         own.client_key);
    hf_site_start((struct hf_site_plan){.address = address,
                                        .connection = (const char *)lines.data,
                                        .upstream = upstream,
                                        .publisher = {.noise = 40000}});
    hf_site_publish(50);
    if (row->fault == NULL) {
        hf_assert_all_arrive();
    } else {
        hf_await(strcasestr(hf_site_report().last_error, row->fault) != NULL);
        ck_assert_uint_eq(hf_site_report().queued, 50);
        ck_assert_uint_eq(hf_site_arrivals().total, 0);
    }
    hf_buffer_free(&lines);
    free(upstream);
    free(address);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("security");
    TCase *passwords = hf_site_case(suite, "passwords");
    TCase *tls = hf_site_case(suite, "tls");

    tcase_add_test(passwords, loading_and_reloading_leave_passwords_and_acls_in_force);
    tcase_add_test(passwords, a_wrong_password_holds_the_queue_and_none_is_ever_shown);
    hf_add_table_test(passwords, an_error_in_a_password_line_does_not_quote_it, slips);
    hf_add_table_test(tls, tls_delivers_only_to_a_server_that_proves_itself, tls_cases);
    return suite;
}
