/* format influx against a real InfluxDB 1.x. */
#include <curl/curl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/port.h"
#include "support/posting.h"
#include "support/scratch.h"
#include "support/setup.h"

#define TS "1800000000000"

static struct hf_process server;
static uint16_t port;

static bool is_listening(void)
{
    const int fd = hf_port_connect(port);

    return fd >= 0 && close(fd) == 0;
}

static void start_influxdb(void)
{
    const char *dir = hf_scratch_dir("influxdb");
    const char *log = hf_path(dir, "log");

    port = hf_port_reserve();
    const char *conf = hf_scratch_file(
        "influxdb.conf",
        "reporting-disabled = true\nreporting-enabled = false\nbind-address = \"127.0.0.1:%u\"\n"
        "[meta]\ndir = \"%s/meta\"\n[data]\ndir = \"%s/data\"\nwal-dir = \"%s/wal\"\n"
        "[monitor]\nstore-enabled = false\n[http]\nbind-address = \"127.0.0.1:%u\"\n",
        hf_port_reserve(), dir, dir, dir, port);
    server = hf_process_start(HF_ARGS("influxd", "run", "-config", conf),
                              (struct hf_process_options){.output = log, .errors = log});
    hf_assert_eventually(is_listening());
}

static size_t keep_reply(char *data, size_t size, size_t count, void *context)
{
    hf_buffer_printf(context, "%.*s", (int)(size * count), data);
    return size * count;
}

/* The reply is valid until the next call. */
static const char *ask(const char *query)
{
    static struct hf_buffer reply;
    CURL *easy = curl_easy_init();
    char *url = hf_format("http://127.0.0.1:%u/query?db=plant&epoch=ns", port);
    char *form = hf_format("q=%s", query);

    hf_buffer_clear(&reply);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, form);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, keep_reply);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &reply);
    ck_assert_int_eq(curl_easy_perform(easy), CURLE_OK);
    curl_easy_cleanup(easy);
    free(url);
    free(form);
    return (const char *)reply.data;
}

static void check_a_missing_database(void)
{
    hf_posting_import("{\"ts\":" TS ",\"m\":\"same\",\"n\":1}\n{\"ts\":" TS
                      ",\"m\":\"same\",\"n\":2.5}");
    hf_await(strstr(hf_posting_report().last_error, "database not found") != NULL);
    ask("CREATE DATABASE plant");
    hf_await_posted(2, 0);
    hf_assert_contains(ask("SELECT n FROM same"), "[[" TS "000000,1],[" TS "000001,2.5]]");
}

static void check_that_values_stay_data(void)
{
    hf_posting_import(
        "{\"ts\":" TS
        ",\"m\":\"text\",\"id\":\"a b,c=\\\"d\\\\e 门\",\"k ,=\":\"x'); DROP TABLE t; --\\\\\","
        "\"lines\":\"a\\\"\\nforged "
        "v=1\\n#\\\\\\\"\",\"nested\":{\"a\":[1]},\"none\":null,\"on\":true,"
        "\"serial\":9007199254740993,\"tiny\":1.5e-7}\n"
        "{\"ts\":" TS ",\"m\":\"#A b\",\"n\":1}");
    hf_await_posted(4, 0);
    hf_assert_contains(
        ask("SELECT * FROM text"),
        "\"columns\":[\"time\",\"id\",\"k "
        ",=\",\"lines\",\"m\",\"nested\",\"on\",\"serial\",\"tiny\"],"
        "\"values\":[[" TS "000000,\"a b,c=\\\"d\\\\e 门\",\"x'); DROP TABLE t; --\\\\\","
        "\"a\\\"\\nforged "
        "v=1\\n#\\\\\\\"\",\"text\",\"{\\\"a\\\":[1]}\",true,9007199254740993,1.5e-7]]");
    hf_assert_contains(ask("SHOW MEASUREMENTS"), "[[\"-23-41-20b\"],[\"same\"],[\"text\"]]");
}

/* InfluxDB keeps the good lines of a batch that it refuses, so each of them is written again. */
static void check_a_bad_row(void)
{
    struct hf_buffer lines = {0};

    for (int i = 0; i < 200; i++)
        hf_buffer_printf(&lines, "{\"m\":\"same\",\"n\":%s}\n", i == 77 ? "\"text\"" : "1");
    hf_posting_import((const char *)lines.data);
    hf_buffer_free(&lines);
    hf_await_posted(203, 1);
    hf_assert_contains(hf_posting_report().last_parked, "field type conflict");
    hf_assert_contains(ask("SELECT count(n) FROM same"), "[[0,201]]");
}

START_TEST(rows_reach_a_real_influxdb)
{
    if (!hf_have_program("influxd"))
        return;
    start_influxdb();
    hf_posting_configure("url http://127.0.0.1:%u/write?db=plant&precision=s\nformat influx\n"
                         "table ${m}\ntags id m\ngzip true",
                         port);
    hf_broker_start(site.gateway);
    check_a_missing_database();
    check_that_values_stay_data();
    check_a_bad_row();
    hf_process_end(&server, SIGKILL);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("http influx");

    tcase_add_test(hf_posting_case(suite, "influx"), rows_reach_a_real_influxdb);
    return suite;
}
