/* The transport, with format json and a webhook. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/command.h"
#include "support/port.h"
#include "support/posting.h"
#include "support/scratch.h"
#include "support/setup.h"

#define TOKEN "s3cr3t-t0ken"

static struct hf_buffer received;

static struct hf_web_reply keep(void *context, const struct hf_web_request *request)
{
    (void)context;
    hf_buffer_printf(&received, "%s", (const char *)request->body.data);
    return (struct hf_web_reply){.status = 200, .body = "ok"};
}

static void configure(const char *scheme, uint16_t port, const char *lines)
{
    hf_posting_configure("url %s://127.0.0.1:%u/hooks/" TOKEN "-path?key=" TOKEN "-query\n"
                         "format json\n%s",
                         scheme, port, lines);
}

static void start(const char *lines)
{
    web = hf_web_new((struct hf_web_options){.handle = keep});
    hf_web_start(web);
    configure("http", hf_web_port(web), lines);
    hf_broker_start(site.gateway);
}

static void queue(unsigned count, size_t noise)
{
    hf_command("import", "db", "--topic", "rows", hf_payload_file(count, noise));
}

static void assert_received_in_order(unsigned count)
{
    hf_await_posted(count, 0);
    hf_web_lock(web);
    char *rest = (char *)received.data;
    for (unsigned i = 0; i < count; i++) {
        const char *payload = strstr(strsep(&rest, "\n"), "\"payload\":");
        ck_assert_int_eq(hf_payload_number(hf_bytes_of(strchr(payload, '{'))), i);
    }
    ck_assert_str_eq(rest, "");
    hf_web_unlock(web);
}

START_TEST(a_backlog_goes_in_order_and_in_batches_whatever_proxy_is_set)
{
    char *proxy = hf_format("http://127.0.0.1:%u", hf_port_reserve());

    setenv("http_proxy", proxy, 1);
    unsetenv("no_proxy");
    unsetenv("NO_PROXY");
    free(proxy);
    start("replay_rate unlimited\nbatch_rows 1000\nheader Authorization: Bearer " TOKEN);
    queue(10000, 10);
    assert_received_in_order(10000);

    const struct hf_web_tally tally = hf_web_tally(web);
    ck_assert_uint_ge(tally.requests, 10);
    ck_assert_uint_lt(tally.requests, 200);
    ck_assert_str_eq(tally.authorization, "Bearer " TOKEN);
    ck_assert_str_eq(tally.content_type, "application/x-ndjson");
}
END_TEST

START_TEST(a_refused_batch_is_not_overtaken)
{
    start("replay_rate unlimited\nbatch_rows 10");
    hf_web_refuse(web, 2, (struct hf_web_reply){.status = 503, .body = "\"overloaded\""});
    queue(100, 10);
    assert_received_in_order(100);
}
END_TEST

START_TEST(retry_after_is_honoured)
{
    start("");
    hf_web_refuse(web, 1, (struct hf_web_reply){429, "slow down", "Retry-After", "1"});
    queue(1, 10);
    assert_received_in_order(1);
    ck_assert_uint_eq(hf_web_tally(web).requests, 2);
    ck_assert_int_ge(hf_web_tally(web).gap_ms, 990);
}
END_TEST

START_TEST(a_redirect_is_not_followed_and_no_secret_is_shown)
{
    struct hf_web *other = hf_web_new((struct hf_web_options){0});
    char *location = hf_format("http://127.0.0.1:%u/", hf_web_port(other));

    hf_web_start(other);
    start("remote_username u\nremote_password " TOKEN "-password");
    hf_web_refuse(web, UINT_MAX,
                  (struct hf_web_reply){307,
                                        "/hooks/" TOKEN "-path?key=" TOKEN "-query has moved, "
                                        "u:" TOKEN "-password",
                                        "Location", location});
    queue(1, 10);
    hf_assert_logged("holds its queue");
    hf_assert_contains(hf_posting_report().last_error,
                       "HTTP 307 (redirects are not followed; check the url): /hooks/*?key=* has");
    ck_assert_uint_eq(hf_posting_report().queued, 1);
    ck_assert_uint_eq(hf_web_tally(other).requests, 0);
    ck_assert_uint_eq(hf_broker_logged(site.gateway, TOKEN), 0);
    ck_assert_ptr_null(strstr(hf_command_fails(1, "status", "--json")->output, TOKEN));

    struct hf_run check = hf_run(HF_ARGS(HF_COMMAND_PATH, "check", site.gateway->holdfast_conf));
    hf_assert_contains(check.output, "no TLS, JSON lines over HTTP");
    ck_assert_ptr_null(strstr(check.output, TOKEN));
    hf_run_free(&check);
    hf_web_stop(web);
    hf_web_free(other);
    free(location);
}
END_TEST

START_TEST(an_endless_reply_is_cut)
{
    char *page = hf_format("%*s", 4 << 20, "");

    start("");
    hf_web_refuse(web, 1, (struct hf_web_reply){.status = 500, .body = page});
    queue(3, 10);
    assert_received_in_order(3);
    free(page);
}
END_TEST

START_TEST(the_state_follows_the_server_with_nothing_to_send)
{
    web = hf_web_new((struct hf_web_options){.handle = keep});
    configure("http", hf_web_port(web), "keepalive_interval 5");
    hf_broker_start(site.gateway);
    hf_assert_logged("Connection refused");
    ck_assert_str_eq(hf_posting_report().state, "down");
    hf_web_start(web);
    hf_await(hf_state_is(site.gateway, "db", "up"));
    ck_assert_uint_eq(hf_web_tally(web).requests, 0);
    hf_web_stop(web);
    hf_await(hf_state_is(site.gateway, "db", "down"));
}
END_TEST

START_TEST(a_silent_server_times_out_and_does_not_hold_up_the_exit)
{
    const uint16_t port = hf_port_reserve();
    const int listener = hf_port_listen(port);

    configure("http", port, "request_timeout 300ms");
    hf_broker_start(site.gateway);
    queue(1, 10);
    hf_assert_logged("did not answer within 0.3 s");
    ck_assert_uint_eq(hf_posting_report().queued, 1);
    ck_assert(hf_broker_stop(site.gateway));
    close(listener);
}
END_TEST

START_TEST(bandwidth_caps_what_is_sent)
{
    start("bandwidth 400kbit");
    const int64_t start_ms = hf_clock_ms();
    queue(60, 1000);
    assert_received_in_order(60);
    ck_assert_int_ge(hf_clock_ms() - start_ms, 500);
}
END_TEST

START_TEST(high_priority_does_not_wait_for_company_and_qos_0_is_relayed)
{
    start("batch_delay 1h\npriority high rows/alarm\ntopic live/# out 0");
    hf_await(hf_state_is(site.gateway, "db", "up"));
    hf_site_say("live/a", "1");
    hf_site_say("rows/alarm", "fire");
    hf_await_posted(1, 0);
    hf_site_say("rows/alarm", "still");
    hf_await_posted(2, 0);
    hf_web_lock(web);
    hf_assert_contains((const char *)received.data, "\"payload\":\"fire\"}\n");
    hf_assert_contains((const char *)received.data, "{\"topic\":\"live/a\"");
    hf_web_unlock(web);
}
END_TEST

static void retry_with(const char *directive, const char *path, const char *more)
{
    char *lines = hf_format("%s %s\n%s", directive, path, more);

    configure("https", hf_web_port(web), lines);
    hf_broker_reload(site.gateway);
    free(lines);
}

START_TEST(tls_checks_the_authority_and_the_name)
{
    const struct hf_certificates tls = hf_certificates_new("DNS:elsewhere.test");

    web = hf_web_new((struct hf_web_options){.handle = keep, .tls = &tls});
    hf_web_start(web);
    /* One fault at a time: versions of libcurl differ on which of two they name. */
    configure("https", hf_web_port(web), "bridge_insecure true");
    hf_broker_start(site.gateway);
    queue(3, 10);
    hf_assert_logged("SSL certificate ");
    retry_with("bridge_cafile", tls.ca, "");
    hf_assert_logged("no alternative certificate subject name");
    ck_assert_uint_eq(hf_web_tally(web).requests, 0);
    retry_with("bridge_capath", tls.ca_dir, "bridge_insecure true");
    assert_received_in_order(3);
}
END_TEST

