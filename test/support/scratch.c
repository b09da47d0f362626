#include "support/scratch.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "holdfast/buffer.h"
#include "support/setup.h"

#define WALK_DESCRIPTORS 16
#define READ_SIZE 65536

static const char *root;
static pid_t root_owner;
static uint64_t walked_bytes;

static void remove_root(void)
{
    if (root_owner == getpid())
        hf_remove_dir(root);
}

char *hf_keep(char *text)
{
    static char **texts;
    static size_t count;
    static size_t capacity;

    texts = hf_must_grow(texts, &capacity, count + 1, sizeof *texts);
    return texts[count++] = text;
}

const char *hf_path(const char *dir, const char *name)
{
    return hf_keep(hf_format("%s/%s", dir, name));
}

static void make_root(void)
{
    const char *parent = getenv("TMPDIR");
    char *path = hf_keep(hf_format("%s/holdfast-XXXXXX", parent != NULL ? parent : "/tmp"));

    if (mkdtemp(path) == NULL)
        hf_die("cannot make %s: %s", path, strerror(errno));
    if (root == NULL)
        atexit(remove_root);
    root = path;
    root_owner = getpid();
}

const char *hf_scratch_dir(const char *name)
{
    static unsigned made;

    if (root_owner != getpid())
        make_root();

    char *numbered = hf_format("%s-%u", name, ++made);
    const char *dir = hf_path(root, numbered);
    free(numbered);
    if (mkdir(dir, 0755) != 0)
        hf_die("cannot make %s: %s", dir, strerror(errno));
    return dir;
}

HF_PRINTF(2, 0) static void write_file(const char *path, const char *format, va_list arguments)
{
    FILE *file = fopen(path, "we");

    if (file == NULL || vfprintf(file, format, arguments) < 0 || fclose(file) != 0)
        hf_die("cannot write %s: %s", path, strerror(errno));
}

void hf_write_file(const char *path, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    write_file(path, format, arguments);
    va_end(arguments);
}

const char *hf_scratch_file(const char *name, const char *format, ...)
{
    const char *path = hf_path(hf_scratch_dir("file"), name);
    va_list arguments;

    va_start(arguments, format);
    write_file(path, format, arguments);
    va_end(arguments);
    return path;
}

char *hf_read_file(const char *path)
{
    struct hf_buffer text = {0};
    FILE *file = fopen(path, "re");
    size_t got;

    if (file == NULL)
        hf_die("cannot read %s: %s", path, strerror(errno));
    do {
        uint8_t *room = hf_buffer_reserve(&text, READ_SIZE);
        if (room == NULL)
            hf_die("out of memory");
        got = fread(room, 1, READ_SIZE, file);
        text.size += got;
    } while (got > 0);
    fclose(file);
    text.data[text.size] = '\0';
    return (char *)text.data;
}

static int add_size(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)path;
    (void)place;
    if (type == FTW_F)
        walked_bytes += (uint64_t)info->st_size;
    return 0;
}

uint64_t hf_dir_size(const char *dir)
{
    walked_bytes = 0;
    if (nftw(dir, add_size, WALK_DESCRIPTORS, FTW_PHYS) != 0)
        hf_die("cannot measure %s: %s", dir, strerror(errno));
    return walked_bytes;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info;
    (void)type;
    (void)place;
    remove(path);
    return 0;
}

void hf_remove_dir(const char *dir)
{
    nftw(dir, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
