/* Which rules and gates are refused, and how they are given as options. */
#include <string.h>

#include "holdfast/config.h"
#include "support/scratch.h"
#include "support/suite.h"

#define ONLY_SELECT ":3: rule r: sql: only one SELECT"
#define LINK "\nconnection c\naddress localhost\ntopic #\n"

static const struct {
    const char *lines;
    const char *cause;
} refusals[] = {
    {"sql SELECT nope FROM message", ":3: rule r: sql: no such column: nope, at byte 8"},
    {"sql SELECT \"nope\" FROM message", "no such column: "},
    {"sql SELECT * FROM records", "the rule needs a records line"},
    {"sql SELECT * FROM dbstat", "no such table"},
    {"sql SELECT 1; SELECT 2", ONLY_SELECT},
    {"sql CREATE TABLE t(a)", ONLY_SELECT},
    {"sql ATTACH 'other.db' AS other", ONLY_SELECT},
    {"sql VACUUM INTO 'other.db'", ONLY_SELECT},
    {"sql PRAGMA hard_heap_limit = 1", ONLY_SELECT},
    {"sql SELECT * FROM pragma_database_list", ONLY_SELECT},
    {"sql SELECT load_extension('other')", ONLY_SELECT},
    {"sql EXPLAIN SELECT 1", ONLY_SELECT},
    {"sql SELECT ?", "parameter"},
    {"sql SELECT 1 -- one \\\n  WHERE false", "-- would hide all that follows"},
    {"sql SELECT 1 \\\nremote_password hunter2", "a password needs a line of its own"},
    {"sql SELECT 1 AS a, 2 AS a\npublish o", ":4: rule r: the SELECT has two columns a"},
    {"sql SELECT 1 AS a\npublish o/${b}", ":4: rule r: the SELECT has no column b"},
    {"sql SELECT 1 AS a\npublish o/${a", "expected a column's name and }"},
    {"sql SELECT 1 AS a\npublish o/+", "it has a wildcard"},
    {"sql SELECT 1\nto d" LINK, ":4: rule r: to: there is no connection d"},
    {"sql SELECT 1\nopen g" LINK, ":4: rule r: open: no connection has a gate g"},
    {"sql SELECT 1\nsql SELECT 2", "given twice"},
    {"publish o", ":1: rule r: it has no sql line"},
    {"sql SELECT 1\nrule r", ":4: rule r: duplicate name"},
    {"sql SELECT 1\nrule s\nsql SELECT 1", "it has no on line"},
    {"records xml a", "expected csv or json"},
    {"records csv", "expected a column's name"},
    {"records csv a, A", "two columns have the same name"},
    {"topic a", "it must come after a connection line, and before the next rule line"},
    {LINK "to c", "it must come after a rule line"},
    {LINK "gate g a/# 1m", "the time after"},
    {LINK "gate g a/# 1m 1m\ngate g b/# 2m 1m", "gives this gate other times"},
};

START_TEST(a_bad_rule_is_refused_with_its_place)
{
    const char *path = hf_scratch_file("rule.conf", "rule r\non t/#\n%s\n", refusals[_i].lines);
    struct hf_config *config = NULL;
    struct hf_error err;

    ck_assert_int_eq(hf_config_from_file(path, &config, &err), HF_EINVAL);
    ck_assert_msg(strstr(err.text, refusals[_i].cause) != NULL, "%s", err.text);
}
END_TEST

START_TEST(rules_can_be_given_as_options)
{
    static const struct hf_option options[] = {
        {"rule", "r"},         {"rule_on", "a/#"},  {"sql", "SELECT '--' AS a /* -- */"},
        {"rule_to", "c"},      {"connection", "c"}, {"address", "localhost"},
        {"gate", "g a 90 30"},
    };
    struct hf_config *config = NULL;
    struct hf_error err;

    ck_assert_ok(hf_config_from_options(options, HF_COUNT(options), &config, &err), &err);
    ck_assert_str_eq(config->rules[0].patterns[0], "a/#");
    ck_assert_str_eq(config->rules[0].actions[0].topic, "${topic}");
    ck_assert_int_eq(config->connections[0].gates[0].before_ms, 90000);
    ck_assert_int_eq(config->connections[0].gates[0].after_ms, 30000);
    ck_assert_ptr_nonnull(strstr(config->remarks[0], "no rule opens its gate g"));
    hf_config_free(config);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("config rules");
    TCase *tcase = hf_test_case(suite, "rules");

    hf_add_table_test(tcase, a_bad_rule_is_refused_with_its_place, refusals);
    tcase_add_test(tcase, rules_can_be_given_as_options);
    return suite;
}
