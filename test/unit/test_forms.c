/* The text that export writes and import reads: JSON lines and CSV. */
#include <string.h>

#include "cli/forms.h"
#include "holdfast/batch.h"
#include "support/suite.h"

/* Reads a JSON line, and gives it in the other form, or else the error. */
static const char *convert(const char *line, hf_form_writer *put)
{
    static struct hf_buffer out;
    static struct hf_error err;
    const struct hf_record fresh = {.message.qos = 1, .send_qos = 1};
    struct hf_buffer batch = {0};
    struct hf_record record;
    enum hf_lane lane;

    if (hf_form_read_json(&batch, hf_bytes_of(line), &fresh, &err) != HF_OK) {
        ck_assert_uint_eq(batch.size, 0);
        return err.text;
    }
    ck_assert(hf_batch_next(&(struct hf_scanner){.rest = hf_buffer_bytes(&batch)}, &lane, &record));
    hf_buffer_clear(&out);
    ck_assert_ok(put(&out, lane, &record, &err), &err);
    hf_buffer_put(&out, "", 1);
    hf_buffer_free(&batch);
    return (const char *)out.data;
}

#define HEAD "{\"time\":\"2026-01-31T14:30:05.250Z\",\"topic\":\"a/ø\","
#define FLAGS ",\"qos\":0,\"retain\":true,\"send_qos\":2,\"id\":\"00000000000000ff-17\","

static const char *const whole_lines[] = {
    HEAD "\"payload\":\"{\\\"a\\\":\\t\\\"€\\\"}\\r\\n\"" FLAGS "\"priority\":\"high\"}\n",
    HEAD "\"payload\":\"\"" FLAGS "\"priority\":\"low\"}\n",
    HEAD "\"payload_base64\":\"AP8=\"" FLAGS "\"reason\":\"too large\"}\n",
    HEAD
    "\"payload_base64\":\"Gw==\"" FLAGS "\"priority\":\"normal\",\"properties\":{"
    "\"payload_format_indicator\":1,\"message_expiry_interval\":60,\"content_type\":\"\","
    "\"response_topic\":\"r\","
    "\"correlation_data_base64\":\"AAAA\",\"user_properties\":[[\"k\",\"1\"],[\"k\",\"2\"]]}}\n",
};

START_TEST(a_line_comes_back_as_it_was)
{
    ck_assert_str_eq(convert(whole_lines[_i], hf_form_put_json), whole_lines[_i]);
}
END_TEST

#define WITH(fields) "{\"topic\":\"a\",\"payload\":\"\"," fields "}"

START_TEST(a_line_that_went_through_a_table_reads_the_same)
{
    const char *got =
        convert(WITH("\"qos\":2.0,\"reason\":null,\"payload_base64\":null"), hf_form_put_json);

    ck_assert_ptr_nonnull(strstr(got, "\"qos\":2,"));
    ck_assert_ptr_nonnull(strstr(got, "\"priority\":\"normal\""));
}
END_TEST

static const struct {
    const char *line;
    const char *want;
} bad_lines[] = {
    {"{\"topic\":null,\"payload\":\"\"}", "no \"topic\""},
    {"{\"topic\":\"a\"", "not JSON"},
    {"[]", "one object a line"},
    {"{\"topic\":\"a\"}", "needs either"},
    {"{\"topic\":\"a/#\",\"payload\":\"\"}", "wildcard"},
    {"{\"topic\":\"a\\u0000\",\"payload\":\"\"}", "control character"},
    {"{\"topic\":\"a\",\"payload\":{}}", "must be a string"},
    {"{\"topic\":\"a\",\"payload_base64\":\"A=AA\"}", "base64"},
    {"{\"topic\":\"a\",\"payload_base64\":\"AA!A\"}", "base64"},
    {WITH("\"payload_base64\":\"\""), "needs either"},
    {WITH("\"topic\":\"b\""), "duplicate"},
    {WITH("\"qos\":257"), "0, 1 or 2"},
    {WITH("\"send_qos\":0"), "1 or 2"},
    {WITH("\"retian\":true"), "no field \"retian\""},
    {WITH("\"id\":\"7\""), "\"id\" must"},
    {WITH("\"priority\":\"top\""), "\"priority\" must"},
    {WITH("\"time\":\"03/04/2026\""), "day or the month"},
    {WITH("\"properties\":{\"topic_alias\":1}"), "no property"},
    {WITH("\"properties\":{\"user_properties\":[[\"k\"]]}"), "pairs"},
    {WITH("\"properties\":{\"correlation_data\":\"\",\"correlation_data_base64\":\"\"}"), "two"},
};

START_TEST(a_bad_line_names_its_fault)
{
    const char *got = convert(bad_lines[_i].line, hf_form_put_json);

    ck_assert_msg(got[0] != '{' && strstr(got, bad_lines[_i].want) != NULL, "%s: %s",
                  bad_lines[_i].line, got);
}
END_TEST

static const struct {
    const char *line;
    const char *want;
} rows[] = {
    {"{\"topic\":\"=1*2\",\"payload\":\" @SUM(A1)\"}", "Z,\"'=1*2\",\"' @SUM(A1)\",,"},
    {"{\"topic\":\"-2*3\",\"payload\":\"-2.5\"}", "Z,\"'-2*3\",\"-2.5\",,"},
    {"{\"topic\":\"ø\",\"payload\":\"\\t=a,\\\"b\\\"\\n\"}", "Z,\"ø\",\"'\t=a,\"\"b\"\"\n\",,"},
    {"{\"topic\":\"a\",\"payload_base64\":\"+AAA\"}", "Z,\"a\",,\"'+AAA\",1,false,"},
    {WITH("\"reason\":\"+1\""), "-0,\"'+1\",\r\n"},
};

START_TEST(text_stays_text_in_a_spreadsheet)
{
    const char *got = convert(rows[_i].line, hf_form_put_csv);

    ck_assert_msg(strstr(got, rows[_i].want) != NULL, "%s: %s", rows[_i].line, got);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("forms");
    TCase *tcase = hf_test_case(suite, "forms");

    hf_add_table_test(tcase, a_line_comes_back_as_it_was, whole_lines);
    tcase_add_test(tcase, a_line_that_went_through_a_table_reads_the_same);
    hf_add_table_test(tcase, a_bad_line_names_its_fault, bad_lines);
    hf_add_table_test(tcase, text_stays_text_in_a_spreadsheet, rows);
    return suite;
}
