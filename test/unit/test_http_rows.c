/* From a payload to a row: reading JSON, times, names, escapes and claims. */
#include <stdlib.h>
#include <string.h>

#include "support/outcomes.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/suite.h"
#include "uplink/http_batch.h"

#define TD "url http://h/rest/sql/db\nformat tdengine\nprecision ms\n"
#define INFLUX "url http://h/write?db=d\nformat influx\ntable m\ntags id\n"
#define JSON "url http://h/\nformat json\n"
#define MS INT64_C(1000000)
#define NOW_MS INT64_C(1800000000000)

static struct hf_buffer pages[HF_CLAIMS_KEPT / 64];

static struct hf_buffer *page_of(const char *name)
{
    return &pages[strtoul(strchr(name, '/') + 1, NULL, 10)];
}

static bool set_note(void *context, const char *name, struct hf_bytes value)
{
    (void)context;
    hf_buffer_clear(page_of(name));
    hf_buffer_put_bytes(page_of(name), value);
    return true;
}

static void get_note(void *context, const char *name, struct hf_buffer *value)
{
    (void)context;
    hf_buffer_clear(value);
    hf_buffer_put_bytes(value, hf_buffer_bytes(page_of(name)));
}

static const struct hf_uplink_notes notes = {set_note, get_note, NULL};
static struct hf_config *config;
static struct hf_http_row row;
static struct hf_error err;

static void configure(const char *lines)
{
    const char *path = hf_scratch_file("holdfast.conf", "connection c\ntopic # out 1\n%s\n", lines);

    ck_assert_ok(hf_config_from_file(path, &config, &err), &err);
    row = (struct hf_http_row){.config = config->connections, .claims = hf_claims_new(MS, &notes)};
}

static enum hf_status write_row(const char *payload)
{
    static uint64_t serial;
    const struct hf_record record = {
        .message = {.topic = hf_bytes_of("a/B"), .payload = hf_bytes_of(payload)},
        .id = {0xab, ++serial},
        .accepted.wall_ms = NOW_MS,
        .send_qos = 1,
    };

    return hf_http_row_write(&row, &record, &err);
}

static const char *text_of(struct hf_buffer *buffer)
{
    hf_buffer_printf(buffer, "%s", "");
    return (const char *)buffer->data;
}

static const struct {
    const char *lines;
    const char *payload;
    const char *want;
} rows[] = {
    {TD "table t", "\xEF\xBB\xBF{ \"A\" : 12345678901234567890.10 ,\r\n\"ts\":5, \"b\":null }\n",
     " `db`.`t` (`ts`,`a`,`b`) VALUES (5,12345678901234567890.10,NULL)"},
    {TD "table Other.T_${topic}\nkeep_case true", "{\"A\":{\"b\": \"'\"},\"ts\":null}",
     " `Other`.`T_a-2f-42` (`ts`,`A`) VALUES (1800000000000,'{\"b\": \"\\'\"}')"},
    {TD "table t${n}\nsuper_table s\ntags n, gone", "{\"n\":-1,\"received\":7,\"v\":true}",
     " `db`.`t-2d1` USING `db`.`s` (`n`,`gone`) TAGS (-1,NULL) (`ts`,`v`) VALUES (7,true)"},
    {TD "table t\ntime_field at", "{\"at\":7,\"ts\":8,\"\\u00e9\":\"\\ud83d\\ude00\\/\\\\\"}",
     " `db`.`t` (`at`,`ts`,`é`) VALUES (7,8,'😀/\\\\')"},
    {"url http://h/rest/sql/db\nformat tdengine\ntable t", "{\"ts\":1570838400000.25}",
     " `db`.`t` (`ts`) VALUES ('2019-10-12T00:00:00.000250000+00:00')"},
    {INFLUX, "{\"id\":\"\",\"a\":9007199254740992,\"b\":-9007199254740993,\"ts\":1}",
     "m a=9007199254740992,b=-9007199254740993i 1000000\n"},
    {JSON, "{\"ts\":5,\r\n\"v\":1.10}\n",
     "{\"topic\":\"a/B\",\"time\":5,\"payload\":{\"ts\":5,  \"v\":1.10}}\n"},
    {JSON, "{\"ts\":\"x\"}",
     "{\"topic\":\"a/B\",\"time\":1800000000000,\"payload\":{\"ts\":\"x\"}}\n"},
    {JSON, "1}\n{\"",
     "{\"topic\":\"a/B\",\"time\":1800000000000,\"payload\":\"1}\\u000a{\\\"\"}\n"},
    {JSON, "", "{\"topic\":\"a/B\",\"time\":1800000000000,\"payload\":\"\"}\n"},
    {JSON "stamp true", "\xff",
     "{\"topic\":\"a/B\",\"time\":1800000000000,\"id\":\"00000000000000ab-1\","
     "\"payload_base64\":\"/w==\"}\n"},
};

