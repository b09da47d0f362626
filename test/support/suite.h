/* Every test file is a program of its own: it defines hf_test_suite(), and main() comes from here.
 * CK_RUN_CASE=NAME runs one case, and CK_FORK=no suits a debugger. */
#ifndef HOLDFAST_TEST_SUITE_H
#define HOLDFAST_TEST_SUITE_H

#include <check.h>

#include "holdfast/error.h"

Suite *hf_test_suite(void);

/* Adds a case with a time limit that only a hang reaches, even on a busy machine. */
TCase *hf_test_case(Suite *suite, const char *name);

#define hf_add_table_test(tcase, test, table) \
    tcase_add_loop_test(tcase, test, 0, (int)HF_COUNT(table))

/* Fails with the error's text unless the call returns HF_OK. */
#define ck_assert_ok(call, err)                                \
    do {                                                       \
        if ((call) != HF_OK)                                   \
            ck_abort_msg("%s failed: %s", #call, (err)->text); \
    } while (0)

#endif
