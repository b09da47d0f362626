/* holdfast serve, beside a real gateway, as Prometheus and other clients see it. */
#include <signal.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/port.h"
#include "support/sample_gateway.h"
#include "support/scratch.h"
#include "support/serve.h"
#include "support/setup.h"
#include "support/site.h"

#define NOBODY 65534

static const char command[] = HF_COMMAND_PATH;

static bool shows(const struct hf_serve *serve, const char *path, const char *text)
{
    return strstr(hf_serve_get(serve, path), text) != NULL;
}

#define await_metric(serve, sample) hf_assert_eventually(shows(serve, "/metrics", "\n" sample "\n"))

START_TEST(metrics_follow_an_outage_and_its_end)
{
    hf_site_start((struct hf_site_plan){.link = HF_RELAY_CUT});
    struct hf_serve serve = hf_serve_start(site.gateway->journal_dir);

    hf_site_publish(25);
    await_metric(&serve, "holdfast_queued_messages{connection=\"cloud\"} 25");
    await_metric(&serve, "holdfast_connection_up{connection=\"cloud\"} 0");
    hf_relay_set(site.link, HF_RELAY_OPEN);
    await_metric(&serve, "holdfast_delivered_messages_total{connection=\"cloud\"} 25");
    await_metric(&serve, "holdfast_connection_up{connection=\"cloud\"} 1");

    /* The outage is still in the history. */
    const char *reply = hf_serve_get(&serve, "/status.json?span=7d");
    hf_assert_contains(reply, "\"step_s\":2016");
    hf_assert_contains(strstr(reply, "\"history\""), ",25");
    hf_serve_stop(&serve);
}
END_TEST

START_TEST(parked_messages_are_listed_with_their_reasons)
{
    static char large[3000];

    hf_site_start((struct hf_site_plan){.upstream = "max_packet_size 2000"});
    struct hf_serve serve = hf_serve_start(site.gateway->journal_dir);

    memset(large, 'x', sizeof large - 1);
    hf_site_say("sensor_data/\"first\"", large);
    hf_assert_eventually(shows(&serve, "/status.json", "\"topic\":\"sensor_data/\\\"first\\\"\""));
    hf_site_say("sensor_data/second", large);
    hf_assert_eventually(shows(&serve, "/status.json", "\"topic\":\"sensor_data/second\""));
    hf_assert_contains(strstr(hf_serve_get(&serve, "/status.json"), "\"reason\""), "2000");
    hf_serve_stop(&serve);
}
END_TEST

START_TEST(what_a_rule_without_a_connection_parks_is_listed)
{
    hf_site_start((struct hf_site_plan){
        .connection =
            "rule r\non raw\nsql SELECT payload->>'a' AS a FROM message\npublish cooked"});
    struct hf_serve serve = hf_serve_start(site.gateway->journal_dir);

    hf_site_say("raw", "not JSON");
    hf_assert_eventually(shows(&serve, "/status.json", "\"$rules\":[{\"topic\":\"raw\""));
    hf_serve_stop(&serve);
}
END_TEST

START_TEST(a_stopped_broker_is_reported_and_its_journal_left_alone)
{
    char event[sizeof(struct inotify_event) + 256];

    hf_site_start((struct hf_site_plan){0});
    ck_assert(hf_broker_stop(site.gateway));
    const int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    ck_assert_int_ge(inotify_add_watch(watch, site.gateway->journal_dir, IN_ALL_EVENTS), 0);

    struct hf_serve serve = hf_serve_start(site.gateway->journal_dir);
    await_metric(&serve, "holdfast_up 0");
    ck_assert(!shows(&serve, "/metrics", "holdfast_queued"));
    ck_assert(shows(&serve, "/status.json", "no broker is running"));
    ck_assert_msg(read(watch, event, sizeof event) < 0, "the journal was touched");
    close(watch);

    hf_broker_start(site.gateway);
    await_metric(&serve, "holdfast_up 1");
    hf_serve_stop(&serve);
}
END_TEST

START_TEST(a_hung_broker_holds_up_neither_a_scrape_nor_the_exit)
{
    hf_site_start((struct hf_site_plan){0});
    struct hf_serve serve = hf_serve_start(site.gateway->journal_dir);

    await_metric(&serve, "holdfast_up 1");
    hf_process_signal(&site.gateway->process, SIGSTOP);
    await_metric(&serve, "holdfast_up 0");
    ck_assert(shows(&serve, "/status.json", "does not answer"));
    hf_serve_stop(&serve);
    hf_process_signal(&site.gateway->process, SIGCONT);
}
END_TEST

