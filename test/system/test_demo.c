/* make demo, and the count of losses that it rests on. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/ledger.h"
#include "support/process.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/suite.h"
#include "support/wait.h"

struct run {
    struct hf_process process;
    const char *temporary;
    const char *output;
};

static struct run start_demo(void)
{
    static const char program[] = HF_BUILD_DIR "/test/demo/demo_main";
    struct run run = {.temporary = hf_scratch_dir("tmp"),
                      .output = hf_scratch_file("output", "%s", "")};
    char *setting = hf_format("TMPDIR=%s", run.temporary);

    /* Any process that the demo leaves behind becomes our child. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    run.process = hf_process_start(
        HF_ARGS(program),
        (struct hf_process_options){.output = run.output, .environment = HF_ARGS(setting)});
    free(setting);
    return run;
}

static bool has_shown(const struct run *run, const char *text)
{
    char *output = hf_read_file(run->output);
    const bool shown = strstr(output, text) != NULL;

    free(output);
    return shown;
}

static void assert_nothing_is_left(const struct run *run)
{
    ck_assert_msg(waitpid(-1, NULL, WNOHANG) < 0, "a process was left behind");
    ck_assert_msg(rmdir(run->temporary) == 0, "files were left in %s", run->temporary);
}

START_TEST(the_demo_loses_nothing)
{
    struct run run = start_demo();

    ck_assert_msg(hf_process_wait(&run.process) == 0, "it failed; see %s", run.output);
    ck_assert(has_shown(&run, "   dead     down "));
    ck_assert(has_shown(&run, "Passed: 3000 published, 3000 received, 0 lost. 0 out of order"));
    assert_nothing_is_left(&run);
}
END_TEST

START_TEST(an_interrupted_demo_cleans_up)
{
    struct run run = start_demo();

    hf_assert_eventually(has_shown(&run, "1. Readings flow"));
    ck_assert_int_eq(hf_process_end(&run.process, SIGINT), 128 + SIGINT);
    assert_nothing_is_left(&run);
}
END_TEST

START_TEST(the_ledger_tells_gaps_repeats_and_disorder)
{
    static const char *const arrivals[] = {"{\"counts\":5}",  "{\"counts\":6}", "{\"counts\":6}",
                                           "{\"counts\":10}", "{\"counts\":8}", "{}"};
    struct hf_ledger ledger = {0};

    for (size_t i = 0; i < HF_COUNT(arrivals); i++)
        hf_ledger_add(&ledger, hf_bytes_of(arrivals[i]));
    ck_assert_uint_eq(ledger.received, 4);
    ck_assert_uint_eq(ledger.repeated, 1);
    ck_assert_uint_eq(ledger.late, 1);
    ck_assert_uint_eq(hf_ledger_missing(&ledger), 2);
    hf_ledger_free(&ledger);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("demo");
    TCase *tcase = hf_test_case(suite, "demo");

    tcase_add_test(tcase, the_demo_loses_nothing);
    tcase_add_test(tcase, an_interrupted_demo_cleans_up);
    tcase_add_test(tcase, the_ledger_tells_gaps_repeats_and_disorder);
    return suite;
}
