#include "support/disk.h"

#include <check.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATH_SIZE 96

#define must(call) ck_assert_msg((call) == 0, "%s: %s", #call, strerror(errno))

/* Runs a script with the disk's home as its working folder. */
static bool shell(const struct hf_disk *disk, const char *script)
{
    char line[512];
    char name[] = "sh";
    char flag[] = "-c";
    char *arguments[] = {name, flag, line, NULL};
    pid_t child;
    int status;

    snprintf(line, sizeof line, "PATH=$PATH:/usr/sbin:/sbin; cd %s && %s", disk->home, script);
    must(posix_spawnp(&child, name, NULL, NULL, arguments, environ));
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return status == 0;
}

/* Without the long commit interval, the kernel might write to the image while it is copied. */
static bool mount_image(const struct hf_disk *disk)
{
    return shell(disk, "mount -o loop,commit=600,noinit_itable image disk");
}

static bool skip(const char *need)
{
    fprintf(stderr, "%s: skipped, as it needs %s\n", tcase_name(), need);
    return false;
}

bool hf_disk_make(struct hf_disk *disk, enum hf_disk_kind kind, uint64_t size)
{
    char text[128];

    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0)
        return skip("root, to mount a disk");
    snprintf(disk->home, sizeof disk->home, "/tmp/holdfast-disk-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(disk->home));
    must(mount("tmpfs", disk->home, "tmpfs", 0, "mode=755"));
    snprintf(disk->dir, sizeof disk->dir, "%s/disk", disk->home);
    must(mkdir(disk->dir, 0755));

    if (kind == HF_DISK_TMPFS) {
        snprintf(text, sizeof text, "size=%" PRIu64, size);
        must(mount("tmpfs", disk->dir, "tmpfs", 0, text));
    } else {
        snprintf(text, sizeof text,
                 "truncate -s %" PRIu64 " image && mkfs.ext4 -q -b 4096 -m 0 -J size=4 image",
                 size);
        ck_assert_msg(shell(disk, text), "cannot make an ext4 image");
        if (!mount_image(disk)) {
            hf_disk_remove(disk);
            return skip("a loop device");
        }
    }
    must(chmod(disk->dir, 01777));
    ck_assert(shell(disk, "sync -f disk"));
    return true;
}

void hf_disk_fill(const struct hf_disk *disk)
{
    static const char zeroes[1 << 16];
    char path[PATH_SIZE];

    snprintf(path, sizeof path, "%s/filler", disk->dir);
    const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    ck_assert_msg(fd >= 0, "%s: %s", path, strerror(errno));
    /* ext4 holds some room back for unsynced data, and frees it at the sync. */
    for (size_t size = sizeof zeroes; size > 0; size /= 16) {
        while (write(fd, zeroes, size) > 0)
            continue;
        ck_assert_int_eq(errno, ENOSPC);
        fsync(fd);
    }
    close(fd);
}

void hf_disk_unfill(const struct hf_disk *disk)
{
    ck_assert(shell(disk, "rm disk/filler && sync -f disk"));
}

void hf_disk_cut_power(const struct hf_disk *disk, pid_t writer)
{
    int status;

    /* The stop is reported once every thread has left the system call that it was in. */
    must(kill(writer, SIGSTOP));
    ck_assert_int_eq(waitpid(writer, &status, WUNTRACED), writer);
    ck_assert_msg(WIFSTOPPED(status), "the writer ended before the power cut");
    /* The kernel may still be finishing a write of its own, so copy until the image stands still.
     */
    ck_assert(shell(disk, "while cp image copy || exit; ! cmp -s image copy; do :; done"));
    must(kill(writer, SIGKILL));
    ck_assert_int_eq(waitpid(writer, &status, 0), writer);
    must(umount(disk->dir));
    ck_assert(shell(disk, "mv copy image"));
    ck_assert_msg(mount_image(disk), "cannot mount the disk after the power cut");
}

void hf_disk_remove(const struct hf_disk *disk)
{
    must(umount2(disk->home, MNT_DETACH));
    must(rmdir(disk->home));
}
