/* The parts of holdfast top and holdfast serve that do no I/O. */
#include <locale.h>
#include <stdlib.h>

#include "cli/metrics.h"
#include "cli/metrics_history.h"
#include "cli/serve.h"
#include "cli/serve_address.h"
#include "cli/top_view.h"
#include "support/sample_gateway.h"
#include "support/scratch.h"
#include "support/serve.h"
#include "support/setup.h"
#include "support/site.h"

#define DAY_MS INT64_C(86400000)

/* The caller frees it. */
static char *sample_metrics(void)
{
    json_t *view = hf_sample_view();
    struct hf_buffer text = {0};

    hf_metrics_write(&text, json_object_get(view, "status"));
    json_decref(view);
    return (char *)text.data;
}

static const char *const samples[] = {
    "\nholdfast_up 1\n",
    "\nholdfast_healthy 0\n",
    "\nholdfast_problems 1\n",
    "\nholdfast_journal_room_seconds 259200\n",
    "\nholdfast_journal_damaged_messages_total 3\n",
    "\nholdfast_watch_state{state=\"down\"} 1\n",
    "\nholdfast_connection_state{connection=\"old\",state=\"removed\"} 1\n",
    "\nholdfast_accepted_messages_total{connection=\"cloud\"} 9007199254\n",
    "\nholdfast_dropped_by_cause_messages_total{connection=\"cloud\",cause=\"expired\"} 40\n",
    "\nholdfast_queued_messages{connection=\"<b>\\\"sat\\\\\\\"\\n\"} 9\n",
    "\nholdfast_rule_failed_messages_total{rule=\"locks\"} 2\n",
    /* What is null or missing has no sample. */
    "\nholdfast_drain_seconds{connection=\"cloud\"} 180\n#",
    "\n# TYPE holdfast_sent_bytes_total counter\n",
    "\n# TYPE holdfast_queued_bytes gauge\n",
};

START_TEST(metrics_carry_the_report)
{
    char *text = sample_metrics();

    hf_assert_contains(text, samples[_i]);
    free(text);
}
END_TEST

static void assert_names_within(const char *text, const char *prefix, const char *other)
{
    for (const char *at = text; (at = strstr(at, prefix)) != NULL; at++) {
        const char *start = strstr(at, "holdfast_");
        char *name = hf_must_copy(start, strspn(start, "abcdefghijklmnopqrstuvwxyz_"));

        ck_assert_msg(strstr(other, name) != NULL, "%s is missing", name);
        free(name);
    }
}

START_TEST(the_manual_and_the_alerts_agree_with_the_metrics)
{
    char *metrics = sample_metrics();
    char *manual = hf_read_file(HF_SOURCE_DIR "/docs/monitoring.md");
    char *alerts = hf_read_file(HF_SOURCE_DIR "/conf/holdfast-alerts.yml");

    assert_names_within(metrics, "# TYPE holdfast_", manual);
    assert_names_within(manual, "holdfast_", metrics);
    assert_names_within(alerts, "holdfast_", metrics);
    free(alerts);
    free(manual);
    free(metrics);
}
END_TEST

static void add_sample(struct hf_history *history, const char *name, int queued, int64_t now_ms)
{
    json_t *connections = json_pack("{s{si}}", name, "queued", queued);

    hf_history_add(history, connections, now_ms);
    json_decref(connections);
}

static void assert_history(const struct hf_history *history, enum hf_history_span span,
                           int64_t now_ms, const char *part)
{
    json_t *json = hf_history_json(history, span, now_ms);
    char *text = json_dumps(json, JSON_COMPACT);

    hf_assert_contains(text, part);
    free(text);
    json_decref(json);
}

START_TEST(history_keeps_peaks_and_gaps_and_forgets_the_old)
{
    struct hf_history history = {0};

    add_sample(&history, "c", 9, 0);
    add_sample(&history, "c", 4, 1000);
    add_sample(&history, "c", 0, 6000);
    assert_history(&history, HF_SPAN_10_MINUTES, 6000, "null,9,null,null,0]");
    assert_history(&history, HF_SPAN_10_MINUTES, 599999, "[9,null,null,0,null,");
    assert_history(&history, HF_SPAN_6_HOURS, 6000, "null,9]");

    /* These fall on the places that the first sample had. */
    add_sample(&history, "c", 2, 7 * DAY_MS);
    for (int span = 0; span < HF_SPANS; span++)
        assert_history(&history, (enum hf_history_span)span, 7 * DAY_MS, "null,null,2]");

    add_sample(&history, "other", 1, 7 * DAY_MS);
    assert_history(&history, HF_SPAN_7_DAYS, 7 * DAY_MS, "\"queued\":{\"other\":");
    hf_history_clear(&history);
    assert_history(&history, HF_SPAN_7_DAYS, 7 * DAY_MS, "\"queued\":{}");
}
END_TEST

