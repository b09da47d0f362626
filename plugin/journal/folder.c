#include "folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "holdfast/journal.h"

#define FORMAT_FILE "FORMAT"
#define UNKNOWN_DISK_SIZE (UINT64_C(1) << 60)

enum hf_status hf_fail_errno(struct hf_error *err, const char *action, const char *name)
{
    const int cause = errno;
    const enum hf_status status = cause == ENOSPC || cause == EDQUOT ? HF_EFULL : HF_EIO;

    return hf_fail(err, status, "cannot %s %s: %s", action, name, strerror(cause));
}

bool hf_sync_file(int folder, const char *name, int (*sync_call)(int))
{
    const int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;
    const int cause = sync_call(fd) == 0 ? 0 : errno;
    close(fd);
    errno = cause;
    return cause == 0;
}

/* Each parent is synced, or a power cut could take the new folder with all that is in it. */
static enum hf_status make_folders(const char *dir, struct hf_error *err)
{
    enum hf_status status = HF_OK;

    if (access(dir, F_OK) == 0 || errno != ENOENT)
        return HF_OK;
    char *copy = strdup(dir);
    if (copy == NULL)
        return hf_fail_memory(err);
    const char *parent = dirname(copy);
    if (strcmp(parent, dir) != 0)
        status = make_folders(parent, err);
    if (status == HF_OK && mkdir(dir, 0700) != 0 && errno != EEXIST)
        status = hf_fail_errno(err, "create the journal folder", dir);
    if (status == HF_OK && !hf_sync_file(AT_FDCWD, parent, fsync) && errno != EACCES)
        status = hf_fail_errno(err, "sync", parent);
    free(copy);
    return status;
}

/* The number stands twice, so that damage cannot pass for a newer format. */
unsigned long hf_folder_format(int fd)
{
    char text[32] = "";
    char *end;
    const int file = openat(fd, FORMAT_FILE, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return 0;
    const ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    const unsigned long format = strtoul(text, &end, 10);
    return size > 0 && strtoul(end, NULL, 10) == format ? format : 0;
}

enum hf_status hf_folder_open(const char *dir, enum hf_folder_use use, int *fd,
                              struct hf_error *err)
{
    const bool create = use == HF_FOLDER_CREATE;
    enum hf_status status = create ? make_folders(dir, err) : HF_OK;

    if (status != HF_OK)
        return status;
    const int folder = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 && errno == ENOENT)
        return hf_fail(err, HF_ENOTFOUND, "there is no journal in %s", dir);
    if (folder < 0)
        return hf_fail_errno(err, "open the journal folder", dir);

    /* RocksDB's own lock is not held while the disk is too full to open it for writing. */
    const unsigned long format = hf_folder_format(folder);
    const bool is_locked = use == HF_FOLDER_PEEK || flock(folder, LOCK_EX | LOCK_NB) == 0;
    if (!is_locked && errno == EWOULDBLOCK)
        status = hf_fail(err, HF_EBUSY, "the journal in %s is in use by another process", dir);
    else if (!is_locked)
        status = hf_fail_errno(err, "lock", dir);
    else if (format > HF_JOURNAL_FORMAT)
        status = hf_fail(err, HF_EFORMAT,
                         "the journal in %s has format %lu, and this Holdfast knows formats up to "
                         "%d: install a newer one",
                         dir, format, HF_JOURNAL_FORMAT);
    else if (!create && !hf_folder_has_store(folder))
        status = hf_fail(err, HF_ENOTFOUND, "there is no journal in %s", dir);

    if (status == HF_OK)
        *fd = folder;
    else
        close(folder);
    return status;
}

enum hf_status hf_folder_restore(const char *dir, int fd, struct hf_error *err)
{
    struct stat about;
    int fresh = -1;

    if (fstat(fd, &about) != 0 || about.st_nlink > 0)
        return HF_OK;
    enum hf_status status = hf_folder_open(dir, HF_FOLDER_CREATE, &fresh, err);
    if (status != HF_OK)
        return status;
    if (dup3(fresh, fd, O_CLOEXEC) < 0)
        status = hf_fail_errno(err, "open the journal folder", dir);
    close(fresh);
    return status;
}

enum hf_status hf_folder_mark(int fd, struct hf_error *err)
{
    struct hf_buffer text = {0};

    if (hf_folder_format(fd) == HF_JOURNAL_FORMAT)
        return HF_OK;
    hf_buffer_printf(&text, "%d\n%d\n", HF_JOURNAL_FORMAT, HF_JOURNAL_FORMAT);
    const enum hf_status status = hf_folder_write(fd, FORMAT_FILE, &text, err);
    hf_buffer_free(&text);
    return status;
}

