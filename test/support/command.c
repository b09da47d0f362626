#include "support/command.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "holdfast/random.h"
#include "support/scratch.h"

struct line {
    const char *argv[16];
};

static struct line line_of(const char *const *words)
{
    struct line line = {{HF_COMMAND_PATH, "-d", site.gateway->journal_dir}};

    for (size_t i = 0; words[i] != NULL; i++)
        line.argv[3 + i] = words[i];
    return line;
}

const struct hf_run *hf_command_exits(int exit_code, const char *const *words)
{
    static struct hf_run run;
    const struct line line = line_of(words);

    hf_run_free(&run);
    run = hf_run(line.argv);
    ck_assert_msg(run.exit_code == exit_code, "%s exited with %d: %.1000s", words[0], run.exit_code,
                  run.errors);
    return &run;
}

struct hf_process hf_command_start(const char *const *words, struct hf_process_options options)
{
    const struct line line = line_of(words);

    return hf_process_start(line.argv, options);
}

const char *hf_payload_file(uint64_t count, size_t noise)
{
    const char *path = hf_path(hf_scratch_dir("payloads"), "payloads.jsonl");
    FILE *file = fopen(path, "we");
    uint64_t state = 1;

    ck_assert_ptr_nonnull(file);
    for (uint64_t number = 0; number < count; number++) {
        fprintf(file, "{\"seq\":%" PRIu64 ",\"noise\":\"", number);
        for (size_t i = 0; i < noise; i++)
            fputc((int)hf_random_between(&state, '#', 'Z'), file);
        fputs("\"}\n", file);
    }
    ck_assert_int_eq(fclose(file), 0);
    return path;
}

void hf_assert_exports_numbers(const char *connection, uint64_t count)
{
    char *rest = hf_command("export", connection)->output;
    uint64_t found = 0;

    for (const char *line; (line = strsep(&rest, "\n")) != NULL && *line != '\0'; found++) {
        const char *number = strstr(line, "seq\\\":");

        if (number == NULL || strtoull(number + strlen("seq\\\":"), NULL, 10) != found)
            ck_abort_msg("message %" PRIu64 " is %.200s", found, line);
    }
    ck_assert_uint_eq(found, count);
}
