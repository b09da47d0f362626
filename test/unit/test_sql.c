/* What one rule makes of one message. */
#include <stdlib.h>
#include <string.h>

#include "holdfast/rules.h"
#include "holdfast/sql.h"
#include "support/scratch.h"
#include "support/suite.h"

#define FAILS "rule r cannot read it: "
#define COUNTING "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c) "
#define CSV "records csv uri time value\nsql SELECT * FROM records"
#define JSON "records json a b\nsql SELECT * FROM records"
#define TWO_ROWS \
    "o {\"uri\":\"a\",\"time\":1,\"value\":0.5}\no {\"uri\":\"b\",\"time\":2,\"value\":-3}\n"

struct example {
    const char *lines;
    const char *payload;
    const char *want; /* A line for each effect, or the reason for parking. */
    size_t size;      /* For a payload with a NUL. */
};

#define ROW(lines, payload, want)                 \
    {                                             \
        lines, payload, want, sizeof(payload) - 1 \
    }

static const struct example examples[] = {
    ROW("sql SELECT * FROM message", " 12.50\n",
        "o {\"topic\":\"t/1\",\"payload\":\" "
        "12.50\\u000a\",\"value\":12.5,\"received\":1234,\"qos\":1,"
        "\"retain\":0,\"clientid\":\"plc\",\"username\":null}\n"),
    ROW("sql SELECT value FROM message", "12 bar", "o {\"value\":null}\n"),
    ROW("sql SELECT value FROM message", "nan", "o {\"value\":null}\n"),
    ROW("sql SELECT value FROM message", "9007199254740993\0", "o {\"value\":9007199254740993}\n"),
    ROW("sql SELECT 1 FROM message WHERE value > 5", "5", ""),
    ROW("sql SELECT CAST(round(payload->>'x' * 1e7) AS INTEGER) AS x, payload->>'x' AS y \\\n"
        "FROM message",
        "{\"x\":102.8622543}", "o {\"x\":1028622543,\"y\":102.8622543}\n"),
    ROW("sql SELECT payload->>'n' AS n, payload->'m' AS m, 0.1 + 0.2 AS f, 5.0 AS w FROM message",
        "\xEF\xBB\xBF{\"n\":-9223372036854775807,\"m\":123456789012345678901234}",
        "o {\"n\":-9223372036854775807,\"m\":123456789012345678901234,"
        "\"f\":0.30000000000000004,\"w\":5.0}\n"),
    ROW("sql SELECT payload->'o' AS o, payload->>'s' AS s, payload->'b' AS b FROM message",
        "{\"o\":{\"a\":[1]},\"s\":\"[1]\",\"b\":true}",
        "o {\"o\":{\"a\":[1]},\"s\":\"[1]\",\"b\":true}\n"),
    ROW("sql SELECT j.value->'o' AS o, j.value->>'s' AS s FROM message, json_each(payload) AS j "
        "\\\n"
        "ORDER BY j.key DESC",
        "[{\"o\":[1],\"s\":\"[1]\"},{\"o\":\"x\",\"s\":\"2\"}]",
        "o {\"o\":\"x\",\"s\":\"2\"}\no {\"o\":[1],\"s\":\"[1]\"}\n"),
    ROW("sql SELECT o FROM (SELECT payload->'o' AS o FROM message)", "{\"o\":{}}",
        "o {\"o\":{}}\n"),
    ROW("sql SELECT o->>'s' AS o FROM (SELECT payload->'o' AS o FROM message)",
        "{\"o\":{\"s\":\"12\"}}", "o {\"o\":\"12\"}\n"),
    ROW("sql SELECT payload->'it''s' /* as o */ AS o FROM message ORDER BY random()",
        "{\"it's\":[1]}", "o {\"o\":[1]}\n"),
    ROW("sql SELECT payload->'o' AS o, 1 AS \"o 2\" FROM message ORDER BY random()", "{\"o\":true}",
        "o {\"o\":true,\"o 2\":1}\n"),
    ROW("sql SELECT payload->>'o' o, payload->'o' AS \"o 2\" FROM message", "{\"o\":\"12\"}",
        "o {\"o\":\"12\",\"o 2\":\"12\"}\n"),
    ROW("sql SELECT json_patch(payload, '{\"b\":2}') AS p FROM message", "{\"a\":1}",
        "o {\"p\":{\"a\":1,\"b\":2}}\n"),
    ROW("sql SELECT payload->>'n' AS n FROM message", "{\"n\":\"x'); --\\\\ \\\"\\u00e9\\n\"}",
        "o {\"n\":\"x'); --\\\\ \\\"\xC3\xA9\\u000a\"}\n"),
    ROW("sql SELECT payload FROM message", "\xFF\0", "o {\"payload\":\"/wA=\"}\n"),
    ROW("sql SELECT payload FROM message", "", "o {\"payload\":\"\"}\n"),
    ROW("sql SELECT payload->>0 AS a FROM message", "[\"\xE9\"]",
        FAILS "the column a is not UTF-8"),
    ROW("sql SELECT payload->>'a' FROM message", "{\"a\":", FAILS "malformed JSON"),
    ROW("sql SELECT value * 1e308 AS v FROM message", "10", FAILS "the column v is infinite"),
    ROW("sql SELECT printf('%s=%.1f%%', replace(topic, '/', '.'), value) AS a FROM message \\\n"
        "WHERE topic LIKE 'T/%' AND instr(topic, '1') = 3",
        "2", "o {\"a\":\"t.1=2.0%\"}\n"),
    ROW("sql SELECT 1 AS a FROM message AS m JOIN latest AS l \\\non l.topic = m.topic", "1",
        "o {\"a\":1}\n"),

    ROW("sql SELECT payload AS v FROM message\npublish ${v}/${v}/${topic}", "$a/+#%\t",
        "%24a%2F%2B%23%25%09/$a%2F%2B%23%25%09/t/1 {\"v\":\"$a/+#%\\u0009\"}\no "
        "{\"v\":\"$a/+#%\\u0009\"}\n"),
    ROW("sql SELECT value AS v FROM message\npublish p/${v}", "7", "p/7 {\"v\":7}\no {\"v\":7}\n"),
    ROW("sql SELECT value AS v FROM message\npublish p/${v}", "x",
        FAILS "the column v is NULL, and is needed for the topic"),
    ROW("sql SELECT payload AS v FROM message\npublish ${v}", "",
        FAILS "the topic is not valid: it is empty"),

    ROW("sql " COUNTING "SELECT count(*) FROM c", "",
        FAILS "the statement runs for more than 250 ms"),
    ROW("sql " COUNTING "SELECT zeroblob(1000000) FROM c", "",
        FAILS "it would give more than 100000 messages or 16 MiB"),
#ifndef __SANITIZE_THREAD__ /* There it runs out of time first. */
    ROW("sql " COUNTING "SELECT zeroblob(2000000), x FROM c ORDER BY x DESC", "",
        FAILS "the statement needs more than 64 MiB of memory"),
#endif
    ROW("sql SELECT zeroblob(value) FROM message", "2000000000", FAILS "string or blob too big"),
    ROW("sql SELECT instr(hex(zeroblob(100000)), hex(zeroblob(50000)))", "",
        FAILS "two texts are too long to search one for the other"),
    ROW("sql SELECT printf('%.*c', value, 'x') FROM message", "2000000000",
        FAILS "a format cannot give %c a precision"),

    ROW(CSV, "a,1,0.5\nb,2,-3", TWO_ROWS),
    ROW(CSV, "\xEF\xBB\xBFURI, Time ,value\r\n\r\n\"a\",\"1\", 0.5\r\n,,\r\nb,+2,-3,\r\n\0",
        TWO_ROWS),
    ROW(CSV, "value,note,uri,time\r0.5,x,a,1\r-3,,b,2\r", TWO_ROWS),
    ROW(CSV, "uri,time,value\na,1,0.5\ntime,uri,value\n2,b,-3\n", TWO_ROWS),
    ROW(CSV, "sep=;\nExport;;\nuri;time;value\na;1;0,5\nb;2;-3\n", TWO_ROWS),
    ROW(CSV, "a\t1\t5e-1\nb\t2\t-3\n", TWO_ROWS),
    ROW(CSV, "\"a,\"\"b\"\"\nc\",007,\n3\" pipe,12345678901234567890,n/a",
        "o {\"uri\":\"a,\\\"b\\\"\\u000ac\",\"time\":\"007\",\"value\":null}\n"
        "o {\"uri\":\"3\\\" pipe\",\"time\":\"12345678901234567890\",\"value\":\"n/a\"}\n"),
    ROW(CSV " WHERE value > 500", "a,1,0400\nb,2,60\nc,3,1000",
        "o {\"uri\":\"c\",\"time\":3,\"value\":1000}\n"),
    ROW(CSV " WHERE value > 500 OR 500 <= records.\"VALUE\" OR value NOT BETWEEN -1 AND .5 \\\n"
            "OR value*2 < 1 OR abs(value) < 1 OR value /* ' */ >= -1",
        "a,1,n/a\nb,2,\"1,234.5\"", ""),
    ROW(CSV " WHERE value > 500 OR uri || value = 'mode value > 5'", "mode,1,\" value > 5\"",
        "o {\"uri\":\"mode\",\"time\":1,\"value\":\" value > 5\"}\n"),
    ROW("records csv end value\nsql SELECT avg(value), max(end), max(value) > 5 AS high, \\\n"
        "CASE WHEN 1 THEN 2 END + 1 AS n FROM records",
        "a,n/a\nb,3\n", "o {\"avg(value)\":3.0,\"max(end)\":\"b\",\"high\":0,\"n\":3}\n"),
    ROW("sql SELECT payload->>0 * 1e7 AS a, 5 < m.payload->1->>'n' AS b, payload->>0 > '' AS c, "
        "\\\n"
        "payload->>0 || 1 > 5 AS d FROM message AS m",
        "[\"n/a\",{\"n\":\"2\"}]", "o {\"a\":null,\"b\":0,\"c\":1,\"d\":1}\n"),
    ROW("sql SELECT as_number(payload->>0) AS a, as_number(payload->>1) AS b FROM message",
        "[\"n/a\",\"12\"]", "o {\"a\":null,\"b\":12}\n"),
    ROW("sql SELECT as_number(payload) AS a, payload FROM message", " 007.50 ",
        "o {\"a\":7.5,\"payload\":\" 007.50 \"}\n"),
    ROW("sql SELECT 2 * payload->>'it''s' AS a, payload->>'o''k' > 5 AS b FROM message",
        "{\"it's\":4,\"o'k\":\"n/a\"}", "o {\"a\":8,\"b\":null}\n"),
    ROW("sql SELECT \"payload\"->>'a' > 5 AS a FROM message", "{\"a\":\"n/a\"}",
        "o {\"a\":null}\n"),
    ROW("records csv from where\nsql SELECT * FROM records WHERE -\"from\" < 0", "1,2\nx,3",
        "o {\"from\":1,\"where\":2}\n"),
    ROW(CSV, "3\" pipe;1;0,5", "o {\"uri\":\"3\\\" pipe\",\"time\":1,\"value\":0.5}\n"),
    ROW(CSV, "a\t1,5\t2,5", "o {\"uri\":\"a\",\"time\":\"1,5\",\"value\":\"2,5\"}\n"),
    ROW(CSV, "a,\t1,\t0.5\nb\t,2\t,-3", TWO_ROWS),
    ROW(CSV, "\ta,1,0.5\t\r\n\tb,2,-3\t\r\n", TWO_ROWS),
    ROW(CSV, "a\t\t,1\t ,0.5\nb,2,-3", TWO_ROWS),
    ROW(CSV, "\t\"a;;\",1,2", "o {\"uri\":\"a;;\",\"time\":1,\"value\":2}\n"),
    ROW(CSV, "a\t1,5\t", "o {\"uri\":\"a\",\"time\":\"1,5\",\"value\":null}\n"),
    ROW(CSV, "\"a\"\";;\",1,2", "o {\"uri\":\"a\\\";;\",\"time\":1,\"value\":2}\n"),
    ROW(CSV, "a,-12345678901234567890,1",
        "o {\"uri\":\"a\",\"time\":\"-12345678901234567890\",\"value\":1}\n"),
    ROW(CSV " WHERE +uri < 'c'", "a,1,0.5\nb,2,-3", TWO_ROWS),
    ROW(CSV, "uri,time,value\n", ""),
    ROW(CSV, "", ""),
    ROW(CSV, "a,1,2\nb,2,0,5\n", FAILS "CSV record 2 has 4 fields, not 3"),
    ROW(CSV, "a,1,2\nb,2", FAILS "CSV record 2 has 2 fields, not 3"),
    ROW(CSV, "a,1\nb,2,3", FAILS "CSV record 1 has 2 fields, not 3"),
    ROW(CSV, "a,1,\"2\nb,2,3\n", FAILS "CSV record 1 has a quote that is never closed"),
    ROW(CSV, "uri,time,reading\na,1,2\n", FAILS "the CSV header has no column value"),
    ROW(CSV, "a\0,\0001\0", FAILS "the payload is not UTF-8 text"),

    ROW(JSON, "[{\"b\":{\"c\":[1]},\"a\":\"7\",\"x\":0}, [true, 2.5], {}]",
        "o {\"a\":\"7\",\"b\":{\"c\":[1]}}\no {\"a\":1,\"b\":2.5}\no {\"a\":null,\"b\":null}\n"),
    ROW(JSON, "{\"a\":9007199254740993}\r\n{\"b\":\"\"}\r\n",
        "o {\"a\":9007199254740993,\"b\":null}\no {\"a\":null,\"b\":\"\"}\n"),
    ROW("records json a\nsql SELECT sum(a) AS sum FROM records", "[1,2, 3]", "o {\"sum\":6}\n"),
    ROW(JSON, "[1,[2]]\n[ \"x\"]", "o {\"a\":1,\"b\":[2]}\no {\"a\":\"x\",\"b\":null}\n"),
    ROW(JSON, " [ ] ", ""),
    ROW(JSON, "[{\"a\":1}", FAILS "expected , or ] after JSON record 1"),
    ROW(JSON, "[{},5]", FAILS "JSON record 2 is neither an object nor an array"),
};

