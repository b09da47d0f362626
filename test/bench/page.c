#include "bench/page.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/chart.h"
#include "bench/table.h"
#include "support/scratch.h"
#include "support/setup.h"

#define PAGE HF_SOURCE_DIR "/docs/performance.md"
#define CHART "performance.svg"
#define RESULTS "\n## Results\n"
#define MISSES "\n### Missed targets\n"

bool hf_page_is_from(const char *machine)
{
    char *page = hf_read_file(PAGE);
    const bool same = strstr(page, machine) != NULL;

    free(page);
    return same;
}

/* The start of the next heading that begins so, or the end of the page. */
static const char *next_heading(const char *from, const char *marks)
{
    const char *found = strstr(from, marks);

    return found != NULL ? found + 1 : from + strlen(from);
}

void hf_page_copy_table(const char *name, struct hf_buffer *tables)
{
    char *page = hf_read_file(PAGE);
    char *mark = hf_format(" (`%s`)\n", name);
    const char *found = strstr(page, mark);

    if (found != NULL) {
        const char *begin = (const char *)memrchr(page, '\n', (size_t)(found - page)) + 1;
        hf_buffer_printf(tables, "%.*s", (int)(next_heading(found, "\n#") - begin), begin);
    }
    free(mark);
    free(page);
}

static void replace_section(const char *heading, const char *ended_by, const char *body)
{
    char *page = hf_read_file(PAGE);
    const char *found = strstr(page, heading);

    if (found == NULL)
        hf_die("%s lacks the heading%s", PAGE, heading);
    hf_write_file(PAGE, "%.*s%s\n%s%s", (int)(found - page), page, heading, body,
                  next_heading(found + 1, ended_by));
    free(page);
}

static void list_misses(const char *tables, struct hf_buffer *list)
{
    struct hf_outcome outcome;
    char name[32] = "";

    for (const char *line = tables; *line != '\0'; line += strcspn(line, "\n") + 1) {
        sscanf(line, "### %*[^(\n](%31[^)]", name);
        if (hf_table_read(line, &outcome) && !outcome.met)
            hf_buffer_printf(list, "- %s: %s%s\n", name, outcome.measure,
                             outcome.of_target > 0 ? "" : " (the measurement failed)");
    }
    hf_buffer_printf(list, "%s\n", list->size == 0 ? "None.\n" : "");
}

void hf_page_write(const char *machine, const char *tables)
{
    struct hf_buffer misses = {0};
    struct hf_buffer svg = {0};
    char *results =
        hf_format("%s\n![Each result against its target](" CHART ")\n\n%s", machine, tables);

    list_misses(tables, &misses);
    hf_chart_draw(tables, &svg);
    replace_section(RESULTS, "\n## ", results);
    replace_section(MISSES, "\n#", (const char *)misses.data);
    hf_write_file(HF_SOURCE_DIR "/docs/" CHART, "%s", (const char *)svg.data);
    free(results);
    hf_buffer_free(&svg);
    hf_buffer_free(&misses);
}
