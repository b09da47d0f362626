#include "holdfast/log.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "holdfast/utf8.h"

#define LINE_SIZE 900 /* Mosquitto cuts lines at 1,000 bytes, its own prefix included. */
#define RATION_BURST 20
#define RATION_PERIOD_MS INT64_C(600000)

static void write_stderr(void *context, enum hf_log_level level, const char *line)
{
    (void)context;
    (void)level;
    fprintf(stderr, "%s\n", line);
}

const struct hf_log hf_log_stderr = {.write = write_stderr};

void hf_make_printable(char *text)
{
    const size_t size = hf_bytes_of(text).size;

    for (size_t at = 0; at < size;) {
        const size_t length =
            hf_printable_length((struct hf_bytes){(uint8_t *)text + at, size - at});
        if (length == 0)
            text[at++] = '?';
        at += length;
    }
}

void hf_log(const struct hf_log *log, enum hf_log_level level, const char *format, ...)
{
    char line[LINE_SIZE];
    va_list arguments;

    if (log == NULL)
        return;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    hf_make_printable(line);
    log->write(log->context, level, line);
}

void hf_log_rationed(const struct hf_log *log, struct hf_log_ration *ration, int64_t now_ms,
                     enum hf_log_level level, const char *format, ...)
{
    char line[LINE_SIZE];
    va_list arguments;

    if (ration->spent_until_ms - now_ms > (RATION_BURST - 1) * RATION_PERIOD_MS) {
        ration->skipped++;
        return;
    }
    ration->spent_until_ms = HF_MAX(ration->spent_until_ms, now_ms) + RATION_PERIOD_MS;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (ration->skipped == 0)
        hf_log(log, level, "%s", line);
    else
        hf_log(log, level, "%s (%" PRIu64 " lines of this kind left out)", line, ration->skipped);
    ration->skipped = 0;
}
