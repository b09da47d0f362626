#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "forms.h"
#include "handling.h"
#include "holdfast/batch.h"
#include "holdfast/random.h"
#include "holdfast/topic.h"
#include "holdfast/values.h"
#include "input.h"
#include "session.h"
#include "terminal.h"

/* The broker's own appends wait while a batch is written. */
#define BATCH_SIZE ((size_t)64 << 10)
/* So many bad lines in a row are the wrong kind of file. */
#define MOST_BAD_IN_ROW 100

struct import_job {
    const char *connection;
    struct hf_session *session;
    struct hf_input input;
    hf_form_reader *read;
    struct hf_record fresh;

    struct hf_buffer batch;
    uint64_t batched;
    uint64_t next_line;   /* All before it are in the journal, or have been reported. */
    uint64_t unsure_line; /* The last of a batch that got no answer; otherwise 0. */
    uint64_t count;
    uint64_t bad;
    uint64_t bad_in_row;
};

static enum hf_status append(struct import_job *job, struct hf_error *err)
{
    const struct hf_bytes batch = hf_buffer_bytes(&job->batch);
    json_t *request = json_pack("{ss ss}", "command", "append", "connection", job->connection);

    if (request != NULL && batch.size > 0 && !hf_batch_attach(request, batch)) {
        json_decref(request);
        return hf_fail_memory(err);
    }
    return hf_session_ask(job->session, request, NULL, err);
}

static enum hf_status send_batch(struct import_job *job, struct hf_error *err)
{
    const enum hf_status status = job->batched > 0 ? append(job, err) : HF_OK;

    if (status == HF_EIO)
        job->unsure_line = job->input.number;
    if (status != HF_OK)
        return status;
    job->count += job->batched;
    job->batched = 0;
    job->next_line = HF_MAX(job->next_line, job->input.number + 1);
    hf_buffer_clear(&job->batch);
    hf_cli_progress("importing", job->count, 0);
    return HF_OK;
}

static enum hf_status take_line(struct import_job *job, struct hf_bytes line, struct hf_error *err)
{
    job->fresh.id.serial++;
    const enum hf_status status = job->read(&job->batch, line, &job->fresh, err);

    if (status == HF_OK) {
        job->batched++;
        job->bad_in_row = 0;
        return job->batch.size >= BATCH_SIZE ? send_batch(job, err) : HF_OK;
    }
    if (status != HF_EINVAL)
        return status;
    hf_cli_complain("line %" PRIu64 ": %s", job->input.number, err->text);
    job->bad++;
    if (++job->bad_in_row < MOST_BAD_IN_ROW)
        return HF_OK;

    const enum hf_status sent = send_batch(job, err);
    if (sent != HF_OK)
        return sent;
    return hf_fail(err, HF_EINVAL, "stopped after %d bad lines in a row", MOST_BAD_IN_ROW);
}

static enum hf_status take_all(struct import_job *job, struct hf_error *err)
{
    enum hf_status status = HF_OK;

    while (status == HF_OK && !job->input.ended) {
        struct hf_bytes line;

        status = hf_input_fill(&job->input, err);
        job->fresh.accepted = hf_moment_now();
        while (status == HF_OK && hf_input_take(&job->input, &line)) {
            if (job->input.number >= job->next_line)
                status = take_line(job, line, err);
        }
        /* The next line may be long in coming. */
        if (status == HF_OK)
            status = send_batch(job, err);
    }
    return status;
}

static int report(const struct import_job *job, const char *failure)
{
    hf_cli_progress_end();
    printf("imported %" PRIu64 " message%s\n", job->count, hf_plural(job->count));
    fflush(stdout);
    if (job->bad > 0)
        hf_cli_complain("left out %" PRIu64 " bad line%s; import just what you mend, or the others "
                        "go in twice",
                        job->bad, hf_plural(job->bad));
    if (failure == NULL)
        return job->bad > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
    if (job->unsure_line > 0)
        hf_cli_complain("lines %" PRIu64 " to %" PRIu64 " may have gone in, and may arrive twice",
                        job->next_line, job->unsure_line);
    return hf_cli_complain("%s; resume with --from-line %" PRIu64, failure, job->next_line);
}

/* What the journal has taken is with the kernel. To wait for it here holds up no broker. */
static bool sync_journal(const char *dir)
{
    const int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const bool is_synced = fd >= 0 && syncfs(fd) == 0;

    if (!is_synced)
        hf_cli_complain("cannot sync the journal: %s; keep the input, as a power cut could undo "
                        "the import",
                        strerror(errno));
    if (fd >= 0)
        close(fd);
    return is_synced;
}

static int run(struct import_job *job, const char *dir)
{
    struct hf_error err;

    /* An empty append finds a wrong name before any input is used up. */
    if (append(job, &err) != HF_OK)
        return hf_cli_complain("%s", err.text);

    const enum hf_status status = take_all(job, &err);
    const bool is_synced = job->count == 0 || sync_journal(dir);
    const int code = report(job, status != HF_OK ? err.text : NULL);
    return is_synced ? code : EXIT_FAILURE;
}

static enum hf_status read_flags(const struct hf_arguments *arguments, struct import_job *job,
                                 struct hf_error *err)
{
    const char *topic = arguments->flags[HF_FLAG_TOPIC];
    const char *from = arguments->flags[HF_FLAG_FROM_LINE];
    const char *fault = topic != NULL ? hf_topic_name_fault(hf_bytes_of(topic)) : NULL;
    uint32_t first = 1;

    if (fault != NULL)
        return hf_fail(err, HF_EINVAL, "--topic is not a valid topic: %s", fault);
    if (from != NULL && (hf_take_number(&from, 1, UINT32_MAX, &first, err) != HF_OK || *from != 0))
        return hf_fail(err, HF_EINVAL, "--from-line takes a line's number, from 1");
    job->next_line = first;
    job->read = topic != NULL ? hf_form_read_bare : hf_form_read_json;
    job->fresh.message.topic = hf_bytes_of(topic != NULL ? topic : "");
    return HF_OK;
}

int hf_cli_import(const struct hf_arguments *arguments)
{
    const char *path = arguments->operands[1];
    struct import_job job = {
        .connection = arguments->operands[0],
        .fresh = {.message.qos = 1, .send_qos = 1, .id.origin = hf_random_seed()},
    };
    struct hf_error err;

    if (read_flags(arguments, &job, &err) != HF_OK) {
        hf_cli_complain("%s", err.text);
        return HF_EXIT_USAGE;
    }
    if (path != NULL && strcmp(path, "-") != 0 && freopen(path, "r", stdin) == NULL)
        return hf_cli_complain("cannot open %s: %s", path, strerror(errno));
    job.input.fd = fileno(stdin);
    if (hf_session_open(arguments->dir, false, &job.session, &err) != HF_OK)
        return hf_cli_complain("%s", err.text);

    hf_cli_catch_interruptions();
    const int code = run(&job, arguments->dir);
    hf_session_close(job.session);
    hf_buffer_free(&job.batch);
    hf_buffer_free(&job.input.bytes);
    return code;
}
