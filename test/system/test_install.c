/* `make install`, `make uninstall`, and what they put in place. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/process.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/status.h"
#include "support/suite.h"

static const char command[] = HF_COMMAND_PATH;

static void make(const char *target, const char *root)
{
    static const char build[] = "BUILD=" HF_BUILD_DIR;
    char *destination = hf_format("DESTDIR=%s", root);

    /* Told that all is built, so that this make compiles nothing beside the one that runs us. */
    hf_must_run(HF_ARGS("env", "-u", "MAKEFLAGS", "make", "-C", HF_SOURCE_DIR, "--assume-old=all",
                        build, "PREFIX=/opt/hf", destination, target));
    free(destination);
}

static void assert_file_says(const char *path, const char *words)
{
    char *text = hf_read_file(path);

    ck_assert_msg(strstr(text, words) != NULL, "%s lacks \"%s\"", path, words);
    free(text);
}

START_TEST(install_follows_the_prefix_and_uninstall_leaves_nothing)
{
    const char *root = hf_scratch_dir("root");

    make("install", root);
    hf_must_run(HF_ARGS(hf_path(root, "opt/hf/bin/holdfast"), "--version"));
    hf_must_run(HF_ARGS(hf_path(root, "opt/hf/bin/holdfast-ncd"), "--help"));
    ck_assert_int_eq(access(hf_path(root, "opt/hf/lib/mosquitto/holdfast.so"), R_OK), 0);
    assert_file_says(hf_path(root, "opt/hf/lib/systemd/system/holdfast-ncd.service"),
                     "ExecStart=/opt/hf/bin/holdfast-ncd");
    assert_file_says(hf_path(root, "opt/hf/share/doc/holdfast/examples/mosquitto-holdfast.conf"),
                     "plugin /opt/hf/lib/mosquitto/holdfast.so");
    ck_assert_int_ne(access(hf_path(root, "etc"), F_OK), 0);

    make("uninstall", root);
    ck_assert_uint_eq(hf_dir_size(root), 0);
}
END_TEST

START_TEST(the_man_page_has_every_command)
{
    struct hf_run help = hf_run(HF_ARGS(command, "--help"));
    char *page = hf_read_file(HF_SOURCE_DIR "/conf/man/holdfast.1");
    unsigned commands = 0;

    for (const char *line = help.output; (line = strstr(line, "\n  ")) != NULL; commands++) {
        line += strlen("\n  ");
        const int length = (int)strcspn(line, " ");
        bool found = false;
        for (const char *item = page; !found && (item = strstr(item, ".TP\n")) != NULL;) {
            item = strchr(item, ' ') + 1;
            found = strncmp(item, line, (size_t)length) == 0 && strchr(" \n", item[length]) != NULL;
        }
        ck_assert_msg(found, "holdfast.1 lacks %.*s", length, line);
    }
    ck_assert_uint_gt(commands, 10);
    free(page);
    hf_run_free(&help);
}
END_TEST

static const struct {
    const char *program;
    const char *before;
    const char *typed;
    const char *offered;
} completions[] = {
    {"holdfast", "", "re", "requeue"},
    {"holdfast", "export", "--pa", "--parked"},
    {"holdfast-ncd", "", "dec", "decode"},
    {"holdfast-ncd", "", "--ba", "--baud"},
};

START_TEST(bash_completes_commands_and_options)
{
    char *script = hf_format(
        "p=%s; . " HF_SOURCE_DIR "/conf/completion/$p; COMP_WORDS=($p %s %s); "
        "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
        "_${p/-/_} " HF_BUILD_DIR "/$p ${COMP_WORDS[-1]} ${COMP_WORDS[-2]}; echo ${COMPREPLY[*]}",
        completions[_i].program, completions[_i].before, completions[_i].typed);
    struct hf_run run = hf_run(HF_ARGS("bash", "-c", script));

    ck_assert_msg(strstr(run.output, completions[_i].offered) != NULL, "got %s%s", run.output,
                  run.errors);
    hf_run_free(&run);
    free(script);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("install");
    TCase *tcase = hf_test_case(suite, "install");

    tcase_add_test(tcase, install_follows_the_prefix_and_uninstall_leaves_nothing);
    tcase_add_test(tcase, the_man_page_has_every_command);
    hf_add_table_test(tcase, bash_completes_commands_and_options, completions);
    return suite;
}
