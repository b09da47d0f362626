/* Writes or checks the journal of support/specimen.h in the folder $SPECIMEN; see matrix.mk. */
#include <stdlib.h>

#include "support/specimen.h"
#include "support/suite.h"

static const char *folder(void)
{
    const char *dir = getenv("SPECIMEN");

    ck_assert_msg(dir != NULL, "name a folder with SPECIMEN=");
    return dir;
}

START_TEST(it_is_written)
{
    hf_specimen_write(folder());
}
END_TEST

START_TEST(it_opens_whole)
{
    hf_specimen_check(folder());
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("specimen");

    tcase_add_test(hf_test_case(suite, "write"), it_is_written);
    tcase_add_test(hf_test_case(suite, "check"), it_opens_whole);
    return suite;
}
