/* The manual against the parser's table. A directive's row there starts with "| `". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/directives.h"
#include "support/scratch.h"
#include "support/suite.h"

#define MANUAL HF_SOURCE_DIR "/docs/configuration.md"
#define BRIDGE_MANUAL HF_SOURCE_DIR "/docs/bridge.md"
#define ROW_START "\n| `"

START_TEST(each_directive_has_its_row)
{
    const struct hf_directive *directive = &hf_directives[_i];
    char *manual = hf_read_file(MANUAL);
    char want[128];

    snprintf(want, sizeof want, ROW_START "%s ", directive->name);
    char *row = strstr(manual, want);
    ck_assert_msg(row != NULL, "%s is not documented", directive->name);
    const bool block_only = (directive->flags & (HF_IN_BLOCK | HF_ALSO_GLOBAL)) == HF_IN_BLOCK ||
                            (directive->flags & HF_IN_RULE) != 0;
    ck_assert_msg((row > strstr(manual, "\n## Connections")) == block_only,
                  "%s is in the wrong section", directive->name);
    *strchrnul(row + 1, '\n') = '\0';

    /* A default that can be written as a value is set as code, and no other is. */
    const char *cell = strstr(row, "` | ") + strlen("` | ");
    snprintf(want, sizeof want, "`%s` |", directive->fallback ? directive->fallback : "");
    ck_assert_msg(directive->fallback ? strncmp(cell, want, strlen(want)) == 0 : cell[0] != '`',
                  "the default of %s differs", directive->name);
    if (directive->alias != NULL) {
        snprintf(want, sizeof want, "Also `%s`", directive->alias);
        ck_assert_msg(strstr(row, want) != NULL, "%s is not documented", directive->alias);
    }
    free(manual);
}
END_TEST

START_TEST(each_of_mosquittos_is_compared)
{
    const struct hf_directive *directive = &hf_directives[_i];
    char *manual = hf_read_file(BRIDGE_MANUAL);
    char want[128];

    snprintf(want, sizeof want, ROW_START "%s%s%s` | ", directive->name,
             directive->alias ? "`, `" : "", directive->alias ? directive->alias : "");
    const char *row = strstr(manual, want);
    ck_assert_msg((row != NULL) == !!(directive->flags & HF_MOSQUITTO),
                  "the row of %s is missing, or out of place", directive->name);
    if (row != NULL) {
        char verdict[32] = "";
        char how = '|';
        ck_assert_int_eq(sscanf(row + strlen(want), "%31[^|]| %c", verdict, &how), 2);
        const bool same = strcmp(verdict, "Same ") == 0;
        ck_assert(same || !strcmp(verdict, "Different ") || !strcmp(verdict, "Without meaning "));
        ck_assert_msg(same ? !(directive->flags & HF_UNUSED) : how != '|',
                      "the row of %s must say how it differs", directive->name);
    }
    free(manual);
}
END_TEST

static size_t count_rows(const char *path)
{
    char *manual = hf_read_file(path);
    size_t rows = 0;

    for (const char *at = manual; (at = strstr(at, ROW_START)) != NULL; at++)
        rows++;
    free(manual);
    return rows;
}

START_TEST(there_are_no_other_rows)
{
    size_t mosquittos = 0;

    for (size_t i = 0; i < hf_directive_count; i++)
        mosquittos += (hf_directives[i].flags & HF_MOSQUITTO) != 0;
    ck_assert_uint_eq(count_rows(MANUAL), hf_directive_count);
    ck_assert_uint_eq(count_rows(BRIDGE_MANUAL), mosquittos);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("config docs");
    TCase *tcase = hf_test_case(suite, "docs");

    tcase_add_loop_test(tcase, each_directive_has_its_row, 0, (int)hf_directive_count);
    tcase_add_loop_test(tcase, each_of_mosquittos_is_compared, 0, (int)hf_directive_count);
    tcase_add_test(tcase, there_are_no_other_rows);
    return suite;
}
