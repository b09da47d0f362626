#include "demo/screen.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BAR_WIDTH 20

#define BOLD "\033[1m"
#define FAINT "\033[2m"
#define RED "\033[1;31m"
#define GREEN "\033[1;32m"
#define YELLOW "\033[33m"
#define CYAN "\033[36m"
#define PLAIN "\033[0m"

static bool in_colour;

HF_PRINTF(2, 3) static void paint(const char *style, const char *format, ...)
{
    va_list arguments;

    if (in_colour)
        fputs(style, stdout);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    if (in_colour)
        fputs(PLAIN, stdout);
    fflush(stdout);
}

void hf_screen_open(const char *holdfast_conf)
{
    in_colour = isatty(STDOUT_FILENO) && getenv("NO_COLOR") == NULL;
    paint(BOLD, "\nHoldfast: cut the link, kill the gateway, count what is lost\n\n");
    paint(PLAIN, "  NCD modem ──> holdfast-ncd ──> gateway ── link ──> upstream ──> consumer\n");
    paint(FAINT, "  simulated     the shim         Mosquitto with      Mosquitto\n"
                 "                                 holdfast.so\n\n");
    paint(PLAIN, "  The gateway's holdfast.conf:\n");
    for (const char *line = holdfast_conf; *line != '\0'; line += strspn(line, "\n")) {
        const size_t length = strcspn(line, "\n");
        paint(CYAN, "    %.*s\n", (int)length, line);
        line += length;
    }
}

void hf_screen_step(const char *title, const char *remark)
{
    static unsigned step;

    paint(BOLD, "\n%u. %s", ++step, title);
    paint(PLAIN, " %s\n", remark);
    paint(FAINT, "   gateway  link  published  in shim   queued  received\n");
}

static void draw_bar(const char *style, const char *block, uint64_t count, uint64_t scale)
{
    for (uint64_t i = 0; i < HF_MIN((count * BAR_WIDTH + scale / 2) / scale, BAR_WIDTH); i++)
        paint(style, "%s", block);
}

void hf_screen_scene(struct hf_demo_scene scene, uint64_t scale)
{
    paint(scene.gateway_running ? GREEN : RED, "   %-9s", scene.gateway_running ? "up" : "dead");
    paint(scene.link_up ? GREEN : RED, "%-6s", scene.link_up ? "up" : "down");
    paint(PLAIN, "%9" PRIu64, scene.published);
    paint(CYAN, "%9" PRIu64, scene.in_shim);
    paint(YELLOW, "%9" PRIu64, scene.queued);
    paint(PLAIN, "%10" PRIu64 "  ", scene.received);
    draw_bar(YELLOW, "█", scene.queued, scale);
    draw_bar(CYAN, "░", scene.in_shim, scale);
    paint(PLAIN, "\n");
}

void hf_screen_verdict(uint64_t published, const struct hf_ledger *ledger, const char *sample,
                       bool passed)
{
    paint(PLAIN, "\nThe last reading, as the consumer got it:\n");
    paint(FAINT, "%s\n\n", sample);
    paint(passed ? GREEN : RED,
          "%s: %" PRIu64 " published, %" PRIu64 " received, %" PRIu64 " lost.",
          passed ? "Passed" : "FAILED", published, ledger->received, published - ledger->received);
    paint(PLAIN, " %" PRIu64 " out of order, %" PRIu64 " repeated.\n\n", ledger->late,
          ledger->repeated);
}
