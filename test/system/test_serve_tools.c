/* The page in Chromium, and the metrics and alert rules in promtool. */
#include <stdlib.h>
#include <unistd.h>

#include "support/sample_gateway.h"
#include "support/scratch.h"
#include "support/serve.h"
#include "support/setup.h"
#include "support/site.h"

/* The page as its script has left it, without that script. The caller frees it. */
static char *render(const char *dir)
{
    struct hf_serve serve = hf_serve_start(dir);
    char *url = hf_format("http://127.0.0.1:%u/", serve.port);
    char *profile = hf_format("--user-data-dir=%s", hf_scratch_dir("browser"));
    struct hf_run run = hf_run(
        HF_ARGS("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                "--disable-background-networking", "--disable-component-update", "--disable-sync",
                "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                profile, "--enable-logging=stderr", "--virtual-time-budget=3000", "--dump-dom", url,
                geteuid() == 0 ? "--no-sandbox" : NULL));
    const char *complaint = strstr(run.errors, ":CONSOLE");
    char *end = strstr(run.output, "<template");

    /* An exception or a breach of the page's policy would stand there. */
    ck_assert_msg(complaint == NULL, "the browser says %.1000s", complaint);
    ck_assert_msg(end != NULL, "no page: %.1000s", run.errors);
    *end = '\0';
    free(run.errors);
    free(profile);
    free(url);
    hf_serve_stop(&serve);
    return run.output;
}

START_TEST(the_page_shows_every_figure_and_keeps_text_as_text)
{
    static const char *const parts[] = {
        "Needs attention",
        "<h2>cloud</h2>",
        "<dt>Queued</dt><dd>12,345</dd>",
        "<dt>Time to drain</dt><dd>3&nbsp;min</dd>",
        "<dt>Room left</dt><dd>3&nbsp;GiB</dd>",
        "<dt>Full in</dt><dd>3&nbsp;days</dd>",
        "<dt>Held</dt><dd>100</dd>",
        "<dt>Received</dt><dd>88</dd>",
        "expired: 40, purged: 5",
        "3 messages lost",
        "<td>locks</td><td>61</td><td>59</td><td>2</td>",
        "class=\"trace\" d=\"M",
        "peak 12,345",
        "2 messages parked",
        "<code>raw/1</code><span>malformed JSON</span>",
        "<code>a/&lt;script&gt;alert(1)&lt;/script&gt;</code>",
        "&lt;u&gt;too large&lt;/u&gt;",
        "<h2>&lt;b&gt;\"sat",
        "&lt;img src=x onerror=alert(1)&gt;",
        "says &lt;i&gt;no",
    };
    static const char *const blunders[] = {"<img", "<u>", "<i>", "undefined", "NaN", "null"};

    if (!hf_have_program("chromium"))
        return;
    char *page = render(hf_sample_gateway());
    for (size_t i = 0; i < HF_COUNT(parts); i++)
        ck_assert_msg(strstr(page, parts[i]) != NULL, "the page lacks %s", parts[i]);
    for (size_t i = 0; i < HF_COUNT(blunders); i++)
        ck_assert_msg(strstr(page, blunders[i]) == NULL, "the page has %s", blunders[i]);
    free(page);
}
END_TEST

START_TEST(the_page_shows_a_real_outage)
{
    hf_site_start((struct hf_site_plan){.link = HF_RELAY_CUT});
    hf_site_publish(25);
    if (!hf_have_program("chromium"))
        return;
    char *page = render(site.gateway->journal_dir);
    hf_assert_contains(page, "<span class=\"state\">down</span>");
    hf_assert_contains(page, "<dt>Queued</dt><dd>25</dd>");
    hf_assert_contains(page, "<dd>the link is down");
    free(page);
}
END_TEST

START_TEST(the_page_says_when_the_broker_is_down)
{
    if (!hf_have_program("chromium"))
        return;
    char *page = render(hf_scratch_dir("journal"));
    hf_assert_contains(page, "No report from the broker</h2>");
    hf_assert_contains(page, "no broker is running");
    free(page);
}
END_TEST

static void assert_passes(const char *const *argv)
{
    struct hf_run run = hf_run(argv);

    ck_assert_msg(run.exit_code == 0, "%.1000s%.1000s", run.output, run.errors);
    hf_run_free(&run);
}

START_TEST(promtool_accepts_the_metrics)
{
    if (!hf_have_program("promtool"))
        return;
    struct hf_serve serve = hf_serve_start(hf_sample_gateway());
    const char *body = strstr(hf_serve_get(&serve, "/metrics"), "# HELP");

    hf_assert_contains(body, "holdfast_rule_failed_messages_total");
    assert_passes(HF_ARGS("sh", "-c", "promtool check metrics < \"$0\"",
                          hf_scratch_file("metrics", "%s", body)));
    hf_serve_stop(&serve);
}
END_TEST

START_TEST(promtool_accepts_the_alerts_and_they_fire_when_they_should)
{
    static const char rules[] = HF_SOURCE_DIR "/conf/holdfast-alerts.yml";
    static const char cases[] = HF_SOURCE_DIR "/test/data/alert-cases.yml";

    if (!hf_have_program("promtool"))
        return;
    assert_passes(HF_ARGS("promtool", "check", "rules", rules));
    assert_passes(HF_ARGS("promtool", "test", "rules", cases));
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("serve_tools");
    TCase *page = hf_test_case(suite, "page");
    TCase *gateway = hf_site_case(suite, "gateway");
    TCase *prometheus = hf_test_case(suite, "prometheus");

    tcase_add_test(page, the_page_shows_every_figure_and_keeps_text_as_text);
    tcase_add_test(page, the_page_says_when_the_broker_is_down);
    tcase_add_test(gateway, the_page_shows_a_real_outage);
    tcase_add_test(prometheus, promtool_accepts_the_metrics);
    tcase_add_test(prometheus, promtool_accepts_the_alerts_and_they_fire_when_they_should);
    return suite;
}