static const struct {
    const char *text;
    bool valid;
    bool loopback;
} addresses[] = {
    {HF_DEFAULT_LISTEN, true, true},
    {"localhost:80", true, true},
    {"127.8.9.1:65535", true, true},
    {"[::1]:9883", true, true},
    {"[::ffff:127.0.0.1]:1", true, true},
    {"0.0.0.0:9883", true, false},
    {"[::]:9883", true, false},
    {"", false, false},
    {"9883", false, false},
    {":9883", false, false},
    {"127.0.0.1", false, false},
    {"127.0.0.1:", false, false},
    {"127.0.0.1:65536", false, false},
    {"127.0.0.1:80x", false, false},
    {"127.0.0.1:-1", false, false},
    {"[::1:80", false, false},
    {"gateway.example:80", false, false},
};

START_TEST(listen_addresses_are_read_or_refused)
{
    struct hf_serve_address address;
    struct hf_error err;
    const bool valid = hf_serve_address_parse(addresses[_i].text, &address, &err) == HF_OK;

    ck_assert_msg(valid == addresses[_i].valid, "%s", addresses[_i].text);
    if (valid)
        ck_assert_msg(address.loopback == addresses[_i].loopback, "%s", addresses[_i].text);
    else
        hf_assert_contains(err.text, addresses[_i].text);
}
END_TEST

static const struct {
    const char *host;
    bool literal;
} hosts[] = {
    {"localhost", true},
    {"LocalHost:9883", true},
    {"192.0.2.1:80", true},
    {"[::1]", true},
    {"", false},
    {"localhost.example", false},
    {"localhost:80.example", false},
    {"127.0.0.1.example:9883", false},
    {"[::1].example", false},
};

START_TEST(only_hosts_that_nobody_can_own_are_literal)
{
    ck_assert_msg(hf_serve_host_is_literal(hosts[_i].host) == hosts[_i].literal, "%s",
                  hosts[_i].host);
}
END_TEST

/* Without tones, for the caller to free. Checks that no row is too wide or controls the terminal.
 */
static char *top_text(int width, int height)
{
    json_t *view = hf_sample_view();

    json_object_set_new(
        view, "history",
        json_pack("{si s{s[iniii]}}", "step_s", 2, "queued", "cloud", 0, 1, 50, 100));
    struct hf_screen screen = hf_top_view("/journal", view, width, height);
    char *text = hf_must_alloc(screen.text.size + 1);
    char *row = text;
    char *end = text;
    bool fine = true;

    for (size_t i = 0; i < screen.text.size; i++) {
        const uint8_t byte = screen.text.data[i];

        if (byte == '\n') {
            fine = fine && hf_screen_columns(row) <= width;
            row = end + 1;
        }
        if (byte < HF_TONE_PLAIN || byte >= HF_TONES_END) {
            fine = fine && (byte >= ' ' || byte == '\n');
            *end++ = (char)byte;
        }
    }
    ck_assert_msg(fine, "at %d by %d:\n%.3000s", width, height, text);
    /* The title, the heading and a row for each of three connections. */
    if (height >= 5)
        ck_assert_int_le(screen.rows, height);
    hf_buffer_free(&screen.text);
    json_decref(view);
    return text;
}

static const char *const locales[] = {"C", "C.UTF-8"};

START_TEST(top_fits_any_terminal)
{
    ck_assert_ptr_nonnull(setlocale(LC_CTYPE, locales[_i]));
    for (int width = 1; width < 200; width += 3) {
        for (int height = 1; height < 70; height += 9)
            free(top_text(width, height));
    }
}
END_TEST

START_TEST(top_shows_every_figure_and_keeps_text_as_text)
{
    static const char *const parts[] = {
        "needs attention",
        "3.0 GiB of room",
        "3 lost to damage",
        "full in 3.0 days",
        "down: the local broker",
        "12345    12.5    81.0    3.0 min",
        "100 held",
        "88 received",
        "7.0 MiB sent",
        "40 expired, 5 purged",
        "locks: 61 matched, 59 produced, 2 failed",
        "温度/温度",
        "?[2J?1m?\?</script>",
        "%s%n",
        "peak 100",
    };

    ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
    char *text = top_text(160, 60);
    for (size_t i = 0; i < HF_COUNT(parts); i++)
        hf_assert_contains(text, parts[i]);
    free(text);
}
END_TEST

START_TEST(the_sparkline_tells_a_gap_from_none_and_none_from_one)
{
    ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
    char *text = top_text(120, 9);
    hf_assert_contains(text, "▁ ▂▅█\n");
    free(text);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("monitoring");
    TCase *serve = hf_test_case(suite, "serve");
    TCase *top = hf_test_case(suite, "top");

    hf_add_table_test(serve, metrics_carry_the_report, samples);
    tcase_add_test(serve, the_manual_and_the_alerts_agree_with_the_metrics);
    tcase_add_test(serve, history_keeps_peaks_and_gaps_and_forgets_the_old);
    hf_add_table_test(serve, listen_addresses_are_read_or_refused, addresses);
    hf_add_table_test(serve, only_hosts_that_nobody_can_own_are_literal, hosts);
    hf_add_table_test(top, top_fits_any_terminal, locales);
    tcase_add_test(top, top_shows_every_figure_and_keeps_text_as_text);
    tcase_add_test(top, the_sparkline_tells_a_gap_from_none_and_none_from_one);
    return suite;
}
