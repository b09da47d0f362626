/* The benchmarks. To add one, write a function that measures (rounds.h) and prints its rows
 * (table.h), declare it here, and give it a line in main.c. */
#ifndef HOLDFAST_BENCH_H
#define HOLDFAST_BENCH_H

void hf_bench_intake(void);
void hf_bench_loads(void);
void hf_bench_loopback(void);
void hf_bench_commands(void);
void hf_bench_backlog(void);
void hf_bench_backlog_large(void);
void hf_bench_replay(void);
void hf_bench_pack(void);
void hf_bench_wear(void);
void hf_bench_ncd(void);
void hf_bench_http(void);
void hf_bench_rules(void);
void hf_bench_gates(void);
void hf_bench_sparkplug(void);

#endif
