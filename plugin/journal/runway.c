/* The runway: zeroes written ahead of the newest log's end.
 *
 * A sync after an append must also commit the file's new size, which costs three more pages and a
 * second wait for the disk. A sync after writing over zeroes does not. RocksDB writes at an offset
 * of its own, and its recovery takes zeroes for space not yet used. Nothing is ever written but at
 * the file's end, between commits, so a wrong guess about what is left costs only speed. */
#include <fcntl.h>
#include <unistd.h>

#include "internal.h"

/* A multiple of a log's block, so that the zeroes never end within a frame's header. */
#define STRETCH (64 * HF_KIB)
#define FRAME_HEADER 7
#define LEAST_UNIT (4 * STRETCH)

static struct hf_file newest_log(int folder)
{
    struct hf_buffer listing = {0};
    struct hf_file newest = {0};
    struct hf_error ignored;

    hf_folder_files(folder, ".", &listing, &ignored);
    const struct hf_file *files = (const void *)listing.data;
    for (size_t i = 0; i < listing.size / sizeof *files; i++) {
        if (files[i].kind == HF_FILE_LOG)
            newest = files[i];
    }
    hf_buffer_free(&listing);
    return newest;
}

/* Page by page: the kernel may keep a larger write as one unit, and write it all out each time. */
static void extend(struct hf_runway *runway, int folder)
{
    static const char zeroes[4096];
    const struct hf_file log = newest_log(folder);
    const int fd = openat(folder, log.name, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
    const int64_t size = fd >= 0 ? lseek(fd, 0, SEEK_END) : -1;
    const int64_t added = STRETCH - HF_MAX(size, 0) % STRETCH;

    for (int64_t left = added; size >= 0 && left > 0;) {
        const ssize_t written = write(fd, zeroes, (size_t)(left - 1) % sizeof zeroes + 1);
        left = written > 0 ? left - written : 0;
    }
    if (fd >= 0)
        close(fd);
    runway->left = added + (log.number == runway->log ? runway->left : 0);
    runway->log = log.number;
}

void hf_runway_prepare(struct hf_journal *journal, bool sync)
{
    struct hf_runway *runway = &journal->runway;
    const int64_t size = (int64_t)hf_store_pending(journal->store) + FRAME_HEADER;

    if (sync && size > runway->left && size <= STRETCH / 4 && journal->unit >= LEAST_UNIT)
        extend(runway, journal->folder);
    runway->left = HF_MAX(runway->left - size, 0);
}
