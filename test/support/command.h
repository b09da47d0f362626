/* Runs the holdfast command on the site's journal. Like site.h, it needs Check. */
#ifndef HOLDFAST_TEST_COMMAND_H
#define HOLDFAST_TEST_COMMAND_H

#include "support/site.h"

/* The result is valid until the next call. */
const struct hf_run *hf_command_exits(int exit_code, const char *const *words);
#define hf_command(...) hf_command_exits(0, HF_ARGS(__VA_ARGS__))
#define hf_command_fails(exit_code, ...) hf_command_exits(exit_code, HF_ARGS(__VA_ARGS__))

struct hf_process hf_command_start(const char *const *words, struct hf_process_options options);

/* A file of lines for `import --topic`, numbered as a publisher's are. Each has `noise` bytes that
 * hardly compress. */
const char *hf_payload_file(uint64_t count, size_t noise);

/* Checks that `export` gives just those lines, in order, for this connection. */
void hf_assert_exports_numbers(const char *connection, uint64_t count);

#endif
