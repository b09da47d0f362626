#include "top.h"

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "holdfast/log.h"
#include "metrics_feed.h"
#include "terminal.h"
#include "top_view.h"

/* Last, because it makes macros of words such as "columns". */
#include <term.h>

#define REDRAW_MS 500
#define PRINTED_WIDTH 100

static volatile sig_atomic_t stopping;

static void on_stop(int signal_number)
{
    (void)signal_number;
    stopping = 1;
}

static bool is_tone(uint8_t byte)
{
    return byte >= HF_TONE_PLAIN && byte < HF_TONES_END;
}

static int print_once(const char *dir, struct hf_feed *feed)
{
    json_t *view = hf_feed_read(feed, HF_SPAN_10_MINUTES);
    struct hf_screen screen = hf_top_view(dir, view, PRINTED_WIDTH, HF_TOP_PRINTED);
    const bool answered = json_object_get(view, "status") != NULL;
    int spaces = 0; /* Held back, so that none ends a line. */

    for (size_t i = 0; i < screen.text.size; i++) {
        const uint8_t byte = screen.text.data[i];

        if (byte == ' ') {
            spaces++;
        } else if (!is_tone(byte)) {
            printf("%*s%c", byte == '\n' ? 0 : spaces, "", byte);
            spaces = 0;
        }
    }
    hf_buffer_free(&screen.text);
    json_decref(view);
    return answered && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const struct {
    attr_t attributes;
    short colour; /* 0 for the terminal's own. */
} looks[HF_TONES_END] = {
    [HF_TONE_STRONG] = {A_BOLD, 0},
    [HF_TONE_FAINT] = {A_DIM, 0},
    [HF_TONE_HEADING] = {A_REVERSE, 0},
    [HF_TONE_GOOD] = {A_BOLD, COLOR_GREEN},
    [HF_TONE_WARNING] = {A_BOLD, COLOR_YELLOW},
    [HF_TONE_BAD] = {A_BOLD, COLOR_RED},
    [HF_TONE_CHART] = {A_NORMAL, COLOR_CYAN},
};

/* Each colour becomes the pair of the same number. See no-color.org for the variable. */
static bool start_colours(void)
{
    const char *unwanted = getenv("NO_COLOR");

    if ((unwanted != NULL && unwanted[0] != '\0') || !has_colors() || start_color() == ERR ||
        use_default_colors() == ERR)
        return false;
    for (short colour = COLOR_RED; colour <= COLOR_CYAN; colour++)
        init_pair(colour, colour, -1);
    return true;
}

static void draw(const struct hf_screen *screen, bool coloured)
{
    const int rows = screen->rows > LINES ? LINES - 1 : screen->rows;
    size_t at = 0;

    erase();
    for (int row = 0; row < rows && at < screen->text.size; row++, at++) {
        move(row, 0);
        for (; at < screen->text.size && screen->text.data[at] != '\n'; at++) {
            const uint8_t byte = screen->text.data[at];

            if (is_tone(byte))
                attr_set(looks[byte].attributes, coloured ? looks[byte].colour : 0, NULL);
            else
                addch(byte);
        }
    }
    attr_set(A_DIM, 0, NULL);
    if (rows < screen->rows)
        mvprintw(rows, 0, "and %d more", screen->rows - rows);
    else if (rows < LINES)
        mvaddstr(LINES - 1, 0, "q quits");
    refresh();
}

/* Waits for the next redraw. False if it is time to quit. */
static bool take_keys(void)
{
    struct pollfd events[] = {{.fd = STDOUT_FILENO},
                              {.fd = isatty(STDIN_FILENO) ? STDIN_FILENO : -1, .events = POLLIN}};

    poll(events, HF_COUNT(events), REDRAW_MS);
    if (stopping || ((events[0].revents | events[1].revents) & ~POLLIN) != 0)
        return false;

    /* Also where curses takes note of a new size. */
    const int key = getch();
    return key != 'q' && key != 'Q';
}

static void show_live(const char *dir, struct hf_feed *feed)
{
    const bool coloured = start_colours();

    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    curs_set(0);
    do {
        json_t *view = hf_feed_read(feed, HF_SPAN_10_MINUTES);
        struct hf_screen screen = hf_top_view(dir, view, COLS, LINES);

        draw(&screen, coloured);
        hf_buffer_free(&screen.text);
        json_decref(view);
    } while (take_keys());
}

static bool can_move_cursor(void)
{
    int cause;

    if (!isatty(STDOUT_FILENO) || setupterm(NULL, STDOUT_FILENO, &cause) == ERR)
        return false;
    const bool can = cursor_address != NULL;
    del_curterm(cur_term);
    return can;
}

/* NULL unless standard output is a terminal that can move its cursor. */
static SCREEN *open_terminal(void)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

    if (!can_move_cursor())
        return NULL;
    for (size_t i = 0; i < HF_COUNT(stops); i++)
        sigaction(stops[i], &(struct sigaction){.sa_handler = on_stop}, NULL);
    return newterm(NULL, stdout, stdin);
}

int hf_cli_top(const char *dir)
{
    struct hf_feed *feed;
    struct hf_error err;
    int code = EXIT_SUCCESS;

    setlocale(LC_CTYPE, "");
    if (hf_feed_start(dir, false, NULL, &feed, &err) != HF_OK)
        return hf_cli_complain("%s", err.text);
    SCREEN *terminal = open_terminal();
    if (terminal != NULL) {
        show_live(dir, feed);
        endwin();
        delscreen(terminal);
    } else {
        code = print_once(dir, feed);
    }
    hf_feed_stop(feed);
    return code;
}