/* A descriptor of its own gives each listing its own place in the folder. */
static DIR *list(int folder, const char *name)
{
    const int fd = openat(folder, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;

    if (listing == NULL && fd >= 0)
        close(fd);
    return listing;
}

static bool has_extension(const char *name, const char *extension)
{
    const char *dot = strrchr(name, '.');

    return dot != NULL && strcmp(dot, extension) == 0;
}

struct hf_file hf_file_of(enum hf_file_kind kind, uint64_t number)
{
    struct hf_file file = {.number = number, .kind = kind};

    snprintf(file.name, sizeof file.name, "%s%06" PRIu64 "%s",
             kind == HF_FILE_MANIFEST ? "MANIFEST-" : "", number,
             kind == HF_FILE_LOG     ? ".log"
             : kind == HF_FILE_TABLE ? ".sst"
                                     : "");
    return file;
}

static struct hf_file file_named(const char *name)
{
    const uint64_t number = strtoull(name + strcspn(name, "0123456789"), NULL, 10);
    struct hf_file other = {0};

    for (enum hf_file_kind kind = HF_FILE_LOG; kind <= HF_FILE_MANIFEST; kind++) {
        const struct hf_file file = hf_file_of(kind, number);
        if (strcmp(file.name, name) == 0)
            return file;
    }
    memcpy(other.name, name, strnlen(name, sizeof other.name - 1));
    return other;
}

static int by_number(const void *left, const void *right)
{
    const struct hf_file *a = left;
    const struct hf_file *b = right;

    return a->number == b->number ? strcmp(a->name, b->name) : a->number < b->number ? -1 : 1;
}

enum hf_status hf_folder_files(int fd, const char *name, struct hf_buffer *files,
                               struct hf_error *err)
{
    DIR *listing = list(fd, name);
    const struct dirent *entry;

    if (listing == NULL)
        return errno == ENOENT ? HF_OK : hf_fail_errno(err, "list", "the journal folder");
    for (errno = 0; (entry = readdir(listing)) != NULL; errno = 0) {
        const struct hf_file file = file_named(entry->d_name);
        hf_buffer_put(files, &file, sizeof file);
    }
    const enum hf_status status =
        errno != 0 ? hf_fail_errno(err, "list", "the journal folder") : HF_OK;
    closedir(listing);
    if (files->size > 0)
        qsort(files->data, files->size / sizeof(struct hf_file), sizeof(struct hf_file), by_number);
    if (files->failed)
        return hf_fail_memory(err);
    return status;
}

/* A first start that was cut short leaves at most a manifest. */
bool hf_folder_has_store(int fd)
{
    struct hf_usage usage;

    return faccessat(fd, HF_ROOT_FILE, F_OK, 0) == 0 ||
           hf_folder_file_size(fd, HF_SPARE_FILE) > 0 ||
           (hf_folder_usage(fd, &usage) && usage.logs + usage.tables > 0);
}

enum hf_status hf_folder_sync_logs(int fd, uint64_t *newest_log, struct hf_error *err)
{
    enum hf_status status = HF_OK;
    uint64_t newest = *newest_log;
    DIR *listing = list(fd, ".");

    if (listing == NULL)
        return hf_fail_errno(err, "list", "the journal folder");
    for (const struct dirent *entry; status == HF_OK && (entry = readdir(listing)) != NULL;) {
        if (!has_extension(entry->d_name, ".log"))
            continue;
        const uint64_t number = strtoull(entry->d_name, NULL, 10);
        newest = HF_MAX(newest, number);
        /* A log that has just gone lives on in a synced table file. */
        if (!hf_sync_file(fd, entry->d_name, fdatasync) && errno != ENOENT)
            status = hf_fail_errno(err, "sync the journal's", entry->d_name);
    }
    closedir(listing);

    if (status == HF_OK && newest != *newest_log && fsync(fd) != 0)
        status = hf_fail_errno(err, "sync", "the journal folder");
    if (status == HF_OK)
        *newest_log = newest;
    return status;
}

void hf_folder_set_ballast(int fd, uint64_t size)
{
    const int flags = O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOFOLLOW | (size > 0 ? O_CREAT : 0);
    const int file = openat(fd, HF_BALLAST_FILE, flags, 0600);

    if (file < 0)
        return;
    if (size > 0 && posix_fallocate(file, 0, (off_t)size) != 0)
        unlinkat(fd, HF_BALLAST_FILE, 0);
    /* ext4 hands out freed blocks only once the freeing is committed. */
    fsync(file);
    close(file);
}

bool hf_folder_usage(int fd, struct hf_usage *usage)
{
    DIR *listing = list(fd, ".");

    *usage = (struct hf_usage){0};
    if (listing == NULL)
        return false;
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        struct stat file;
        if (strcmp(entry->d_name, "..") == 0 ||
            fstatat(fd, entry->d_name, &file, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        const uint64_t size = HF_MAX((uint64_t)file.st_size, (uint64_t)file.st_blocks * 512);
        usage->total += size;
        const bool is_log = has_extension(entry->d_name, ".log");
        usage->has_log |= is_log;
        if (is_log)
            usage->logs += size;
        else if (has_extension(entry->d_name, ".sst"))
            usage->tables += size;
        else if (strcmp(entry->d_name, HF_BALLAST_FILE) == 0)
            usage->ballast = size;
        else if (strcmp(entry->d_name, HF_JOURNAL_DAMAGED_DIR) == 0)
            usage->has_damaged = true;
    }
    closedir(listing);
    return true;
}

struct hf_disk_space hf_folder_disk(int fd)
{
    struct statvfs disk;

    if (fstatvfs(fd, &disk) != 0 || disk.f_blocks == 0)
        return (struct hf_disk_space){UNKNOWN_DISK_SIZE, UNKNOWN_DISK_SIZE};
    return (struct hf_disk_space){(uint64_t)disk.f_blocks * disk.f_frsize,
                                  (uint64_t)disk.f_bavail * disk.f_frsize};
}