static void check_example(const struct example *example)
{
    const struct hf_arrival arrival = {
        .message = {hf_bytes_of("t/1"),
                    {(const uint8_t *)example->payload, example->size},
                    .qos = 1},
        .clientid = "plc",
        .time.wall_ms = 1234,
    };
    struct hf_config *config = NULL;
    struct hf_rules *rules = NULL;
    struct hf_buffer effects = {0};
    struct hf_buffer text = {0};
    struct hf_error err;

    const char *path =
        hf_scratch_file("rule.conf", "rule r\non t/#\n%s\npublish o\n", example->lines);
    ck_assert_ok(hf_config_from_file(path, &config, &err), &err);
    ck_assert_ok(hf_rules_new(config, NULL, NULL, &rules, &err), &err);
    ck_assert_ok(hf_rules_run(rules, 0, &arrival, &effects, &err), &err);
    hf_buffer_printf(&text, "%s", "");

    struct hf_scanner scanner = {.rest = hf_buffer_bytes(&effects)};
    for (struct hf_effect effect; hf_rules_next_effect(rules, &scanner, &effect);) {
        if (effect.action != NULL)
            hf_buffer_printf(&text, "%.*s ", HF_BYTES_ARG(effect.topic));
        hf_buffer_printf(&text, "%.*s%s", HF_BYTES_ARG(effect.payload), effect.action ? "\n" : "");
    }
    ck_assert_str_eq((const char *)text.data, example->want);
    hf_buffer_free(&text);
    hf_buffer_free(&effects);
    hf_rules_free(rules);
    hf_config_free(config);
}

START_TEST(a_rule_gives_the_right_rows)
{
    check_example(&examples[_i]);
}
END_TEST

START_TEST(a_payload_past_the_limit_is_parked)
{
    const size_t size = ((size_t)HF_SQL_MAX_MIB << 20) + 1;
    char *payload = calloc(size, 1);

    check_example(
        &(struct example){"sql SELECT 1", payload, FAILS "the payload is larger than 4 MiB", size});
    free(payload);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("sql");
    TCase *tcase = hf_test_case(suite, "sql");

    hf_add_table_test(tcase, a_rule_gives_the_right_rows, examples);
    tcase_add_test(tcase, a_payload_past_the_limit_is_parked);
    return suite;
}
