#include "terminal.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "holdfast/clock.h"
#include "holdfast/log.h"

#define REDRAW_MS 200
#define CLEAR_LINE "\r\033[K"

static volatile sig_atomic_t interrupted;
static bool is_drawn;

void hf_cli_progress(const char *doing, uint64_t done, uint64_t total)
{
    static int64_t due_ms;
    const int64_t now_ms = hf_clock_ms();

    if (now_ms < due_ms)
        return;
    due_ms = now_ms + REDRAW_MS;
    if (!isatty(STDERR_FILENO))
        return;
    fprintf(stderr, CLEAR_LINE "%s: %" PRIu64, doing, done);
    if (total > 0)
        fprintf(stderr, " of %" PRIu64 " (%" PRIu64 "%%)", total, done * 100 / total);
    is_drawn = true;
}

void hf_cli_progress_end(void)
{
    if (is_drawn)
        fputs(CLEAR_LINE, stderr);
    is_drawn = false;
}

int hf_cli_complain(const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    hf_cli_progress_end();
    hf_log(&hf_log_stderr, HF_LOG_ERROR, "holdfast: %s", text);
    return EXIT_FAILURE;
}

static void note_interruption(int number)
{
    (void)number;
    interrupted = 1;
}

void hf_cli_catch_interruptions(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction action = {.sa_handler = note_interruption,
                                     .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};

    for (size_t i = 0; i < HF_COUNT(numbers); i++) {
        struct sigaction before;

        /* As under nohup. */
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

bool hf_cli_interrupted(void)
{
    return interrupted != 0;
}
