#include "session.h"

#include <errno.h>
#include <grp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A broker that is starting or stopping holds the journal and has no socket, for a moment. */
#define BUSY_MS 10000
#define BUSY_RETRY_MS 50

/* Opening a journal makes files, and the broker must be able to open them afterwards. */
static enum hf_status become_owner(const char *dir, struct hf_error *err)
{
    struct stat folder;

    if (stat(dir, &folder) != 0)
        return hf_fail(err, HF_ENOTFOUND, "no journal in %s: %s; name its folder with -d", dir,
                       strerror(errno));
    if (folder.st_uid != geteuid() &&
        (setgroups(0, NULL) != 0 || setgid(folder.st_gid) != 0 || setuid(folder.st_uid) != 0))
        return hf_fail(err, HF_EIO, "cannot open the journal in %s; run as root or as its owner",
                       dir);
    return HF_OK;
}

static enum hf_status run_directly(const char *dir, const json_t *request, json_t **result,
                                   struct hf_error *err)
{
    const struct hf_journal_options options = {.dir = dir, .existing_only = true};
    struct hf_journal *journal = NULL;
    enum hf_status status;

    if ((status = become_owner(dir, err)) == HF_OK &&
        (status = hf_journal_open(&options, NULL, &journal, err)) == HF_OK)
        status = hf_control_run(journal, request, result, err);
    hf_journal_close(journal);
    return status;
}

enum hf_status hf_cli_request(const char *dir, json_t *request, json_t **result,
                              struct hf_error *err)
{
    const int64_t deadline_ms = hf_clock_ms() + BUSY_MS;
    enum hf_status status;

    do {
        status = hf_control_ask(dir, request, result, err);
        if (status == HF_ENOTFOUND)
            status = run_directly(dir, request, result, err);
    } while (status == HF_EBUSY && hf_clock_ms() < deadline_ms &&
             poll(NULL, 0, BUSY_RETRY_MS) == 0);
    json_decref(request);
    return status;
}
