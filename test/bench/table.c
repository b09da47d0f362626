#include "bench/table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/apart.h"
#include "support/setup.h"

#define TEXT_SIZE 16384
#define LEAST_RATIO "ratio ≥ "
#define MOST_RATIO "ratio ≤ "
#define MOST "≤ "
/* A benchmark alone keeps the load average under this many for each core. */
#define OWN_LOAD 2

static char *kept; /* TEXT_SIZE bytes. */

HF_PRINTF(1, 2) static void say(const char *format, ...)
{
    const size_t size = strlen(kept);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(kept + size, TEXT_SIZE - size, format, arguments);
    va_end(arguments);
    fputs(kept + size, stdout);
}

/* To three significant digits, with commas. */
static void print_number(double value)
{
    char digits[32];

    if (value < 999.5) {
        say("%.3g", value);
        return;
    }

    const double step = pow(10, floor(log10(value)) - 2);
    snprintf(digits, sizeof digits, "%.0f", round(value / step) * step);
    for (const char *at = digits; *at != '\0'; at++)
        say("%s%c", at != digits && strlen(at) % 3 == 0 ? "," : "", *at);
}

static void print_figure(struct hf_figure figure, const char *unit)
{
    if (isnan(figure.value)) {
        say("no figure");
        return;
    }
    print_number(figure.value);
    if (unit != NULL)
        say(" %s", unit);
    if (figure.spread > 0)
        say(" ±%.0f%%", figure.spread * 100);
}

static void print_verdict(bool met)
{
    say(" | %s |\n", met ? "met" : "**missed**");
}

void hf_table_row(struct hf_row row)
{
    const double ratio = row.holdfast.value / row.peer.value;

    say("| %s | ", row.measure);
    print_figure(row.holdfast, row.unit);
    say(" |");
    if (row.peer_name != NULL) {
        say(" %s: ", row.peer_name);
        print_figure(row.peer, row.unit);
    }
    say(" |");
    if (isnan(row.holdfast.value) || isnan(row.peer.value)) {
        say(" | | " HF_TABLE_FAILED " |\n");
        return;
    }
    if (row.peer_name != NULL) {
        say(" ");
        print_number(ratio);
    }

    if (row.least_ratio > 0) {
        say(" | " LEAST_RATIO "%g", row.least_ratio);
        print_verdict(ratio >= row.least_ratio);
    } else if (row.most_ratio > 0) {
        say(" | " MOST_RATIO "%g", row.most_ratio);
        print_verdict(ratio <= row.most_ratio);
    } else if (row.most > 0) {
        say(" | " MOST);
        print_figure((struct hf_figure){.value = row.most}, row.unit);
        print_verdict(row.holdfast.value <= row.most);
    } else {
        say(" | | |\n");
    }
}

static void print_rows(const void *context, void *result)
{
    void (*const *rows)(void) = context;

    kept = result;
    (*rows)();
}

void hf_table_run(const char *title, const char *name, void (*rows)(void), unsigned limit_s,
                  struct hf_buffer *text)
{
    static char part[TEXT_SIZE];
    double load = 0;

    kept = part;
    part[0] = '\0';
    say("### %s (`%s`)\n\n"
        "| Measure | Holdfast | Peer or limit | Ratio | Target | Result |\n"
        "|---|---|---|---|---|---|\n",
        title, name);
    hf_buffer_printf(text, "%s", part);
    if (!hf_run_apart(print_rows, &rows, part, sizeof part, limit_s))
        hf_table_row((struct hf_row){"The rest of this table", .holdfast.value = NAN});
    getloadavg(&load, 1);
    if (load > (double)(OWN_LOAD * sysconf(_SC_NPROCESSORS_ONLN)))
        say("\nOther work kept the load average at %.0f, so these speeds are low and noisy.\n",
            load);
    say("\n");
    hf_buffer_printf(text, "%s", part);
}

static double read_number(const char *text)
{
    char digits[32] = "";

    for (size_t size = 0; *text != '\0' && size + 1 < sizeof digits; text++) {
        if (*text != ',')
            digits[size++] = *text;
    }
    return strtod(digits, NULL);
}

/* The number after label, or 0 if the cell starts otherwise. */
static double read_target(const char *cell, const char *label)
{
    return strncmp(cell + 1, label, strlen(label)) == 0 ? read_number(cell + 1 + strlen(label)) : 0;
}

bool hf_table_read(const char *line, struct hf_outcome *outcome)
{
    char figure[64];
    char ratio[64];
    char target[64];
    char verdict[16];

    if (sscanf(line, "| %159[^|\n]|%63[^|\n]|%*[^|\n]|%63[^|\n]|%63[^|\n]| %15[^ |\n]",
               outcome->measure, figure, ratio, target, verdict) != 5)
        return false;
    outcome->measure[strlen(outcome->measure) - 1] = '\0';
    outcome->met = strcmp(verdict, "met") == 0;
    outcome->of_target = 0;
    if (read_target(target, LEAST_RATIO) > 0)
        outcome->of_target = read_number(ratio) / read_target(target, LEAST_RATIO);
    else if (read_target(target, MOST_RATIO) > 0)
        outcome->of_target = read_target(target, MOST_RATIO) / read_number(ratio);
    else if (read_target(target, MOST) > 0)
        outcome->of_target = read_target(target, MOST) / read_number(figure);
    return outcome->met || verdict[0] == '*';
}
