/* holdfast top in a pseudo-terminal, beside a real gateway. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "support/sample_gateway.h"
#include "support/scratch.h"
#include "support/site.h"

/* As xterm has them. */
#define OWN_SCREEN_BACK "\033[?1049l"
#define CURSOR_BACK "\033[?25h"

static const char command[] = HF_COMMAND_PATH;

static struct {
    int master;
    int slave; /* Kept open, so that its settings outlast top. */
    struct termios before;
    struct hf_process process;
    char output[1 << 18];
    size_t size;
} terminal;

static bool has_shown(const char *text)
{
    const ssize_t got = read(terminal.master, terminal.output + terminal.size,
                             sizeof terminal.output - terminal.size);

    terminal.size += (size_t)HF_MAX(got, 0);
    return memmem(terminal.output, terminal.size, text, strlen(text)) != NULL;
}

static void resize(unsigned short columns, unsigned short rows)
{
    const struct winsize size = {.ws_col = columns, .ws_row = rows};

    ck_assert_int_eq(ioctl(terminal.master, TIOCSWINSZ, &size), 0);
}

static void start_top(const char *dir, const char *term, unsigned short columns)
{
    terminal.master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    ck_assert_int_eq(unlockpt(terminal.master), 0);
    const char *path = ptsname(terminal.master);
    terminal.slave = open(path, O_RDWR | O_NOCTTY | O_CLOEXEC);
    ck_assert_int_eq(tcgetattr(terminal.slave, &terminal.before), 0);
    resize(columns, 40);
    terminal.process =
        hf_process_start(HF_ARGS("env", "-u", "COLUMNS", "-u", "LINES", term, "LC_ALL=C.UTF-8",
                                 "setsid", "--ctty", command, "-d", dir, "top"),
                         (struct hf_process_options){.input = path, .output = path});
}

static void press(const char *key)
{
    ck_assert_int_eq(write(terminal.master, key, 1), 1);
}

static void assert_ends_with_the_terminal_restored(void)
{
    struct termios after;

    hf_assert_eventually(has_shown(OWN_SCREEN_BACK) && has_shown(CURSOR_BACK));
    ck_assert_int_eq(hf_process_wait(&terminal.process), 0);
    ck_assert_int_eq(tcgetattr(terminal.slave, &after), 0);
    ck_assert_uint_eq(after.c_lflag, terminal.before.c_lflag);
    ck_assert_uint_eq(after.c_iflag, terminal.before.c_iflag);
    ck_assert_uint_eq(after.c_oflag, terminal.before.c_oflag);
}

START_TEST(top_follows_the_gateway_through_a_restart)
{
    hf_site_start((struct hf_site_plan){.link = HF_RELAY_CUT});
    hf_site_publish(137);
    start_top(site.gateway->journal_dir, "TERM=xterm", 80);
    hf_assert_eventually(has_shown("peak 137") && has_shown("█") && has_shown("the link is down"));

    ck_assert(hf_broker_stop(site.gateway));
    hf_assert_eventually(has_shown("no broker is running"));
    terminal.size = 0;
    hf_broker_start(site.gateway);
    hf_assert_eventually(has_shown("cloud"));
    press("q");
    assert_ends_with_the_terminal_restored();
}
END_TEST

static const struct {
    const char *key;
    int signal_number;
} endings[] = {{"\003", 0}, {NULL, SIGTERM}, {NULL, SIGHUP}};

START_TEST(every_ending_restores_the_terminal)
{
    start_top(hf_sample_gateway(), "TERM=xterm", 80);
    hf_assert_eventually(has_shown("q quits"));
    if (endings[_i].key != NULL)
        press(endings[_i].key);
    else
        hf_process_signal(&terminal.process, endings[_i].signal_number);
    assert_ends_with_the_terminal_restored();
}
END_TEST

START_TEST(top_ends_when_its_terminal_goes)
{
    start_top(hf_sample_gateway(), "TERM=xterm", 80);
    hf_assert_eventually(has_shown("q quits"));
    close(terminal.master);
    ck_assert_int_eq(hf_process_wait(&terminal.process), 0);
}
END_TEST

START_TEST(a_wider_terminal_gets_more_columns)
{
    start_top(hf_sample_gateway(), "TERM=xterm", 44);
    hf_assert_eventually(has_shown("QUEUED") && has_shown("removed"));
    ck_assert(!has_shown("DROPPED"));
    resize(120, 40);
    hf_assert_eventually(has_shown("DROPPED"));
    press("q");
    assert_ends_with_the_terminal_restored();
}
END_TEST

static const char *const plain_terminals[] = {"TERM=dumb", "TERM=unheard-of"};

START_TEST(a_terminal_with_no_cursor_gets_the_view_once)
{
    start_top(hf_sample_gateway(), plain_terminals[_i], 80);
    hf_assert_eventually(has_shown("locks"));
    ck_assert_int_eq(hf_process_wait(&terminal.process), 0);
    ck_assert(!has_shown("\033"));
}
END_TEST

START_TEST(a_pipe_gets_the_view_once_as_plain_text)
{
    struct hf_run run = hf_run(HF_ARGS(command, "-d", hf_sample_gateway(), "top"));

    ck_assert_int_eq(run.exit_code, 0);
    hf_assert_contains(run.output, "12345");
    ck_assert_ptr_null(strstr(run.output, " \n"));
    for (const char *at = run.output; *at != '\0'; at++)
        ck_assert((unsigned char)*at >= ' ' || *at == '\n');
    hf_run_free(&run);

    run = hf_run(HF_ARGS(command, "-d", hf_scratch_dir("journal"), "top"));
    ck_assert_int_eq(run.exit_code, 1);
    hf_assert_contains(run.output, "no broker is running");
    hf_run_free(&run);
}
END_TEST

START_TEST(root_waits_for_the_first_answer_while_it_changes_its_user)
{
    if (geteuid() != 0) {
        fprintf(stderr, "%s: skipped, as it needs root\n", tcase_name());
        return;
    }
    const char *dir = hf_scratch_dir("journal");

    ck_assert_int_eq(chown(dir, 65534, 65534), 0);
    for (int i = 0; i < 10; i++) {
        struct hf_run run = hf_run(HF_ARGS(command, "-d", dir, "top"));

        hf_assert_contains(run.output, "no report");
        ck_assert_ptr_null(strstr(run.output, "does not answer"));
        hf_run_free(&run);
    }
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("top");
    TCase *gateway = hf_site_case(suite, "gateway");
    TCase *screen = hf_test_case(suite, "terminal");

    tcase_add_test(gateway, top_follows_the_gateway_through_a_restart);
    hf_add_table_test(screen, every_ending_restores_the_terminal, endings);
    tcase_add_test(screen, top_ends_when_its_terminal_goes);
    tcase_add_test(screen, a_wider_terminal_gets_more_columns);
    hf_add_table_test(screen, a_terminal_with_no_cursor_gets_the_view_once, plain_terminals);
    tcase_add_test(screen, a_pipe_gets_the_view_once_as_plain_text);
    tcase_add_test(screen, root_waits_for_the_first_answer_while_it_changes_its_user);
    return suite;
}
