/* The journals that earlier versions wrote: test/data/journal-N for each format N. */
#include <stdlib.h>

#include "holdfast/journal.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/specimen.h"
#include "support/suite.h"

START_TEST(a_kept_journal_opens_whole)
{
    char *dir = hf_format(HF_SOURCE_DIR "/test/data/journal-%d", _i);

    hf_specimen_check(dir);
    free(dir);
}
END_TEST

START_TEST(one_written_now_holds_the_same)
{
    const char *dir = hf_path(hf_scratch_dir("new"), "journal");

    hf_specimen_write(dir);
    hf_specimen_check(dir);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("journal_formats");
    TCase *tcase = hf_test_case(suite, "formats");

    tcase_add_loop_test(tcase, a_kept_journal_opens_whole, 1, HF_JOURNAL_FORMAT + 1);
    tcase_add_test(tcase, one_written_now_holds_the_same);
    return suite;
}