START_TEST(tls_carries_rows_with_a_client_certificate)
{
    const struct hf_certificates tls = hf_certificates_new("IP:127.0.0.1");
    char *lines = hf_format("bridge_cafile %s\nbridge_certfile %s\nbridge_keyfile %s\n"
                            "bridge_tls_version tlsv1.3\nreplay_rate unlimited",
                            tls.ca, tls.client_cert, tls.client_key);

    web = hf_web_new((struct hf_web_options){.handle = keep, .tls = &tls});
    hf_web_start(web);
    configure("https", hf_web_port(web), lines);
    free(lines);
    hf_broker_start(site.gateway);
    queue(1000, 500);
    assert_received_in_order(1000);
    ck_assert(hf_web_tally(web).client_certificate);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("http link");
    TCase *tcase = hf_posting_case(suite, "link");

    tcase_add_test(tcase, a_backlog_goes_in_order_and_in_batches_whatever_proxy_is_set);
    tcase_add_test(tcase, a_refused_batch_is_not_overtaken);
    tcase_add_test(tcase, retry_after_is_honoured);
    tcase_add_test(tcase, a_redirect_is_not_followed_and_no_secret_is_shown);
    tcase_add_test(tcase, an_endless_reply_is_cut);
    tcase_add_test(tcase, the_state_follows_the_server_with_nothing_to_send);
    tcase_add_test(tcase, a_silent_server_times_out_and_does_not_hold_up_the_exit);
    tcase_add_test(tcase, bandwidth_caps_what_is_sent);
    tcase_add_test(tcase, high_priority_does_not_wait_for_company_and_qos_0_is_relayed);
    tcase_add_test(tcase, tls_checks_the_authority_and_the_name);
    tcase_add_test(tcase, tls_carries_rows_with_a_client_certificate);
    return suite;
}
