#include "support/harm.h"

#include <check.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/scratch.h"

#define PAGE ((size_t)4096)

size_t hf_file_size(const char *path)
{
    struct stat about;

    return stat(path, &about) == 0 ? (size_t)about.st_size : 0;
}

void hf_flip_byte(const char *path, size_t offset)
{
    const int fd = open(path, O_RDWR | O_CLOEXEC);
    unsigned char byte = 0;

    ck_assert_int_ge(pread(fd, &byte, 1, (off_t)offset), 0);
    byte ^= 0x02;
    ck_assert_int_eq(pwrite(fd, &byte, 1, (off_t)offset), 1);
    close(fd);
}

static void zero(const char *path, size_t offset, size_t size)
{
    const int fd = open(path, O_WRONLY | O_CLOEXEC);
    void *zeroes = calloc(size + 1, 1);

    ck_assert_int_eq(pwrite(fd, zeroes, size, (off_t)offset), (ssize_t)size);
    free(zeroes);
    close(fd);
}

void hf_harm(const char *path, enum hf_harm harm)
{
    const size_t size = hf_file_size(path);
    const size_t flips[] = {0, size / 2, size - HF_MIN(size, 300), size - HF_MIN(size, 1)};
    const size_t page = size / 2 / PAGE * PAGE;

    if (harm < HF_COUNT(flips))
        hf_flip_byte(path, flips[harm]);
    else if (harm == HF_HARM_ZERO_PAGE)
        zero(path, page, HF_MIN(PAGE, size - page));
    else if (harm == HF_HARM_ZERO)
        zero(path, 0, size);
    else if (harm == HF_HARM_DELETE)
        ck_assert_int_eq(unlink(path), 0);
    else
        ck_assert_int_eq(truncate(path, harm == HF_HARM_HALVE ? (off_t)size / 2 : 0), 0);
}

size_t hf_count_files(const char *dir, const char *pattern)
{
    glob_t found = {0};

    glob(hf_path(dir, pattern), 0, NULL, &found);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

const char *hf_nth_file(const char *dir, const char *pattern, size_t index)
{
    glob_t found = {0};

    glob(hf_path(dir, pattern), 0, NULL, &found);
    ck_assert_msg(index < found.gl_pathc, "there are too few %s in %s", pattern, dir);
    const char *path = hf_path(dir, found.gl_pathv[index] + strlen(dir) + 1);
    globfree(&found);
    return path;
}

const char *hf_largest_file(const char *dir, const char *pattern)
{
    const char *largest = hf_nth_file(dir, pattern, 0);

    for (size_t i = hf_count_files(dir, pattern) - 1; i > 0; i--) {
        const char *path = hf_nth_file(dir, pattern, i);
        if (hf_file_size(path) > hf_file_size(largest))
            largest = path;
    }
    return largest;
}
