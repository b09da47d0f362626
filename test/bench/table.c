#include "bench/table.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* To three significant digits, with commas. */
static void print_number(double value)
{
    char digits[32];

    if (value < 999.5) {
        printf("%.3g", value);
        return;
    }

    const double step = pow(10, floor(log10(value)) - 2);
    snprintf(digits, sizeof digits, "%.0f", round(value / step) * step);
    for (const char *at = digits; *at != '\0'; at++)
        printf("%s%c", at != digits && strlen(at) % 3 == 0 ? "," : "", *at);
}

static void print_figure(struct hf_figure figure, const char *unit)
{
    print_number(figure.value);
    if (unit != NULL)
        printf(" %s", unit);
    if (figure.spread > 0)
        printf(" ±%.0f%%", figure.spread * 100);
}

static void print_verdict(bool met)
{
    printf(" | %s |\n", met ? "met" : "**missed**");
}

void hf_table_begin(const char *title, const char *name)
{
    printf("\n### %s (`%s`)\n\n"
           "| Measure | Holdfast | Peer or limit | Ratio | Target | Result |\n"
           "|---|---|---|---|---|---|\n",
           title, name);
}

void hf_table_row(struct hf_row row)
{
    printf("| %s | ", row.measure);
    print_figure(row.holdfast, row.unit);
    if (row.peer_name != NULL) {
        printf(" | %s: ", row.peer_name);
        print_figure(row.peer, row.unit);
        printf(" | ");
        print_number(row.holdfast.value / row.peer.value);
    } else {
        printf(" | |");
    }

    if (row.least_ratio > 0) {
        printf(" | ratio ≥ %g", row.least_ratio);
        print_verdict(row.holdfast.value >= row.least_ratio * row.peer.value);
    } else if (row.most > 0) {
        printf(" | ≤ ");
        print_figure((struct hf_figure){.value = row.most}, row.unit);
        print_verdict(row.holdfast.value <= row.most);
    } else {
        printf(" | | |\n");
    }
}
