#ifndef HOLDFAST_BENCH_MACHINE_H
#define HOLDFAST_BENCH_MACHINE_H

/* Prints the hardware and the versions. Exits if scratch folders are not on a disk. */
void hf_machine_describe(void);

#endif
