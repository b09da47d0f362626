/* Damage to files, as a failing disk or a careless hand does it. Any failure fails the test. */
#ifndef HOLDFAST_TEST_HARM_H
#define HOLDFAST_TEST_HARM_H

#include <stddef.h>

enum hf_harm {
    HF_HARM_FLIP_FIRST,
    HF_HARM_FLIP_MIDDLE,
    HF_HARM_FLIP_NEAR_END, /* In a table's index or properties. */
    HF_HARM_FLIP_LAST,
    HF_HARM_ZERO_PAGE,
    HF_HARM_HALVE,
    /* These leave nothing. */
    HF_HARM_ZERO,
    HF_HARM_EMPTY,
    HF_HARM_DELETE,
    HF_HARM_COUNT
};

void hf_harm(const char *path, enum hf_harm harm);
void hf_flip_byte(const char *path, size_t offset);

size_t hf_file_size(const char *path);
size_t hf_count_files(const char *dir, const char *pattern);
/* Of the files in dir that match, in order of name. Valid until the process exits. */
const char *hf_nth_file(const char *dir, const char *pattern, size_t index);
const char *hf_largest_file(const char *dir, const char *pattern);

#endif
