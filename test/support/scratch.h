/* Scratch folders and small files. Everything lies under one folder in $TMPDIR or /tmp, which goes
 * when the process exits. A test that fails an assertion leaves it behind, with the brokers' logs.
 * For the main thread only. */
#ifndef HOLDFAST_TEST_SCRATCH_H
#define HOLDFAST_TEST_SCRATCH_H

#include <stdint.h>

#include "holdfast/error.h"

/* Takes an allocated text and returns it, to be kept until the process exits. */
char *hf_keep(char *text);

/* Each of the three returns a path that is valid until the process exits. */

/* Makes a new, empty folder whose name starts with `name`. */
const char *hf_scratch_dir(const char *name);
/* Joins the two, and touches nothing. */
const char *hf_path(const char *dir, const char *name);
/* Writes a new file with this name in a folder of its own. */
const char *hf_scratch_file(const char *name, const char *format, ...) HF_PRINTF(2, 3);

void hf_write_file(const char *path, const char *format, ...) HF_PRINTF(2, 3);
/* The whole file with a NUL after it, for the caller to free. */
char *hf_read_file(const char *path);

/* The sizes of the files below dir, added up. */
uint64_t hf_dir_size(const char *dir);
/* Does not enter a mounted file system. */
void hf_remove_dir(const char *dir);

#endif
