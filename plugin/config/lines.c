#include "lines.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "holdfast/utf8.h"

#define MAX_FILE_MIB 4

struct hf_place_text hf_place_text(struct hf_place place)
{
    struct hf_place_text out;

    if (place.file == NULL) {
        snprintf(out.text, sizeof out.text, "mosquitto.conf, Holdfast's plugin_opt_ line %u",
                 place.line);
        return out;
    }
    const size_t length = strlen(place.file);
    const size_t cut = length - HF_MIN(length, (size_t)200);
    snprintf(out.text, sizeof out.text, "%s%s:%u", cut > 0 ? "..." : "", place.file + cut,
             place.line);
    return out;
}

enum hf_status hf_place_error(struct hf_place place, enum hf_status status, struct hf_error *err)
{
    const struct hf_place_text where = hf_place_text(place);

    return hf_fail(err, status, "%s: %s", where.text, err->text);
}

static enum hf_status cannot_read(const char *path, struct hf_error *err)
{
    return hf_fail(err, HF_EIO, "cannot read %s: %s", path, strerror(errno));
}

static enum hf_status read_content(struct hf_lines *lines, int fd, struct hf_error *err)
{
    const char *path = lines->place.file;

    if (fstat(fd, &lines->identity) != 0)
        return cannot_read(path, err);
    if (!S_ISREG(lines->identity.st_mode))
        return hf_fail(err, HF_EINVAL, "%s is not a regular file", path);
    if (lines->identity.st_size > (MAX_FILE_MIB << 20))
        return hf_fail(err, HF_EINVAL, "%s is larger than %d MiB", path, MAX_FILE_MIB);

    const size_t size = (size_t)lines->identity.st_size;
    uint8_t *data = hf_buffer_reserve(&lines->content, size + 1);
    if (data == NULL)
        return hf_fail_memory(err);
    size_t have = 0;
    for (ssize_t got = 1; got > 0 && have < size; have += (size_t)got) {
        got = read(fd, data + have, size - have);
        if (got < 0)
            return cannot_read(path, err);
    }
    if (memchr(data, '\0', have) != NULL)
        return hf_fail(err, HF_EINVAL,
                       "%s has NUL bytes, so it is UTF-16 or binary; save it as UTF-8", path);
    data[have] = '\0';
    lines->content.size = have;
    return HF_OK;
}

enum hf_status hf_lines_open(struct hf_lines *lines, const char *path, struct hf_error *err)
{
    *lines = (struct hf_lines){.place.file = path};

    /* Without O_NONBLOCK, a named pipe would stall the broker. */
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return cannot_read(path, err);
    const enum hf_status status = read_content(lines, fd, err);
    close(fd);
    return status;
}

char *hf_trim(char *text)
{
    text += strspn(text, HF_BLANKS);
    for (size_t end = strlen(text); end > 0 && strchr(HF_BLANKS, text[end - 1]) != NULL; end--)
        text[end - 1] = '\0';
    return text;
}

bool hf_lines_next(struct hf_lines *lines, struct hf_line *line)
{
    while (lines->offset < lines->content.size) {
        char *margin = (char *)lines->content.data + lines->offset;
        size_t length = strcspn(margin, lines->strict ? "\n" : "\r\n");

        lines->offset += length + (strncmp(margin + length, "\r\n", 2) == 0 ? 2 : 1);
        lines->place.line++;
        while (length > 0 && margin[length - 1] == '\r')
            length--;
        margin[length] = '\0';

        /* On any line, since files get joined with cat. */
        const size_t mark = strlen(HF_BOM);
        const char *text = hf_trim(margin + (strncmp(margin, HF_BOM, mark) ? 0 : mark));
        const bool skipped = lines->strict ? margin[0] == '#' || margin[strspn(margin, " ")] == '\0'
                                           : text[0] == '#' || text[0] == '\0';
        if (!skipped) {
            *line = (struct hf_line){lines->place, margin, text};
            return true;
        }
    }
    return false;
}

void hf_lines_close(struct hf_lines *lines)
{
    hf_buffer_free(&lines->content);
}

/* By the alphabet, and a capital before its small letter. */
static int compare_names(const struct dirent **first, const struct dirent **second)
{
    const unsigned char *a = (const unsigned char *)(*first)->d_name;
    const unsigned char *b = (const unsigned char *)(*second)->d_name;

    for (; *a != '\0' && *a == *b; a++)
        b++;
    return toupper(*a) != toupper(*b) ? toupper(*a) - toupper(*b) : *a - *b;
}

enum hf_status hf_folder_list(struct hf_folder *folder, const char *path, const char *pattern,
                              struct hf_error *err)
{
    struct dirent **entries = NULL;
    const int count = scandir(path, &entries, NULL, compare_names);

    *folder = (struct hf_folder){0};
    if (count < 0)
        return cannot_read(path, err);
    folder->paths = calloc((size_t)count + 1, sizeof *folder->paths);
    bool failed = folder->paths == NULL;
    for (int i = 0; i < count; i++) {
        if (!failed && fnmatch(pattern, entries[i]->d_name, FNM_PERIOD) == 0) {
            failed = asprintf(&folder->paths[folder->count], "%s/%s", path, entries[i]->d_name) < 0;
            folder->count += !failed;
        }
        free(entries[i]);
    }
    free(entries);
    return failed ? hf_fail_memory(err) : HF_OK;
}

void hf_folder_free(struct hf_folder *folder)
{
    for (size_t i = 0; i < folder->count; i++)
        free(folder->paths[i]);
    free(folder->paths);
}
