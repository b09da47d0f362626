/* What an HTTP block may say. */
#include <string.h>

#include "holdfast/config.h"
#include "support/outcomes.h"
#include "support/scratch.h"
#include "support/suite.h"

#define TD "url http://h/rest/sql/db\nformat tdengine\ntable t\n"
#define INFLUX "url http://h/write?db=plant&p=hunter%32\nformat influx\ntable m\n"
#define JSON "url http://h/\nformat json\n"

static struct hf_config *config;
static struct hf_error err;

static enum hf_status load(const char *lines)
{
    return hf_config_from_file(
        hf_scratch_file("holdfast.conf", "connection c\ntopic # out 1\n%s\n", lines), &config,
        &err);
}

static const struct {
    const char *lines;
    const char *cause;
} faults[] = {
    {"url http://h/", "needs format"},
    {"address h\nformat json", "needs a url"},
    {"address h\ntable t", "table, at "},
    {"address h\ntime_field at", "needs a url"},
    {INFLUX "stamp true", "no meaning for this format"},
    {JSON "address h", "no meaning beside a url"},
    {JSON "cleansession true", ":5, has no meaning beside a url"},
    {JSON "table t", "no meaning for this format"},
    {INFLUX "super_table s", "no meaning for this format"},
    {JSON "topic a in 1", "must say out"},
    {JSON "bridge_cafile /ca.pem", "https://"},
    {JSON "bridge_bind_address gateway", "IP address"},
    {JSON "header hunter2", "NAME: VALUE"},
    {JSON "header content-length: 1", "cannot be set"},
    {JSON "remote_username u\nheader Authorization: hunter2", "both a login"},
    {"url ftp://h/hunter2\nformat json", "must start with"},
    {"url http://u:hunter2@h:x/\nformat json", "not valid"},
    {"url http://h/${id}\nformat json", "cannot hold"},
    {"url http://h/rest/sql\nformat tdengine\ntable t", "no database"},
    {"url http://h/write\nformat influx", "needs a table"},
    {"url http://h/write\nformat influx\ntable a b", "expected letters"},
    {"url http://h/write\nformat influx\ntable v_${id", "expected letters"},
    {TD "super_table s", "needs tags"},
    {TD "tags a ts", "cannot be one of its tags"},
    {TD "batch_rows 5001", "1 to 5000"},
};

START_TEST(a_bad_block_is_refused_without_its_secrets)
{
    ck_assert_int_eq(load(faults[_i].lines), HF_EINVAL);
    hf_assert_contains(err.text, faults[_i].cause);
    ck_assert_ptr_null(strstr(err.text, "hunter2"));
}
END_TEST

START_TEST(a_url_is_taken_apart)
{
    ck_assert_ok(load("url https://u:p%40ss@[::1]/influxdb/v1/write?precision=s&db=d\n"
                      "format influx\ntable m"),
                 &err);

    const struct hf_connection_config *connection = config->connections;
    ck_assert_str_eq(connection->http.url, "https://[::1]/influxdb/v1/write?db=d");
    ck_assert_str_eq(connection->password, "p@ss");
    ck_assert_str_eq(connection->addresses->host, "::1");
    ck_assert_uint_eq(connection->addresses->port, 443);
    ck_assert(connection->tls.use_os_certs);
    ck_assert_int_eq(connection->http.tick_ns, 1000000);
    hf_assert_contains(config->remarks[0], "precision");
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("config http");
    TCase *tcase = hf_test_case(suite, "blocks");

    hf_add_table_test(tcase, a_bad_block_is_refused_without_its_secrets, faults);
    tcase_add_test(tcase, a_url_is_taken_apart);
    return suite;
}
