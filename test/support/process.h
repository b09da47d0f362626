/* Child processes, which never outlive their parent. For the main thread only: the kernel ends a
 * child when the thread that started it ends. */
#ifndef HOLDFAST_TEST_PROCESS_H
#define HOLDFAST_TEST_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A list of strings that ends in NULL, for argv and environment. */
#define HF_ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct hf_process {
    pid_t pid;     /* 0 before the start, and once its end has been seen. */
    int exit_code; /* As a shell gives it: 128 + N for signal N. */
};

struct hf_process_options {
    const char *input;  /* A file for standard input; NULL for none. */
    const char *output; /* A file that standard output is appended to; NULL for our own. */
    const char *errors; /* The same for standard error. */
    const char *const *environment; /* NAME=VALUE, added to our own; may be NULL. */
};

/* argv[0] is looked for in $PATH, and then in /usr/sbin. */
struct hf_process hf_process_start(const char *const *argv, struct hf_process_options options);
bool hf_process_running(struct hf_process *process);
/* Does nothing to one that has ended. */
void hf_process_signal(const struct hf_process *process, int signal_number);
/* Both return the exit code. One that outlasts HF_PATIENCE_MS is killed. */
int hf_process_wait(struct hf_process *process);
int hf_process_end(struct hf_process *process, int signal_number);

/* A figure in KiB from /proc/PID/status, such as "VmHWM". */
uint64_t hf_process_memory_kib(const struct hf_process *process, const char *field);

struct hf_run {
    int exit_code;
    char *output;
    char *errors;
};

/* Runs a program to its end. */
struct hf_run hf_run(const char *const *argv);
void hf_run_free(struct hf_run *run);
/* For set-up: exits unless the program succeeds. */
void hf_must_run(const char *const *argv);

#endif
