/* The journal's folder as the file system sees it: its lock, format mark, ballast and size. Calls
 * take the descriptor from hf_folder_open(). */
#ifndef HOLDFAST_JOURNAL_FOLDER_H
#define HOLDFAST_JOURNAL_FOLDER_H

#include <stdbool.h>
#include <stdint.h>

#include "holdfast/buffer.h"

/* Opens and locks the folder, and checks its format. Closing *fd gives up the lock.
 *
 * Errors: HF_EFULL (no room to create it), HF_ENOTFOUND, HF_EBUSY, HF_EFORMAT, HF_EIO. */
enum hf_status hf_folder_open(const char *dir, bool create, int *fd, struct hf_error *err);

bool hf_folder_has_store(int fd);

/* Writes the format's number, unless it is there. Errors: HF_EFULL, HF_EIO. */
enum hf_status hf_folder_mark(int fd, struct hf_error *err);

/* Replaces *content with the whole file's. What the disk fails to read comes as zeroes.
 *
 * Errors: HF_ENOTFOUND, HF_EFORMAT (no permission, or not a file), HF_EIO, HF_ENOMEM. */
enum hf_status hf_folder_read(int fd, const char *name, struct hf_buffer *content,
                              struct hf_error *err);

/* Writes over the start of a file if it can, which as a rule needs no new space. No sync. */
void hf_folder_overwrite(int fd, const char *name, struct hf_bytes content);

/* Syncs every write-ahead log. *newest_log remembers between calls, and starts at 0. */
enum hf_status hf_folder_sync_logs(int fd, uint64_t *newest_log, struct hf_error *err);

/* Holds on to size bytes of the disk if it can, for the day that it is full. 0 gives them back. */
void hf_folder_set_ballast(int fd, uint64_t size);

/* Bytes, in whole blocks. */
struct hf_usage {
    uint64_t total;
    uint64_t logs;
    uint64_t tables;
    uint64_t ballast;
};

/* Returns false if the folder cannot be listed. */
bool hf_folder_usage(int fd, struct hf_usage *usage);

struct hf_disk_space {
    uint64_t size;
    uint64_t free;
};

/* A disk that does not tell counts as large and empty. */
struct hf_disk_space hf_folder_disk(int fd);

#endif
