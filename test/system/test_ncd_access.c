/* How holdfast-ncd gets into the broker: passwords, TLS and Unix sockets. */
#include <stdlib.h>

#include "support/certificates.h"
#include "support/ncd_stage.h"
#include "support/port.h"
#include "support/scratch.h"
#include "support/setup.h"

START_TEST(a_password_comes_from_a_flag_a_file_or_the_environment)
{
    const char *file = hf_scratch_file("password", "\xEF\xBB\xBFopen sesame\r\n");
    const char *const *const flags[] = {HF_ARGS("-u", "ncd", "-P", "open sesame"),
                                        HF_ARGS("-u", "ncd", "--password-file", file),
                                        HF_ARGS("-u", "ncd")};

    hf_broker_mosquitto(stage.broker, "allow_anonymous false\npassword_file %s\n",
                        hf_password_file("ncd", "open sesame"));
    hf_broker_start(stage.broker);
    stage.shim = hf_shim_start(
        hf_modem_device(stage.modem), stage.broker->port, flags[_i],
        HF_ARGS(_i == 2 ? "HOLDFAST_NCD_PASSWORD=open sesame" : "HOLDFAST_NCD_PASSWORD=wrong"));
    hf_expect_shim_log("publishing to the broker");

    char *path = hf_format("/proc/%d/cmdline", (int)stage.shim.process.pid);
    struct hf_run grep = hf_run(HF_ARGS("grep", "-q", "sesame", path));
    ck_assert_int_eq(grep.exit_code, 1);
    hf_run_free(&grep);
    free(path);
}
END_TEST

START_TEST(a_wrong_password_is_named)
{
    hf_broker_mosquitto(stage.broker, "allow_anonymous false\npassword_file %s\n",
                        hf_password_file("ncd", "right"));
    hf_broker_start(stage.broker);
    hf_stage_start_shim(stage.broker->port, HF_ARGS("-u", "ncd", "-P", "wrong"));
    hf_expect_shim_log("Not authorized");
}
END_TEST

static const struct {
    const char *server_names;
    bool trusted;
    const char *flag;
    const char *error; /* NULL if readings arrive. */
} tls_cases[] = {
    {"IP:127.0.0.1", true, NULL, NULL},
    {"IP:127.0.0.1", false, NULL, "certificate verify failed"},
    {"DNS:elsewhere.invalid", true, NULL, "verif"}, /* The wording is the library's. */
    {"DNS:elsewhere.invalid", true, "--insecure", NULL},
};

START_TEST(tls_checks_the_broker_and_shows_the_clients_certificate)
{
    const struct hf_certificates files = hf_certificates_new(tls_cases[_i].server_names);
    const char *ca = tls_cases[_i].trusted ? files.ca : hf_certificates_new("IP:127.0.0.1").ca;
    const uint16_t port = hf_port_reserve();

    hf_broker_mosquitto(stage.broker,
                        "listener %u 127.0.0.1\ncafile %s\ncertfile %s\nkeyfile %s\n"
                        "require_certificate true\n",
                        port, files.ca, files.server_cert, files.server_key);
    hf_stage_start_broker();
    hf_stage_start_shim(port, HF_ARGS("--cafile", ca, "--cert", files.client_cert, "--key",
                                      files.client_key, tls_cases[_i].flag));
    hf_modem_send_counts(stage.modem, 0, 100, 1);
    if (tls_cases[_i].error == NULL) {
        hf_expect_counted(100);
    } else {
        hf_expect_shim_log(tls_cases[_i].error);
        ck_assert_uint_eq(hf_subscriber_tally(stage.subscriber).total, 0);
    }
}
END_TEST

START_TEST(the_systems_authorities_can_be_trusted)
{
    const struct hf_certificates files = hf_certificates_new("IP:127.0.0.1");
    const uint16_t port = hf_port_reserve();
    char *authority = hf_format("SSL_CERT_FILE=%s", files.ca);

    hf_broker_mosquitto(stage.broker, "listener %u 127.0.0.1\ncertfile %s\nkeyfile %s\n", port,
                        files.server_cert, files.server_key);
    hf_stage_start_broker();
    stage.shim = hf_shim_start(hf_modem_device(stage.modem), port, HF_ARGS("--tls-use-os-certs"),
                               HF_ARGS(authority));
    hf_modem_send_counts(stage.modem, 0, 10, 1);
    hf_expect_counted(10);
    free(authority);
}
END_TEST

START_TEST(a_unix_socket_serves_as_the_broker)
{
    const char *path = hf_path(stage.broker->dir, "socket");

    hf_broker_mosquitto(stage.broker, "listener 0 %s\n", path);
    hf_stage_start_broker();
    hf_stage_start_shim(hf_port_reserve(), HF_ARGS("--unix", path));
    hf_modem_send_counts(stage.modem, 0, 10, 1);
    hf_expect_counted(10);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("ncd_access");
    TCase *tcase = hf_stage_case(suite, "broker");

    tcase_add_loop_test(tcase, a_password_comes_from_a_flag_a_file_or_the_environment, 0, 3);
    tcase_add_test(tcase, a_wrong_password_is_named);
    hf_add_table_test(tcase, tls_checks_the_broker_and_shows_the_clients_certificate, tls_cases);
    tcase_add_test(tcase, the_systems_authorities_can_be_trusted);
    tcase_add_test(tcase, a_unix_socket_serves_as_the_broker);
    return suite;
}
