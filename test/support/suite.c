#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

TCase *hf_test_case(Suite *suite, const char *name)
{
    TCase *tcase = tcase_create(name);

    tcase_set_timeout(tcase, 240);
    suite_add_tcase(suite, tcase);
    return tcase;
}

void hf_assert_text(const char *file, int line, const char *got, bool equal, const char *other)
{
    if (got == NULL || other == NULL)
        _ck_assert_failed(file, line, "a text is NULL", NULL);
    if ((strcmp(got, other) == 0) != equal)
        _ck_assert_failed(file, line, "", "got \"%s\", which is %s\"%s\"", got, equal ? "not " : "",
                          other);
    _mark_point(file, line);
}

int main(void)
{
    SRunner *runner = srunner_create(hf_test_suite());

    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
