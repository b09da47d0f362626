/* Results, as Markdown on standard output. */
#ifndef HOLDFAST_BENCH_TABLE_H
#define HOLDFAST_BENCH_TABLE_H

struct hf_figure {
    double value;
    double spread; /* Half the range of the rounds, as a share of value; 0 for a single run. */
};

/* At most one target is set, and the others are 0. */
struct hf_row {
    const char *measure;
    const char *unit; /* NULL where the title or the measure gives it. */
    struct hf_figure holdfast;
    const char *peer_name; /* A peer or a limit; NULL for none. */
    struct hf_figure peer;
    double least_ratio; /* Of holdfast to peer. */
    double most;        /* For holdfast, in its unit. */
};

void hf_table_begin(const char *title, const char *name);
void hf_table_row(struct hf_row row);

#endif
