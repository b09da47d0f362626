/* Small disks that a test can fill up, or cut the power to. They are mounted in a mount namespace
 * of the test's own, so they vanish with it however it ends. Make a disk before starting the
 * threads and processes that are to see it. Any failure fails the test. */
#ifndef HOLDFAST_TEST_DISK_H
#define HOLDFAST_TEST_DISK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum hf_disk_kind {
    HF_DISK_TMPFS,
    HF_DISK_EXT4, /* On a loop device. 8 MiB or more. */
};

struct hf_disk {
    char dir[64]; /* Where it is mounted. Every user may write there. */
    char home[48];
};

/* Returns false, having said that the test is skipped, where this user cannot mount one. */
bool hf_disk_make(struct hf_disk *disk, enum hf_disk_kind kind, uint64_t size);

/* Takes all the room that is left, as another program would. May be repeated. */
void hf_disk_fill(const struct hf_disk *disk);
/* Gives that room back. */
void hf_disk_unfill(const struct hf_disk *disk);

/* For HF_DISK_EXT4. Freezes writer, a child of this process, notes what has reached the device,
 * kills and reaps writer, and mounts what was noted in the same place. No other process may have
 * files open on the disk. */
void hf_disk_cut_power(const struct hf_disk *disk, pid_t writer);

void hf_disk_remove(const struct hf_disk *disk);

#endif
