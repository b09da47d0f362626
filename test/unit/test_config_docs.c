/* docs/configuration.md against the parser's table. A directive's row there starts with "| `". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/directives.h"
#include "support/scratch.h"
#include "support/suite.h"

#define MANUAL HF_SOURCE_DIR "/docs/configuration.md"
#define ROW_START "\n| `"

START_TEST(each_directive_has_its_row)
{
    const struct hf_directive *directive = &hf_directives[_i];
    char *manual = hf_read_file(MANUAL);
    char want[128];

    snprintf(want, sizeof want, ROW_START "%s ", directive->name);
    char *row = strstr(manual, want);
    ck_assert_msg(row != NULL, "%s is not documented", directive->name);
    ck_assert_msg((row > strstr(manual, "\n## Connections")) == !!(directive->flags & HF_IN_BLOCK),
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

START_TEST(there_are_no_other_rows)
{
    char *manual = hf_read_file(MANUAL);
    size_t rows = 0;

    for (const char *at = manual; (at = strstr(at, ROW_START)) != NULL; at++)
        rows++;
    ck_assert_uint_eq(rows, hf_directive_count);
    free(manual);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("config docs");
    TCase *tcase = hf_test_case(suite, "docs");

    tcase_add_loop_test(tcase, each_directive_has_its_row, 0, (int)hf_directive_count);
    tcase_add_test(tcase, there_are_no_other_rows);
    return suite;
}
