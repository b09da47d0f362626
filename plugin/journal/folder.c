#include "folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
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
#define BALLAST_FILE "BALLAST"
#define UNKNOWN_DISK_SIZE (UINT64_C(1) << 60)
#define PAGE ((size_t)4096)
#define LARGEST_FILE (INT32_MAX - 1)

static enum hf_status fail_errno(struct hf_error *err, const char *action, const char *name)
{
    const int cause = errno;
    const enum hf_status status = cause == ENOSPC || cause == EDQUOT ? HF_EFULL : HF_EIO;

    return hf_fail(err, status, "cannot %s %s: %s", action, name, strerror(cause));
}

/* Returns false with errno set. */
static bool sync_file(int folder, const char *name, int (*sync_call)(int))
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
        status = fail_errno(err, "create the journal folder", dir);
    if (status == HF_OK && !sync_file(AT_FDCWD, parent, fsync) && errno != EACCES)
        status = fail_errno(err, "sync", parent);
    free(copy);
    return status;
}

/* Page by page once a read has failed, so that a bad sector costs no more than itself. */
static void read_all(int file, uint8_t *place, size_t size)
{
    for (size_t done = 0, step = size; done < size;) {
        const size_t wanted = HF_MIN(step, size - done);
        const ssize_t got = pread(file, place + done, wanted, (off_t)done);

        if (got > 0) {
            done += (size_t)got;
        } else if (step > PAGE) {
            step = PAGE;
        } else {
            memset(place + done, 0, wanted);
            done += wanted;
        }
    }
}

enum hf_status hf_folder_read(int fd, const char *name, struct hf_buffer *content,
                              struct hf_error *err)
{
    const int file = openat(fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    enum hf_status status = HF_OK;
    struct stat about;

    hf_buffer_clear(content);
    if (file < 0) {
        const int cause = errno;
        const bool may_pass = cause == EMFILE || cause == ENFILE || cause == ENOMEM;
        return hf_fail(err,
                       cause == ENOENT ? HF_ENOTFOUND
                       : may_pass      ? HF_EIO
                                       : HF_EFORMAT,
                       "cannot read %s: %s", name, strerror(cause));
    }
    if (fstat(file, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size > LARGEST_FILE) {
        status = hf_fail(err, HF_EFORMAT, "%s is not a file of the journal's", name);
    } else if (hf_buffer_reserve(content, (size_t)about.st_size + 1) == NULL) {
        status = hf_fail_memory(err);
    } else {
        content->size = (size_t)about.st_size;
        read_all(file, content->data, content->size);
    }
    close(file);
    return status;
}

void hf_folder_overwrite(int fd, const char *name, struct hf_bytes content)
{
    const int file = openat(fd, name, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

    if (file < 0)
        return;
    if (write(file, content.data, content.size) < 0)
        unlinkat(fd, name, 0);
    close(file);
}

/* 0 if there is no readable mark. */
static unsigned long read_format(int folder)
{
    char text[16] = "";
    const int fd = openat(folder, FORMAT_FILE, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return 0;
    const ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    return size > 0 ? strtoul(text, NULL, 10) : 0;
}

enum hf_status hf_folder_open(const char *dir, bool create, int *fd, struct hf_error *err)
{
    enum hf_status status = create ? make_folders(dir, err) : HF_OK;

    if (status != HF_OK)
        return status;
    const int folder = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 && errno == ENOENT)
        return hf_fail(err, HF_ENOTFOUND, "there is no journal in %s", dir);
    if (folder < 0)
        return fail_errno(err, "open the journal folder", dir);

    /* RocksDB's own lock is not held while the disk is too full to open it for writing. */
    const unsigned long format = read_format(folder);
    const bool is_locked = flock(folder, LOCK_EX | LOCK_NB) == 0;
    if (!is_locked && errno == EWOULDBLOCK)
        status = hf_fail(err, HF_EBUSY, "the journal in %s is in use by another process", dir);
    else if (!is_locked)
        status = fail_errno(err, "lock", dir);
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

bool hf_folder_has_store(int fd)
{
    return faccessat(fd, "CURRENT", F_OK, 0) == 0;
}

enum hf_status hf_folder_mark(int fd, struct hf_error *err)
{
    enum hf_status status = HF_OK;

    if (read_format(fd) == HF_JOURNAL_FORMAT)
        return HF_OK;
    const int file = openat(fd, FORMAT_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0 || dprintf(file, "%d\n", HF_JOURNAL_FORMAT) < 0 || fsync(file) != 0)
        status = fail_errno(err, "write in", "the journal folder");
    if (file >= 0)
        close(file);
    return status;
}

/* A descriptor of its own gives each listing its own place in the folder. */
static DIR *list(int folder)
{
    const int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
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

enum hf_status hf_folder_sync_logs(int fd, uint64_t *newest_log, struct hf_error *err)
{
    enum hf_status status = HF_OK;
    uint64_t newest = *newest_log;
    DIR *listing = list(fd);

    if (listing == NULL)
        return fail_errno(err, "list", "the journal folder");
    for (const struct dirent *entry; status == HF_OK && (entry = readdir(listing)) != NULL;) {
        if (!has_extension(entry->d_name, ".log"))
            continue;
        const uint64_t number = strtoull(entry->d_name, NULL, 10);
        newest = HF_MAX(newest, number);
        /* A log that has just gone lives on in a synced table file. */
        if (!sync_file(fd, entry->d_name, fdatasync) && errno != ENOENT)
            status = fail_errno(err, "sync the journal's", entry->d_name);
    }
    closedir(listing);

    if (status == HF_OK && newest != *newest_log && fsync(fd) != 0)
        status = fail_errno(err, "sync", "the journal folder");
    if (status == HF_OK)
        *newest_log = newest;
    return status;
}

void hf_folder_set_ballast(int fd, uint64_t size)
{
    const int flags = O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOFOLLOW | (size > 0 ? O_CREAT : 0);
    const int file = openat(fd, BALLAST_FILE, flags, 0600);

    if (file < 0)
        return;
    if (size > 0 && posix_fallocate(file, 0, (off_t)size) != 0)
        unlinkat(fd, BALLAST_FILE, 0);
    /* ext4 hands out freed blocks only once the freeing is committed. */
    fsync(file);
    close(file);
}

bool hf_folder_usage(int fd, struct hf_usage *usage)
{
    DIR *listing = list(fd);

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
        if (has_extension(entry->d_name, ".log"))
            usage->logs += size;
        else if (has_extension(entry->d_name, ".sst"))
            usage->tables += size;
        else if (strcmp(entry->d_name, BALLAST_FILE) == 0)
            usage->ballast = size;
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