START_TEST(a_payload_becomes_its_row)
{
    configure(rows[_i].lines);
    ck_assert_ok(write_row(rows[_i].payload), &err);
    hf_buffer_put_bytes(&row.head, hf_buffer_bytes(&row.text));
    ck_assert_str_eq(text_of(&row.head), rows[_i].want);
}
END_TEST

static const struct {
    const char *lines;
    const char *payload;
    const char *cause;
} refusals[] = {
    {TD "table t", "[1]", "not a JSON object"},
    {TD "table t", "{\"v\":1);}", "at byte 7"},
    {TD "table t", "{\"v\":01}", "not valid JSON"},
    {TD "table t", "{\"v\":NaN}", "not valid JSON"},
    {TD "table t", "{\"v\":1,}", "not valid JSON"},
    {TD "table t", "{\"v\":1}{}", "not valid JSON"},
    {TD "table t", "{\"v\":\"\\ud83d\"}", "not valid JSON"},
    {TD "table t", "{\"v\":\"\xc3'\"}", "not valid JSON"},
    {TD "table t", "{\"v\":\"a\\", "not valid JSON"},
    {TD "table t", "{\"v\":[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[",
     "64 deep"},
    {TD "table t", "{\"a`) VALUES (1); --\":1}", "no column's name"},
    {TD "table t_${id}", "{\"id\":null}", "\"id\" is missing or null"},
    {TD "table ${id}", "{\"id\":\"\"}", "would be empty"},
    {INFLUX, "{\"id\":\"a\\nm v=1\",\"v\":1}", "cannot carry in a tag"},
    {INFLUX, "{\"id\":\"a\\\\\",\"v\":1}", "cannot carry in a tag"},
    {INFLUX, "{\"a\\nb\":1}", "cannot be written"},
    {INFLUX, "{\"time\":1,\"v\":1}", "time_field time"},
    {INFLUX, "{\"id\":1,\"v\":null}", "no value"},
    {INFLUX, "{\"v\":89014103211118510720}", "beyond 64 bits"},
};

START_TEST(what_cannot_be_a_row_is_refused_with_its_cause)
{
    configure(refusals[_i].lines);
    ck_assert_int_eq(write_row(refusals[_i].payload), HF_EFORMAT);
    hf_assert_contains(err.text, refusals[_i].cause);
}
END_TEST

static const struct {
    const char *json;
    int64_t ns; /* -1 for none. */
} times[] = {
    {"1570838400123", 1570838400123000000},
    {"\"1570838400123\"", 1570838400123000000},
    {"1.570838400123e+12", 1570838400123000000},
    {"1570838400", 1570838400000000000},
    {"1570838400.5", 1570838400500000000},
    {"1570838400123456", 1570838400123456000},
    {"1570838400123456789", 1570838400123456789},
    {"0", 0},
    {"\"2019-10-12T08:00:00.123456789+08:00\"", 1570838400123456789},
    {"\"2019-10-11T18:30:00-0530\"", 1570838400000000000},
    {"\"2019-10-12 00:00:00\"", 1570838400000000000},
    {"\"2040-01-01T00:00:00-01:00\"", 2208992400000000000},
    {"\"2019-10-12T02:00+02\"", 1570838400000000000},
    {"\"2019-10-12T00:00:00,5z\"", 1570838400500000000},
    {"\"2019-10-12\"", 1570838400000000000},
    {"\"2019-10-12T00:00:00+130\"", -1},
    {"\"2019-10-12+08:30\"", -1},
    {"\"2019-02-30T00:00:00Z\"", -1},
    {"\"2019-10-12T00:00:00 CET\"", -1},
    {"9999999999999999999", -1},
    {"1e999", -1},
    {"-1", -1},
    {"true", -1},
    {"\"\"", -1},
};

START_TEST(times_are_read_exactly)
{
    char *payload = hf_format("{\"ts\":%s,\"v\":1}", times[_i].json);

    configure(INFLUX);
    const int64_t ns = write_row(payload) == HF_OK ? row.time.ns : -1;
    free(payload);
    ck_assert_int_eq(ns, times[_i].ns);
}
END_TEST

