/* Text files as lines that know their place, and folders as sorted lists of such files. */
#ifndef HOLDFAST_CONFIG_LINES_H
#define HOLDFAST_CONFIG_LINES_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#include "holdfast/values.h"

struct hf_place {
    const char *file; /* NULL for an option that the broker handed over. */
    unsigned line;    /* From 1; for an option, its ordinal. */
};

struct hf_place_text {
    char text[256];
};

/* "FILE:LINE". A long path loses its start, so that an error keeps room for its cause. */
struct hf_place_text hf_place_text(struct hf_place place);

/* Puts the place before the cause in *err, and yields status. */
enum hf_status hf_place_error(struct hf_place place, enum hf_status status, struct hf_error *err);

#define hf_fail_at(err, place, ...) \
    (hf_error_set(err, __VA_ARGS__), hf_place_error(place, HF_EINVAL, err), HF_EINVAL)

struct hf_line {
    struct hf_place place;
    const char *margin; /* Where the line starts, before any indentation or byte order mark. */
    const char *text;   /* Trimmed at both ends. */
};

struct hf_lines {
    struct hf_buffer content;
    size_t offset;
    struct hf_place place;
    struct stat identity;
    bool strict; /* May be set after the open: ends and skips lines only as Mosquitto does. */
};

/* Reads the whole file. path is borrowed until the close, which is due after a failure too. */
enum hf_status hf_lines_open(struct hf_lines *lines, const char *path, struct hf_error *err);
/* The next line that is neither blank nor a comment, valid until the close. */
bool hf_lines_next(struct hf_lines *lines, struct hf_line *line);
void hf_lines_close(struct hf_lines *lines);

/* Takes the blanks off both ends, in place. */
char *hf_trim(char *text);

struct hf_folder {
    char **paths;
    size_t count;
};

#define HF_CONF_FILES "*.conf"

/* The files whose names match the shell pattern, in Mosquitto's order, without hidden ones such as
 * editors leave behind. The free is due after a failure too. */
enum hf_status hf_folder_list(struct hf_folder *folder, const char *path, const char *pattern,
                              struct hf_error *err);
void hf_folder_free(struct hf_folder *folder);

#endif
