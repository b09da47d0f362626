#include "bench/chart.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "bench/table.h"

#define WIDTH 900
#define TOP 62
#define LINE 16
#define LEFT 10
/* The scale is logarithmic, and bars stop at its ends. */
#define TARGET_X 640
#define DOUBLING 60
#define LEAST_POWER (-2)
#define MOST_POWER 3

/* As text in XML, without Markdown's marks. */
static void put_text(struct hf_buffer *svg, const char *text)
{
    for (; *text != '\0'; text++) {
        if (*text == '&' || *text == '<')
            hf_buffer_printf(svg, "&#%d;", *text);
        else if (*text != '`')
            hf_buffer_printf(svg, "%c", *text);
    }
}

static void put_heading(struct hf_buffer *svg, int y, const char *title)
{
    hf_buffer_printf(svg, "<text x='%d' y='%d' font-weight='bold'>", LEFT, y);
    put_text(svg, title);
    hf_buffer_printf(svg, "</text>\n");
}

static void put_bar(struct hf_buffer *svg, int y, const struct hf_outcome *outcome)
{
    const double power = fmin(fmax(log2(outcome->of_target), LEAST_POWER), MOST_POWER);
    const int length = (int)lround(power * DOUBLING);

    hf_buffer_printf(svg, "<text x='%d' y='%d'>", 2 * LEFT, y);
    put_text(svg, outcome->measure);
    hf_buffer_printf(svg, "</text><rect x='%d' y='%d' width='%d' height='11' fill='%s'/>",
                     TARGET_X + HF_MIN(length, 0), y - 10, HF_MAX(length, -length),
                     outcome->met ? "#0072b2" : "#d55e00");
    hf_buffer_printf(svg, "<text x='%d' y='%d'>", TARGET_X + HF_MAX(length, 0) + 5, y);
    if (outcome->of_target >= 100)
        hf_buffer_printf(svg, "over 100");
    else if (outcome->of_target > 0)
        hf_buffer_printf(svg, "%.3g%s", outcome->of_target, outcome->met ? "" : ", missed");
    else
        hf_buffer_printf(svg, "failed");
    hf_buffer_printf(svg, "</text>\n");
}

static void put_scale(struct hf_buffer *svg, int bottom)
{
    for (int power = LEAST_POWER; power <= MOST_POWER; power++) {
        const int x = TARGET_X + power * DOUBLING;

        hf_buffer_printf(svg,
                         "<path d='M%d %dV%d' stroke='%s'/>"
                         "<text x='%d' y='%d' text-anchor='middle'>%g</text>\n",
                         x, TOP - LINE, bottom, power == 0 ? "#222" : "#e4e4e4", x, TOP - LINE - 6,
                         exp2(power));
    }
}

void hf_chart_draw(const char *tables, struct hf_buffer *svg)
{
    struct hf_buffer rows = {0};
    struct hf_outcome outcome;
    char title[128] = "";
    int y = TOP - LINE;

    for (const char *line = tables; *line != '\0'; line += strcspn(line, "\n") + 1) {
        sscanf(line, "### %127[^(\n]", title);
        if (!hf_table_read(line, &outcome))
            continue;
        if (title[0] != '\0')
            put_heading(&rows, y += LINE + 4, title);
        title[0] = '\0';
        put_bar(&rows, y += LINE, &outcome);
    }
    hf_buffer_printf(svg,
                     "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' "
                     "font-family='sans-serif' font-size='11' fill='#222'>\n"
                     "<rect width='%d' height='%d' fill='#fff'/>\n",
                     WIDTH, y + LINE, WIDTH, y + LINE);
    put_heading(svg, LINE + 4,
                "How many times better than its target each result is; 1 just meets it, and bars "
                "stop at 8");
    put_scale(svg, y + LINE / 2);
    hf_buffer_printf(svg, "%.*s</svg>\n", HF_BYTES_ARG(rows));
    hf_buffer_free(&rows);
}