START_TEST(long_ids_keep_tables_of_their_own)
{
    char *names[2];

    configure(TD "table v_${id}");
    for (int i = 0; i < 2; i++) {
        char *payload = hf_format("{\"id\":\"%300d\"}", i);
        ck_assert_ok(write_row(payload), &err);
        ck_assert_uint_eq(row.table.size, 192);
        names[i] = hf_format("%s", text_of(&row.table));
        free(payload);
    }
    ck_assert_str_ne(names[0], names[1]);
    free(names[0]);
    free(names[1]);
}
END_TEST

START_TEST(a_batch_names_each_table_once)
{
    static const char *const payloads[] = {"{\"t\":1,\"ts\":1}", "{\"t\":2,\"ts\":1}",
                                           "{\"t\":1,\"ts\":2}"};
    static struct hf_http_batch batch;
    static struct hf_buffer body;

    configure(TD "table t${t}\ntags t");
    for (size_t i = 0; i < HF_COUNT(payloads); i++) {
        ck_assert_ok(write_row(payloads[i]), &err);
        ck_assert_int_eq(hf_http_batch_add(&batch, &row, NULL, 1000), HF_OK);
    }
    ck_assert_int_eq(hf_http_batch_add(&batch, &row, NULL, batch.size + 2), HF_EFULL);
    hf_http_batch_write(&batch, "INSERT INTO", false, &body);
    ck_assert_str_eq(text_of(&body),
                     "INSERT INTO `db`.`t1` (`ts`) VALUES (1)(2) `db`.`t2` (`ts`) VALUES (1)");
}
END_TEST

/* In ms; -1 if it is refused. */
static int64_t claim(uint64_t series, uint64_t owner, int64_t ms)
{
    int64_t ns = ms * MS;
    int64_t shift_ns = 0;

    return hf_claims_take(row.claims, series, owner, &ns, &shift_ns) ? ns / MS : -1;
}

static void restart(void)
{
    hf_claims_save(row.claims);
    hf_claims_free(row.claims);
    row.claims = hf_claims_new(MS, &notes);
}

START_TEST(a_claim_outlasts_a_restart_and_any_order)
{
    configure(JSON);
    for (uint64_t i = 0; i < 3 * HF_CLAIMS_KEPT + 5; i++)
        claim(9, 1000 + i, (int64_t)i);
    ck_assert_int_eq(claim(1, 1, 100), 100);
    ck_assert_int_eq(claim(1, 2, 200), 200);
    ck_assert_int_eq(claim(1, 3, 100), 101);
    ck_assert_int_eq(claim(2, 4, 100), 100);
    restart();
    ck_assert_int_eq(claim(1, 5, 101), 102);
    ck_assert_int_eq(claim(1, 3, 100), 101);
    ck_assert_int_eq(claim(1, 1, 555), 100); /* As when the clock has been set since. */
    ck_assert_int_eq(claim(1, 6, 200), 201);
    ck_assert_int_eq(claim(1, 7, 100), 103);
}
END_TEST

START_TEST(a_burst_is_spread_as_far_as_allowed_and_no_further)
{
    uint64_t owner = 0;

    configure(JSON);
    /* Five series, so that the first claims leave the ring. */
    for (int64_t shift = 0; shift <= HF_MOST_SHIFT_S * INT64_C(1000); shift++) {
        for (uint64_t series = 1; series <= 5; series++) {
            if (claim(series, ++owner, 100) != 100 + shift)
                ck_abort_msg("wrong at a shift of %ld", (long)shift);
        }
    }
    restart();
    ck_assert_int_eq(claim(1, ++owner, 100), -1);
    ck_assert_int_eq(claim(1, ++owner, 105), 101 + HF_MOST_SHIFT_S * 1000);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("http rows");
    TCase *tcase = hf_test_case(suite, "rows");

    hf_add_table_test(tcase, a_payload_becomes_its_row, rows);
    hf_add_table_test(tcase, what_cannot_be_a_row_is_refused_with_its_cause, refusals);
    hf_add_table_test(tcase, times_are_read_exactly, times);
    tcase_add_test(tcase, long_ids_keep_tables_of_their_own);
    tcase_add_test(tcase, a_batch_names_each_table_once);
    tcase_add_test(tcase, a_claim_outlasts_a_restart_and_any_order);
    tcase_add_test(tcase, a_burst_is_spread_as_far_as_allowed_and_no_further);
    return suite;
}
