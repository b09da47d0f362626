/* Every test file is a program of its own: it defines hf_test_suite(), and main() comes from here.
 * CK_RUN_CASE=NAME runs one case, and CK_FORK=no suits a debugger. */
#ifndef HOLDFAST_TEST_SUITE_H
#define HOLDFAST_TEST_SUITE_H

#include <check.h>
#include <stdbool.h>

#include "holdfast/error.h"

Suite *hf_test_suite(void);

/* Adds a case with a time limit that only a hang reaches, even on a busy machine. */
TCase *hf_test_case(Suite *suite, const char *name);

#define hf_add_table_test(tcase, test, table) \
    tcase_add_loop_test(tcase, test, 0, (int)HF_COUNT(table))

/* False, having said that the test is skipped, if the program is missing. Fails then in CI. */
bool hf_have_program(const char *name);

/* Fails with the error's text unless the call returns HF_OK. */
#define ck_assert_ok(call, err)                                \
    do {                                                       \
        if ((call) != HF_OK)                                   \
            ck_abort_msg("%s failed: %s", #call, (err)->text); \
    } while (0)

/* Ignores letter case. */
#define hf_assert_contains(text, part) hf_assert_contains_at(__FILE__, __LINE__, text, part)
void hf_assert_contains_at(const char *file, int line, const char *text, const char *part);

/* Check's own keep the pointers past the expression, where `report().text` has ceased to exist. */
void hf_assert_text(const char *file, int line, const char *got, bool equal, const char *other);
#undef ck_assert_str_eq
#undef ck_assert_str_ne
#define ck_assert_str_eq(got, want) hf_assert_text(__FILE__, __LINE__, got, true, want)
#define ck_assert_str_ne(got, other) hf_assert_text(__FILE__, __LINE__, got, false, other)

#endif
