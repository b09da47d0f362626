#ifndef HOLDFAST_BENCH_MACHINE_H
#define HOLDFAST_BENCH_MACHINE_H

/* A line of text, for the caller to free. Exits if the scratch folder is not on a disk. */
char *hf_machine_describe(void);

#endif
