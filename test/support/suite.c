#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/process.h"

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

void hf_assert_contains_at(const char *file, int line, const char *text, const char *part)
{
    ck_assert_msg(strcasestr(text, part) != NULL, "%s:%d: no \"%s\" in \"%.1000s\"", file, line,
                  part, text);
}

bool hf_have_program(const char *name)
{
    struct hf_run run = hf_run(HF_ARGS("sh", "-c", "command -v \"$0\"", name));
    const char *ci = getenv("CI");

    hf_run_free(&run);
    if (run.exit_code == 0)
        return true;
    ck_assert_msg(ci == NULL || strcmp(ci, "true") != 0, "%s is missing, and CI needs it", name);
    fprintf(stderr, "%s: skipped, as it needs %s\n", tcase_name(), name);
    return false;
}

int main(void)
{
    SRunner *runner = srunner_create(hf_test_suite());

    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
