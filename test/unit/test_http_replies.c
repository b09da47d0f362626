/* What replies mean. */
#include <string.h>

#include "support/outcomes.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "uplink/http_reply.h"

#define TD "url http://h/rest/sql/db\nformat tdengine\ntable t\n"
#define INFLUX "url http://h/write?db=plant&p=hunter%32\nformat influx\ntable m\n"
#define JSON "url http://h/\nformat json\n"

static const struct {
    const char *lines;
    long status;
    const char *body;
    enum hf_reply_class class;
    const char *reason;
} replies[] = {
    {TD, 200, "{\"code\":0,\"data\":[[0]]}", HF_REPLY_DELIVERED, ""},
    {TD, 200, "{\"status\":\"succ\"}", HF_REPLY_DELIVERED, ""},
    {TD, 200, "{\"status\":\"error\",\"code\":0}", HF_REPLY_SET_UP, "without confirming"},
    {TD, 200, "{\"code\":\"0\"}", HF_REPLY_SET_UP, "without confirming"},
    {TD, 200, "{\"code\":0", HF_REPLY_SET_UP, "without confirming"},
    {TD, 200, "", HF_REPLY_SET_UP, "without confirming"},
    {TD, 502, "{\"code\":0}", HF_REPLY_TRANSIENT, "HTTP 502"},
    {TD, 503, "\"query memory exceeds threshold\"", HF_REPLY_TRANSIENT, "503: query memory"},
    {TD, 400, "<html>", HF_REPLY_TRANSIENT, "HTTP 400"},
    {TD, 403, "", HF_REPLY_SET_UP, "check the login"},
    {TD, 413, "", HF_REPLY_TOO_LARGE, "HTTP 413"},
    {TD, 200, "{\"code\":11}", HF_REPLY_TRANSIENT, "0x000B"},
    {TD, 400, "{\"code\":30583}", HF_REPLY_TRANSIENT, "0x7777"},
    {TD, 200, "{\"code\":855}", HF_REPLY_SET_UP, "0x0357"},
    {TD, 200, "{\"code\":2048}", HF_REPLY_SET_UP, "0x0800"},
    {TD, 400, "{\"status\":\"error\",\"code\":3}", HF_REPLY_SET_UP, "0x0003"},
    {TD, 400, "{\"status\":\"error\",\"code\":9811}", HF_REPLY_TRANSIENT, "0x2653"},
    {TD, 200, "{\"code\":9811,\"desc\":\"long: \n\xe9\x97\"}", HF_REPLY_ROW, "0x2653: long:"},
    {TD, 200, "{\"code\":-2147482101}", HF_REPLY_ROW, "0x060B"},
    {TD, 200, "{\"code\":537}", HF_REPLY_TOO_LARGE, "0x0219"},
    {TD "remote_username u\nremote_password hunter2", 401, "no dTpodW50ZXIy hunter2",
     HF_REPLY_SET_UP, "no * *"},
    {INFLUX, 204, "", HF_REPLY_DELIVERED, ""},
    {INFLUX, 200, "<html>Sign in", HF_REPLY_SET_UP, "without confirming"},
    {INFLUX, 404, "{\"error\":\"no plant for hunter2\"}", HF_REPLY_SET_UP, "no plant for *"},
    {INFLUX, 422, "{\"code\":\"invalid\",\"message\":\"conflict\"}", HF_REPLY_ROW, "conflict"},
    {INFLUX, 500, "{\"code\":500,\"message\":\"[0x3002] data\"}", HF_REPLY_ROW, "0x3002"},
    {INFLUX, 500, "{\"code\":500,\"message\":\"[0x357] login\"}", HF_REPLY_SET_UP, "0x357"},
    {INFLUX, 500, "{\"code\":500,\"message\":\"[0xb] network\"}", HF_REPLY_TRANSIENT, "0xb"},
    {JSON, 202, "<html>", HF_REPLY_DELIVERED, ""},
    {JSON, 301, "", HF_REPLY_SET_UP, "redirects are not followed"},
    {JSON "header X-Key: Bearer hunter2", 400, "{\"error\":{\"message\":\"hunter2\"}}",
     HF_REPLY_ROW, "HTTP 400: *"},
    {JSON, 429, "", HF_REPLY_TRANSIENT, "HTTP 429"},
};

START_TEST(each_reply_has_its_class)
{
    const struct hf_http_reply reply = {replies[_i].status, hf_bytes_of(replies[_i].body)};
    const char *path =
        hf_scratch_file("holdfast.conf", "connection c\ntopic # out 1\n%s\n", replies[_i].lines);
    struct hf_config *config = NULL;
    struct hf_error err;

    ck_assert_ok(hf_config_from_file(path, &config, &err), &err);
    ck_assert_int_eq(hf_http_judge(config->connections, &reply, &err), replies[_i].class);
    hf_assert_contains(err.text, replies[_i].reason);
    ck_assert_ptr_null(strstr(err.text, "hunter2"));
    hf_config_free(config);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("http replies");
    TCase *tcase = hf_test_case(suite, "replies");

    hf_add_table_test(tcase, each_reply_has_its_class, replies);
    return suite;
}
