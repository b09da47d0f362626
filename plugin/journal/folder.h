/* The journal's folder as the file system sees it: its lock, format mark, ballast and size. Calls
 * take the descriptor from hf_folder_open(). */
#ifndef HOLDFAST_JOURNAL_FOLDER_H
#define HOLDFAST_JOURNAL_FOLDER_H

#include <stdbool.h>
#include <stdint.h>

#include "holdfast/buffer.h"

#define HF_ROOT_FILE "CURRENT"
#define HF_BALLAST_FILE "BALLAST"
#define HF_SPARE_FILE "STATES"
/* A file has this name until it is whole. */
#define HF_DRAFT_FILE "DRAFT"
/* Ends the name of a file that was set aside for want of permission to read it. */
#define HF_UNREAD_MARK ".unread"

/* Says "cannot ACTION NAME" and errno's cause. Yields HF_EFULL or HF_EIO. */
enum hf_status hf_fail_errno(struct hf_error *err, const char *action, const char *name);
/* Returns false with errno set. */
bool hf_sync_file(int folder, const char *name, int (*sync_call)(int));

enum hf_folder_use {
    HF_FOLDER_CREATE,
    HF_FOLDER_TAKE,
    HF_FOLDER_PEEK /* Takes no lock. */
};

/* Opens and locks the folder, and checks its format. Closing *fd gives up the lock.
 *
 * Errors: HF_EFULL (no room to create it), HF_ENOTFOUND, HF_EBUSY, HF_EFORMAT, HF_EIO. */
enum hf_status hf_folder_open(const char *dir, enum hf_folder_use use, int *fd,
                              struct hf_error *err);

/* If the folder has been deleted, makes it anew under the same descriptor. Errors: as for opening.
 */
enum hf_status hf_folder_restore(const char *dir, int fd, struct hf_error *err);

/* Whether there is a store, or what is left of one. */
bool hf_folder_has_store(int fd);

/* 0 if there is no readable mark. */
unsigned long hf_folder_format(int fd);

enum hf_file_kind {
    HF_FILE_OTHER,
    HF_FILE_LOG,
    HF_FILE_TABLE,
    HF_FILE_MANIFEST
};

struct hf_file {
    uint64_t number; /* 0 for HF_FILE_OTHER. */
    enum hf_file_kind kind;
    char name[60];
};

struct hf_file hf_file_of(enum hf_file_kind kind, uint64_t number);

/* Adds a struct hf_file for each entry of "." or of a folder in it, which need not exist. They come
 * by number, and then by name. */
enum hf_status hf_folder_files(int fd, const char *name, struct hf_buffer *files,
                               struct hf_error *err);
uint64_t hf_folder_file_size(int fd, const char *name);

/* Each leaves the file whole and synced, or as it was. Errors: HF_EFULL, HF_EIO, HF_ENOMEM. */
enum hf_status hf_folder_write(int fd, const char *name, const struct hf_buffer *content,
                               struct hf_error *err);
enum hf_status hf_folder_adopt_draft(int fd, const char *name, struct hf_error *err);
void hf_folder_delete(int fd, const char *name);

/* Moves a file, if it is there, among the damaged ones. */
enum hf_status hf_folder_set_aside(int fd, const char *name, struct hf_error *err);
/* Adds a line to the report that lies with them, if it can. */
void hf_folder_report(int fd, const char *text);

/* Makes this user's files readable and writable, and deletes others' that hold nothing. */
void hf_folder_regain_access(int fd);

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
    bool has_log;
    bool has_damaged; /* Files that were set aside are in none of the figures. */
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
