/* Every target of the tables as a bar, in SVG. */
#ifndef HOLDFAST_BENCH_CHART_H
#define HOLDFAST_BENCH_CHART_H

#include "holdfast/buffer.h"

/* tables is Markdown, as table.h prints it. */
void hf_chart_draw(const char *tables, struct hf_buffer *svg);

#endif
