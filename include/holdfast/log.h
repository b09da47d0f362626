/* Where log lines go. The plugin hands them to the broker, the programs print them. */
#ifndef HOLDFAST_LOG_H
#define HOLDFAST_LOG_H

#include <stdint.h>

#include "holdfast/error.h"

enum hf_log_level {
    HF_LOG_ERROR,
    HF_LOG_WARNING,
    HF_LOG_NOTICE
};

struct hf_log {
    /* Called from any thread; must not block for long. line is borrowed and has no newline. */
    void (*write)(void *context, enum hf_log_level level, const char *line);
    void *context;
};

/* Prints to standard error. */
extern const struct hf_log hf_log_stderr;

/* Writes one line, made printable so that a topic cannot forge another. A NULL log is silent. */
void hf_log(const struct hf_log *log, enum hf_log_level level, const char *format, ...)
    HF_PRINTF(3, 4);

/* Rations one kind of line, so that a week of trouble does not fill a small disk: a burst of
 * twenty, then one every ten minutes. All zeroes is a fresh one. */
struct hf_log_ration {
    int64_t spent_until_ms;
    uint64_t skipped;
};

/* As hf_log(), if the ration allows. The next line written says how many were left out. */
void hf_log_rationed(const struct hf_log *log, struct hf_log_ration *ration, int64_t now_ms,
                     enum hf_log_level level, const char *format, ...) HF_PRINTF(5, 6);

/* Replaces control characters, and bytes that are not UTF-8, with '?'. */
void hf_make_printable(char *text);

#endif
