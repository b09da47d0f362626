/* Whole files of the folder: reading them, writing them, and setting them aside. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "folder.h"
#include "holdfast/journal.h"

#define PAGE ((size_t)4096)
#define LARGEST_FILE (INT32_MAX - 1)
#define REPORT_FILE HF_JOURNAL_DAMAGED_DIR "/REPORT"
#define LONGEST_REPORT 65536
#define WRITING (O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW)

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

uint64_t hf_folder_file_size(int fd, const char *name)
{
    struct stat about;

    return fstatat(fd, name, &about, 0) == 0 ? (uint64_t)about.st_size : 0;
}

/* Closes the file, which may be -1. Returns false with errno set. */
static bool write_and_close(int file, struct hf_bytes content)
{
    ssize_t written = file < 0 ? -1 : 0;

    for (size_t done = 0; written >= 0 && done < content.size; done += (size_t)written)
        written = write(file, content.data + done, content.size - done);
    const int cause = errno;
    if (file >= 0)
        close(file);
    errno = cause;
    return written >= 0;
}

void hf_folder_overwrite(int fd, const char *name, struct hf_bytes content)
{
    if (!write_and_close(openat(fd, name, WRITING, 0600), content) && errno == EACCES &&
        unlinkat(fd, name, 0) == 0)
        write_and_close(openat(fd, name, WRITING, 0600), content);
}

void hf_folder_delete(int fd, const char *name)
{
    unlinkat(fd, name, 0);
}

enum hf_status hf_folder_adopt_draft(int fd, const char *name, struct hf_error *err)
{
    if (!hf_sync_file(fd, HF_DRAFT_FILE, fsync) || renameat(fd, HF_DRAFT_FILE, fd, name) != 0 ||
        fsync(fd) != 0)
        return hf_fail_errno(err, "write the journal's", name);
    return HF_OK;
}

enum hf_status hf_folder_write(int fd, const char *name, const struct hf_buffer *content,
                               struct hf_error *err)
{
    if (content->failed)
        return hf_fail_memory(err);
    hf_folder_delete(fd, HF_DRAFT_FILE);
    if (!write_and_close(openat(fd, HF_DRAFT_FILE, WRITING, 0600), hf_buffer_bytes(content)))
        return hf_fail_errno(err, "write the journal's", name);
    return hf_folder_adopt_draft(fd, name, err);
}

struct stamp {
    char text[24];
};

static struct stamp stamp_now(void)
{
    const time_t now = time(NULL);
    struct stamp stamp = {""};
    struct tm parts;

    if (gmtime_r(&now, &parts) != NULL)
        strftime(stamp.text, sizeof stamp.text, "%Y%m%dT%H%M%SZ", &parts);
    return stamp;
}

void hf_folder_report(int fd, const char *text)
{
    struct hf_buffer line = {0};

    mkdirat(fd, HF_JOURNAL_DAMAGED_DIR, 0700);
    hf_buffer_printf(&line, "%s %s\n", stamp_now().text, text);
    if (hf_folder_file_size(fd, REPORT_FILE) < LONGEST_REPORT &&
        write_and_close(openat(fd, REPORT_FILE, WRITING | O_APPEND, 0600), hf_buffer_bytes(&line)))
        hf_sync_file(fd, REPORT_FILE, fsync);
    hf_buffer_free(&line);
}

enum hf_status hf_folder_set_aside(int fd, const char *name, struct hf_error *err)
{
    const bool is_unread = faccessat(fd, name, R_OK, 0) != 0 && errno == EACCES;
    const struct stamp stamp = stamp_now();
    char path[NAME_MAX];
    unsigned tries = 0;

    mkdirat(fd, HF_JOURNAL_DAMAGED_DIR, 0700);
    do
        snprintf(path, sizeof path, HF_JOURNAL_DAMAGED_DIR "/%s-%u-%s%s", stamp.text, tries++, name,
                 is_unread ? HF_UNREAD_MARK : "");
    while (faccessat(fd, path, F_OK, 0) == 0);
    if (renameat(fd, name, fd, path) != 0 && errno != ENOENT)
        return hf_fail_errno(err, "set aside the journal's", name);
    if (fsync(fd) != 0)
        return hf_fail_errno(err, "sync", "the journal folder");
    return HF_OK;
}

void hf_folder_regain_access(int fd)
{
    static const char *const expendable[] = {"LOCK", "LOG", "IDENTITY", HF_BALLAST_FILE};
    struct hf_buffer listing = {0};
    struct hf_error ignored;

    hf_folder_files(fd, ".", &listing, &ignored);
    const struct hf_file *files = (const void *)listing.data;
    for (size_t i = 0; i < listing.size / sizeof *files; i++) {
        const char *name = files[i].name;
        struct stat about;

        if (faccessat(fd, name, R_OK | W_OK, 0) == 0 || errno != EACCES ||
            fstatat(fd, name, &about, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(about.st_mode) ||
            fchmodat(fd, name, 0600, 0) == 0)
            continue;
        for (size_t kind = 0; kind < HF_COUNT(expendable); kind++) {
            if (strcmp(name, expendable[kind]) == 0)
                unlinkat(fd, name, 0);
        }
    }
    hf_buffer_free(&listing);
}
