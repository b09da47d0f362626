/* The support kit serves tests, the demo and the benchmark alike, so it does not use Check. None of
 * its calls returns a failure of set-up: it prints the cause and exits. */
#ifndef HOLDFAST_TEST_SETUP_H
#define HOLDFAST_TEST_SETUP_H

#include <stdarg.h>
#include <stddef.h>

#include "holdfast/error.h"

_Noreturn void hf_die(const char *format, ...) HF_PRINTF(1, 2);

/* The caller frees what these return. */
void *hf_must_alloc(size_t size);                  /* Zeroed. */
void *hf_must_copy(const void *data, size_t size); /* With a NUL after it. */
char *hf_format(const char *format, ...) HF_PRINTF(1, 2);
char *hf_vformat(const char *format, va_list arguments) HF_PRINTF(1, 0);

/* How often part stands in text, without overlap. */
unsigned hf_occurrences(const char *text, const char *part);

/* Returns the array with room for `count` items, of which the new ones are zeroed. */
void *hf_must_grow(void *items, size_t *capacity, size_t count, size_t item_size);

#endif