START_TEST(requests_get_the_right_answers)
{
    static const struct {
        const char *request;
        const char *host;
        const char *want;
    } cases[] = {
        {"GET /", "localhost:8000", " 200 "},
        {"GET /", "[::1]", "default-src 'none'"},
        {"HEAD /metrics", "127.0.0.1", "version=0.0.4"},
        {"GET /status.json", "127.0.0.1", "X-Content-Type-Options: nosniff"},
        {"GET /status.json", "rebound.example", " 403 "},
        {"GET /metrics", "127.0.0.1.example", " 403 "},
        {"GET /status.json?span=1y", "localhost", " 400 "},
        {"GET /../holdfast.conf", "localhost", " 404 "},
        {"POST /", "localhost", " 405 "},
        {"DELETE /status.json", "localhost", " 405 "},
    };
    struct hf_serve serve = hf_serve_start(hf_sample_gateway());

    for (size_t i = 0; i < HF_COUNT(cases); i++) {
        char *request =
            hf_format("%s HTTP/1.1\r\nHost: %s\r\n\r\n", cases[i].request, cases[i].host);

        hf_assert_contains(hf_serve_send(&serve, request), cases[i].want);
        free(request);
    }
    char *long_path = hf_format("/%0*d", 40000, 0);
    ck_assert(!shows(&serve, long_path, " 404 "));
    free(long_path);
    await_metric(&serve, "holdfast_up 1");
    hf_serve_stop(&serve);
}
END_TEST

START_TEST(silent_clients_are_dropped_and_others_served)
{
    struct hf_serve serve = hf_serve_start(hf_sample_gateway());
    int silent[70];
    char byte;

    for (size_t i = 0; i < HF_COUNT(silent); i++)
        ck_assert_int_ge(silent[i] = hf_port_connect(serve.port), 0);
    await_metric(&serve, "holdfast_up 1");
    ck_assert_int_eq(recv(silent[0], &byte, 1, MSG_DONTWAIT), 0);
    for (size_t i = 0; i < HF_COUNT(silent); i++)
        close(silent[i]);
    hf_serve_stop(&serve);
}
END_TEST

START_TEST(a_port_in_use_is_named)
{
    const uint16_t port = hf_port_reserve();
    const int listener = hf_port_listen(port);
    char *address = hf_format("127.0.0.1:%u", port);
    struct hf_run run =
        hf_run(HF_ARGS(command, "-d", hf_scratch_dir("journal"), "serve", "--listen", address));

    ck_assert_int_eq(run.exit_code, 1);
    hf_assert_contains(run.errors, address);
    hf_assert_contains(run.errors, "in use");
    hf_run_free(&run);
    free(address);
    close(listener);
}
END_TEST

static bool runs_as_nobody(const struct hf_serve *serve)
{
    char *path = hf_format("/proc/%d/status", (int)serve->process.pid);
    char *status = hf_read_file(path);
    const bool nobody = strstr(status, "Uid:\t65534\t65534\t65534\t65534\n") != NULL &&
                        strstr(status, "Gid:\t65534\t65534\t65534\t65534\n") != NULL;

    free(status);
    free(path);
    return nobody;
}

START_TEST(root_is_given_up_once_the_journal_has_an_owner)
{
    if (geteuid() != 0) {
        fprintf(stderr, "%s: skipped, as it needs root\n", tcase_name());
        return;
    }
    const char *dir = hf_path(hf_scratch_dir("lib"), "holdfast");
    struct hf_serve serve = hf_serve_start(dir);

    ck_assert_int_eq(mkdir(dir, 0700), 0);
    ck_assert_int_eq(chown(dir, NOBODY, NOBODY), 0);
    hf_assert_eventually(runs_as_nobody(&serve));
    await_metric(&serve, "holdfast_up 0");
    hf_serve_stop(&serve);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("serve");
    TCase *gateway = hf_site_case(suite, "gateway");
    TCase *server = hf_test_case(suite, "server");

    tcase_add_test(gateway, metrics_follow_an_outage_and_its_end);
    tcase_add_test(gateway, parked_messages_are_listed_with_their_reasons);
    tcase_add_test(gateway, what_a_rule_without_a_connection_parks_is_listed);
    tcase_add_test(gateway, a_stopped_broker_is_reported_and_its_journal_left_alone);
    tcase_add_test(gateway, a_hung_broker_holds_up_neither_a_scrape_nor_the_exit);
    tcase_add_test(server, requests_get_the_right_answers);
    tcase_add_test(server, silent_clients_are_dropped_and_others_served);
    tcase_add_test(server, a_port_in_use_is_named);
    tcase_add_test(server, root_is_given_up_once_the_journal_has_an_owner);
    return suite;
}
