#include "repair.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "holdfast/journal.h"
#include "session.h"
#include "terminal.h"

static void print_line(void *context, enum hf_log_level level, const char *line)
{
    (void)context, (void)level;
    puts(line);
}

static const struct hf_log output = {print_line, NULL};

static void print_sound(const char *dir)
{
    char path[PATH_MAX];

    hf_log(&output, HF_LOG_NOTICE, "the journal in %s is sound", dir);
    snprintf(path, sizeof path, "%s/" HF_JOURNAL_DAMAGED_DIR, dir);
    if (access(path, F_OK) == 0)
        hf_log(&output, HF_LOG_NOTICE, "damage that it has met is on record in %s", path);
}

int hf_cli_verify(const char *dir)
{
    struct hf_error err;
    bool is_damaged = false;

    if (hf_cli_become_owner(dir, &err) != HF_OK ||
        hf_journal_verify(dir, &is_damaged, &err) != HF_OK)
        return hf_cli_complain("%s", err.text);
    if (!is_damaged) {
        print_sound(dir);
        return EXIT_SUCCESS;
    }
    hf_log(&output, HF_LOG_ERROR, "the journal in %s is damaged: %s", dir, err.text);
    puts("the broker salvages it when it meets the damage; `holdfast repair` does so now");
    return EXIT_FAILURE;
}

/* Closes the folder, which may be -1. Links are left alone: they could lead anywhere. */
static void give_files(int folder, const struct stat *owner)
{
    DIR *listing = folder >= 0 ? fdopendir(folder) : NULL;

    if (listing == NULL) {
        if (folder >= 0)
            close(folder);
        return;
    }
    if (fchown(folder, owner->st_uid, owner->st_gid) != 0)
        hf_cli_complain("cannot give a folder back to the journal's owner");
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        const int file =
            openat(folder, entry->d_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        struct stat about;

        if (file < 0)
            continue;
        if (fstat(file, &about) == 0 && S_ISREG(about.st_mode) && about.st_nlink == 1 &&
            (fchown(file, owner->st_uid, owner->st_gid) != 0 || fchmod(file, 0600) != 0))
            hf_cli_complain("cannot give %s back to the journal's owner", entry->d_name);
        close(file);
    }
    closedir(listing);
}

/* A broker that was once run as root has left files that its own user cannot open. */
static void give_back_files(const char *dir)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    const int folder = geteuid() == 0 ? open(dir, flags) : -1;
    struct stat owner;
    struct stat mark;

    if (folder < 0)
        return;
    if (fstat(folder, &owner) == 0 && owner.st_uid != 0 &&
        fstatat(folder, "FORMAT", &mark, AT_SYMLINK_NOFOLLOW) == 0) {
        give_files(openat(folder, HF_JOURNAL_DAMAGED_DIR, flags | O_NOFOLLOW), &owner);
        give_files(openat(folder, ".", flags), &owner);
    }
    close(folder);
}

int hf_cli_repair(const char *dir)
{
    struct hf_error err;

    give_back_files(dir);
    enum hf_status status = hf_cli_become_owner(dir, &err);
    if (status == HF_OK)
        status = hf_journal_repair(dir, &output, &err);
    if (status == HF_EBUSY)
        return hf_cli_complain("%s; stop the broker first, or leave it to salvage any damage "
                               "when it meets it",
                               err.text);
    if (status != HF_OK)
        return hf_cli_complain("%s", err.text);
    print_sound(dir);
    return EXIT_SUCCESS;
}
