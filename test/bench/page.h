/* docs/performance.md. The benchmarks write its Results, its list of missed targets and its chart;
 * the rest is left as it is. */
#ifndef HOLDFAST_BENCH_PAGE_H
#define HOLDFAST_BENCH_PAGE_H

#include "holdfast/buffer.h"

/* Whether its results are from the machine that this line describes. */
bool hf_page_is_from(const char *machine);
/* Appends the table of this name as the page has it, if it does. */
void hf_page_copy_table(const char *name, struct hf_buffer *tables);
void hf_page_write(const char *machine, const char *tables);

#endif
