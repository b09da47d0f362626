#include "check_access.h"

#include <dirent.h>
#include <errno.h>
#include <grp.h>
#include <libgen.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef void report_fn(bool fatal, struct hf_error *finding);

/* Each of these returns 0 or an errno, and leaves in path the one that it is about. */

static int try_path(const char *path, bool folder, int mode)
{
    struct stat about;

    if (stat(path, &about) != 0)
        return errno;
    if (folder != (S_ISDIR(about.st_mode) != 0))
        return folder ? ENOTDIR : EISDIR;
    return access(path, mode) == 0 ? 0 : errno;
}

/* A broker that once ran as root leaves files that its own user cannot open. */
static int try_contents(char path[PATH_MAX])
{
    const size_t length = strlen(path);
    DIR *folder = opendir(path);
    int cause = 0;

    if (folder == NULL)
        return errno;
    for (const struct dirent *entry; cause == 0 && (entry = readdir(folder)) != NULL;) {
        if (entry->d_name[0] == '.' || strcmp(entry->d_name, "lost+found") == 0)
            continue;
        snprintf(path + length, PATH_MAX - length, "/%s", entry->d_name);
        /* A running broker deletes files at any time. */
        if (access(path, R_OK | W_OK) != 0 && errno != ENOENT)
            cause = errno;
    }
    closedir(folder);
    return cause;
}

static int try_writing(char path[PATH_MAX])
{
    int cause = try_path(path, true, R_OK | W_OK | X_OK);

    if (cause == 0)
        return try_contents(path);
    while (cause == ENOENT && strcmp(path, ".") != 0) {
        const char *parent = dirname(path);
        memmove(path, parent, strlen(parent) + 1);
        cause = try_path(path, true, W_OK | X_OK);
    }
    return cause;
}

static int try_use(char path[PATH_MAX], enum hf_path_use use)
{
    if (use == HF_PATH_WRITE_FOLDER)
        return try_writing(path);
    return use == HF_PATH_READ_FOLDER ? try_path(path, true, R_OK | X_OK)
                                      : try_path(path, false, R_OK);
}

/* as_broker: this process has the broker's rights, so a refusal means something. */
static bool try_paths(const struct hf_survey *survey, bool as_broker, report_fn *report)
{
    const struct passwd *self = getpwuid(getuid());
    /* A holdfast.conf alone may well be meant for another machine. */
    const bool fatal = survey->broker_user != NULL;
    struct hf_error finding;
    char path[PATH_MAX];
    bool fine = true;

    for (size_t i = 0; i < survey->path_count; i++) {
        const struct hf_needed_path *needed = &survey->paths[i];
        const bool writes = needed->use == HF_PATH_WRITE_FOLDER;
        const bool fits = snprintf(path, sizeof path, "%s", needed->path) < (int)sizeof path;
        const int cause = fits ? try_use(path, needed->use) : ENAMETOOLONG;

        if (cause == 0 || (!as_broker && (cause == EACCES || writes)))
            continue;
        hf_error_set(&finding, "cannot %s %s: %s", writes ? "write to" : "read", path,
                     strerror(cause));
        if (cause == EACCES && self != NULL)
            hf_error_set(&finding, "the broker's user, %s, %s", self->pw_name, finding.text);
        hf_error_set(&finding, "%s: %s", needed->origin, finding.text);
        report(fatal, &finding);
        fine = !fatal;
    }
    return fine;
}

/* A child takes on the user as Mosquitto does, so the kernel judges groups, ACLs and mounts. */
static bool try_paths_as(const struct passwd *user, const struct hf_survey *survey,
                         report_fn *report)
{
    struct hf_error finding;
    int status = 0;

    fflush(NULL);
    const pid_t child = fork();
    if (child == 0 && initgroups(user->pw_name, user->pw_gid) == 0 && setgid(user->pw_gid) == 0 &&
        setuid(user->pw_uid) == 0) {
        const bool fine = try_paths(survey, true, report);
        fflush(NULL);
        _exit(fine ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    if (child > 0 && waitpid(child, &status, 0) == child)
        return status == 0;

    hf_error_set(&finding, "cannot try the files as user %s: %s", user->pw_name, strerror(errno));
    report(true, &finding);
    if (child == 0)
        _exit(EXIT_FAILURE);
    return false;
}

bool hf_check_access(const char *file, const struct hf_survey *survey, report_fn *report)
{
    struct hf_error finding;
    struct stat about;

    if (survey->broker_user == NULL)
        return try_paths(survey, false, report);

    const struct passwd *user = getpwnam(survey->broker_user);
    if (geteuid() != 0) {
        /* A broker that is not started by root stays its starter, who likely owns its file. */
        if ((user != NULL && user->pw_uid == geteuid()) ||
            (stat(file, &about) == 0 && about.st_uid == geteuid()))
            return try_paths(survey, true, report);
        hf_error_set(&finding, "run this as root to check the permissions of the broker's user, %s",
                     survey->broker_user);
        report(false, &finding);
        return try_paths(survey, false, report);
    }
    if (user == NULL && strcmp(survey->broker_user, HF_DEFAULT_BROKER_USER) == 0)
        user = getpwnam("nobody"); /* As Mosquitto does. */
    if (user != NULL)
        return try_paths_as(user, survey, report);
    hf_error_set(&finding, "%s: the broker's user, %s, does not exist", file, survey->broker_user);
    report(true, &finding);
    return false;
}
